//! The files of an add-on: which they are, their digest, and their copy.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ragstone_support::text::hex;
use serde_json::Value;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::error::{AddonError, Result};
use crate::manifest::{self, Manifest};

pub(crate) const MOST_BYTES: u64 = 512 << 20;
pub(crate) const MOST_FILES: usize = 50_000;
const DEEPEST: usize = 64;
/// What tools leave in any folder. None of it is installed, so none of it can run unhashed.
const LITTER: [&str; 9] =
    [".git", ".venv", "__pycache__", ".mypy_cache", ".ruff_cache", "__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"];

/// An add-on in a folder.
pub(crate) struct Tree {
    pub manifest: Manifest,
    /// The manifest as it is written.
    pub written: Value,
    root: PathBuf,
    /// With `/` between their parts. A link stands for what it leads to, so that every way of packing gives one digest.
    files: Vec<String>,
    entries: usize,
    bytes: u64,
}

impl Tree {
    pub fn read(folder: &Path) -> Result<Self> {
        let written = Manifest::written(folder)?;
        let manifest = Manifest::parse(&written)?;
        let root = folder.canonicalize().map_err(AddonError::io("find", folder))?;
        let mut tree = Self { manifest, written, root, files: Vec::new(), entries: 0, bytes: 0 };
        tree.walk("", &mut vec![tree.root.clone()])?;
        tree.files.sort_by_cached_key(|file| file.nfc().collect::<String>());
        match tree.files.iter().find(|file| file.rsplit_once('/').is_some_and(|(_, name)| name == manifest::FILE)) {
            Some(second) => Err(AddonError::TwoManifests(manifest::FILE.to_owned(), second.clone())),
            None => Ok(tree),
        }
    }

    /// `above` holds the real paths of the folder at `prefix` and of those that led to it.
    fn walk(&mut self, prefix: &str, above: &mut Vec<PathBuf>) -> Result<()> {
        let folder = self.root.join(prefix);
        for entry in fs::read_dir(&folder).map_err(AddonError::io("read", &folder))? {
            let name = entry.map_err(AddonError::io("read", &folder))?.file_name();
            let path = format!("{prefix}{}", name.to_string_lossy());
            let refuse = |problem| AddonError::Entry { path: path.clone(), problem };
            let is_generated = |made: &String| parts(made).is_ok_and(|made| made.join("/") == path);
            if is_litter(&name.to_string_lossy()) || self.manifest.generated.iter().any(is_generated) {
                continue;
            }
            if name.to_str().is_none_or(|name| name.contains(|c: char| c.is_control() || c == '\\')) {
                return Err(refuse("is not a name that every system can hold"));
            }
            let real = self.root.join(&path).canonicalize().ok().filter(|real| real.starts_with(&self.root));
            let real = real.ok_or_else(|| refuse("is a link that leaves the add-on's folder, or leads nowhere"))?;
            let about = real.metadata().map_err(AddonError::io("read", &real))?;
            self.entries += 1;
            self.bytes += if about.is_file() { about.len() } else { 0 };
            refuse_past(self.entries, self.bytes, MOST_BYTES)?;
            if about.is_file() {
                self.files.push(path);
            } else if !about.is_dir() {
                return Err(refuse("is neither a file nor a folder"));
            } else if above.contains(&real) || above.len() > DEEPEST {
                return Err(refuse("leads in a circle, or lies too deep"));
            } else {
                above.push(real);
                self.walk(&format!("{path}/"), above)?;
                above.pop();
            }
        }
        Ok(())
    }

    /// The SHA-256 of a line for each file, as `sha256sum` prints them. The manifest counts without its own `sha256`.
    pub fn digest(&self) -> Result<String> {
        let mut lines = Sha256::new();
        for file in &self.files {
            let digest = if file == manifest::FILE {
                let mut written = self.written.clone();
                written.as_object_mut().map(|fields| fields.remove("sha256"));
                written.sort_all_objects();
                digest_of(written.to_string())
            } else {
                let path = self.root.join(file);
                digest_of_file(&path).map_err(AddonError::io("read", path))?
            };
            // macOS stores an accent apart from its letter.
            lines.update(format!("{digest}  {}\n", file.nfc()));
        }
        Ok(hex(&lines.finalize()))
    }

    /// Copies the files, durably, into an empty folder.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        let manifest = &self.manifest;
        let commands = [manifest.command()].into_iter().chain(manifest.setup.iter().cloned());
        let commands = commands.chain(manifest.dependencies.iter().map(|dependency| dependency.check.clone()));
        let programs: Vec<String> = commands.filter_map(|words| Some(parts(words.first()?).ok()?.join("/"))).collect();
        for file in &self.files {
            let (from, to) = (self.root.join(file), folder.join(file));
            let copy = || {
                to.parent().map_or(Ok(()), fs::create_dir_all)?;
                let (mut from, mut to) = (File::open(&from)?, File::create_new(&to)?);
                // A ZIP file from Windows does not say which files are programs.
                if is_executable(&from)? || (manifest.kind.is_code() && programs.contains(file)) {
                    make_executable(&to)?;
                }
                io::copy(&mut from, &mut to)?;
                to.sync_data()
            };
            copy().map_err(AddonError::io("copy", &from))?;
        }
        Ok(())
    }
}

/// The parts of a relative path, with `/` or `\` between them, that cannot leave the folder it starts in.
pub(crate) fn parts(path: &str) -> Result<Vec<&str>> {
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_drive = |part: &&str| part.as_bytes().get(1) == Some(&b':') || (cfg!(windows) && part.contains(':'));
    if path.starts_with(['/', '\\']) || parts.contains(&"..") || parts.iter().any(is_drive) {
        return Err(AddonError::Entry { path: path.to_owned(), problem: "leaves the add-on's folder" });
    }
    Ok(parts)
}

pub(crate) fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}

pub(crate) fn refuse_past(files: usize, bytes: u64, most_bytes: u64) -> Result<()> {
    if files > MOST_FILES {
        Err(AddonError::TooLarge(format!("{MOST_FILES} files")))
    } else if bytes > most_bytes {
        Err(AddonError::TooLarge(format!("{} MiB", most_bytes >> 20)))
    } else {
        Ok(())
    }
}

pub(crate) fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn digest_of(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

fn digest_of_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 64 << 10]);
    loop {
        match file.read(&mut block)? {
            0 => return Ok(hex(&hasher.finalize())),
            length => hasher.update(&block[..length]),
        }
    }
}

#[cfg(unix)]
fn is_executable(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o100 != 0)
}

#[cfg(unix)]
pub(crate) fn make_executable(file: &File) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

#[cfg(not(unix))]
fn is_executable(_file: &File) -> io::Result<bool> {
    Ok(false)
}

#[cfg(not(unix))]
pub(crate) fn make_executable(_file: &File) -> io::Result<()> {
    Ok(())
}
