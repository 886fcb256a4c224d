//! Files that hold the user's own text.

use std::fs::OpenOptions;

/// Options under which a new file is for its owner alone to read.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
