//! Ctrl-C. While there is work to save it asks the index to stop; otherwise, or a second time, it ends the process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};

use crate::failure::INTERRUPTED;

static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static ALWAYS: AtomicBool = AtomicBool::new(false);
static DEFERRED: AtomicBool = AtomicBool::new(false);

/// Set by the first Ctrl-C that comes while it is deferred.
pub fn flag() -> Arc<AtomicBool> {
    Arc::clone(&STOP)
}

/// For a command that goes on after the work that Ctrl-C stopped.
pub fn forget() {
    STOP.store(false, Ordering::SeqCst);
}

/// For a command that has work to finish from now until it ends, whatever its syncs say.
pub fn defer_always() {
    ALWAYS.store(true, Ordering::SeqCst);
    defer(true);
}

/// Says whether running work watches [`flag`] and has something to save.
pub fn defer(deferred: bool) {
    static HANDLER: Once = Once::new();
    DEFERRED.store(deferred || ALWAYS.load(Ordering::SeqCst), Ordering::SeqCst);
    if deferred {
        HANDLER.call_once(|| {
            // Without the handler Ctrl-C ends the process at once, which loses only what is not yet committed.
            let _ = ctrlc::set_handler(|| {
                if STOP.swap(true, Ordering::SeqCst) || !DEFERRED.load(Ordering::SeqCst) {
                    std::process::exit(INTERRUPTED.into());
                }
            });
        });
    }
}
