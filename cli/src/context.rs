//! What every subcommand is given.

use std::path::PathBuf;
use std::sync::Arc;

use ragstone::llms::Models;
use ragstone::web::{DEFAULT_PROVIDER, Web};
use ragstone::{Error, Index, IndexOptions, Registry};

use crate::failure::Outcome;
use crate::output::Output;
use crate::progress::Progress;
use crate::settings::UserSettings;
use crate::{GlobalArguments, interrupt};

const DEFAULT_FOLDER: &str = ".ragstone";

pub struct Context {
    /// Whether `--json` was given.
    pub json: bool,
    pub out: Output,
    pub progress: Arc<Progress>,
    pub models: Models,
    pub default_llm: Option<String>,
    pub default_web: String,
    folder: Option<PathBuf>,
    options: IndexOptions,
}

/// The arguments of a command that may create an index or load its model.
#[derive(clap::Args, Default)]
pub struct IndexChoice {
    /// The store: local, hnsw, memory, lance, or a lance://, s3://, postgres:// or redis:// URL [default: the index's own, else local]
    #[arg(long, value_name = "NAME|URL")]
    pub store: Option<String>,
    /// A Hugging Face id, a folder, PROVIDER:NAME, or none for keyword search alone [default: the index's own, else
    /// sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, value_name = "ID|DIR|none")]
    pub model: Option<String>,
}

impl Context {
    pub fn new(arguments: GlobalArguments, registry: Registry, mut settings: UserSettings) -> Self {
        if let Some(device) = &arguments.device {
            settings.set_device(device);
        }
        let progress = Arc::new(Progress::default());
        let (downloads, events) = (Arc::clone(&progress), Arc::clone(&progress));
        let on_download = move |file: &str, bytes, total| downloads.on_download(file, bytes, total);
        let mut models = settings.models(registry.clone());
        models.on_download = Some(Arc::new(on_download.clone()));
        let options = IndexOptions::new(registry)
            .state_folder(ragstone::user_folders::state())
            .stop_when(interrupt::flag())
            .on_download(on_download)
            .on_event(move |event| events.on_event(event));
        let options = settings.apply(options);
        let (out, default_llm) = (Output::new(), settings.default_llm);
        let default_web = settings.default_web.unwrap_or_else(|| DEFAULT_PROVIDER.to_owned());
        Self { json: arguments.json, out, progress, models, default_llm, default_web, folder: arguments.index, options }
    }

    /// The registry, the user's settings, the progress bars and Ctrl-C, with the store and model of `choice`.
    pub fn options(&self, choice: &IndexChoice) -> IndexOptions {
        let mut options = self.options.clone();
        if let Some(store) = &choice.store {
            options = options.store(store);
        }
        if let Some(model) = &choice.model {
            options = options.model(model);
        }
        options
    }

    /// The index that the call names, which need not exist yet.
    pub fn open(&self, choice: &IndexChoice) -> Outcome<Index> {
        Ok(self.options(choice).open(self.folder()?)?)
    }

    /// The search engine of this id, or else the user's.
    pub fn web(&self, provider: Option<&str>) -> Outcome<Web> {
        Ok(Web::open(provider.unwrap_or(&self.default_web), &self.models.registry, &self.models.settings)?)
    }

    pub fn folder(&self) -> Outcome<PathBuf> {
        if let Some(folder) = &self.folder {
            return Ok(folder.clone());
        }
        let here = std::env::current_dir().map_err(Error::io("find", "the current folder"))?;
        let nearest = here.ancestors().map(|folder| folder.join(DEFAULT_FOLDER)).find(|folder| folder.is_dir());
        Ok(nearest.unwrap_or_else(|| here.join(DEFAULT_FOLDER)))
    }
}
