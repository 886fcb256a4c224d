//! Which model an index uses, and how far a name that the index itself gives is trusted.

use std::path::Path;
use std::sync::Arc;

use super::options::Config;
use super::{Event, Index};
use crate::cores::Cores;
use crate::{BaseEmbedder, BaseReranker, Error, Family, ModelId, ModelRequest, Result, Snapshot};

/// The model of a new index when the user names none.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// Starts the name of a model whose vectors the caller supplies.
pub(super) const EXTERNAL: &str = "external:";

/// A model, loaded if it has anything to load.
#[derive(Clone)]
pub(crate) struct Model {
    pub id: ModelId,
    pub embedder: Option<Arc<dyn BaseEmbedder>>,
    /// The name that the user gave for it, if they did.
    named: Option<String>,
}

impl Model {
    fn without_embedder(id: ModelId) -> Self {
        Self { id, embedder: None, named: None }
    }
}

pub(super) struct Models {
    named: Option<String>,
    loaded: Option<Model>,
}

impl Models {
    pub fn new(config: &Config) -> Self {
        let loaded = config.external_model.clone().map(Model::without_embedder);
        let named = loaded.as_ref().map(|model| model.id.name.clone());
        Self { named: named.or_else(|| config.model.as_deref().map(spelled)), loaded }
    }
}

impl Index {
    /// The index's model, loaded on first use; `None` if it is keyword-only or its vectors are the caller's.
    pub fn embedder(&self) -> Result<Option<Arc<dyn BaseEmbedder>>> {
        self.embedder_of(&*self.snapshot()?)
    }

    /// The model that made the vectors of `snapshot`, which after a reembed may not be that of an earlier one.
    pub fn embedder_of(&self, snapshot: &dyn Snapshot) -> Result<Option<Arc<dyn BaseEmbedder>>> {
        Ok(self.model_of(snapshot.model().as_ref())?.embedder)
    }

    /// The reranker of this name, loaded on first use.
    pub fn reranker(&self, name: &str) -> Result<Arc<dyn BaseReranker>> {
        let mut rerankers = self.shared.rerankers.lock();
        if let Some(reranker) = rerankers.get(name) {
            return Ok(Arc::clone(reranker));
        }
        let reranker = self.build::<dyn BaseReranker>(&spelled(name), true)?;
        rerankers.insert(name.to_owned(), Arc::clone(&reranker));
        Ok(reranker)
    }

    /// The model that a write would use. One that the user did not name otherwise than the index does is not loaded.
    pub(crate) fn model_id(&self, stored: Option<&ModelId>) -> Result<ModelId> {
        let (named, is_loaded) = {
            let models = self.shared.models.lock();
            (models.named.clone(), models.loaded.is_some())
        };
        match (stored, named) {
            (Some(stored), None) => Ok(stored.clone()),
            (Some(stored), Some(named)) if named == stored.name && !is_loaded => {
                self.remember(&Model { id: stored.clone(), embedder: None, named: Some(named) });
                Ok(stored.clone())
            }
            _ => Ok(self.model_of(stored)?.id),
        }
    }

    /// Loads the model for a store that holds the vectors of `stored`, or nothing yet.
    pub(crate) fn model_of(&self, stored: Option<&ModelId>) -> Result<Model> {
        let mut models = self.shared.models.lock();
        let reusable = |model: &&Model| models.named.is_some() || stored.is_none_or(|stored| *stored == model.id);
        if let Some(model) = models.loaded.as_ref().filter(reusable) {
            return refuse_other(stored, model.clone());
        }
        let model = match (&models.named, stored) {
            (None, None) => self.load_named(&spelled(&self.config().default_model), true)?,
            (None, Some(stored)) => self.load_stored(stored)?,
            // Another name may be the same model in another place, but that is not worth a download to find out.
            (Some(named), Some(stored)) if *named != stored.name && !self.was_named(named, stored)? => self
                .load_named(named, false)
                .map_err(|_| Error::OtherModel { stored: Box::new(stored.clone()), requested: named.clone() })?,
            (Some(named), _) => self.load_named(named, true)?,
        };
        models.loaded = Some(model.clone());
        let model = refuse_other(stored, model)?;
        if stored.is_some() {
            self.remember(&model);
        }
        Ok(model)
    }

    /// Loads a model that the user named.
    pub(crate) fn load_named(&self, name: &str, may_connect: bool) -> Result<Model> {
        if name == ModelId::NONE {
            return Ok(Model::without_embedder(ModelId::none()));
        }
        let embedder = self.build::<dyn BaseEmbedder>(name, may_connect)?;
        Ok(Model { id: embedder.model().clone(), embedder: Some(embedder), named: Some(name.to_owned()) })
    }

    /// Makes `model`, which the store now holds, the one that this index uses.
    pub(crate) fn adopt(&self, model: Model) {
        *self.shared.models.lock() = Models { named: None, loaded: Some(model) };
    }

    /// Notes in the user's state that they named `model` for this index, so that they need not again.
    pub(crate) fn remember(&self, model: &Model) {
        let Some(name) = model.named.clone().filter(|name| name != DEFAULT_MODEL && name != ModelId::NONE) else {
            return;
        };
        let remembered = self.shared.folder.remember(self.config(), |state| {
            state.models.retain(|other| *other != model.id);
            state.models.push(ModelId { name, ..model.id.clone() });
        });
        if let Err(error) = remembered {
            self.tell(&Event::Note(format!("{error}; you may have to name the model again next time")));
        }
    }

    fn was_named(&self, name: &str, stored: &ModelId) -> Result<bool> {
        Ok(self.shared.folder.state(self.config())?.models.iter().any(|model| model == stored && model.name == name))
    }

    /// Loads the model that an index says it has. The index may have come from anyone.
    fn load_stored(&self, stored: &ModelId) -> Result<Model> {
        if stored.dimension == 0 || stored.name.starts_with(EXTERNAL) {
            return Ok(Model::without_embedder(stored.clone()));
        }
        let remembered = self.shared.folder.state(self.config())?.models.into_iter().find(|model| model == stored);
        let is_default = stored.name == DEFAULT_MODEL || stored.name == spelled(&self.config().default_model);
        let trusted = remembered.map(|model| model.name).or_else(|| is_default.then(|| stored.name.clone()));
        let has_moved = |name: &String| Path::new(name).is_absolute() && !Path::new(name).exists();
        if let Some(name) = trusted.filter(|name| !has_moved(name)) {
            return self.load_named(&name, true);
        }
        let (_, bare) = self.registry().resolve::<dyn BaseEmbedder>(&stored.name)?;
        let name = if Path::new(bare).has_root() || bare.contains("..") || Path::new(bare).exists() {
            let folder = self.find_inside(Path::new(bare)).ok_or_else(|| Error::ModelNotNamed(stored.name.clone()))?;
            format!("{}{folder}", &stored.name[..stored.name.len() - bare.len()])
        } else {
            stored.name.clone()
        };
        let embedder = self.build::<dyn BaseEmbedder>(&name, false)?;
        Ok(Model { id: embedder.model().clone(), embedder: Some(embedder), named: None })
    }

    /// A model's folder inside the index's parent. If the two have moved together, the end of its path still holds.
    fn find_inside(&self, folder: &Path) -> Option<String> {
        let tails = folder.ancestors().skip(1).filter_map(|head| folder.strip_prefix(head).ok());
        let found = tails.filter_map(|tail| self.names().inside(&self.names().parent().join(tail))).last()?;
        found.into_os_string().into_string().ok()
    }

    fn build<T>(&self, name: &str, may_connect: bool) -> Result<Arc<T>>
    where
        T: Family<Request = ModelRequest> + Send + Sync + ?Sized,
    {
        let (provider, name) = self.registry().resolve::<T>(name)?;
        let request =
            ModelRequest { name: name.to_owned(), may_connect, on_download: self.config().on_download.clone() };
        Cores::here().run(|| self.config().settings.build(provider, &request))
    }
}

/// One spelling for every path to a model's folder.
pub(crate) fn spelled(name: &str) -> String {
    let is_reserved = name == ModelId::NONE || name == DEFAULT_MODEL;
    let folder = Path::new(name).canonicalize().ok().filter(|path| !is_reserved && path.is_dir());
    folder.and_then(|path| path.into_os_string().into_string().ok()).unwrap_or_else(|| name.to_owned())
}

fn refuse_other(stored: Option<&ModelId>, model: Model) -> Result<Model> {
    match stored {
        Some(stored) if *stored != model.id => {
            Err(Error::ModelMismatch { stored: Box::new(stored.clone()), requested: Box::new(model.id) })
        }
        _ => Ok(model),
    }
}
