//! A process that reads files for the program that started it, and stops itself when one costs too much.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{env, process, thread};

use serde::{Deserialize, Serialize};

use super::protocol::{self, OUT_OF_MEMORY, OUT_OF_TIME, Reply, Request, WORKER_VARIABLE};
use super::{Loaders, open};
use crate::sync::overlap::LOADER_STACK;
use crate::{Document, DocumentSink, Error, Registry, Result};

const TICK: Duration = Duration::from_millis(20);
const TICKS_A_SECOND: u64 = 50;

/// Whether this program can be started as a worker.
pub(super) static IS_AVAILABLE: AtomicBool = AtomicBool::new(false);
/// Time is counted in ticks, so that none passes while the machine sleeps.
static IDLE_TICKS: AtomicU64 = AtomicU64::new(0);
/// The loader is not at work while its documents wait to be taken.
static IS_PARSING: AtomicBool = AtomicBool::new(false);
static MOST_SECONDS: AtomicU64 = AtomicU64::new(u64::MAX);
static MOST_MIB: AtomicU64 = AtomicU64::new(u64::MAX);
/// Memory that is not held against any file.
static MODEL_MIB: AtomicU64 = AtomicU64::new(0);

/// What a loader in a worker process may spend on one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoaderLimits {
    /// Seconds without progress. Each MiB of the file adds one.
    pub loader_seconds: u64,
    /// Resident memory, in MiB. Each MiB of the file adds sixteen.
    pub loader_mib: u64,
}

impl Default for LoaderLimits {
    fn default() -> Self {
        Self { loader_seconds: 20, loader_mib: 1024 }
    }
}

impl LoaderLimits {
    /// Tells the memory limit that this process runs a model of this many `bytes`, which no file is to blame for.
    pub fn allow_for_model(bytes: u64) {
        MODEL_MIB.fetch_max(bytes >> 20, Relaxed);
    }

    pub(super) fn for_size(self, bytes: u64) -> Self {
        let mib = bytes >> 20;
        Self {
            loader_seconds: self.loader_seconds.saturating_add(mib),
            loader_mib: self.loader_mib.saturating_add(16 * mib),
        }
    }
}

/// Makes this program run its loaders in worker processes, so that one that hangs, crashes or takes too much memory
/// costs only its file. Call it first in `main`, with the registry that indexes will use.
///
/// A worker is this same program started again; in one, this call never returns.
pub fn isolate_loaders(registry: &Registry) {
    if env::var_os(WORKER_VARIABLE).is_none() {
        return IS_AVAILABLE.store(true, Relaxed);
    }
    let (enqueue, requests) = crossbeam_channel::unbounded::<Request>();
    thread::scope(|scope| {
        scope.spawn(watch);
        let serve = || requests.iter().for_each(|request| serve(registry, &request));
        if thread::Builder::new().stack_size(LOADER_STACK).spawn_scoped(scope, serve).is_ok() {
            protocol::receive(io::stdin().lock()).for_each(|request| drop(enqueue.send(request)));
        }
        // The program that started this one has ended, or has no more files.
        process::exit(0)
    })
}

/// Tells the time limit that a loader is getting on. Each document does; call it for slow work between documents.
pub fn still_working() {
    IDLE_TICKS.store(0, Relaxed);
}

fn serve(registry: &Registry, request: &Request) {
    MOST_SECONDS.store(request.limits.loader_seconds, Relaxed);
    MOST_MIB.store(request.limits.loader_mib, Relaxed);
    still_working();
    IS_PARSING.store(true, Relaxed);
    let (mut loaders, path) =
        (Loaders::in_process(registry, &request.settings, &request.given), Path::new(&request.path));
    loaders.on_download = Some(Arc::new(|file, bytes, size| drop(reply(&Reply::Download(file.into(), bytes, size)))));
    let load = || {
        loaders.load(
            &*loaders.pick(&request.name, &request.remembered)?,
            &request.name,
            path,
            &open(path)?,
            &mut Parent,
        )
    };
    let error = load().err().map(|error| error.to_string());
    drop(reply(&Reply::Done { error, is_spent: resident_mib() > request.limits.loader_mib / 8 }));
    IS_PARSING.store(false, Relaxed);
}

fn watch() {
    loop {
        thread::sleep(TICK);
        if !IS_PARSING.load(Relaxed) {
            continue;
        }
        if IDLE_TICKS.fetch_add(1, Relaxed) / TICKS_A_SECOND >= MOST_SECONDS.load(Relaxed) {
            process::exit(OUT_OF_TIME);
        }
        if resident_mib() > MOST_MIB.load(Relaxed) {
            process::exit(OUT_OF_MEMORY);
        }
    }
}

fn resident_mib() -> u64 {
    memory_stats::memory_stats()
        .map_or(0, |memory| memory.physical_mem as u64 >> 20)
        .saturating_sub(MODEL_MIB.load(Relaxed))
}

fn reply(reply: &Reply) -> Result<()> {
    IS_PARSING.store(false, Relaxed);
    let sent = protocol::send(&mut io::stdout().lock(), reply);
    IS_PARSING.store(true, Relaxed);
    sent.map_err(|_| Error::Interrupted)
}

struct Parent;

impl DocumentSink for Parent {
    fn document(&mut self, document: Document) -> Result<()> {
        reply(&Reply::Document(Box::new(document)))
    }

    fn skip(&mut self, reason: String) {
        drop(reply(&Reply::Skip(reason)));
    }

    fn fail(&mut self, reason: String) {
        drop(reply(&Reply::Fail(reason)));
    }
}
