//! Why a server does not start.

use std::net::SocketAddr;

use ragstone_engine::{BoxError, Error};

/// What keeps a server from running.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ServerError {
    #[error(transparent)]
    Index(#[from] Error),
    #[error(transparent)]
    Tools(#[from] ragstone_agents::AgentError),
    #[error("other machines can reach {0}, so it needs a token; set RAGSTONE_TOKEN to a long random text")]
    NeedsToken(SocketAddr),
    #[error("the token must be at least {0} characters of ASCII with no space; `openssl rand -hex 16` makes one")]
    WeakToken(usize),
    #[error("cannot listen at {address}: {cause}; choose another port or address")]
    Bind { address: SocketAddr, cause: std::io::Error },
    #[error("the server failed: {0}")]
    Failed(BoxError),
}
