//! The files and folders that the user keeps an index in step with.

use std::path::{Path, PathBuf};

use super::Index;
use crate::Result;

impl Index {
    /// The paths that [`add_roots`](Self::add_roots) was given. They are kept in the user's state, not in the index.
    pub fn roots(&self) -> Result<Vec<PathBuf>> {
        Ok(self.shared.folder.state(self.config())?.roots.iter().map(|name| self.names().path(name)).collect())
    }

    /// Notes that the index is to be kept in step with `paths`.
    pub fn add_roots(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let names = paths.iter().map(|path| self.source_name(path)).collect::<Result<Vec<_>>>()?;
        self.shared.folder.remember(self.config(), |state| state.roots.extend(names))
    }

    /// Forgets the roots at or under `path`.
    pub fn remove_roots(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = self.names().path(&self.source_name(path)?);
        let is_kept = |name: &String| !self.names().path(name).starts_with(&path);
        self.shared.folder.remember(self.config(), |state| state.roots.retain(is_kept))
    }
}
