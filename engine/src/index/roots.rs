//! The files and folders that the user keeps an index in step with.

use std::path::{Path, PathBuf};

use super::Index;
use crate::{BaseLoader, Provider, Result, SettingKind, Settings, Shard};

/// A path that [`Index::add_roots`] was given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Root {
    /// Where it is now.
    pub path: PathBuf,
    /// The [options](Index::with_options) that it was given with, which its new files are to get too.
    pub options: Settings,
}

impl Index {
    /// They are kept in the user's state, not in the index. A folder comes before what is in it.
    pub fn roots(&self) -> Result<Vec<Root>> {
        let roots = self.shared.folder.state(self.config())?.roots;
        Ok(roots.into_iter().map(|(name, options)| Root { path: self.names().path(&name), options }).collect())
    }

    /// Notes that the index is to be kept in step with `paths`. A [shard](crate::IndexOptions::shard) of them is no root.
    pub fn add_roots(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let names = paths.iter().map(|path| self.source_name(path)).collect::<Result<Vec<_>>>()?;
        let settings = self.registry().providers::<dyn BaseLoader>().flat_map(Provider::settings);
        let given = settings.filter(|setting| setting.kind == SettingKind::Remembered);
        let given = given.filter_map(|setting| self.given.get_key_value(setting.name));
        let options = Settings::from_iter(given.map(|(name, value)| (name.clone(), value.clone())));
        self.shared.folder.remember(self.config(), |state| {
            for name in names.into_iter().filter(|_| self.config().shard == Shard::default()) {
                state.roots.entry(name).or_default().extend(options.clone());
            }
        })
    }

    /// Forgets the roots at or under `path`, and gives one that still holds it, if there is one.
    pub fn remove_roots(&self, path: impl AsRef<Path>) -> Result<Option<Root>> {
        let path = self.names().path(&self.source_name(path)?);
        if self.roots()?.iter().any(|root| root.path.starts_with(&path)) {
            let is_kept = |name: &String, _: &mut Settings| !self.names().path(name).starts_with(&path);
            self.shared.folder.remember(self.config(), |state| state.roots.retain(is_kept))?;
        }
        Ok(self.roots()?.into_iter().find(|root| path.starts_with(&root.path)))
    }
}
