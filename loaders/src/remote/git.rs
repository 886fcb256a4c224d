//! The files of one commit of a git repository.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

use percent_encoding::percent_decode_str;
use ragstone_engine::{Resource, ResourceSink, Result};
use ragstone_support::git;
use tempfile::NamedTempFile;
use url::Url;

use super::{FetchError, public_name};
use crate::{LoadError, program};

pub(super) struct Repository {
    /// As it was given, without its fragment.
    url: Url,
    reference: String,
}

struct Blob {
    id: String,
    path: String,
}

impl Repository {
    /// `None` for the address of a web page.
    pub fn at(url: &Url) -> Result<Option<Self>, FetchError> {
        if matches!(url.scheme(), "http" | "https") && !url.path().trim_end_matches('/').ends_with(".git") {
            return Ok(None);
        }
        let reference = url.fragment().filter(|fragment| !fragment.is_empty()).unwrap_or("HEAD");
        let reference = percent_decode_str(reference).decode_utf8_lossy().into_owned();
        if !git::is_reference(&reference) {
            return Err(FetchError::Reference(reference));
        }
        let mut url = url.clone();
        url.set_fragment(None);
        Ok(Some(Self { url, reference }))
    }

    pub fn name(&self) -> String {
        format!("{}#{}", public_name(&self.url).as_str().trim_end_matches('/'), self.reference)
    }

    pub fn fetch(&self, sink: &dyn ResourceSink) -> Result<()> {
        let folder = tempfile::tempdir().map_err(FetchError::Spool)?;
        let git = Git { folder: folder.path(), sink };
        let (blobs, committed) =
            self.list(&git).map_err(|error| sink.proceed().err().unwrap_or_else(|| error.at(self.name())))?;
        let name_of = |blob: &Blob| format!("{}:{}", self.name(), blob.path);
        let mut changed = Vec::new();
        for blob in blobs {
            match sink.note(&name_of(&blob))? {
                Some(id) if id == blob.id => sink.unchanged(&name_of(&blob))?,
                _ => changed.push(blob),
            }
        }
        let mut contents = git.contents(&changed)?;
        for blob in changed {
            let content = next_content(&mut contents).map_err(FetchError::Spool)?;
            let mut resource = Resource::new(name_of(&blob), blob.path);
            (resource.note, resource.modified) = (blob.id, committed);
            sink.fetched(resource, content.path())?;
        }
        Ok(())
    }

    /// Fetches the commit, and gives its files that are not hidden, and its time.
    fn list(&self, git: &Git) -> Result<(Vec<Blob>, Option<i64>), FetchError> {
        let fetched = git::fetch(self.url.as_str(), &self.reference, |arguments| git.run(arguments, None));
        fetched.map_err(|error| self.without_password(error))?;
        let committed =
            io::read_to_string(git.run(&["log", "-1", "--no-show-signature", "--format=%ct", "FETCH_HEAD"], None)?)?;

        let mut blobs = Vec::new();
        for entry in BufReader::new(git.run(&["ls-tree", "-r", "-z", "FETCH_HEAD"], None)?).split(0) {
            let entry = String::from_utf8_lossy(&entry?).into_owned();
            let Some((about, path)) =
                entry.split_once('\t').filter(|(_, path)| !path.split('/').any(|part| part.starts_with('.')))
            else {
                continue;
            };
            match about.split(' ').collect::<Vec<_>>()[..] {
                ["120000", ..] => git.sink.skipped(&format!("{}:{path}", self.name()), "a link".to_owned()),
                [_, "blob", id] => blobs.push(Blob { id: id.to_owned(), path: path.to_owned() }),
                _ => git.sink.skipped(
                    &format!("{}:{path}", self.name()),
                    "a submodule; name its own URL to index it".to_owned(),
                ),
            }
        }
        Ok((blobs, committed.trim().parse().ok()))
    }

    fn without_password(&self, error: LoadError) -> LoadError {
        let LoadError::Program { program, cause } = error else { return error };
        LoadError::Program { program, cause: git::without_password(&cause, self.url.username(), self.url.password()) }
    }
}

struct Git<'a> {
    folder: &'a Path,
    sink: &'a dyn ResourceSink,
}

impl Git<'_> {
    fn run(&self, arguments: &[&str], input: Option<std::fs::File>) -> Result<std::fs::File, LoadError> {
        program::run("git", &mut git::command(self.folder, arguments), input, |_| self.sink.proceed().is_ok())
    }

    /// For [`next_content`].
    fn contents(&self, blobs: &[Blob]) -> Result<impl BufRead + use<>, FetchError> {
        let mut ids = tempfile::tempfile()?;
        ids.write_all(blobs.iter().flat_map(|blob| [&blob.id, "\n"]).collect::<String>().as_bytes())?;
        ids.rewind()?;
        Ok(BufReader::new(self.run(&["cat-file", "--batch=%(objectsize)"], Some(ids))?))
    }
}

/// Each is its size on a line, its bytes and a line end.
fn next_content(contents: &mut impl BufRead) -> io::Result<NamedTempFile> {
    let (mut size, mut file) = (String::new(), NamedTempFile::new()?);
    contents.read_line(&mut size)?;
    io::copy(&mut contents.take(size.trim().parse().map_err(io::Error::other)?), &mut file)?;
    contents.skip_until(b'\n')?;
    Ok(file)
}
