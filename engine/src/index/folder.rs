//! The index's own folder: which store it uses, and the id under which the user's state knows it.
//!
//! Both are kept in the names of empty files, which appear at once and cannot be cut short or half written.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::names::resolve;
use super::options::Config;
use super::state::State;
use crate::{BaseStore, Error, Result, StoreRequest};

const STORE_MARK: &str = "uses-store.";
const ID_MARK: &str = "index-id.";
const DEFAULT_STORE: &str = "local";
/// Nothing of this store outlives the process, so its folder is neither read nor made.
pub(super) const MEMORY_STORE: &str = "memory";
/// Stands in the folder for any URL, which only the user's state holds.
const REMOTE_STORE: &str = "remote";

pub(super) struct Folder {
    path: PathBuf,
    parent: PathBuf,
    address: String,
}

impl Folder {
    pub fn open(given: &Path, config: &Config) -> Result<Self> {
        // The folder may be a link to another disk; sources are still named from where the link stands.
        let absolute = std::path::absolute(given).map_err(Error::io("find", given))?;
        let path = resolve(&absolute)?;
        let parent = match absolute.file_name().and(absolute.parent()) {
            Some(parent) => resolve(parent)?,
            None => path.parent().unwrap_or(&path).to_owned(),
        };
        let mut folder = Self { path, parent, address: String::new() };
        folder.address = folder.choose_store(config)?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn parent(&self) -> &Path {
        &self.parent
    }

    /// The store's id, or its URL's scheme: never anything secret.
    pub fn store_kind(&self) -> &str {
        scheme(&self.address).unwrap_or(&self.address)
    }

    pub fn build_store(&self, config: &Config) -> Result<Arc<dyn BaseStore>> {
        let claimant = scheme(&self.address).and_then(|scheme| config.registry.claimant::<dyn BaseStore>(scheme));
        let provider = claimant.map_or_else(|| config.registry.get(self.store_kind()), Ok)?;
        let request = StoreRequest { folder: self.path.clone(), address: self.address.clone() };
        let store = config.settings.build(provider, &request)?;
        // A file of the user's with the name of a store's own would pass for damage, which a repair removes.
        if self.address != MEMORY_STORE
            && has_other_files(&self.entries()?)
            && matches!(store.snapshot(), Err(Error::Damaged { .. }))
        {
            return Err(self.not_an_index());
        }
        Ok(store)
    }

    /// Creates the folder and its marks. A folder of other files is refused, as its `.gitignore` would hide them.
    pub fn prepare(&self, config: &Config, has_commit: bool) -> Result<()> {
        if self.address == MEMORY_STORE {
            return Ok(());
        }
        let entries = self.entries()?;
        if marked(&entries, STORE_MARK).is_none() {
            if !has_commit && has_other_files(&entries) {
                return Err(self.not_an_index());
            }
            self.create_private()?;
            self.create(&format!("{STORE_MARK}{}", mark_of(&self.address)), "")?;
        }
        // Another process may have made the index since this one opened it.
        self.refuse_other_store(&self.address)?;
        self.create(".gitignore", "*\n")?;
        if scheme(&self.address).is_some() {
            self.remember(config, |state| state.store = Some(self.address.clone()))?;
        }
        Ok(())
    }

    pub fn is_prepared(&self) -> Result<bool> {
        let entries = self.entries()?;
        Ok(marked(&entries, STORE_MARK).is_some() || (entries.is_empty() && self.path.exists()))
    }

    /// What the user has named for this index.
    pub fn state(&self, config: &Config) -> Result<State> {
        let entries = self.entries()?;
        let known = config.state_folder.as_ref().zip(marked(&entries, ID_MARK));
        Ok(known.map(|(home, id)| State::read(home, id)).unwrap_or_default())
    }

    /// Changes what the user's state holds for this index, if it is on disk.
    pub fn remember(&self, config: &Config, change: impl FnOnce(&mut State)) -> Result<()> {
        let entries = self.entries()?;
        let Some(home) = &config.state_folder else { return Ok(()) };
        if self.address == MEMORY_STORE || marked(&entries, STORE_MARK).is_none() {
            return Ok(());
        }
        let id = marked(&entries, ID_MARK).map_or_else(random_id, str::to_owned);
        self.create(&format!("{ID_MARK}{id}"), "")?;
        let mut state = State::read(home, &id);
        let before = serde_json::to_value(&state).ok();
        change(&mut state);
        if serde_json::to_value(&state).ok() == before { Ok(()) } else { state.write(home, &id) }
    }

    fn choose_store(&self, config: &Config) -> Result<String> {
        if let Some(named) = &config.store {
            if named != MEMORY_STORE {
                self.refuse_other_store(named)?;
            }
            return Ok(named.clone());
        }
        match marked(&self.entries()?, STORE_MARK) {
            Some(REMOTE_STORE) => self.state(config)?.store.ok_or(Error::StoreNotNamed),
            stored => Ok(stored.unwrap_or(DEFAULT_STORE).to_owned()),
        }
    }

    fn refuse_other_store(&self, address: &str) -> Result<()> {
        match marked(&self.entries()?, STORE_MARK) {
            Some(stored) if stored != mark_of(address) => Err(Error::StoreMismatch {
                stored: stored.to_owned(),
                requested: scheme(address).unwrap_or(address).to_owned(),
            }),
            _ => Ok(()),
        }
    }

    fn entries(&self) -> Result<Vec<String>> {
        let listed = fs::read_dir(&self.path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect());
        match listed {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(Error::io("open the index", &self.path)),
        }
    }

    fn not_an_index(&self) -> Error {
        Error::NotAnIndex { folder: self.path.clone() }
    }

    /// For its owner alone, as it will hold the text of files that others may not read.
    fn create_private(&self) -> Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.path).map_err(Error::io("create", &self.path))
    }

    /// Writes a file unless it is there, with content where it should have some.
    fn create(&self, name: &str, content: &str) -> Result<()> {
        let path = self.path.join(name);
        match File::create_new(&path) {
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(Error::io("create", path)(cause)),
            _ => {}
        }
        let is_blank = fs::symlink_metadata(&path).is_ok_and(|file| file.is_file() && file.len() == 0);
        if is_blank && !content.is_empty() {
            fs::write(&path, content).map_err(Error::io("write", &path))
        } else {
            Ok(())
        }
    }
}

fn scheme(address: &str) -> Option<&str> {
    address.split_once("://").map(|(scheme, _)| scheme)
}

fn mark_of(address: &str) -> &str {
    scheme(address).map_or(address, |_| REMOTE_STORE)
}

/// Whether a folder without a mark holds anything but what the system leaves in an empty one.
fn has_other_files(entries: &[String]) -> bool {
    marked(entries, STORE_MARK).is_none() && entries.iter().any(|name| !name.starts_with('.') && name != "lost+found")
}

/// The least of a kind, so that two processes that each made a mark agree on one.
fn marked<'a>(entries: &'a [String], mark: &str) -> Option<&'a str> {
    entries.iter().filter_map(|name| name.strip_prefix(mark)).min()
}

/// 128 bits from the keys that the standard library draws from the system.
fn random_id() -> String {
    let keys = RandomState::new();
    format!("{:016x}{:016x}", keys.hash_one(0), keys.hash_one(1))
}
