//! Why an address could not be fetched.

use ragstone_support::http::HttpError;

use crate::LoadError;

/// The cause inside an [`Error::Fetch`](ragstone_engine::Error::Fetch) from the built-in connector.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum FetchError {
    #[error("the address is not a URL: {0}")]
    Url(url::ParseError),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("the site's robots.txt does not allow it")]
    Forbidden,
    #[error("the site's robots.txt cannot be read, so nothing there is fetched: {0}")]
    Robots(String),
    #[error("{0}")]
    Site(String),
    #[error("it answers with a web page in the place of a sitemap or a feed")]
    NotXml,
    #[error("`{0}` in `private_sites` is no site; write it as in https://wiki.example.com")]
    PrivateSite(String),
    #[error("cannot tell which headers to send: {0}")]
    Headers(ragstone_engine::BoxError),
    #[error("it redirects {0}")]
    Redirect(&'static str),
    #[error("it is over the limit of {limit_mib} MiB; download it and index the file")]
    TooLarge { limit_mib: u64 },
    #[error("it has not arrived after {seconds} s; download it and index the file")]
    TooSlow { seconds: u64 },
    #[error("`{0}` is not the name of a branch, a tag or a commit")]
    Reference(String),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("cannot keep it in a temporary file: {0}")]
    Spool(#[from] std::io::Error),
    #[error("interrupted")]
    Interrupted,
    #[error("cannot fetch {url}: {cause}")]
    At { url: String, cause: Box<Self> },
}

impl FetchError {
    /// Whether the address is known to lead to nothing that may be indexed, as opposed to failing for now.
    pub(super) fn is_final(&self) -> bool {
        matches!(
            self,
            Self::Forbidden
                | Self::Redirect(_)
                | Self::TooLarge { .. }
                | Self::Http(HttpError::Url | HttpError::Private { .. } | HttpError::Status { status: 404 | 410, .. })
        )
    }

    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, Self::Http(HttpError::Status { status: 400..=407 | 409..=428 | 451, .. }))
    }

    pub(super) fn at(self, url: impl Into<String>) -> ragstone_engine::Error {
        match self {
            Self::Interrupted => self.into(),
            cause => Self::At { url: url.into(), cause: Box::new(cause) }.into(),
        }
    }
}

impl From<FetchError> for ragstone_engine::Error {
    fn from(cause: FetchError) -> Self {
        if matches!(cause, FetchError::Interrupted) { Self::Interrupted } else { Self::fetch(cause) }
    }
}
