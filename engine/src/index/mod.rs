//! An open index: its store, its model and the names of its sources.

mod events;
mod folder;
pub(crate) mod models;
pub(crate) mod names;
mod options;
mod roots;
mod settings;
mod state;
mod status;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

pub use self::events::{Event, Progress};
use self::folder::Folder;
pub use self::models::DEFAULT_MODEL;
use self::models::Models;
use self::names::Names;
pub use self::names::{document_id, document_source};
use self::options::Config;
pub use self::options::IndexOptions;
pub use self::roots::Root;
pub use self::settings::ProviderSettings;
pub use self::status::Status;
use crate::search::SampleCache;
use crate::{
    BaseConnector, BaseLoader, BaseReranker, BaseStore, Error, Filter, Provider, Registry, Result, SettingKind,
    Settings, Snapshot,
};

/// A searchable index of files and documents. Clones share one store and one loaded model.
#[derive(Clone)]
pub struct Index {
    shared: Arc<Shared>,
    given: Arc<Settings>,
}

struct Shared {
    config: Config,
    folder: Folder,
    names: Names,
    store: Arc<dyn BaseStore>,
    models: Mutex<Models>,
    rerankers: Mutex<HashMap<String, Arc<dyn BaseReranker>>>,
    samples: SampleCache,
}

impl Index {
    /// Starts to open an index whose loaders, stores and models come from `registry`.
    pub fn options(registry: Registry) -> IndexOptions {
        IndexOptions::new(registry)
    }

    fn open(path: &Path, config: Config) -> Result<Self> {
        let folder = Folder::open(path, &config)?;
        let store = folder.build_store(&config)?;
        let names = Names::new(folder.parent());
        let models = Mutex::new(Models::new(&config));
        let shared = Arc::new(Shared {
            config,
            folder,
            names,
            store,
            models,
            rerankers: Mutex::default(),
            samples: SampleCache::default(),
        });
        Ok(Self { shared, given: Arc::default() })
    }

    /// The same index, whose syncs give `options` to each loader and connector that takes them: `id_field`, `depth`.
    ///
    /// They win over the provider's settings. Each source remembers its own, so a later sync need not repeat them.
    pub fn with_options(&self, options: Settings) -> Result<Self> {
        let registry = self.registry();
        let loaders = registry.providers::<dyn BaseLoader>().flat_map(Provider::settings);
        let all = loaders.chain(registry.providers::<dyn BaseConnector>().flat_map(Provider::settings));
        let known: BTreeSet<_> = all.filter(|each| each.kind != SettingKind::General).map(|each| each.name).collect();
        match options.keys().find(|name| !known.contains(name.as_str())) {
            Some(name) => Err(Error::UnknownOption { name: name.clone(), known: known.into_iter().collect() }),
            None => Ok(Self { shared: Arc::clone(&self.shared), given: Arc::new(options) }),
        }
    }

    /// The index's own folder, as an absolute path. It is created by the first write.
    pub fn folder(&self) -> &Path {
        self.shared.folder.path()
    }

    /// Where the chunks are kept.
    pub fn store(&self) -> &Arc<dyn BaseStore> {
        &self.shared.store
    }

    /// The view of the latest commit.
    pub fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.shared.store.snapshot()
    }

    /// Like [`snapshot`](Self::snapshot), but [`Error::NoIndex`] before the first commit.
    pub fn existing_snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        let snapshot = self.snapshot()?;
        snapshot.model().map(|_| snapshot).ok_or_else(|| self.missing())
    }

    /// The providers that it was opened with.
    pub fn registry(&self) -> &Registry {
        &self.shared.config.registry
    }

    /// The settings that each provider is given.
    pub fn provider_settings(&self) -> &ProviderSettings {
        &self.shared.config.settings
    }

    /// The source name of a file or folder, however its path is spelt and whether or not it exists: relative to the
    /// index's parent folder (which is itself ""), or absolute outside it.
    pub fn source_name(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(self.names().of(&names::resolve(path.as_ref())?))
    }

    /// A filter that passes the chunks of the file at `path`, or of the files under it.
    pub(crate) fn filter_under(&self, path: impl AsRef<Path>) -> Result<Filter> {
        Ok(self.names().scope(&names::resolve(path.as_ref())?).filter())
    }

    pub(crate) fn names(&self) -> &Names {
        &self.shared.names
    }

    pub(crate) fn given_options(&self) -> &Settings {
        &self.given
    }

    pub(crate) fn samples(&self) -> &SampleCache {
        &self.shared.samples
    }

    pub(crate) fn config(&self) -> &Config {
        &self.shared.config
    }

    pub(crate) fn missing(&self) -> Error {
        Error::NoIndex { folder: self.folder().to_owned() }
    }

    /// Whether the folder is that of an index, even one that a crash has left without a commit.
    pub(crate) fn is_prepared(&self) -> Result<bool> {
        self.shared.folder.is_prepared()
    }

    /// Makes the folder an index, if it is not one yet.
    pub(crate) fn prepare_folder(&self) -> Result<()> {
        self.shared.folder.prepare(self.config(), self.snapshot()?.model().is_some())
    }

    /// Gives `event` to the index's [listener](IndexOptions::on_event).
    pub fn tell(&self, event: &Event) {
        if let Some(listener) = &self.config().on_event {
            listener(event);
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.config().stop.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Index").field(&self.folder()).finish()
    }
}
