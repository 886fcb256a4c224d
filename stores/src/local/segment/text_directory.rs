//! The directory that tantivy is given: the files of one segment, and nothing on disk.
//!
//! The store has its own manifest, lock and garbage collection, so tantivy's are dropped here.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tantivy::Directory;
use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{AntiCallToken, FileHandle, TerminatingWrite, WatchCallback, WatchHandle, WritePtr};

use super::text::FILES;
use crate::local::folder::Folder;
use crate::local::spool::Spool;

/// Files are known by their extension alone, since there is only one segment.
#[derive(Clone)]
pub(super) struct TextDirectory {
    files: Arc<Mutex<HashMap<String, Arc<dyn FileHandle>>>>,
    /// Where written files are spooled; `None` if it is only read.
    folder: Option<Folder>,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().into_owned()
}

impl TextDirectory {
    pub(super) fn empty(folder: &Folder) -> Self {
        Self { files: Arc::default(), folder: Some(folder.clone()) }
    }

    /// `files` are in the order of [`FILES`].
    pub(super) fn holding(files: &[Arc<dyn FileHandle>]) -> Self {
        let files = FILES.iter().map(|extension| (*extension).to_owned()).zip(files.iter().cloned());
        Self { files: Arc::new(Mutex::new(files.collect())), folder: None }
    }

    /// What was written, in the order of [`FILES`].
    pub(super) fn files(&self) -> Result<Arc<[Arc<dyn FileHandle>]>, OpenReadError> {
        FILES.iter().map(|extension| self.get_file_handle(&Path::new("segment").with_extension(extension))).collect()
    }
}

impl fmt::Debug for TextDirectory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TextDirectory")
    }
}

impl Directory for TextDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        let file = self.files.lock().get(&extension(path)).cloned();
        file.ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.get_file_handle(path).is_ok())
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let read_only = || OpenWriteError::wrap_io_error(io::ErrorKind::ReadOnlyFilesystem.into(), path.to_owned());
        let spool = Spool::new(self.folder.as_ref().ok_or_else(read_only)?);
        Ok(WritePtr::new(Box::new(NewFile { directory: self.clone(), extension: extension(path), spool })))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.lock().remove(&extension(path));
        Ok(())
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        Err(OpenReadError::FileDoesNotExist(path.to_owned()))
    }

    fn atomic_write(&self, _path: &Path, _data: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

struct NewFile {
    directory: TextDirectory,
    extension: String,
    spool: Spool,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.spool.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TerminatingWrite for NewFile {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        let file = Arc::new(self.spool.take()?);
        self.directory.files.lock().insert(self.extension.clone(), file);
        Ok(())
    }
}
