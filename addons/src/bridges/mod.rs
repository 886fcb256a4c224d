//! For each type of code add-on, the trait that its well-known tools implement.

mod agent;
mod audio;
mod embedder;
mod llm;
mod loader;
mod plugin;
mod store;
mod web;

use std::path::Path;
use std::sync::Arc;

use ragstone_engine::{Error, Family, Provider, Registry, Result, Setting, SettingKind, Settings};
use serde::Deserialize;
use serde_json::json;

use crate::addon::Addon;
use crate::error::AddonError;
use crate::folder::{Addons, Listed};
use crate::manifest::Kind;
use crate::mcp::{COMMON, Options, Program};

impl Addons {
    /// Registers every code add-on, without starting any. Each that is broken gives a warning, and fails its calls: were
    /// another provider to take its place, its files would be read as something else, or sent somewhere else.
    pub fn register(&self, registry: &mut Registry) -> Vec<String> {
        let listed = match self.each(|addon| addon.glance()) {
            Ok(listed) => listed,
            Err(error) => return vec![format!("no add-on is used: {error}")],
        };
        let mut warnings = Vec::new();
        for Listed { id, addon, problem } in listed {
            warnings.extend(problem.as_ref().map(|problem| format!("the add-on `{id}` is skipped: {problem}")));
            let Some(addon) = addon.map(Arc::new) else { continue };
            let mut entry = Entry { registry, addon: &addon };
            match addon.manifest.kind {
                Kind::Plugin => entry.add(plugin::provider(&addon)),
                Kind::Llm => entry.add(llm::provider(&addon)),
                Kind::VectorStore => entry.add(store::provider(&addon)),
                Kind::Loader => entry.add(loader::provider(&addon)),
                Kind::Embedder => entry.add(embedder::provider(&addon)),
                Kind::AudioInput => entry.add(audio::transcriber(&addon)),
                Kind::AudioOutput => entry.add(audio::speaker(&addon)),
                Kind::Web => entry.add(web::provider(&addon)),
                Kind::Agent => entry.add(agent::provider(&addon)),
                Kind::Theme | Kind::Locale | Kind::Tool => {}
            }
        }
        warnings
    }
}

struct Entry<'a> {
    registry: &'a mut Registry,
    addon: &'a Addon,
}

impl Entry<'_> {
    fn add<T: Family + ?Sized>(&mut self, provider: Provider<T>) {
        let manifest = &self.addon.manifest;
        // A `Setting` holds static text, and a program registers its add-ons once.
        let own = manifest.settings.iter().map(|(name, about)| (&*name.clone().leak(), &*about.clone().leak()));
        let settings = own.chain(COMMON).map(|(name, about)| Setting::new(name, SettingKind::General, about));
        self.registry.register(provider.taking(settings).claiming(manifest.extensions.iter().chain(&manifest.schemes)));
    }
}

/// A provider that gives `build` the add-on and its settings.
fn provider<T: Family + ?Sized>(
    addon: &Arc<Addon>,
    build: impl Fn(Arc<Addon>, Options, &T::Request) -> Result<Arc<T>> + Send + Sync + 'static,
) -> Provider<T> {
    let addon = Arc::clone(addon);
    Provider::new(addon.manifest.id.clone(), move |settings: Settings, request| {
        build(Arc::clone(&addon), options::<T>(&addon, &settings)?, request)
    })
}

fn options<T: Family + ?Sized>(addon: &Addon, settings: &Settings) -> Result<Options> {
    Options::read(addon, settings).map_err(|cause| Error::Settings {
        family: T::NAME,
        id: addon.manifest.id.clone(),
        cause,
    })
}

/// Lets `provider` ask the tool `models` which there are.
fn discovering<T: Family + ?Sized>(provider: Provider<T>, addon: &Arc<Addon>) -> Provider<T> {
    #[derive(Deserialize)]
    struct Models {
        models: Vec<String>,
    }

    let addon = Arc::clone(addon);
    provider.discovering(move |settings: Settings| {
        let program = Program::new(Arc::clone(&addon), &options::<T>(&addon, &settings)?);
        let listed =
            program.ask_if_offered("models", json!({})).map_err(|cause| Error::model(&addon.manifest.id, cause))?;
        Ok(listed.map(|Models { models }| models).unwrap_or_default())
    })
}

/// A path as a program that runs in another folder needs it.
fn spelled(path: &Path) -> Result<String, AddonError> {
    let spell = |whole: std::path::PathBuf| {
        whole.into_os_string().into_string().or(Err(std::io::Error::other("its name is not UTF-8")))
    };
    std::path::absolute(path).and_then(spell).map_err(AddonError::io("give an add-on", path))
}
