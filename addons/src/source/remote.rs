//! Brings an add-on from a git repository, or from the URL of a ZIP file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::Stdio;
use std::time::Duration;

use ragstone_support::git;
use ragstone_support::http::{self, Client};
use tempfile::TempDir;
use url::Url;

use super::archive;
use crate::error::{AddonError, Result};
use crate::tree::{self, MOST_BYTES};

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
    }
    let (mut file, mut bytes) = (spool()?, 0);
    Client::new(SILENCE, None).download(&http::Url::parse(address)?, 0)?.success()?.stream(|piece| {
        bytes += piece.len() as u64;
        tree::refuse_past(0, bytes, MOST_BYTES)?;
        file.write_all(piece).map_err(AddonError::io("write to", std::env::temp_dir()))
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
    let run = |arguments: &[&str]| {
        let (mut printed, errors) = (spool()?, repository.path().join("errors"));
        let mut run = || {
            let mut command = git::command(repository.path(), arguments);
            let mut git = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&errors)?).spawn()?;
            // Past the limit the pipe closes, which ends git.
            let output = git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            let copied = io::copy(&mut output.take(MOST_BYTES + 1), &mut printed);
            io::Result::Ok((git.wait()?, copied?))
        };
        let (status, bytes) = run().map_err(AddonError::io("run", "git"))?;
        tree::refuse_past(0, bytes, MOST_BYTES)?;
        if status.success() {
            return Ok(printed);
        }
        let said = String::from_utf8_lossy(&fs::read(&errors).unwrap_or_default()).into_owned();
        let said =
            Url::parse(remote).map_or(said.clone(), |url| git::without_password(&said, url.username(), url.password()));
        Err(AddonError::Git(said.split_whitespace().take(80).collect::<Vec<_>>().join(" ")))
    };
    git::fetch(remote, reference, run)?;
    let info = repository.path().join("info");
    let written = fs::create_dir_all(&info).and_then(|()| fs::write(info.join("attributes"), AS_COMMITTED));
    written.map_err(AddonError::io("write to", info))?;
    let packed = run(&["archive", "--format=zip", "-0", &format!("FETCH_HEAD:{}", subfolder.join("/"))])?;
    Ok((Some(archive::unpack(packed, &[])?), format!("{}#{reference}", public(remote))))
}

fn spool() -> Result<File> {
    tempfile::tempfile().map_err(AddonError::io("make a file in", std::env::temp_dir()))
}

/// Without a password or a query, either of which may be a key.
fn public(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return address.to_owned() };
    _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.into()
}
