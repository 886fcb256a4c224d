//! The user's settings file. Nothing is ever read from an indexed folder.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::Duration;

use ragstone::agents::{AuthProvider, BaseAgent, BaseMemory, OutputProcessor, Plugin, SkillLoader, Tracer};
use ragstone::audio::{BaseSpeaker, BaseTranscriber};
use ragstone::chat::{FragmentLoader, TemplateLoader};
use ragstone::llms::{BaseLLM, ModelEntry, Models};
use ragstone::web::BaseWebSearch;
use ragstone::{
    BaseConnector, BaseEmbedder, BaseLoader, BaseReranker, BaseStore, ChunkSettings, Error, Family, IndexOptions,
    LoaderLimits, ProviderSettings, Registry, user_folders,
};
use serde::Deserialize;

use crate::failure::{Failure, Outcome};

const FILE: &str = "settings.toml";
/// The id of the provider that runs models on this machine.
const LOCAL_MODELS: &str = "candle";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserSettings {
    default_model: Option<String>,
    pub default_llm: Option<String>,
    pub default_web: Option<String>,
    models: BTreeMap<String, ModelEntry>,
    commit_seconds: Option<f64>,
    chunking: ChunkSettings,
    limits: LoaderLimits,
    #[serde(skip)]
    providers: ProviderSettings,
}

impl UserSettings {
    pub fn read(registry: &Registry) -> Outcome<Self> {
        let Some(path) = user_folders::config().map(|folder| folder.join(FILE)) else { return Ok(Self::default()) };
        match std::fs::read_to_string(&path) {
            Ok(text) => Self::parse(&text, registry)
                .map_err(|problem| Failure::Usage(format!("the settings in {} are wrong: {problem}", path.display()))),
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Self::default()),
            Err(cause) => Err(Error::io("read", path)(cause).into()),
        }
    }

    fn parse(text: &str, registry: &Registry) -> Result<Self, String> {
        // The parser's own message quotes the line, which may hold a key.
        let mut table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        let mut providers = ProviderSettings::default();
        take::<dyn BaseLoader>(&mut table, registry, &mut providers)?;
        take::<dyn BaseConnector>(&mut table, registry, &mut providers)?;
        take::<dyn BaseStore>(&mut table, registry, &mut providers)?;
        take::<dyn BaseEmbedder>(&mut table, registry, &mut providers)?;
        take::<dyn BaseReranker>(&mut table, registry, &mut providers)?;
        take::<dyn BaseLLM>(&mut table, registry, &mut providers)?;
        take::<dyn TemplateLoader>(&mut table, registry, &mut providers)?;
        take::<dyn FragmentLoader>(&mut table, registry, &mut providers)?;
        take::<dyn BaseTranscriber>(&mut table, registry, &mut providers)?;
        take::<dyn BaseSpeaker>(&mut table, registry, &mut providers)?;
        take::<dyn BaseWebSearch>(&mut table, registry, &mut providers)?;
        take::<dyn BaseAgent>(&mut table, registry, &mut providers)?;
        take::<dyn Plugin>(&mut table, registry, &mut providers)?;
        take::<dyn SkillLoader>(&mut table, registry, &mut providers)?;
        take::<dyn BaseMemory>(&mut table, registry, &mut providers)?;
        take::<dyn AuthProvider>(&mut table, registry, &mut providers)?;
        take::<dyn OutputProcessor>(&mut table, registry, &mut providers)?;
        take::<dyn Tracer>(&mut table, registry, &mut providers)?;
        let settings: Self = table.try_into().map_err(|error| error.to_string().trim().replace('\n', " "))?;
        if settings.commit_seconds.is_some() && settings.commit_interval().is_none() {
            return Err("`commit_seconds` must be 0 or more".to_owned());
        }
        Ok(Self { providers, ..settings })
    }

    pub fn set_device(&mut self, device: &str) {
        self.set::<dyn BaseEmbedder>(LOCAL_MODELS, "device", device);
        self.set::<dyn BaseReranker>(LOCAL_MODELS, "device", device);
    }

    pub fn apply(&self, options: IndexOptions) -> IndexOptions {
        let mut options =
            options.chunking(self.chunking.clone()).limits(self.limits).provider_settings(self.providers.clone());
        if let Some(model) = &self.default_model {
            options = options.default_model(model);
        }
        if let Some(interval) = self.commit_interval() {
            options = options.commit_interval(interval);
        }
        options
    }

    pub fn models(&self, registry: Registry) -> Models {
        let mut models = Models::new(registry);
        (models.settings, models.entries) = (self.providers.clone(), self.models.clone());
        models
    }

    fn commit_interval(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.commit_seconds?).ok()
    }

    fn set<T: Family + ?Sized>(&mut self, id: &str, key: &str, value: &str) {
        let mut settings = self.providers.get::<T>(id);
        settings.insert(key.to_owned(), value.into());
        self.providers.set::<T>(id, settings);
    }
}

/// Moves the tables of one family, such as `[embedder.openai]`, from `table` to `providers`.
fn take<T: Family + ?Sized>(
    table: &mut toml::Table,
    registry: &Registry,
    providers: &mut ProviderSettings,
) -> Result<(), String> {
    let Some(family) = table.remove(T::NAME) else { return Ok(()) };
    let family: BTreeMap<String, ragstone::Settings> =
        family.try_into().map_err(|_| format!("`{0}` must hold tables, as in [{0}.ID]", T::NAME))?;
    for (id, settings) in family {
        match registry.get::<T>(&id) {
            Ok(_) => providers.set::<T>(&id, settings),
            // One that is broken has had its warning.
            Err(_) if ragstone_addons::is_installed(&id) => {}
            Err(error) => return Err(format!("{error}; correct or delete [{}.{id}]", T::NAME)),
        }
    }
    Ok(())
}
