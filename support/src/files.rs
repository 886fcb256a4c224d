//! Making files: temporary, private, and whole or not at all.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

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

/// A file that takes the place of another once it is published, so that a failure leaves what was there.
pub struct Draft {
    /// To write to.
    pub file: File,
    /// Its passing name and its last. `None` for a device such as `/dev/null`, which is written to and never replaced.
    names: Option<(TempPath, PathBuf)>,
}

impl Draft {
    /// A draft of `path` or, if that is a link, of where it leads.
    pub fn of(path: &Path) -> io::Result<Self> {
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        match target.parent() {
            Some(folder) if target.metadata().ok().is_none_or(|file| file.is_file()) => {
                // A temporary file is otherwise for its owner alone.
                let (file, name) =
                    tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?.into_parts();
                Ok(Self { file, names: Some((name, target)) })
            }
            _ => Ok(Self { file: File::create(path)?, names: None }),
        }
    }

    /// Syncs it, and gives it its name.
    pub fn publish(self) -> io::Result<()> {
        let Some((name, target)) = self.names else { return Ok(()) };
        self.file.sync_all()?;
        Ok(name.persist(target)?)
    }
}
