//! A fixed sample of chunks, which tells what an ordinary score is for a query.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{ChunkId, Result, Snapshot, Vectors};

/// Enough for a spread within about 5%, and few enough to score in microseconds.
const SIZE: usize = 256;

pub(super) struct Sample {
    /// Ascending.
    pub ids: Vec<ChunkId>,
    pub vectors: Vectors,
    /// How many chunks it stands for.
    pub chunks: u64,
    generation: Option<u64>,
}

/// Keeps the sample of the snapshot that was searched last, without keeping that snapshot open.
#[derive(Default)]
pub(crate) struct SampleCache(Mutex<Option<Sampled>>);

type Sampled = (Weak<dyn Snapshot>, Arc<Sample>);

impl SampleCache {
    pub(super) fn of(&self, snapshot: &Arc<dyn Snapshot>) -> Result<Arc<Sample>> {
        let (key, generation) = (Arc::downgrade(snapshot), snapshot.generation());
        let is_same =
            |(kept, sample): &&Sampled| kept.ptr_eq(&key) || (generation.is_some() && sample.generation == generation);
        if let Some((_, sample)) = self.0.lock().as_ref().filter(is_same) {
            return Ok(Arc::clone(sample));
        }
        let ids = snapshot.sample(SIZE)?;
        let sample =
            Arc::new(Sample { vectors: snapshot.vectors(&ids)?, ids, chunks: snapshot.stats()?.chunks, generation });
        *self.0.lock() = Some((key, Arc::clone(&sample)));
        Ok(sample)
    }
}
