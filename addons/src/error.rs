//! Why an add-on was refused, or a call of one failed.

use std::io;
use std::path::PathBuf;

use ragstone_support::http::HttpError;
use ragstone_support::variables::VariableError;

pub(crate) type Result<T, E = AddonError> = std::result::Result<T, E>;

/// A failure to install, check or run an add-on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum AddonError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("there is no home folder to keep add-ons in; set RAGSTONE_HOME")]
    NoHome,
    #[error("no add-on called `{0}` is installed; see `ragstone addons list`")]
    NotInstalled(String),

    // Sources
    #[error("there is no manifest.json in {0}; name the add-on's own folder")]
    NoManifest(String),
    #[error("there are two manifests, {0} and {1}; an add-on has one, so name its folder with `--subfolder`")]
    TwoManifests(String, String),
    #[error("manifest.json is wrong: {0}")]
    Manifest(String),
    #[error("it needs {needed}, and this ragstone has {found}; upgrade ragstone")]
    TooNew { needed: String, found: String },
    #[error("{path:?} {problem}; the add-on's author must leave it out")]
    Entry { path: String, problem: &'static str },
    #[error("it is over the limit of {0}; its set-up can fetch what is large")]
    TooLarge(String),
    #[error("its files have the digest {found}, and {stated_by} states {expected}; get it again from its author")]
    WrongDigest { stated_by: &'static str, expected: String, found: String },
    #[error("cannot read the ZIP file: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("{0}")]
    Source(String),
    #[error("git failed: {0}")]
    Git(String),
    #[error(transparent)]
    Download(#[from] HttpError),

    // Installed add-ons
    #[error("the add-on `{id}`: {problem}")]
    In { id: String, problem: Problem },
}

/// What is wrong with an add-on that is installed, or was about to be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Problem {
    #[error("{0}; install it again, or remove it")]
    Damaged(String),
    #[error("its files have changed; install it again (files of its own making must be listed under `generated`)")]
    Changed,
    #[error("it is not set up; run `ragstone addons sync`")]
    NotSetUp,
    #[error("it needs {name} ({cause}); {hint}")]
    Dependency { name: String, cause: String, hint: String },
    #[error("its set-up step `{step}` failed: {cause}")]
    SetUp { step: String, cause: String },
    #[error("its settings are wrong: {0}")]
    Variable(String),
    #[error("it starts only when you name it; give it once, as {0}")]
    NotNamed(String),
    #[error("cannot start it: {0}; run `ragstone addons sync`")]
    Start(String),
    #[error("it ended without an answer ({0}); its setting `log` keeps all that it says")]
    Crashed(String),
    #[error("it was stopped after {seconds} s without an answer; if it is only slow, raise its setting `{setting}`")]
    Hung { seconds: u64, setting: &'static str },
    #[error("it printed what is not MCP ({0:?}); a program's own messages belong on standard error")]
    Rubbish(String),
    #[error("it sent over {limit_mib} MiB in one answer; it must answer in parts")]
    TooLong { limit_mib: usize },
    #[error("it has no tool `{0}`, which its type needs; tell its author")]
    NoTool(String),
    #[error("the answer of its tool `{tool}` is wrong: {cause}; tell its author")]
    Answer { tool: String, cause: String },
    /// The add-on's own words.
    #[error("{0}")]
    Refused(String),
    #[error("the call was cancelled")]
    Cancelled,
}

impl AddonError {
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

impl Problem {
    pub(crate) fn of(self, id: &str) -> AddonError {
        AddonError::In { id: id.to_owned(), problem: self }
    }
}

impl From<VariableError> for Problem {
    fn from(cause: VariableError) -> Self {
        Self::Variable(cause.to_string())
    }
}
