//! Where an add-on comes from, and how it is brought into a folder and checked.

mod archive;
mod catalog;
mod remote;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tempfile::TempDir;

use crate::error::{AddonError, Result};
use crate::interface::Part;
use crate::manifest;
use crate::tree::{self, Tree};

const CALLER: &str = "the call";

/// An add-on that is not installed yet.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Source {
    /// A folder, a ZIP file or its URL, a git URL, or a registry file.
    pub location: String,
    /// A branch, a tag or a commit. With one, a folder is read as a git repository.
    pub reference: Option<String>,
    /// Where the add-on lies inside the location.
    pub subfolder: Option<String>,
    /// The id that it must have, which picks one of a registry file's entries.
    pub id: Option<String>,
    /// The digest that it must have.
    pub sha256: Option<String>,
}

/// An add-on's files, of which none has run.
pub(crate) struct Fetched {
    pub tree: Tree,
    pub sha256: String,
    /// Where it came from, with no password.
    pub origin: String,
    /// Each digest that it should have, and who says so.
    stated: Vec<(&'static str, String)>,
    _unpacked: Option<TempDir>,
}

impl Source {
    /// With nothing else set.
    pub fn new(location: impl Into<String>) -> Self {
        Self { location: location.into(), ..Self::default() }
    }

    /// The digest of its files, for a manifest or a registry file. It is not compared with any that is stated.
    pub fn digest(&self) -> Result<String> {
        Ok(self.open(true)?.sha256)
    }

    /// Its files, if they are what all who speak of them say.
    pub(crate) fn fetch(&self) -> Result<Fetched> {
        let fetched = self.open(true)?;
        let wrong = fetched.stated.iter().find(|(_, stated)| !stated.eq_ignore_ascii_case(&fetched.sha256));
        match wrong.cloned() {
            Some((stated_by, expected)) => Err(AddonError::WrongDigest { stated_by, expected, found: fetched.sha256 }),
            None => Ok(fetched),
        }
    }

    fn open(&self, may_be_registry: bool) -> Result<Fetched> {
        let mut path = Path::new(&self.location);
        if path.ends_with(manifest::FILE) && path.is_file() {
            path = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
        }
        let subfolder = tree::parts(self.subfolder.as_deref().unwrap_or_default())?;
        let whole = || std::path::absolute(path).map_err(AddonError::io("find", path));
        let (unpacked, origin) = if path.is_dir() && self.reference.is_none() {
            (None, whole()?.display().to_string())
        } else if path.is_dir() {
            remote::commit(&whole()?.to_string_lossy(), self.reference.as_deref(), &subfolder)?
        } else if !path.exists() {
            remote::fetch(&self.location, self.reference.as_deref(), &subfolder)?
        } else if self.reference.is_some() {
            return Err(AddonError::Source(format!("{} is no git repository, so it takes no ref", self.location)));
        } else if let Some(file) = zip_file(path)? {
            (Some(archive::unpack(file, &subfolder)?), whole()?.display().to_string())
        } else if may_be_registry && self.subfolder.is_some() {
            return Err(AddonError::Source(
                "a registry file names the subfolder itself; pick an add-on with `--id`".to_owned(),
            ));
        } else if may_be_registry {
            let entry = catalog::entry(path, self.id.as_deref())?;
            let mut fetched = entry.open(false)?;
            fetched.stated.iter_mut().filter(|(by, _)| *by == CALLER).for_each(|(by, _)| *by = "the registry file");
            fetched.stated.extend(self.sha256.clone().map(|digest| (CALLER, digest)));
            return Ok(fetched);
        } else {
            return Err(AddonError::Source(format!("{} is not a ZIP file", self.location)));
        };
        let folder =
            unpacked.as_ref().map_or_else(|| path.join(subfolder.join("/")), |folder| folder.path().to_owned());
        let tree = Tree::read(&folder)?;
        if let Some(id) = self.id.as_ref().filter(|id| **id != tree.manifest.id) {
            return Err(AddonError::Source(format!("it holds the add-on `{}`, not `{id}`", tree.manifest.id)));
        }
        Part::read(&tree.manifest, &folder)?;
        let stated = [(CALLER, &self.sha256), ("its manifest", &tree.manifest.sha256)];
        let stated = stated.into_iter().filter_map(|(by, digest)| Some((by, digest.clone()?))).collect();
        Ok(Fetched { sha256: tree.digest()?, tree, origin, stated, _unpacked: unpacked })
    }
}

/// The file, if it starts as a ZIP file does.
fn zip_file(path: &Path) -> Result<Option<File>> {
    if !path.is_file() {
        return Err(AddonError::Source(format!("{} is neither a file nor a folder", path.display())));
    }
    let (mut file, mut head) = (File::open(path).map_err(AddonError::io("read", path))?, [0; 2]);
    Ok((file.read_exact(&mut head).is_ok() && &head == b"PK").then_some(file))
}

fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(AddonError::io("make a folder in", std::env::temp_dir()))
}
