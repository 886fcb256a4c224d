//! How an index is opened.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::folder::MEMORY_STORE;
use super::models::EXTERNAL;
use super::{DEFAULT_MODEL, Event, Index, ProviderSettings};
use crate::Result;
use crate::{ChunkSettings, DownloadProgress, Family, LoaderLimits, ModelId, Registry, Settings, Shard};

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Config {
    pub registry: Registry,
    pub store: Option<String>,
    pub model: Option<String>,
    pub external_model: Option<ModelId>,
    pub default_model: String,
    pub chunking: ChunkSettings,
    pub limits: LoaderLimits,
    pub shard: Shard,
    pub settings: ProviderSettings,
    pub state_folder: Option<PathBuf>,
    pub commit_interval: Option<Duration>,
    pub stop: Arc<AtomicBool>,
    pub on_download: Option<DownloadProgress>,
    pub on_event: Option<Listener>,
}

/// The choices made before an index is opened. `I` is the type that [`open`](Self::open) returns.
#[derive(Clone)]
#[must_use]
pub struct IndexOptions<I = Index> {
    config: Config,
    opens: PhantomData<fn() -> I>,
}

impl Index {
    /// The options of an empty index in memory with the providers and settings of this one, and the default model.
    pub fn scratch(&self) -> IndexOptions {
        let config = Config { model: None, external_model: None, shard: Shard::default(), ..self.config().clone() };
        IndexOptions { config, opens: PhantomData }.store(MEMORY_STORE)
    }
}

impl<I: From<Index>> IndexOptions<I> {
    /// The defaults, with the providers of `registry`.
    pub fn new(registry: Registry) -> Self {
        let config = Config { registry, default_model: DEFAULT_MODEL.to_owned(), ..Config::default() };
        Self { config, opens: PhantomData }
    }

    /// Opens the index in `folder`. This creates nothing and loads no model: the first write or search does.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<I> {
        Index::open(folder.as_ref(), self.config).map(I::from)
    }

    /// Replaces the providers.
    pub fn registry(self, registry: Registry) -> Self {
        self.with(|config| config.registry = registry)
    }

    /// The store, by id or URL. A new index remembers it and defaults to `local`; `memory` leaves nothing on disk.
    pub fn store(self, store: impl Into<String>) -> Self {
        self.with(|config| config.store = Some(store.into()))
    }

    /// The model: a hub id, a folder, `provider:name` or `none`. An index that was built with another refuses it.
    pub fn model(self, name: impl Into<String>) -> Self {
        self.with(|config| (config.model, config.external_model) = (Some(name.into()), None))
    }

    /// A model that runs outside ragstone: every document then brings its own vector of this dimension.
    pub fn external_model(self, name: &str, dimension: usize) -> Self {
        let model = ModelId::new(format!("{EXTERNAL}{name}"), dimension);
        self.with(|config| (config.model, config.external_model) = (None, Some(model)))
    }

    /// The model of a new index when none is named. An existing index keeps its own.
    pub fn default_model(self, name: impl Into<String>) -> Self {
        self.with(|config| config.default_model = name.into())
    }

    /// How documents are cut. After a change, the next sync cuts every file again.
    pub fn chunking(self, settings: ChunkSettings) -> Self {
        self.with(|config| config.chunking = settings)
    }

    /// What reading one file may cost, in a program that has called [`isolate_loaders`](crate::isolate_loaders).
    pub fn limits(self, limits: LoaderLimits) -> Self {
        self.with(|config| config.limits = limits)
    }

    /// The settings of one provider, such as `settings::<dyn BaseEmbedder>("openai", ...)`.
    pub fn settings<T: Family + ?Sized>(self, id: &str, settings: Settings) -> Self {
        self.with(|config| config.settings.set::<T>(id, settings))
    }

    /// Replaces the settings of all providers.
    pub fn provider_settings(self, settings: ProviderSettings) -> Self {
        self.with(|config| config.settings = settings)
    }

    /// Where to remember which models and remote stores this user named for which index. With `None`, a model that is
    /// remote or in a folder outside the index's parent must be named each time.
    pub fn state_folder(self, folder: Option<PathBuf>) -> Self {
        self.with(|config| config.state_folder = folder)
    }

    /// Makes every sync read, and remove, only one share of the files, so that several machines can fill one store.
    pub fn shard(self, shard: Shard) -> Self {
        self.with(|config| config.shard = shard)
    }

    /// How often a sync commits. By default every three seconds, or less often if commits are slow.
    pub fn commit_interval(self, interval: Duration) -> Self {
        self.with(|config| config.commit_interval = Some(interval))
    }

    /// Setting `flag` stops writes and watches. A sync keeps the files that it has finished.
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        self.with(|config| config.stop = flag)
    }

    /// Called while a model is fetched, with a file's name, the bytes so far and, if known, its size.
    pub fn on_download(self, listener: impl Fn(&str, u64, Option<u64>) + Send + Sync + 'static) -> Self {
        self.with(|config| config.on_download = Some(Arc::new(listener)))
    }

    /// Called, from any thread, as a write waits and advances.
    pub fn on_event(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.with(|config| config.on_event = Some(Arc::new(listener)))
    }

    fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }
}
