//! Runs other programs, for no longer than the caller will wait.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::text::one_line;

const TICK: Duration = Duration::from_millis(5);

/// Why a program gave no output.
#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    /// Its input or output could not be kept.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It could not be started, was stopped, or ended with this complaint.
    #[error("{0}")]
    Failed(String),
}

/// Where `program` is on the PATH.
pub fn find(program: &str) -> Option<PathBuf> {
    find_on(&env::var_os("PATH")?, program)
}

/// Where `program` is on this `path`. A relative folder there is left out, since it could be one that is being indexed.
pub fn find_on(path: &OsStr, program: &str) -> Option<PathBuf> {
    find_in(&Vec::from_iter(env::split_paths(path).filter(|folder| folder.is_absolute())), program)
}

/// The file of `program` in one of the `folders`: with the system's suffix for programs, or failing that, without.
pub fn find_in(folders: &[impl AsRef<Path>], program: &str) -> Option<PathBuf> {
    let names = [format!("{program}{}", env::consts::EXE_SUFFIX), program.to_owned()];
    names
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.as_ref().join(name)))
        .find(|file| file.is_file())
}

/// Runs `command` and gives what it printed, in a temporary file. It is killed once `patience`, which is told how long
/// it has run, is false.
pub fn run(
    command: &mut Command,
    input: Option<File>,
    patience: impl Fn(Duration) -> bool,
) -> Result<File, ProgramError> {
    let failed = ProgramError::Failed;
    let (mut output, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(input.map_or_else(Stdio::null, Stdio::from)).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let mut process = command.spawn().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => failed("it is not installed".to_owned()),
        _ => failed(cause.to_string()),
    })?;
    let mut waited = Duration::ZERO;
    let status = loop {
        match process.try_wait()? {
            Some(status) => break status,
            None if patience(waited) => {
                thread::sleep(TICK);
                waited += TICK;
            }
            None => {
                process.kill().and_then(|()| process.wait())?;
                return Err(failed(format!("it was stopped after {} s", waited.as_secs())));
            }
        }
    };
    if status.success() {
        return Ok(output.rewind().map(|()| output)?);
    }
    let mut said = Vec::new();
    errors.rewind().and_then(|()| errors.take(400).read_to_end(&mut said))?;
    let said = one_line(&String::from_utf8_lossy(&said));
    Err(failed(if said.is_empty() { status.to_string() } else { said }))
}
