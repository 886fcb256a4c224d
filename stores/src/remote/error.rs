//! Why a store on a server could not be used.

/// The cause inside an [`Error::Store`](ragstone_engine::Error::Store) from a store on a server. No message holds a
/// password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum RemoteError {
    #[error("the store's address is wrong: {0}")]
    Address(String),
    #[error("`{0}` cannot name a collection; use up to 40 lower-case letters, digits and underscores")]
    CollectionName(String),
    #[error("there is no collection called `{0}`")]
    NoCollection(String),
    #[error("the table `{0}` is not ragstone's; name another collection")]
    ForeignTable(String),
    #[error("the table's column `{0}` is missing or has been changed")]
    Column(String),
    #[error("{server}: {cause}")]
    Server { server: String, cause: String },
    #[error("{name} has over {limit} chunks, the most that this store replaces at once; split it, or leave it out")]
    SourceTooLarge { name: String, limit: usize },
    #[error("the store holds a record that ragstone did not write: {0}")]
    Record(#[from] serde_json::Error),
}

impl From<RemoteError> for ragstone_engine::Error {
    fn from(error: RemoteError) -> Self {
        Self::store(error)
    }
}
