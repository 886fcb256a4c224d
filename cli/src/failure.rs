//! Why a command ends early, and with which status.

use std::process::ExitCode;

use ragstone::Error;
use ragstone::agents::AgentError;
use ragstone::chat::ChatError;
use ragstone::web::WebError;
use ragstone_server::ServerError;

use crate::output::note;

/// The status that shells expect of a command that Ctrl-C stopped.
pub const INTERRUPTED: u8 = 130;

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The call is wrong: status 2.
    Usage(String),
    /// The work failed: status 1.
    Failed(String),
    /// Some of the work failed, and the output already says which: status 1.
    Reported,
    /// Ctrl-C stopped the work.
    Interrupted,
    /// Ctrl-C stopped an answer.
    Cancelled,
    /// Whoever read the output has all that they want, as with `| head`: status 0.
    ClosedPipe,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => Self::Interrupted,
            error @ (Error::UnknownProvider { .. }
            | Error::NotBuilt { .. }
            | Error::UnknownOption { .. }
            | Error::Settings { .. }
            | Error::EmptyQuery
            | Error::Filter(_)) => Self::Usage(error.to_string()),
            Error::Search(error) => Self::Usage(error.to_string()),
            error => Self::Failed(error.to_string()),
        }
    }
}

impl From<ChatError> for Failure {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::Index(error) => error.into(),
            ChatError::Cancelled => Self::Cancelled,
            ChatError::Template { .. } | ChatError::NeedsLlm => Self::Usage(error.to_string()),
            error => Self::Failed(error.to_string()),
        }
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        match error {
            AgentError::Index(error) => error.into(),
            AgentError::Chat(error) => error.into(),
            AgentError::NoTool { .. } | AgentError::Arguments(_) | AgentError::Variable { .. } => {
                Self::Usage(error.to_string())
            }
            error => Self::Failed(error.to_string()),
        }
    }
}

impl From<WebError> for Failure {
    fn from(error: WebError) -> Self {
        match error {
            WebError::Index(error) => error.into(),
            error => Self::Failed(error.to_string()),
        }
    }
}

impl From<ServerError> for Failure {
    fn from(error: ServerError) -> Self {
        match error {
            ServerError::Index(error) => error.into(),
            ServerError::NeedsToken(_) | ServerError::WeakToken(_) => Self::Usage(error.to_string()),
            error => Self::Failed(error.to_string()),
        }
    }
}

impl Failure {
    /// Tells the user, and gives the exit status.
    pub fn report(self) -> ExitCode {
        let (status, message) = match self {
            Self::Usage(message) => (2, Some(format!("error: {message}"))),
            Self::Failed(message) => (1, Some(format!("error: {message}"))),
            Self::Reported => (1, None),
            Self::Interrupted => (INTERRUPTED, Some("interrupted; run the same command again to go on".to_owned())),
            Self::Cancelled => (INTERRUPTED, None),
            Self::ClosedPipe => (0, None),
        };
        if let Some(message) = message {
            note(message);
        }
        ExitCode::from(status)
    }
}
