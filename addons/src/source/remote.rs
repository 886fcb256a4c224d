//! Brings an add-on from a git repository, or from the URL of a ZIP file.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use ragstone_support::http::{self, Client};
use ragstone_support::{git, program};
use tempfile::TempDir;
use url::Url;

use super::archive;
use crate::error::{AddonError, Result};
use crate::tree::{self, MOST_BYTES};

const PACKED: &str = "commit.zip";
const SILENCE: Duration = Duration::from_secs(60);
/// Without these the repository could make its archive differ from its files, and so from their digest.
const AS_COMMITTED: &str = "* -export-ignore -export-subst -text -eol -ident -filter -working-tree-encoding\n";

/// A folder with the add-on, and where that came from.
type Unpacked = (Option<TempDir>, String);

/// Also `git@host:path`.
pub(super) fn is_url(location: &str) -> bool {
    location.contains("://")
        || location.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'))
}

pub(super) fn fetch(location: &str, reference: Option<&str>, subfolder: &[&str]) -> Result<Unpacked> {
    if !is_url(location) {
        return Err(AddonError::Source(format!("there is no {location}; name a folder, a file or a URL")));
    }
    let (address, fragment) = location.split_once('#').unwrap_or((location, ""));
    let is_zip = |url: Url| url.scheme().starts_with("http") && url.path().to_lowercase().ends_with(".zip");
    if !Url::parse(address).is_ok_and(is_zip) {
        return commit(address, reference.or(Some(fragment).filter(|fragment| !fragment.is_empty())), subfolder);
    } else if reference.is_some() {
        return Err(AddonError::Source("a ZIP file takes no ref".to_owned()));
    }
    let (mut file, mut bytes) = (tempfile::tempfile().map_err(AddonError::io("make a file in", env::temp_dir()))?, 0);
    Client::new(SILENCE, None).download(&http::Url::parse(address)?, 0)?.success()?.stream(|piece| {
        bytes += piece.len() as u64;
        tree::refuse_past(0, bytes, MOST_BYTES)?;
        file.write_all(piece).map_err(AddonError::io("write to", env::temp_dir()))
    })?;
    Ok((Some(archive::unpack(file, subfolder)?), public(address)))
}

/// Git packs the commit as a ZIP file, which then passes the checks that any other does.
pub(super) fn commit(remote: &str, reference: Option<&str>, subfolder: &[&str]) -> Result<Unpacked> {
    let reference = reference.unwrap_or("HEAD");
    if !git::is_reference(reference) {
        return Err(AddonError::Source(format!("`{reference}` is not the name of a branch, a tag or a commit")));
    }
    let repository = super::temporary_folder()?;
    let packed = repository.path().join(PACKED);
    let run = |arguments: &[&str]| {
        let size = || packed.metadata().map_or(0, |file| file.len());
        let ran = program::run(&mut git::command(repository.path(), arguments), None, |_| size() <= MOST_BYTES);
        tree::refuse_past(0, size(), MOST_BYTES)?;
        ran.map_err(|cause| match Url::parse(remote) {
            Ok(url) => AddonError::Git(git::without_password(&cause.to_string(), url.username(), url.password())),
            Err(_) => AddonError::Git(cause.to_string()),
        })
    };
    git::fetch(remote, reference, run)?;
    let info = repository.path().join("info");
    let written = fs::create_dir_all(&info).and_then(|()| fs::write(info.join("attributes"), AS_COMMITTED));
    written.map_err(AddonError::io("write to", info))?;
    run(&["archive", "--format=zip", "-0", "--output", PACKED, &format!("FETCH_HEAD:{}", subfolder.join("/"))])?;
    let packed = File::open(&packed).map_err(AddonError::io("read", &packed))?;
    Ok((Some(archive::unpack(packed, &[])?), format!("{}#{reference}", public(remote))))
}

/// Without a password or a query, either of which may be a key.
fn public(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return address.to_owned() };
    _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.into()
}
