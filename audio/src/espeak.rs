//! Speech from the program espeak-ng.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use ragstone_engine::{ModelRequest, Provider, Setting, SettingKind};
use ragstone_support::program;
use serde::Deserialize;

use crate::{AudioError, BaseSpeaker, Voice, write_unique};

const PROGRAM: &str = "espeak-ng";
const WORDS_A_MINUTE: f64 = 175.0;
/// It speaks thousands of bytes in a second, so at fewer than this it is stuck.
const LEAST_BYTES_A_SECOND: u64 = 100;
const START_SECONDS: u64 = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Espeak {
    voice: Option<String>,
}

impl BaseSpeaker for Espeak {
    fn configured(&self) -> Result<(), AudioError> {
        installed().map(drop)
    }

    fn speak(&self, text: &str, voice: &Voice, folder: &Path) -> Result<PathBuf, AudioError> {
        let (text, speed) = (plain(crate::spoken_text(text)?), voice.checked_speed()?.unwrap_or(1.0));
        let mut command = Command::new(installed()?);
        command.args(["--stdin", "-b", "1", "-s", &(speed * WORDS_A_MINUTE).round().to_string()]);
        if let Some(name) = voice.name.as_ref().or(self.voice.as_ref()) {
            // It makes a path of the name.
            let is_name = name.starts_with(char::is_alphanumeric)
                && name.chars().all(|char| char.is_alphanumeric() || "-_+/() ".contains(char));
            if !is_name {
                return Err(AudioError::Request(format!("`{name}` is no voice; `{PROGRAM} --voices` lists them")));
            }
            command.args(["-v", name]);
        }
        let input = tempfile::tempfile().and_then(|mut file| {
            // It drops the last byte that it reads.
            writeln!(file, "{text}")?;
            file.rewind().map(|()| file)
        });
        let input = input.map_err(AudioError::io("write a file in", std::env::temp_dir()))?;
        let most_seconds = START_SECONDS + text.len() as u64 / LEAST_BYTES_A_SECOND;
        write_unique(folder, "wav", |path| {
            // It cuts a long path short, and would write to what is left of it.
            command.current_dir(folder).arg("-w").arg(path.file_name().unwrap_or_default());
            let failed = |cause: String| AudioError::Program { program: PROGRAM, cause };
            let ran = program::run(&mut command, Some(input), |waited| waited.as_secs() < most_seconds);
            ran.map_err(|cause| failed(cause.to_string()))?;
            match path.metadata().map_err(AudioError::io("read", path))?.len() {
                0 => Err(failed("it wrote nothing".to_owned())),
                _ => Ok(()),
            }
        })
    }
}

fn installed() -> Result<PathBuf, AudioError> {
    let missing = || AudioError::NotConfigured(format!("{PROGRAM} is not installed; install it (Debian: {PROGRAM})"));
    program::find(PROGRAM).ok_or_else(missing)
}

/// `text` without what espeak-ng would obey: control characters start its commands, and `[[` its phonemes.
fn plain(text: &str) -> String {
    text.replace(|char: char| char.is_control() && char != '\n', " ").replace('[', "[ ")
}

pub(crate) fn provider() -> Provider<dyn BaseSpeaker> {
    // It has no models, so `espeak:de` names a voice.
    let build = |Espeak { voice }, request: &ModelRequest| {
        let voice = Some(request.name.clone()).filter(|name| !name.is_empty()).or(voice);
        Ok(Arc::new(Espeak { voice }) as Arc<dyn BaseSpeaker>)
    };
    let about = "One of those that `espeak-ng --voices` lists [default: en]";
    Provider::new(crate::DEFAULT_SPEAKER, build).taking([Setting::new("voice", SettingKind::General, about)])
}
