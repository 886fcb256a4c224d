//! The `memory` store: the plainest thing that keeps the contract, and so the oracle for every other store.

mod content;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use ragstone_engine::{BaseStore, Chunk, Fingerprint, ModelId, Result, Snapshot, Vectors, Writer};

use crate::validate;
use content::{Content, Source, Stored};

/// A store that lives and dies with the process. Every search is exact, and looks at every chunk.
#[derive(Default)]
pub struct MemoryStore {
    content: Mutex<Arc<Content>>,
    writing: Mutex<bool>,
    writer_left: Condvar,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn content(&self) -> Arc<Content> {
        self.content.lock().clone()
    }

    fn wait_for_turn(&self) -> Turn<'_> {
        let mut writing = self.writing.lock();
        self.writer_left.wait_while(&mut writing, |writing| *writing);
        *writing = true;
        Turn(self)
    }
}

impl BaseStore for MemoryStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        Ok(self.content())
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        self.wait_for_turn().resume(model)
    }

    fn try_writer(&self, model: &ModelId) -> Result<Option<Box<dyn Writer + '_>>> {
        let taken = std::mem::replace(&mut *self.writing.lock(), true);
        if taken { Ok(None) } else { Turn(self).resume(model).map(Some) }
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(self.wait_for_turn().write(model, BTreeMap::new()))
    }
}

/// The right to write, given back when it is dropped. A mutex guard could not move between threads.
struct Turn<'a>(&'a MemoryStore);

impl<'a> Turn<'a> {
    fn resume(self, model: &ModelId) -> Result<Box<dyn Writer + 'a>> {
        let content = self.0.content();
        validate::model(content.model.as_ref(), model)?;
        Ok(self.write(model, content.sources.clone()))
    }

    fn write(self, model: &ModelId, sources: BTreeMap<String, Arc<Source>>) -> Box<dyn Writer + 'a> {
        Box::new(MemoryWriter { turn: self, model: model.clone(), sources, unfinished: HashMap::new() })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.writing.lock() = false;
        self.0.writer_left.notify_one();
    }
}

struct MemoryWriter<'a> {
    turn: Turn<'a>,
    model: ModelId,
    sources: BTreeMap<String, Arc<Source>>,
    unfinished: HashMap<String, Vec<Arc<Stored>>>,
}

impl Writer for MemoryWriter<'_> {
    fn append(&mut self, source: &str, chunks: &[Chunk], vectors: &Vectors) -> Result<()> {
        validate::append(&self.model, source, chunks, vectors)?;
        let stored = chunks
            .iter()
            .enumerate()
            .map(|(row, chunk)| Arc::new(Stored::new(chunk, vectors.get(row).unwrap_or_default(), &self.model)));
        self.unfinished.entry(source.to_owned()).or_default().extend(stored);
        Ok(())
    }

    fn finish(&mut self, source: &str, fingerprint: &Fingerprint) -> Result<()> {
        let chunks = self.unfinished.remove(source).unwrap_or_default();
        self.sources.insert(source.to_owned(), Arc::new(Source { fingerprint: fingerprint.clone(), chunks }));
        Ok(())
    }

    fn discard(&mut self, source: &str) -> Result<()> {
        self.unfinished.remove(source);
        Ok(())
    }

    fn remove(&mut self, source: &str) -> Result<()> {
        self.sources.remove(source);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let content = Content::new(self.model.clone(), self.sources.clone())?;
        *self.turn.0.content.lock() = Arc::new(content);
        Ok(())
    }
}
