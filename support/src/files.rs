//! Files that hold the user's own text.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::Path;

use tempfile::TempPath;

/// A temporary copy of `content` with the extension of `name`, for a parser or a program that takes only paths.
pub fn copy_of(name: &str, mut content: impl Read) -> io::Result<TempPath> {
    let suffix = format!(".{}", Path::new(name).extension().unwrap_or_default().display());
    let mut file = tempfile::Builder::new().suffix(&suffix).tempfile()?;
    io::copy(&mut content, &mut file).map(|_| file.into_temp_path())
}

/// Options under which a new file is for its owner alone to read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
