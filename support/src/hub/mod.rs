//! Fetches model files from the Hugging Face hub into its standard cache, which Python's `huggingface_hub` shares.

mod cache;
mod download;
mod environment;
mod error;
mod files;
mod names;
mod remote;

use std::path::PathBuf;
use std::sync::Arc;

pub use error::{HubError, Problem};
pub use files::{FilesError, ModelFiles, read_json};

use cache::{Cache, Cached};
use environment::Environment;
use names::Commit;
use parking_lot::Mutex;
use remote::Remote;

/// Told a file's name, the bytes fetched so far and, if known, its size.
pub type Progress = Arc<dyn Fn(&str, u64, Option<u64>) + Send + Sync>;

/// A model's repository at one commit: the one that the cache holds, or else the hub's latest.
///
/// A cached model is never checked for updates, so it gives the same vectors until its folder is deleted.
pub struct Repo {
    id: String,
    may_connect: bool,
    environment: Environment,
    cache: Cache,
    progress: Option<Progress>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commit: Option<Commit>,
    /// Set up at the first answer that the cache cannot give.
    remote: Option<Remote>,
}

impl Repo {
    /// The repository `owner/name`. With `may_connect` false, only the cache is read.
    pub fn new(id: &str, may_connect: bool) -> Result<Self, HubError> {
        Self::with_variables(id, may_connect, crate::variables::from_environment)
    }

    /// Like [`new`](Self::new), with `HF_HOME`, `HF_ENDPOINT` and the like read from `variable`.
    pub fn with_variables(
        id: &str,
        may_connect: bool,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, HubError> {
        let environment = names::check_id(id).and_then(|()| Environment::read(&variable));
        let environment = environment.map_err(|problem| HubError::new(id, problem))?;
        let cache = Cache::new(&environment.cache, id);
        Ok(Self { id: id.to_owned(), may_connect, environment, cache, progress: None, state: Mutex::default() })
    }

    /// Reports downloads to `progress`. The last report of a file has its size as both numbers.
    #[must_use]
    pub fn on_progress(self, progress: Progress) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// The path of a file, fetched first if need be; `None` if the repository has no such file.
    pub fn file(&self, name: &str) -> Result<Option<PathBuf>, HubError> {
        let mut state = self.state.lock();
        self.find(name, &mut state).map_err(|problem| HubError::new(&format!("{name} of {}", self.id), problem))
    }

    fn find(&self, name: &str, state: &mut State) -> Result<Option<PathBuf>, Problem> {
        names::check_file(name)?;
        state.commit = state.commit.take().or_else(|| self.cache.commit());
        match state.commit.as_ref().map(|commit| self.cache.look_up(commit, name)) {
            Some(Cached::At(path)) => Ok(Some(path)),
            Some(Cached::Absent) => Ok(None),
            _ if !self.may_connect => Err(Problem::NotNamedByUser),
            _ if self.environment.offline => Err(Problem::Offline),
            _ => self.fetch(name, state),
        }
    }

    fn fetch(&self, name: &str, state: &mut State) -> Result<Option<PathBuf>, Problem> {
        let remote = match &mut state.remote {
            Some(remote) => remote,
            unset => unset.insert(Remote::new(&self.environment, &self.id, self.cache.folder())?),
        };
        let (commit, blob) = remote.describe(state.commit.as_ref(), name)?;
        if state.commit.is_none() {
            self.cache.set_commit(&commit)?;
            state.commit = Some(commit.clone());
        }
        let Some(blob) = blob else { return self.cache.set_absent(&commit, name).map(|()| None) };
        let _lock = self.cache.lock(&blob.etag)?;
        let path = self.cache.blob(&blob.etag)?;
        if !path.is_file() {
            let report = |done, size| self.progress.iter().for_each(|progress| progress(name, done, size));
            download::download(remote.downloads(), &remote.url(Some(&commit), name)?, &blob, &path, &report)?;
        }
        self.cache.link(&commit, name, &blob.etag).map(Some)
    }
}
