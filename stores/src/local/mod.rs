//! The `local` store: immutable, memory-mapped segments in one folder, and a manifest that names them.
//!
//! docs/format.md describes the files and the order of a commit.

mod disk;
mod file;
mod folder;
mod manifest;
mod policy;
mod repair;
mod segment;
mod session;
mod snapshot;
mod spool;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{RwLock, RwLockUpgradableReadGuard};
use ragstone_engine::{BaseStore, ModelId, Problem, Result, Snapshot, Writer};

use crate::validate;
use crate::vector_index::IndexKind;
use disk::RealDisk;
use folder::{Folder, Limits, Lock};
use manifest::{MANIFEST, Manifest};
use policy::Upkeep;
use session::Session;
use snapshot::LocalSnapshot;
use writer::LocalWriter;

/// A store in a folder, for any number of readers and one writer at a time, in any processes.
pub struct LocalStore {
    folder: Folder,
    kind: IndexKind,
    manifest_path: PathBuf,
    latest: RwLock<Option<(Manifest, Arc<LocalSnapshot>)>>,
}

impl LocalStore {
    /// The `local` store in `folder`. Nothing is read before the first snapshot, or created before the first writer.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::with_kind(folder.as_ref(), IndexKind::Graph)
    }

    /// The `hnsw` store: the same, with the vector index of hnsw_rs. It is the baseline of the benchmarks.
    pub fn with_hnsw(folder: impl AsRef<Path>) -> Self {
        Self::with_kind(folder.as_ref(), IndexKind::Hnsw)
    }

    fn with_kind(path: &Path, kind: IndexKind) -> Self {
        // The store stays where it is when the program changes its working folder.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let manifest_path = path.join(MANIFEST);
        let folder = Folder { path: path.into(), disk: Arc::new(RealDisk), limits: Limits::default() };
        Self { folder, kind, manifest_path, latest: RwLock::default() }
    }

    fn reload(&self) -> Result<Arc<LocalSnapshot>> {
        // One reader at a time, so that those who come with it share its snapshot and do not each open their own.
        let latest = self.latest.upgradable_read();
        let earlier = latest.as_ref().map(|(_, snapshot)| snapshot.clone());
        let earlier_segments = earlier.as_ref().map_or(&[][..], |earlier| &earlier.segments);
        let mut manifest = Manifest::read(&self.folder)?;
        let snapshot = loop {
            if let Some(same) = earlier.as_ref().filter(|earlier| earlier.commit == manifest.commit) {
                break same.clone();
            }
            match LocalSnapshot::open(&self.folder, &manifest.commit, earlier_segments) {
                Ok(snapshot) => break Arc::new(snapshot),
                // A writer deletes a file only after a newer manifest stands, so an error under the same one is real.
                Err(error) => match Manifest::read(&self.folder)? {
                    newer if newer.bytes != manifest.bytes => manifest = newer,
                    _ => return Err(error),
                },
            }
        };
        // Unmapping the files of the old commit can be slow, so it happens after the lock is released.
        let _old = RwLockUpgradableReadGuard::upgrade(latest).replace((manifest, snapshot.clone()));
        Ok(snapshot)
    }

    fn resume(&self, lock: Lock, manifest: &Manifest, model: &ModelId) -> Result<LocalWriter> {
        validate::model(manifest.commit.model.as_ref(), model)?;
        let mut session = Session::begin(&self.folder, self.kind, lock, manifest)?;
        session.segments = manifest.commit.open(&self.folder, &[])?;
        Ok(LocalWriter::new(session, model))
    }

    fn boxed_writer(&self, lock: Lock, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(Box::new(self.resume(lock, &Manifest::read(&self.folder)?, model)?))
    }
}

impl BaseStore for LocalStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        if let Some((manifest, snapshot)) = &*self.latest.read()
            && manifest.is_current(&self.manifest_path)
        {
            return Ok(snapshot.clone());
        }
        Ok(self.reload()?)
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        self.boxed_writer(self.folder.lock()?, model)
    }

    fn try_writer(&self, model: &ModelId) -> Result<Option<Box<dyn Writer + '_>>> {
        self.folder.try_lock()?.map(|lock| self.boxed_writer(lock, model)).transpose()
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        let lock = self.folder.lock()?;
        let session = Session::begin(&self.folder, self.kind, lock, &Manifest::read(&self.folder)?)?;
        Ok(Box::new(LocalWriter::new(session, model)))
    }

    fn compact(&self) -> Result<()> {
        if Manifest::read(&self.folder)?.commit.model.is_none() {
            return Ok(());
        }
        let lock = self.folder.lock()?;
        let manifest = Manifest::read(&self.folder)?;
        let Some(model) = &manifest.commit.model else { return Ok(()) };
        self.resume(lock, &manifest, model)?.commit_with(Upkeep::Compact)
    }

    fn check(&self) -> Result<Vec<Problem>> {
        repair::check(&self.folder)
    }

    fn repair(&self) -> Result<Vec<Problem>> {
        let manifest = Manifest::salvage(&self.folder)?;
        if manifest.damage.is_none() && manifest.commit.segments.is_empty() {
            return Ok(Vec::new());
        }
        repair::repair(&self.folder, self.kind, self.folder.lock()?)
    }
}
