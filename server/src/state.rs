//! What all requests share, and the threads that do their work.

use std::num::NonZeroUsize;
use std::sync::Arc;

use ragstone_chat::Assistant;
use ragstone_engine::Index;
use tokio::sync::Semaphore;

use crate::Options;
use crate::metrics::Metrics;
use crate::refusal::Refusal;

const MOST_ANSWERS: usize = 16;

pub(crate) struct State {
    pub index: Index,
    pub options: Options,
    pub assistant: Assistant,
    pub metrics: Metrics,
    pub requests: Semaphore,
    pub answers: Arc<Semaphore>,
    pub lanes: Lanes,
}

impl State {
    pub fn new(index: &Index, options: Options) -> Self {
        let mut assistant = Assistant::new(index);
        assistant.set_llm(options.llm.clone());
        Self {
            index: index.clone(),
            assistant,
            metrics: Metrics::new(),
            requests: Semaphore::new(options.most_requests.min(Semaphore::MAX_PERMITS)),
            answers: Arc::new(Semaphore::new(MOST_ANSWERS)),
            lanes: Lanes::new(),
            options,
        }
    }
}

/// Each kind of work queues apart, so that no search waits behind a write or a large batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Read,
    Bulk,
    Write,
}

#[derive(Clone)]
pub(crate) struct Lanes([Arc<Semaphore>; 3]);

impl Lanes {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        // More readers than cores let the model take their queries in batches, and hide the wait for a remote store.
        Self([8 * cores, cores, 1].map(|width| Arc::new(Semaphore::new(width))))
    }

    /// Work whose client leaves while it queues is never begun.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = Arc::clone(&self.0[lane as usize]).acquire_owned().await.map_err(Refusal::internal)?;
        tokio::task::spawn_blocking(move || (work(), drop(turn)).0)
            .await
            .map_err(|_| Refusal::internal("the request crashed"))
    }
}
