//! Unpacks the one add-on of a ZIP file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use tempfile::TempDir;
use zip::ZipArchive;

use crate::error::{AddonError, Result};
use crate::{manifest, tree};

/// An archive may unpack to this much, and to `EXPANSION` times its own size more.
const FREE_BYTES: u64 = 16 << 20;
const EXPANSION: u64 = 100;
const LONGEST_LINK: u64 = 4096;

struct Entry {
    index: usize,
    path: Vec<String>,
    size: u64,
}

/// Gives a folder with the manifest at its top. `subfolder` may lie below one more folder, as in GitHub's archives.
pub(super) fn unpack(file: File, subfolder: &[&str]) -> Result<TempDir> {
    let packed = file.metadata().map_err(zip::result::ZipError::Io)?.len();
    let mut zip = ZipArchive::new(file)?;
    let mut entries = list(&mut zip)?;
    let root = root(&entries, subfolder)?;
    entries.retain(|entry| entry.path.starts_with(&root));
    let bytes = entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.size));
    tree::refuse_past(entries.len(), bytes, tree::MOST_BYTES.min(FREE_BYTES + packed.saturating_mul(EXPANSION)))?;

    let (folder, mut links) = (super::temporary_folder()?, Vec::new());
    for Entry { index, path, size } in entries {
        let (name, mut packed) = (path[root.len()..].join("/"), zip.by_index(index)?);
        let to = folder.path().join(&name);
        let mut write = || {
            to.parent().map_or(Ok(()), fs::create_dir_all)?;
            if packed.is_symlink() {
                links.push((io::read_to_string(packed.by_ref().take(LONGEST_LINK))?, name.clone()));
                return Ok(());
            }
            let mut file = File::create_new(&to)?;
            if packed.unix_mode().is_some_and(|mode| mode & 0o100 != 0) {
                tree::make_executable(&file)?;
            }
            // The byte more lets the reader reach the end, where it verifies the checksum.
            match io::copy(&mut packed.by_ref().take(size + 1), &mut file)? == size {
                true => Ok(()),
                false => Err(io::Error::other("its size is not the one that the archive states")),
            }
        };
        write().map_err(AddonError::io("unpack", &name))?;
    }
    // Every file and folder exists before the first link does, so nothing is written through one.
    for (target, name) in links {
        link(&target, &folder.path().join(&name)).map_err(AddonError::io("unpack", name))?;
    }
    Ok(folder)
}

/// Its files and links, once no name at all leaves the archive.
fn list(zip: &mut ZipArchive<File>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        // Finder writes UTF-8 without saying so.
        let name = str::from_utf8(entry.name_raw()).map(Into::into).or_else(|_| entry.name())?;
        let path = tree::parts(&name)?;
        if !name.ends_with(['/', '\\']) && !path.is_empty() && !path.iter().any(|part| tree::is_litter(part)) {
            entries.push(Entry { index, path: path.into_iter().map(str::to_owned).collect(), size: entry.size() });
        }
    }
    Ok(entries)
}

/// The folder of the only manifest.
fn root(entries: &[Entry], subfolder: &[&str]) -> Result<Vec<String>> {
    let is_below = |path: &[String]| path.len() > subfolder.len() && path[..subfolder.len()] == *subfolder;
    let mut manifests = (entries.iter().map(|entry| &entry.path[..]))
        .filter(|path| path.last().is_some_and(|name| name == manifest::FILE))
        .filter(|path| is_below(path) || is_below(&path[1..]));
    match (manifests.next(), manifests.next()) {
        (Some(first), Some(second)) => Err(AddonError::TwoManifests(first.join("/"), second.join("/"))),
        (Some(only), None) => Ok(only[..only.len() - 1].to_vec()),
        (None, _) if subfolder.is_empty() => Err(AddonError::NoManifest("it".to_owned())),
        (None, _) => Err(AddonError::NoManifest(subfolder.join("/"))),
    }
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(not(unix))]
fn link(_target: &str, _path: &Path) -> io::Result<()> {
    Err(io::Error::other("it is a link, which this system does not unpack"))
}
