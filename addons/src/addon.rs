//! One installed add-on: whether it is sound, its set-up, and the commands that it runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Problem;
use crate::manifest::{Dependency, Manifest};
use crate::process::Process;
use crate::tree::Tree;

/// The folder, beside those of its versions, that an add-on keeps through upgrades.
pub(crate) const DATA: &str = "data";
const LONGEST_CHECK: Duration = Duration::from_secs(60);
const LONGEST_STEP: Duration = Duration::from_secs(30 * 60);

/// Variables to lay over the environment.
pub(crate) type Variables = BTreeMap<String, String>;

/// What is kept of an installation. Renaming its file into place is the one step that installs or upgrades.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The name of the folder of its files.
    pub folder: String,
    pub sha256: String,
    pub source: String,
    pub is_set_up: bool,
    /// So that its type is known even when its files are damaged.
    pub manifest: Value,
}

/// An installed add-on.
#[derive(Clone, Debug)]
pub struct Addon {
    pub(crate) manifest: Manifest,
    pub(crate) record: Record,
    pub(crate) folder: PathBuf,
    pub(crate) variables: Variables,
}

impl Addon {
    /// Its manifest, as it was installed.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The digest of its files.
    pub fn sha256(&self) -> &str {
        &self.record.sha256
    }

    /// Where it was installed from.
    pub fn source(&self) -> &str {
        &self.record.source
    }

    /// Where its files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether it is set up and still has its digest. This reads all its files, and is done before each start.
    pub fn check(&self) -> Result<(), Problem> {
        self.verify().and_then(|()| self.glance())
    }

    /// What can be told from its manifest alone, which is cheap enough for the start of every command.
    pub(crate) fn glance(&self) -> Result<(), Problem> {
        match Manifest::written(&self.folder) {
            Err(error) => Err(Problem::Damaged(error.to_string())),
            Ok(written) if written != self.record.manifest => Err(Problem::Changed),
            Ok(_) if !self.record.is_set_up => Err(Problem::NotSetUp),
            Ok(_) => Ok(()),
        }
    }

    pub(crate) fn verify(&self) -> Result<(), Problem> {
        match Tree::read(&self.folder).and_then(|tree| tree.digest()) {
            Ok(digest) if digest == self.record.sha256 => Ok(()),
            Ok(_) => Err(Problem::Changed),
            Err(error) if self.folder.exists() => Err(Problem::Damaged(format!("{} ({error})", Problem::Changed))),
            Err(_) => Err(Problem::Damaged("its files are gone, unless it was upgraded while this command ran".into())),
        }
    }

    /// Checks its dependencies, runs its set-up, and sees that it then has its program and still its digest.
    pub(crate) fn set_up(&self) -> Result<(), Problem> {
        self.verify()?;
        for Dependency { name, check, hint } in &self.manifest.dependencies {
            let found = match check.is_empty() {
                true => self.find(name, &Variables::new()).map(drop).map_err(|cause| cause.to_string()),
                false => self.run(check, LONGEST_CHECK),
            };
            let hint = hint.clone().unwrap_or_else(|| "install that first".to_owned());
            found.map_err(|cause| Problem::Dependency { name: name.clone(), cause, hint })?;
        }
        for step in &self.manifest.setup {
            self.run(step, LONGEST_STEP).map_err(|cause| Problem::SetUp { step: step.join(" "), cause })?;
        }
        if self.manifest.kind.is_code() {
            self.command(&self.manifest.command(), &Variables::new()).map_err(|cause| Problem::Dependency {
                name: "the program of its `entry_point`".to_owned(),
                cause: cause.to_string(),
                hint: "install that first".to_owned(),
            })?;
        }
        self.verify()
    }

    fn run(&self, words: &[String], limit: Duration) -> Result<(), String> {
        let start = || {
            let mut command = self.command(words, &Variables::new())?;
            command.stdin(Stdio::null()).stdout(Stdio::null());
            Process::start(command, io::sink())
        };
        let mut process = start().map_err(|cause| cause.to_string())?;
        match process.wait(limit) {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(process.last_words(status)),
            None => Err(process.last_words(format!("stopped after {} s", limit.as_secs()))),
        }
    }

    /// A command that runs in its folder, with `more` in its environment.
    pub(crate) fn command(&self, words: &[String], more: &Variables) -> io::Result<Command> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut command, data) = (Command::new(self.find(program, more)?), self.folder.with_file_name(DATA));
        fs::create_dir_all(&data)?;
        // An add-on that runs ragstone must not inherit this one's index, or its role as a worker.
        let is_ours = |name: &str| name.starts_with("RAGSTONE_") && name != "RAGSTONE_HOME";
        env::vars_os()
            .filter(|(name, _)| name.to_str().is_some_and(is_ours))
            .for_each(|(name, _)| _ = command.env_remove(name));
        command.args(arguments).current_dir(&self.folder).env("RAGSTONE_ADDON_DATA", data);
        command.env("PYTHONDONTWRITEBYTECODE", "1").env("PYTHONUTF8", "1").envs(&self.variables).envs(more);
        Ok(command)
    }

    /// A name with a `/` is a path from the add-on's folder. Any other is looked for on the PATH.
    fn find(&self, program: &str, more: &Variables) -> io::Result<PathBuf> {
        let path = more.get("PATH").cloned().or_else(|| self.variable("PATH")).unwrap_or_default();
        let (found, place) = match program.contains('/') {
            true => (ragstone_support::program::find_in(&[&self.folder], program), "there"),
            false => (ragstone_support::program::find_on(path.as_ref(), program), "on the PATH"),
        };
        found.ok_or_else(|| io::Error::other(format!("{program} is not {place}")))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned().or_else(|| ragstone_support::variables::from_environment(name))
    }
}
