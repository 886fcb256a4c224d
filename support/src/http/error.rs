//! What can go wrong with a request, and which failures may pass.

use std::io::ErrorKind;
use std::time::Duration;

/// A failed request. Messages name a server by its origin alone, and never hold a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum HttpError {
    #[error("the address is not a URL that starts with http:// or https://")]
    Url,
    #[error("the key is empty or holds a space or a character outside ASCII; copy it again")]
    Token,
    #[error("cannot talk to {origin}: {cause}{}", remedy(cause))]
    Transport { origin: String, cause: Box<ureq::Error> },
    #[error("{origin} redirects {problem}")]
    Redirect { origin: String, problem: &'static str },
    #[error("{origin} is a private or local address, and only the user may name one")]
    Private { origin: String },
    #[error("{origin} sent more than the {limit} bytes that its answer can need")]
    TooLong { origin: String, limit: usize },
    #[error("{origin} answered {status}: {message}{}", wait(retry_after))]
    Status { origin: String, status: u16, message: String, retry_after: Option<Duration> },
}

impl HttpError {
    /// Whether a server's refusal holds one of these lower-case phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let Self::Status { message, .. } = self else { return false };
        let message = message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// OpenAI answers 429 to an account that is out of credit, which no pause will cure.
    fn is_out_of_credit(&self) -> bool {
        matches!(self, Self::Status { retry_after: None, .. }) && self.says(&["current quota"])
    }

    /// For [`retry`](super::retry): the least time to wait before trying again, or `None` if that cannot help.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            _ if self.is_out_of_credit() => None,
            Self::Status { status: 408 | 429 | 500 | 502..=504 | 520..=529, retry_after, .. } => {
                Some(retry_after.unwrap_or_default())
            }
            Self::Transport { cause, .. } if was_cut_off(cause) => Some(Duration::ZERO),
            _ => None,
        }
    }
}

/// An unknown name, a closed port or a bad certificate will be the same in a moment, so those are reported at once.
fn was_cut_off(cause: &ureq::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    match cause {
        ureq::Error::Timeout(_) => true,
        ureq::Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof)
        }
        _ => false,
    }
}

fn remedy(cause: &ureq::Error) -> &'static str {
    if cause.to_string().contains("certificate") {
        " (to trust a private authority, add it to the system's certificates or name it in SSL_CERT_FILE)"
    } else {
        ""
    }
}

fn wait(retry_after: &Option<Duration>) -> String {
    let seconds = retry_after.unwrap_or_default().as_secs();
    if seconds == 0 { String::new() } else { format!(" (it asks for a pause of {seconds} s)") }
}
