//! The one error type of the public API.

use std::io;
use std::path::PathBuf;

use crate::ModelId;

/// The cause of a failure inside a provider, kept whole so that a caller can downcast it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A result whose error is ragstone's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong. Each message is whole: it names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    // Registry
    #[error("no {family} is called `{id}`; there are: {}", known.join(", "))]
    UnknownProvider { family: &'static str, id: String, known: Vec<String> },
    #[error("the settings of the {family} `{id}` are wrong: {cause}")]
    Settings { family: &'static str, id: String, cause: serde_json::Error },

    // Loaders
    #[error("{0}")]
    Load(BoxError),
    #[error("it unpacks to over {limit_mib} MiB, the limit for a file of its size; unpack it and index the contents")]
    Expansion { limit_mib: u64 },
    #[error("it holds files within files more than {limit} deep; unpack it and index the contents")]
    Nesting { limit: usize },
    #[error(
        "its loader was stopped after {seconds} s without progress; if the file is sound, raise `limits.loader_seconds`"
    )]
    LoaderHung { seconds: u64 },
    #[error("its loader was stopped at {limit_mib} MiB of memory; if the file is sound, raise `limits.loader_mib`")]
    LoaderTooLarge { limit_mib: u64 },
    #[error("its loader crashed ({0}); the file may be damaged, or nested too deeply")]
    LoaderCrashed(String),
    #[error("no loader or connector takes the option `{name}`; there are: {}", known.join(", "))]
    UnknownOption { name: String, known: Vec<&'static str> },
    #[error("{0}")]
    Fetch(BoxError),
    #[error("a chunk of {tokens} tokens cannot hold one character; raise the chunk setting `max_tokens`")]
    WindowTooSmall { tokens: usize },

    // Models
    #[error("model {model}: {cause}")]
    Model { model: String, cause: BoxError },
    #[error(
        "the index was built with {stored}, and you named {requested}; use its own model, or change it with `ragstone reembed`"
    )]
    ModelMismatch { stored: Box<ModelId>, requested: Box<ModelId> },
    #[error("a vector has {found} dimensions where {expected} are needed")]
    Dimension { expected: usize, found: usize },

    // Stores
    #[error("{0}")]
    Store(BoxError),
    #[error("this ragstone was built without the store `{feature}`; build it with `--features {feature}`")]
    NotBuilt { feature: &'static str },
    #[error("this store cannot {0}")]
    Unsupported(&'static str),
    #[error("{} is damaged: {problem}; run `ragstone check --repair`, then index again", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("the index has format {found}, and this ragstone reads up to format {supported}; upgrade ragstone")]
    NewerFormat { found: u32, supported: u32 },

    // Indexes
    #[error("there is no index at {}; make one with `ragstone index PATH`", folder.display())]
    NoIndex { folder: PathBuf },
    #[error("{} holds other files and is not an index; name a new or empty folder for the index", folder.display())]
    NotAnIndex { folder: PathBuf },
    #[error("the index uses the store `{stored}`, not `{requested}`; use that store, or another index folder")]
    StoreMismatch { stored: String, requested: String },
    #[error("the index uses a remote store that you have not named for it; give its URL once with `--store`")]
    StoreNotNamed,
    #[error(
        "the index was built with {stored}, and you named {requested}; use its own model, or change it with `ragstone reembed`"
    )]
    OtherModel { stored: Box<ModelId>, requested: String },
    #[error("the index asks for the model in {0}, which is not inside its parent folder; name it once with `--model`")]
    ModelNotNamed(String),
    #[error("nothing says which model made these vectors; name it with `--model`")]
    ModelUnknown,

    // Sync
    #[error("`{0}` is no shard; write I/N, with I from 1 to N")]
    Shard(String),
    #[error("{name} {problem}")]
    BadVector { name: String, problem: String },
    #[error("the metadata of {name} is nested more than {limit} levels deep; flatten it")]
    MetadataTooDeep { name: String, limit: usize },
    #[error("the vectors of this index come from {0}, which ragstone cannot run; give each document its own vector")]
    NoEmbedder(Box<ModelId>),
    #[error("interrupted")]
    Interrupted,

    // Search
    #[error("the query is empty; say what to search for")]
    EmptyQuery,
    #[error("the index has no source `{0}`; give its name exactly as a hit or a listing does")]
    NoSource(String),
    #[error("`{name}` has no chunk at position {position} of that document; give both as a hit does")]
    NoChunk { name: String, position: u32 },
    #[error(transparent)]
    Filter(#[from] crate::FilterError),
    #[error(transparent)]
    Search(#[from] crate::SearchError),
    #[error(transparent)]
    Eval(#[from] crate::EvalError),
}

impl Error {
    /// For `map_err`: names the action ("read", "create") and the path that an I/O error came from.
    pub fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }

    /// A loader's reason for not reading a source.
    pub fn load(cause: impl Into<BoxError>) -> Self {
        Self::Load(cause.into())
    }

    /// A connector's reason for not reaching an address.
    pub fn fetch(cause: impl Into<BoxError>) -> Self {
        Self::Fetch(cause.into())
    }

    /// A failure inside a store.
    pub fn store(cause: impl Into<BoxError>) -> Self {
        Self::Store(cause.into())
    }

    /// A failure to fetch, load or run a model.
    pub fn model(model: impl Into<String>, cause: impl Into<BoxError>) -> Self {
        Self::Model { model: model.into(), cause: cause.into() }
    }
}
