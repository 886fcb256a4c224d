//! Gives a lone batch, such as a query, a second core.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// On less work than this, waking two threads costs as much as the second one saves.
const LEAST_NANOSECONDS: u64 = 1_000_000;
/// After two batches have run at once, the cores count as busy for this many more.
const BUSY_BATCHES: usize = 8;

/// Two threads of their own: in the shared pool a query would wait behind any indexing in progress.
#[derive(Default)]
pub(super) struct Pair {
    threads: OnceLock<Option<ThreadPool>>,
    /// Each running batch holds a clone.
    running: Arc<()>,
    busy_for: AtomicUsize,
    /// The least that a batch has taken, in one core's time. It starts at 0, so a process with one query starts no threads.
    nanoseconds_a_token: AtomicU64,
}

impl Pair {
    /// Runs `work` on a batch of this many `tokens`, and tells it whether it is to share each step by `rayon::join`.
    pub fn run<R: Send>(&self, tokens: usize, work: impl FnOnce(bool) -> R + Send) -> R {
        let (running, tokens) = (Arc::clone(&self.running), tokens.max(1) as u64);
        if Arc::strong_count(&running) > 2 {
            self.busy_for.store(BUSY_BATCHES, Relaxed);
        }
        let is_busy = self.busy_for.fetch_update(Relaxed, Relaxed, |batches| batches.checked_sub(1)).is_ok();
        let is_long = tokens.saturating_mul(self.nanoseconds_a_token.load(Relaxed)) >= LEAST_NANOSECONDS;
        // A rayon task would take up other tasks while it waited, and its pool has the cores already.
        let is_shared = is_long && !is_busy && rayon::current_thread_index().is_none();
        let threads = is_shared.then(|| self.threads.get_or_init(start).as_ref()).flatten();

        let started = Instant::now();
        let (result, cores) = match threads {
            Some(threads) => (threads.install(|| work(true)), 2),
            None => (work(false), 1),
        };
        let taken = cores * started.elapsed().as_nanos() as u64 / tokens;
        _ = self
            .nanoseconds_a_token
            .fetch_update(Relaxed, Relaxed, |least| (least == 0 || taken < least).then_some(taken));
        result
    }
}

/// `None` where ragstone is to use one core.
fn start() -> Option<ThreadPool> {
    (rayon::current_num_threads() > 1).then(|| ThreadPoolBuilder::new().num_threads(2).build().ok()).flatten()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// A pair that has seen a token take at least `LEAST_NANOSECONDS`.
    fn slow() -> Pair {
        let pair = Pair::default();
        pair.run(1, |is_shared| {
            assert!(!is_shared);
            std::thread::sleep(Duration::from_nanos(LEAST_NANOSECONDS));
        });
        pair
    }

    #[test]
    fn only_a_long_batch_that_runs_alone_is_shared() {
        assert_eq!(slow().run(1, |is_shared| is_shared), rayon::current_num_threads() > 1);

        let quick = Pair { nanoseconds_a_token: 10.into(), ..Pair::default() };
        assert!(!quick.run(256, |is_shared| is_shared));

        let pair = slow();
        assert!(!rayon::scope(|_| pair.run(1, |is_shared| is_shared)));

        let (pair, long) = (slow(), usize::try_from(u32::MAX).unwrap());
        let other = Arc::clone(&pair.running);
        assert!(!pair.run(1, |is_shared| is_shared));
        drop(other);
        assert!(!pair.run(long, |is_shared| is_shared), "the cores count as busy for a while");
    }
}
