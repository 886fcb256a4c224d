//! A store's folder: opening what is in it, the writer's lock, and deleting what no commit names.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone_engine::{Error, Result};
use tantivy::TantivyError;

use super::disk::Disk;
use super::file::FileRef;

const LOCK: &str = "lock";

/// The sizes that bound a writer's memory. Tests shrink them, to reach every path with little data.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Bytes that a spool holds before it moves to a scratch file.
    pub(super) spool: usize,
    /// Bytes that one array of an index build holds before it moves to a scratch file.
    pub(super) array: usize,
    /// Bytes of postings that tantivy holds for each core before it writes them out.
    pub(super) postings: usize,
    /// Bytes of catalog that a new segment holds before it is ended.
    pub(super) catalog: usize,
    /// Keys that are sorted at once for a lookup table.
    pub(super) sort: usize,
    /// Segments of fewer bytes are merged at once, since their fixed costs would outweigh their content.
    pub(super) tiny_segment: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            spool: 128 << 10,
            array: 4 << 20,
            postings: 16 << 20,
            catalog: 4 << 20,
            sort: 1 << 17,
            tiny_segment: 256 << 10,
        }
    }
}

#[derive(Clone)]
pub(super) struct Folder {
    pub(super) path: Arc<Path>,
    pub(super) disk: Arc<dyn Disk>,
    pub(super) limits: Limits,
}

impl Folder {
    /// Opens a file to read; `None` if there is none.
    pub(super) fn open(&self, name: &str) -> Result<Option<File>> {
        let path = self.plain_file(name)?;
        match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => file.map(Some).map_err(Error::io("read", path)),
        }
    }

    /// The path of `name`, unless something other than a file is there: a link could lead out of the folder.
    fn plain_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        match fs::symlink_metadata(&path) {
            Ok(found) if !found.is_file() => Err(damaged(path, "it is not a plain file")),
            _ => Ok(path),
        }
    }

    /// Takes the writer's lock, waiting for another holder to finish.
    pub(super) fn lock(&self) -> Result<Lock> {
        let file = self.lock_file()?;
        loop {
            match file.lock() {
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                locked => return locked.map(|()| Lock(file)).map_err(Error::io("lock", self.path.join(LOCK))),
            }
        }
    }

    /// Takes the writer's lock if nobody holds it.
    pub(super) fn try_lock(&self) -> Result<Option<Lock>> {
        let file = self.lock_file()?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", self.path.join(LOCK))(cause)),
        }
    }

    /// Creates the folder and the file if need be.
    fn lock_file(&self) -> Result<File> {
        fs::create_dir_all(&self.path).map_err(Error::io("create", &*self.path))?;
        let path = self.path.join(LOCK);
        if self.plain_file(LOCK).is_err() {
            self.disk.remove(&path).map_err(Error::io("replace", &path))?;
        }
        OpenOptions::new().write(true).create(true).truncate(false).open(&path).map_err(Error::io("write", &path))
    }

    /// A nameless file of `len` zeros, all of them written.
    pub(super) fn zeroed_scratch(&self, len: usize) -> io::Result<File> {
        let (file, zeros) = (self.disk.scratch(&self.path)?, vec![0; len.min(2 << 20)]);
        for start in (0..len).step_by(zeros.len().max(1)) {
            self.disk.write(&file, &zeros[..zeros.len().min(len - start)])?;
        }
        Ok(file)
    }

    pub(super) fn cannot_write(&self, cause: io::Error) -> Error {
        Error::io("write to", &*self.path)(cause)
    }

    /// Like [`cannot_write`](Self::cannot_write), for a failure of tantivy's, whose cause may be the disk.
    pub(super) fn cannot_index(&self, cause: TantivyError) -> Error {
        self.cannot_write(match cause {
            TantivyError::IoError(cause) => io::Error::new(cause.kind(), cause),
            cause => io::Error::other(cause),
        })
    }

    pub(super) fn sync(&self) -> Result<()> {
        self.disk.sync_folder(&self.path).map_err(Error::io("sync", &*self.path))
    }

    /// Makes the folder itself durable, whoever created it.
    pub(super) fn sync_ancestors(&self) -> Result<()> {
        for ancestor in self.path.ancestors().skip(1) {
            match self.disk.sync_folder(ancestor) {
                // Nothing was created in a folder that is closed to this user.
                Err(cause) if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
                    break;
                }
                synced => synced.map_err(Error::io("sync", ancestor))?,
            }
        }
        Ok(())
    }

    /// The names of the data files that are there, whether or not a commit names them.
    pub(super) fn data_files(&self) -> Result<Vec<String>> {
        let names = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect()),
        };
        let names: Vec<_> = names.map_err(Error::io("list", &*self.path))?;
        Ok(names.into_iter().filter_map(|name| name.into_string().ok()).filter(|name| FileRef::is_name(name)).collect())
    }

    /// Deletes every data file but `keep`, the files of a manifest that is durable: a crash must not bring back an
    /// older one. Readers that have a file mapped keep its content.
    pub(super) fn collect_garbage(&self, keep: &HashSet<FileRef>) -> Result<()> {
        let keep: HashSet<_> = keep.iter().map(|file| file.name()).collect();
        for name in self.data_files()?.into_iter().filter(|name| !keep.contains(name)) {
            // Windows refuses while a reader has the file mapped. The next writer tries again.
            self.disk.remove(&self.path.join(name)).ok();
        }
        Ok(())
    }
}

/// The right to write. The system takes it back from a process that dies.
pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process between fork and exec shares the descriptor.
        self.0.unlock().ok();
    }
}

pub(super) fn damaged(path: impl Into<PathBuf>, problem: impl Into<String>) -> Error {
    Error::Damaged { path: path.into(), problem: problem.into() }
}
