//! What is derived from a model's files and kept for the next start. All of it can be deleted at any time.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ragstone_support::files::Draft;

use super::error::{LocalModelError, Result};

/// A file younger than this could change again without its times changing.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

pub(super) fn path(name: &str) -> Option<PathBuf> {
    Some(ragstone_engine::user_folders::cache()?.join("models").join(name))
}

/// Writes a file whole or not at all. A cache that cannot be written only costs time, so that is no error.
pub(super) fn store(name: &str, write: impl FnOnce(&mut File) -> io::Result<()>) {
    let attempt = |path: PathBuf| {
        let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut draft = Draft::of(&path)?;
        write(&mut draft.file)?;
        draft.publish()
    };
    let _ = path(name).map(attempt);
}

/// The hash of a file's content, computed once for each state of the file.
pub(super) fn file_hash(file: &Path) -> Result<blake3::Hash> {
    let unreadable = LocalModelError::unreadable::<io::Error>(file);
    let metadata = fs::metadata(file).map_err(&unreadable)?;
    let state = format!("{:?} {}", fs::canonicalize(file).map_err(&unreadable)?, stamp(&metadata));
    let name = format!("{}.hash", &blake3::hash(state.as_bytes()).to_hex()[..32]);
    if let Some(known) = path(&name).and_then(|path| fs::read(path).ok()?.try_into().ok()) {
        return Ok(blake3::Hash::from_bytes(known));
    }
    let hash =
        blake3::Hasher::new().update_reader(File::open(file).map_err(&unreadable)?).map_err(&unreadable)?.finalize();
    if !metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age < TIME_RESOLUTION)) {
        store(&name, |file| file.write_all(hash.as_bytes()));
    }
    Ok(hash)
}

fn stamp(metadata: &Metadata) -> String {
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = metadata.created().ok();
    format!("{} {:?} {changed:?}", metadata.len(), metadata.modified().ok())
}
