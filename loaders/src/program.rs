//! Runs other programs: tesseract, pdftoppm and git.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

pub(crate) use ragstone_support::program::find;
use ragstone_support::program::{self, ProgramError};

use crate::LoadError;

/// [`program::run`], with a loader's error.
pub(crate) fn run(
    program: &'static str,
    command: &mut Command,
    input: Option<File>,
    patience: impl Fn(Duration) -> bool,
) -> Result<File, LoadError> {
    program::run(command, input, patience).map_err(|error| match error {
        ProgramError::Io(cause) => cause.into(),
        ProgramError::Failed(cause) => LoadError::Program { program, cause },
    })
}
