//! What a tool knows of the run that calls it.

use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::BoxError;
use ragstone_llms::Cancel;
use serde::Serialize;

const MOST_MIB: usize = 256;

/// The same for all calls of one run. Clones share the flag and the resources.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Context {
    /// What the user asked for; empty outside a run.
    pub task: String,
    /// Set once nobody waits for the result any more.
    pub cancel: Cancel,
    /// Where large results go.
    pub resources: Resources,
}

/// A table, a file or a long text, which an interface can fetch by its id and a model need not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resource {
    /// `r1`, `r2` and so on, within a run.
    pub id: String,
    /// What its tool calls it.
    pub name: String,
    /// As in `text/csv`.
    pub media_type: String,
    /// Its serde form leaves this out.
    #[serde(skip)]
    pub content: Arc<[u8]>,
}

/// The resources of one run, which may take 256 MiB.
#[derive(Clone, Debug, Default)]
pub struct Resources(Arc<Mutex<Vec<Resource>>>);

impl Resources {
    /// Keeps one, and gives its id.
    pub fn add(&self, name: &str, media_type: &str, content: impl Into<Vec<u8>>) -> Result<String, BoxError> {
        let (mut all, content) = (self.0.lock(), Arc::<[u8]>::from(content.into()));
        if all.iter().map(|each| each.content.len()).sum::<usize>() + content.len() > MOST_MIB << 20 {
            return Err(format!("the results of this run are over the limit of {MOST_MIB} MiB").into());
        }
        let id = format!("r{}", all.len() + 1);
        all.push(Resource { id: id.clone(), name: name.to_owned(), media_type: media_type.to_owned(), content });
        Ok(id)
    }

    /// The one of this id.
    pub fn get(&self, id: &str) -> Option<Resource> {
        self.0.lock().iter().find(|each| each.id == id).cloned()
    }

    /// All of them, oldest first.
    pub fn all(&self) -> Vec<Resource> {
        self.0.lock().clone()
    }
}
