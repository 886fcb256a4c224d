//! Picks the loader for a file, and runs it so that whatever goes wrong costs that file alone.

mod members;
mod options;
mod pool;
mod protocol;
mod worker;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use self::members::Members;
pub(super) use self::options::Options;
use self::pool::Pool;
pub use self::worker::{LoaderLimits, isolate_loaders, still_working};
use super::memo::Digest;
use super::stamp::Stamp;
use crate::loader::extension;
use crate::{
    BaseLoader, ChunkSettings, DocumentSink, DownloadProgress, Error, Index, Input, Provider, ProviderSettings,
    Registry, Result, Settings,
};

/// A loader's name and its settings.
type Choice = (Option<String>, Settings);

/// The loaders of one run, each built when a file first needs it.
pub(super) struct Loaders<'a> {
    registry: &'a Registry,
    options: Options<'a>,
    chunking: ChunkSettings,
    built: Mutex<HashMap<Choice, Arc<Picked>>>,
    pool: Option<Pool<'a>>,
    on_download: Option<DownloadProgress>,
    /// Held while a serial loader runs.
    turn: Mutex<()>,
}

pub(super) struct Picked {
    loader: Option<Arc<dyn BaseLoader>>,
    /// The options to remember for a file that it has read.
    pub options: Settings,
    recipe: Digest,
}

impl<'a> Loaders<'a> {
    pub fn new(index: &'a Index) -> Self {
        let loaders = Self::in_process(index.registry(), index.provider_settings(), index.given_options());
        let (chunking, on_download) = (index.config().chunking.clone(), index.config().on_download.clone());
        Self { chunking, pool: Pool::new(index), on_download, ..loaders }
    }

    fn in_process(registry: &'a Registry, settings: &'a ProviderSettings, given: &'a Settings) -> Self {
        let (chunking, built, turn) = Default::default();
        Self { registry, options: Options { settings, given }, chunking, built, pool: None, on_download: None, turn }
    }

    /// The loader of the file called `name`, which was last read with the options `remembered`.
    pub fn pick(&self, name: &str, remembered: &Settings) -> Result<Arc<Picked>> {
        let provider = self.registry.claimant(&extension(name)).or_else(|| self.registry.claimant("*"));
        let key = (provider.map(|provider| provider.id().to_owned()), remembered.clone());
        let mut built = self.built.lock();
        if let Some(picked) = built.get(&key) {
            return Ok(Arc::clone(picked));
        }
        let picked = Arc::new(self.build(provider, remembered)?);
        built.insert(key, Arc::clone(&picked));
        Ok(picked)
    }

    fn build(&self, provider: Option<&Provider<dyn BaseLoader>>, remembered: &Settings) -> Result<Picked> {
        let loader = provider.map(|provider| self.loader(provider, remembered)).transpose()?;
        let involved: Vec<_> = match &loader {
            Some(loader) if loader.has_members() => self.registry.providers().collect(),
            _ => provider.into_iter().collect(),
        };
        let (mut options, mut readers) = (Settings::new(), Vec::new());
        for each in involved {
            let reader = self.loader(each, remembered)?;
            let settings = (!reader.version_covers_settings()).then(|| self.options.without_secrets(each, remembered));
            readers.push((each.id(), reader.version(), settings));
            options.extend(self.options.to_remember(each, remembered));
        }
        let recipe = Digest::recipe(&self.chunking, (provider.map(Provider::id), readers));
        Ok(Picked { loader, options, recipe })
    }

    fn loader(&self, provider: &Provider<dyn BaseLoader>, remembered: &Settings) -> Result<Arc<dyn BaseLoader>> {
        let loader = self.options.build(provider, remembered)?;
        Ok(loader.with_providers(self.registry, self.options.settings, self.on_download.as_ref()).unwrap_or(loader))
    }

    /// Streams the documents of `file`, which was opened at `path`, into `sink`.
    pub fn load(
        &self,
        picked: &Picked,
        name: &str,
        path: &Path,
        mut file: &File,
        sink: &mut dyn DocumentSink,
    ) -> Result<()> {
        let _turn = picked.loader.as_ref().is_some_and(|loader| loader.is_serial()).then(|| self.turn.lock());
        let bytes = file.metadata().map_err(Error::io("read", path))?.len();
        match &self.pool {
            Some(pool) if picked.loader.as_ref().is_some_and(|loader| loader.is_isolated(bytes)) => {
                pool.load(name, path, bytes, &picked.options, sink)
            }
            _ => {
                file.rewind().map_err(Error::io("read", path))?;
                Members::load(self, picked, name, Some(path), &mut BufReader::new(file), sink)
            }
        }
    }
}

impl Picked {
    /// A digest of all that decides the chunks of a file, besides its own bytes and the model.
    pub fn recipe(&self, path: impl FnOnce() -> PathBuf) -> Digest {
        self.recipe_with(self.companion(path))
    }

    /// The [`recipe`](Self::recipe), once any further change must give another.
    pub fn settled_recipe(&self, path: &Path) -> Digest {
        let companion = self.companion(|| path.to_owned());
        std::thread::sleep(companion.map(|stamp| stamp.tick(SystemTime::now())).unwrap_or_default());
        self.recipe_with(companion)
    }

    fn recipe_with(&self, companion: Option<Stamp>) -> Digest {
        // Opening a file may change its change time.
        companion.map_or(self.recipe, |stamp| Digest::of(&(self.recipe, stamp.without_change_time()), []))
    }

    fn companion(&self, path: impl FnOnce() -> PathBuf) -> Option<Stamp> {
        let suffix = self.loader.as_ref()?.companion_suffix()?;
        let mut name = path().into_os_string();
        name.push(suffix);
        std::fs::metadata(name).ok().map(|file| Stamp::of(&file)).filter(|stamp| stamp.size > 0)
    }
}

impl Index {
    /// Streams the documents of one file into `sink`, as its first sync would read them. The index is not touched.
    pub fn load_file(&self, path: impl AsRef<Path>, sink: &mut dyn DocumentSink) -> Result<()> {
        let (path, loaders) = (path.as_ref(), Loaders::new(self));
        let name = self.source_name(path)?;
        loaders.load(&*loaders.pick(&name, &Settings::new())?, &name, path, &open(path)?, sink)
    }
}

impl Registry {
    /// Streams the documents of `input` into `sink`, in this process. `name` picks the loader, which is given those of
    /// `options` that it takes.
    pub fn load(
        &self,
        name: &str,
        input: &mut dyn Input,
        options: &Settings,
        sink: &mut dyn DocumentSink,
    ) -> Result<()> {
        let settings = ProviderSettings::default();
        let loaders = Loaders::in_process(self, &settings, options);
        Members::load(&loaders, &*loaders.pick(name, &Settings::new())?, name, None, input, sink)
    }
}

/// Opens a regular file. Opening a pipe would wait for ever.
pub(super) fn open(path: &Path) -> Result<File> {
    let opened = path.metadata().and_then(|file| match file.is_file() {
        true => File::open(path),
        false => Err(std::io::Error::other("not a regular file")),
    });
    opened.map_err(Error::io("read", path))
}
