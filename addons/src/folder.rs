//! The folder of installed add-ons.
//!
//! `ID.json` is an add-on's record, which names one of the folders in `ID/`. A version is copied and set up in a new
//! folder there, since a set-up cannot be moved, and the record is then replaced in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::addon::{Addon, DATA, Record, Variables};
use crate::error::{AddonError, Problem, Result};
use crate::interface::{Interface, Part};
use crate::manifest::{self, Manifest};
use crate::source::{Fetched, Source};

/// A folder of add-ons.
#[derive(Clone, Debug)]
pub struct Addons {
    folder: PathBuf,
    variables: Variables,
}

/// An id under which something is installed.
#[derive(Debug)]
pub struct Listed {
    /// The id.
    pub id: String,
    /// `None` if not even its record can be read.
    pub addon: Option<Addon>,
    /// Why it cannot be used.
    pub problem: Option<Problem>,
}

impl Addons {
    /// The user's own, which `RAGSTONE_HOME` moves.
    pub fn of_user() -> Result<Self> {
        Self::at(ragstone_engine::user_folders::state().ok_or(AddonError::NoHome)?.join("addons"))
    }

    /// Those in `folder`, which the first installation makes. Whoever can write there can run programs as the user.
    pub fn at(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = std::path::absolute(&folder).map_err(AddonError::io("find", folder.as_ref()))?;
        Ok(Self { folder, variables: Variables::new() })
    }

    /// Sets an environment variable for their programs.
    #[must_use]
    pub fn with_variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Installs an add-on and sets it up, in the place of any with its id. A failure changes nothing.
    pub fn install(&self, source: &Source) -> Result<Addon> {
        self.place(source.fetch()?, true)
    }

    /// Like [`install`](Self::install), but nothing of it runs. A program is not used before [`sync`](Self::sync).
    pub fn install_without_setup(&self, source: &Source) -> Result<Addon> {
        self.place(source.fetch()?, false)
    }

    fn place(&self, fetched: Fetched, sets_up: bool) -> Result<Addon> {
        let Fetched { tree, sha256, origin: source, .. } = &fetched;
        let (manifest, _lock) = (tree.manifest.clone(), self.lock()?);
        let (id, versions) = (&tree.manifest.id, self.folder.join(&manifest.id));
        let placed = (|| {
            let prefix = format!("{}-", manifest.version);
            let made = fs::create_dir_all(&versions)
                .and_then(|()| tempfile::Builder::new().prefix(&prefix).tempdir_in(&versions));
            let folder = made.map_err(AddonError::io("make a folder in", &versions))?.keep();
            tree.copy_to(&folder)?;
            let record = Record {
                folder: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                sha256: sha256.clone(),
                source: source.clone(),
                is_set_up: sets_up || !manifest.kind.is_code(),
                manifest: tree.written.clone(),
            };
            let addon = Addon { manifest, record, folder, variables: self.variables.clone() };
            // Either hashes the copy, since the source may have changed after it was hashed.
            if sets_up { addon.set_up() } else { addon.verify() }.map_err(|problem| problem.of(id))?;
            self.write(&addon).map(|()| addon)
        })();
        self.sweep(id);
        placed
    }

    /// Removes an add-on, with its data.
    pub fn remove(&self, id: &str) -> Result<()> {
        let (record, versions) = (self.record(id), self.folder.join(id));
        // A first installation that was killed leaves a folder and no record.
        if !manifest::is_id(id) || !(record.exists() || versions.exists()) {
            return Err(AddonError::NotInstalled(id.to_owned()));
        }
        let _lock = self.lock()?;
        let unless_gone = |cause: io::Error| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) };
        fs::remove_file(&record).or_else(unless_gone).map_err(AddonError::io("remove", record))?;
        fs::remove_dir_all(&versions).or_else(unless_gone).map_err(AddonError::io("remove", versions))
    }

    /// Every add-on, by id, with its digest checked.
    pub fn list(&self) -> Result<Vec<Listed>> {
        self.each(|addon| addon.check())
    }

    /// Checks every add-on's dependencies, and runs its set-up.
    pub fn sync(&self) -> Result<Vec<Listed>> {
        let _lock = self.folder.exists().then(|| self.lock()).transpose()?;
        self.each(|addon| {
            addon.set_up()?;
            addon.record.is_set_up = true;
            self.write(addon).map_err(|error| Problem::Damaged(error.to_string()))
        })
    }

    /// The themes, locales and panels that have their digests.
    pub fn interface(&self) -> Vec<Interface> {
        let listed = self.each(|addon| if addon.manifest.kind.is_code() { Ok(()) } else { addon.check() });
        let sound = listed.into_iter().flatten().filter_map(|listed| listed.addon.filter(|_| listed.problem.is_none()));
        let interface = |Addon { manifest, folder, .. }| {
            Some(Interface { part: Part::read(&manifest, &folder).ok()??, id: manifest.id, name: manifest.name })
        };
        sound.filter_map(interface).collect()
    }

    /// Every add-on, by id, with what `check` finds.
    pub(crate) fn each(&self, check: impl Fn(&mut Addon) -> Result<(), Problem>) -> Result<Vec<Listed>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Vec::new());
            }
            entries => entries.map_err(AddonError::io("read", &self.folder))?,
        };
        let id = |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned());
        let mut ids: Vec<_> = entries.flatten().filter_map(id).filter(|id| manifest::is_id(id)).collect();
        ids.sort();
        let listed = |id: String| match self.read(&id) {
            Ok(mut addon) => Listed { id, problem: check(&mut addon).err(), addon: Some(addon) },
            Err(cause) => Listed { id, addon: None, problem: Some(Problem::Damaged(cause.to_string())) },
        };
        Ok(ids.into_iter().map(listed).collect())
    }

    fn read(&self, id: &str) -> Result<Addon> {
        let path = self.record(id);
        let record: Record = serde_json::from_str(&manifest::read_text(&path)?)
            .map_err(|cause| AddonError::io("read", path)(cause.into()))?;
        let (manifest, folder) = (Manifest::parse(&record.manifest)?, self.folder.join(id).join(&record.folder));
        Ok(Addon { manifest, record, folder, variables: self.variables.clone() })
    }

    fn write(&self, addon: &Addon) -> Result<()> {
        let path = self.record(&addon.manifest.id);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.folder.join(&addon.manifest.id))?;
            file.write_all(&serde_json::to_vec(&addon.record)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            // The old version is removed next, so the new record must outlast a power cut. Windows opens no folder.
            File::open(&self.folder).map_or(Ok(()), |folder| folder.sync_all())
        };
        write().map_err(AddonError::io("write", &path))
    }

    /// Removes what no record names: old versions, and those whose installation failed or was killed.
    fn sweep(&self, id: &str) {
        let versions = self.folder.join(id);
        if !self.record(id).exists() {
            return drop(fs::remove_dir_all(versions));
        }
        let Ok(Addon { folder: current, .. }) = self.read(id) else { return };
        for path in fs::read_dir(versions).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path != current && !path.ends_with(DATA) {
                drop(fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)));
            }
        }
    }

    pub(crate) fn record(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn lock(&self) -> Result<File> {
        let lock = fs::create_dir_all(&self.folder).and_then(|()| File::create(self.folder.join(".lock")));
        lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(AddonError::io("lock", &self.folder))
    }
}
