//! Why a web search gave nothing.

use ragstone_engine::BoxError;
use ragstone_support::http::HttpError;

/// A failure of a [`BaseWebSearch`](crate::BaseWebSearch). No message holds a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum WebError {
    #[error(transparent)]
    Index(#[from] ragstone_engine::Error),
    #[error(transparent)]
    Request(#[from] HttpError),
    #[error(
        "{0} refuses to answer in JSON; add `json` to `search.formats` in its settings.yml, or use another instance"
    )]
    JsonIsOff(String),
    #[error("{origin} could not search: {reason}")]
    Refused { origin: String, reason: String },
    #[error("{0} did not answer as this provider's API does; check `endpoint` in its settings")]
    Reply(String),
    /// From a provider of your own.
    #[error("{0}")]
    Other(BoxError),
}
