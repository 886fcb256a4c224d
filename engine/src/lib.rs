//! The types, traits and pipelines of ragstone.
//!
//! This crate knows no file format, model runtime or database: those implement [`BaseLoader`], [`BaseEmbedder`] and
//! [`BaseStore`] and enter through the [`Registry`].

mod chunk;
mod chunker;
mod connector;
mod cores;
mod document;
mod embedder;
mod error;
mod eval;
pub mod filter;
mod index;
mod loader;
mod model;
mod panics;
mod registry;
mod search;
mod store;
mod sync;
pub mod user_folders;
mod vectors;

pub use chunk::{Chunk, ChunkId, Location, Supplied, TextHash};
pub use chunker::{ChunkSettings, Chunker, Passage};
pub use connector::{BaseConnector, FoundPages, Headers, Resource, ResourceSink};
pub use document::{Document, Metadata};
pub use embedder::{BaseEmbedder, BaseReranker, DownloadProgress, ModelRequest};
pub use error::{BoxError, Error, Result};
pub use eval::{BeirSet, EvalError, Evaluation, Metrics, Question, Ranked};
pub use filter::{Filter, FilterError};
pub use index::{
    DEFAULT_MODEL, Event, Index, IndexOptions, Progress, ProviderSettings, Root, Status, document_id, document_source,
};
pub use loader::{BaseLoader, DocumentSink, Input, Member};
pub use model::ModelId;
pub use panics::caught;
pub use registry::{Family, Provider, Registry, Setting, SettingKind, Settings};
pub use search::{
    ArmPart, DEFAULT_RERANKER, Excerpt, Explanation, Fusion, Hit, IntoFilter, Mode, Neighbour, Search, SearchError,
};
pub use store::{
    BaseStore, Collections, Effort, Fetched, Fingerprint, KeywordQuery, Problem, Scored, Snapshot, SourceEntry,
    SourceStream, Stats, StoreRequest, Writer,
};
pub use sync::{
    Embedded, Intake, LoaderLimits, Notice, Record, ReembedReport, Shard, Source, SyncReport, embed_all,
    isolate_loaders, still_working,
};
pub use vectors::Vectors;
