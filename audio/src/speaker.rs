//! The trait that turns text into speech.

use std::path::{Path, PathBuf};

use ragstone_engine::{Family, ModelRequest};
use serde::{Deserialize, Serialize};

use crate::AudioError;

/// Reads text aloud into a file.
///
/// Its provider is asked for a model by name; an empty name means the provider's own choice.
pub trait BaseSpeaker: Send + Sync {
    /// Whether it has what it needs, such as a program or a key; the error says what is missing. It makes no connection.
    fn configured(&self) -> Result<(), AudioError> {
        Ok(())
    }

    /// Speaks all of `text` into a new file in `folder`, and gives its path, whose extension tells the format.
    ///
    /// The text is plain: nothing in it is taken as markup or as an option. No two calls give the same path, no file
    /// is overwritten, and a failure leaves none behind; [`write_unique`] sees to all three.
    fn speak(&self, text: &str, voice: &Voice, folder: &Path) -> Result<PathBuf, AudioError>;
}

impl Family for dyn BaseSpeaker {
    const NAME: &'static str = "speaker";
    type Request = ModelRequest;
}

/// How to speak. What is left out comes from the speaker's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Voice {
    /// One of the speaker's own voices.
    pub name: Option<String>,
    /// 1 is the usual pace, and 2 is twice as fast.
    pub speed: Option<f64>,
}

impl Voice {
    /// Its speed, if that is one that every speaker has.
    pub(crate) fn checked_speed(&self) -> Result<Option<f64>, AudioError> {
        match self.speed {
            Some(speed) if !(0.5..=4.0).contains(&speed) => {
                Err(AudioError::Request(format!("a speed of {speed} is not from 0.5 to 4")))
            }
            speed => Ok(speed),
        }
    }
}

/// `text` without the space around it, if that leaves any.
pub(crate) fn spoken_text(text: &str) -> Result<&str, AudioError> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() { Err(AudioError::Request("the text is empty; say what to speak".to_owned())) } else { Ok(text) }
}

/// Makes an empty file with a new name in `folder`, and lets `write` fill it. It is removed if that fails.
pub fn write_unique(
    folder: &Path,
    extension: &str,
    write: impl FnOnce(&Path) -> Result<(), AudioError>,
) -> Result<PathBuf, AudioError> {
    let suffix = format!(".{extension}");
    let mut builder = tempfile::Builder::new();
    // It is the user's to keep, so it gets the rights of any new file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let made = builder.prefix("speech-").suffix(&suffix).tempfile_in(folder);
    let path = made.map_err(AudioError::io("make a file in", folder))?.into_temp_path();
    write(&path)?;
    path.keep().map_err(|failure| AudioError::io("keep a file in", folder)(failure.error))
}
