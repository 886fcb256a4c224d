//! Working memory that threads borrow and give back.

use std::thread::{self, ThreadId};

use parking_lot::Mutex;

/// Holds as many items as were ever in use at once, and frees them with the model, which a thread-local would not.
pub(super) struct Pool<T>(Mutex<Vec<(ThreadId, T)>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// Lends an item: if possible the one that this thread last used, which is still in its core's cache.
    pub fn with<R>(&self, create: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let me = thread::current().id();
        let idle = {
            let mut idle = self.0.lock();
            let at = idle.iter().rposition(|(thread, _)| *thread == me).or(idle.len().checked_sub(1));
            at.map(|at| idle.swap_remove(at).1)
        };
        let mut item = idle.unwrap_or_else(create);
        let result = work(&mut item);
        self.0.lock().push((me, item));
        result
    }
}
