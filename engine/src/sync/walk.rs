//! Lists the files under a root, on all cores, without opening any.

use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::Notice;
use super::ignores::{Ignores, is_hidden};
use super::stamp::Stamp;
use crate::cores::Cores;
use crate::index::names::{self, Scope};
use crate::{Error, Index, Result};

/// A path that the user named.
pub(super) struct Root {
    pub path: PathBuf,
    pub scope: Scope,
    /// How many hidden or ignored names lead to it.
    pub detours: u32,
    ignores: Ignores,
}

impl Root {
    pub fn new(index: &Index, given: &Path) -> Result<Self> {
        let path = given.canonicalize().map_err(Error::io("index", given))?;
        let (ignores, detours) = Ignores::above(&path, index.names().parent())?;
        Ok(Self { scope: index.names().scope(&path), path, detours, ignores })
    }
}

/// A regular file.
#[derive(Clone)]
pub(super) struct Found {
    pub name: String,
    pub stamp: Stamp,
    pub detours: u32,
}

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<Found>,
    pub skipped: Vec<Notice>,
    /// Files and folders that could not be looked at, and so must not be taken for gone.
    pub failed: Vec<Notice>,
    /// Whether any root led into the index's parent. A walk from above it does not, if it is hidden or ignored.
    pub entered_parent: bool,
}

impl Listing {
    /// Adds what is under `root`. If the root itself cannot be listed, that is an error.
    pub fn add(&mut self, index: &Index, root: &Root) -> Result<()> {
        let name = index.names().of(&root.path);
        let file = fs::metadata(&root.path).map_err(Error::io("index", &root.path))?;
        self.entered_parent |= root.path.starts_with(index.names().parent());
        if root.path.starts_with(index.folder()) {
            self.skipped.push(Notice::new(name, "is part of the index itself"));
        } else if file.is_dir() {
            let walk = Walk { index, root, listing: Mutex::new(self) };
            Cores::here().run(|| rayon::scope(|tasks| walk.folder(tasks, &root.path, &root.ignores)))?;
        } else if file.is_file() {
            self.files.push(Found { name, stamp: Stamp::of(&file), detours: root.detours });
        } else {
            self.skipped.push(Notice::new(name, SPECIAL));
        }
        Ok(())
    }
}

const SPECIAL: &str = "not a regular file";
/// Entries are looked at in groups of this size, which bounds the memory that one huge folder takes.
const GROUP: usize = 4096;

struct Walk<'a> {
    index: &'a Index,
    root: &'a Root,
    listing: Mutex<&'a mut Listing>,
}

impl Walk<'_> {
    fn folder<'s>(&'s self, tasks: &rayon::Scope<'s>, path: &Path, outer: &Ignores) -> Result<()> {
        let mut entries = fs::read_dir(path).map_err(Error::io("list", path))?;
        let ignores = outer.enter(path)?;
        let name = self.index.names().of(path);
        if name.is_empty() {
            self.listing.lock().entered_parent = true;
        }
        loop {
            let group: Vec<DirEntry> =
                entries.by_ref().take(GROUP).collect::<Result<_, _>>().map_err(Error::io("list", path))?;
            let files: Vec<Found> = group
                .par_iter()
                .with_min_len(256)
                .filter_map(|entry| self.entry(tasks, &name, entry, &ignores))
                .collect();
            self.listing.lock().files.extend(files);
            if group.len() < GROUP {
                return Ok(());
            }
        }
    }

    fn entry<'s>(
        &'s self,
        tasks: &rayon::Scope<'s>,
        folder: &str,
        entry: &DirEntry,
        ignores: &Ignores,
    ) -> Option<Found> {
        let file_name = entry.file_name();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_hidden(&file_name) || (!ignores.is_empty() && ignores.matches(&entry.path(), is_folder)) {
            return None;
        }
        let name = names::child(folder, &file_name);
        if is_folder {
            let (path, ignores) = (entry.path(), ignores.clone());
            if path != self.index.folder() {
                tasks.spawn(move |tasks| {
                    self.folder(tasks, &path, &ignores).unwrap_or_else(|error| self.fail(name, error))
                });
            }
            return None;
        }
        match entry.metadata() {
            Ok(file) if file.is_file() => {
                return Some(Found { name, stamp: Stamp::of(&file), detours: self.root.detours });
            }
            Ok(file) => {
                let reason = if file.is_symlink() { self.link_reason(&entry.path()) } else { SPECIAL.to_owned() };
                self.listing.lock().skipped.push(Notice::new(name, reason));
            }
            Err(cause) => self.fail(name, Error::io("read", entry.path())(cause)),
        }
        None
    }

    fn fail(&self, name: String, error: Error) {
        // What was deleted since its folder was listed is simply gone.
        if !matches!(&error, Error::Io { cause, .. } if cause.kind() == ErrorKind::NotFound) {
            self.listing.lock().failed.push(Notice::new(name, error));
        }
    }

    fn link_reason(&self, link: &Path) -> String {
        match link.canonicalize() {
            Ok(target) if target.starts_with(&self.root.path) => {
                format!("a link to ./{}; a file is indexed only under its own name", self.below_root(&target).display())
            }
            Ok(_) => "a link that leaves the indexed folder; name its target to index that".to_owned(),
            Err(_) => "a broken link".to_owned(),
        }
    }

    fn below_root<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root.path).unwrap_or(path)
    }
}
