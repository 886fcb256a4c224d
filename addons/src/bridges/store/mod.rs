//! A store. The add-on keeps rows and ranks them; filters, unfinished sources and the writer's lock are seen to here.

mod reading;
mod writing;

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ragstone_engine::{BaseStore, Error, ModelId, Problem, Provider, Result, Snapshot, Writer};
use serde::Deserialize;
use serde_json::json;

use self::reading::View;
use self::writing::Locked;
use crate::addon::Addon;
use crate::error;
use crate::mcp::{Program, Watch};

const LOCK: &str = "addon-writer.lock";

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseStore> {
    super::provider::<dyn BaseStore>(addon, |addon, options, request| {
        // An index can name a store's id, but only the user can name a URL. So no index makes this one connect.
        if let Some(scheme) = addon.manifest.schemes.first().filter(|_| !request.address.contains("://")) {
            return Err(Error::store(
                error::Problem::NotNamed(format!("`--store {scheme}://...`")).of(&addon.manifest.id),
            ));
        }
        let folder = super::spelled(&request.folder).map_err(Error::store)?;
        let options = options
            .with_variable("RAGSTONE_STORE_FOLDER", &folder)
            .with_variable("RAGSTONE_STORE_ADDRESS", &request.address);
        let (views, last) = Default::default();
        Ok(Arc::new(Store { program: Arc::new(Program::new(addon, &options)), folder: folder.into(), views, last }))
    })
}

struct Store {
    program: Arc<Program>,
    folder: PathBuf,
    views: Mutex<Vec<Weak<View>>>,
    /// No number is used twice, so a program that was started again knows none of the old ones.
    last: AtomicU64,
}

#[derive(Deserialize)]
struct Opened {
    model: Option<ModelId>,
    generation: Option<u64>,
}

#[derive(Deserialize)]
struct Checked {
    problems: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    place: String,
    problem: String,
}

impl Store {
    /// `None` if another has the lock and `waits` is false.
    fn changes(&self, model: &ModelId, waits: bool, replaces: bool) -> Result<Option<Box<dyn Writer + '_>>> {
        let path = self.folder.join(LOCK);
        let lock =
            fs::create_dir_all(&self.folder).and_then(|()| File::options().create(true).append(true).open(&path));
        let lock = lock.map_err(Error::io("create", &path))?;
        match if waits { lock.lock().map_err(TryLockError::Error) } else { lock.try_lock() } {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.map_err(|cause| Error::io("lock", path)(cause.into()))?,
        }
        match self.snapshot()?.model().filter(|stored| !replaces && stored != model) {
            Some(stored) => Err(Error::ModelMismatch { stored: stored.into(), requested: model.clone().into() }),
            None => Ok(Some(ragstone_stores::pending::writer(
                Locked { program: &self.program, _lock: lock },
                model,
                replaces,
            ))),
        }
    }

    fn waiting(&self, model: &ModelId, replaces: bool) -> Result<Box<dyn Writer + '_>> {
        self.changes(model, true, replaces)?.ok_or(Error::Unsupported("wait for another writer"))
    }
}

impl BaseStore for Store {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        let mut views = self.views.lock();
        views.retain(|view| view.strong_count() > 0);
        let keep: Vec<_> = views.iter().filter_map(|view| Some(view.upgrade()?.number)).collect();
        let number = self.last.fetch_add(1, Ordering::Relaxed) + 1;
        let opened = self.program.ask("snapshot", json!({ "snapshot": number, "keep": keep }));
        let Opened { model, generation } = opened.map_err(Error::store)?;
        let view = Arc::new(View::new(Arc::clone(&self.program), number, model, generation));
        views.push(Arc::downgrade(&view));
        Ok(view)
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        self.waiting(model, false)
    }

    fn try_writer(&self, model: &ModelId) -> Result<Option<Box<dyn Writer + '_>>> {
        self.changes(model, false, false)
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        match self.program.has("clear").map_err(Error::store)? {
            true => self.waiting(model, true),
            false => Err(Error::Unsupported("change its model in place")),
        }
    }

    fn compact(&self) -> Result<()> {
        let mut turn = self.program.turn(Watch::default()).map_err(Error::store)?;
        let compacted = turn.has("compact").and_then(|has| has.then(|| turn.call("compact", json!({}))).transpose());
        compacted.map(drop).map_err(Error::store)
    }

    fn check(&self) -> Result<Vec<Problem>> {
        let checked = self.program.ask_if_offered("check", json!({})).map_err(Error::store)?;
        let problems = checked.into_iter().flat_map(|Checked { problems }| problems);
        Ok(problems.map(|Found { place, problem }| Problem { place, problem }).collect())
    }
}
