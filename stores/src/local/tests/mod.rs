//! Tests that need a disk of their own or small limits. The rest are in the crate's `tests` folder.

mod crashes;
mod damage;
mod faulty_disk;
mod upkeep;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::Arc;

use ragstone_engine::{BaseStore, Result, Writer};

use super::LocalStore;
use super::disk::Disk;
use super::file::FileRef;
use super::folder::Limits;
use crate::conformance::data::{model, put_random};
use crate::conformance::{Failures, Suite, compare};

/// Small enough that a few chunks spill every spool, fill the postings, end a segment and need several sorting passes.
const TINY: Limits = Limits { spool: 1500, array: 1500, postings: 160, catalog: 900, sort: 16, tiny_segment: 600 };

/// The real disk without its syncs, for tests of thousands of commits.
struct Unsynced;

impl Disk for Unsynced {
    fn sync(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }

    fn sync_folder(&self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }
}

fn store_on(disk: Arc<dyn Disk>, folder: &Path, limits: Limits) -> LocalStore {
    let mut store = LocalStore::new(folder);
    (store.folder.disk, store.folder.limits) = (disk, limits);
    store
}

fn store(folder: &Path) -> LocalStore {
    store_on(Arc::new(Unsynced), folder, Limits::default())
}

/// One run of a writer.
fn write(store: &dyn BaseStore, changes: impl FnOnce(&mut dyn Writer) -> Result<()>) {
    let mut writer = store.writer(&model()).unwrap();
    changes(&mut *writer).unwrap();
    writer.close().unwrap();
}

/// Sources of 30 chunks each, named by their numbers.
fn put_many(writer: &mut dyn Writer, mut numbers: std::ops::Range<u64>) -> Result<()> {
    numbers.try_for_each(|number| put_random(writer, &number.to_string(), number, 30))
}

fn assert_same(store: &dyn BaseStore, oracle: &dyn BaseStore) {
    compare::everything(&*store.snapshot().unwrap(), &*oracle.snapshot().unwrap(), true).unwrap();
    assert_eq!(store.check().unwrap(), []);
}

/// The content of a folder by name, without the lock.
type Files = BTreeMap<String, Vec<u8>>;

fn read_files(folder: &Path) -> Files {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name != "lock").map(|name| (name.clone(), fs::read(folder.join(name)).unwrap())).collect()
}

fn folder_of(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// The files that the manifest names, after asserting that the folder holds no others.
fn named_files(store: &LocalStore) -> Vec<FileRef> {
    let files: Vec<_> = store.reload().unwrap().commit.files().collect();
    let mut names: Vec<_> = files.iter().map(|file| file.name()).chain(["manifest".to_owned()]).collect();
    names.sort();
    assert_eq!(read_files(&store.folder.path).into_keys().collect::<Vec<_>>(), names);
    files
}

#[test]
fn conforms() -> Result<(), Failures> {
    Suite::new(|folder| Ok(store(folder))).persistent().same_keyword_scores().run()
}

#[test]
fn readers_who_find_a_new_commit_together_share_one_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let (store, together) = (store(folder.path()), std::sync::Barrier::new(8));
    for commit in 0..20 {
        write(&store, |writer| put_many(writer, commit..commit + 1));
        let read = || (together.wait(), store.snapshot().unwrap()).1;
        let snapshots = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(read)).map(|it| it.join().unwrap()));
        assert!(snapshots.iter().all(|snapshot| Arc::ptr_eq(snapshot, &snapshots[0])));
    }
}

#[test]
fn conforms_when_everything_spills() -> Result<(), Failures> {
    let suite = Suite::new(|folder| Ok(store_on(Arc::new(Unsynced), folder, TINY))).persistent().same_keyword_scores();
    // The bound on size counts on tiny segments being merged, and thousands of chunks add nothing here.
    suite.skip("rewrites").skip("far filter").skip("heavy deletes").run()
}
