//! The trait that turns speech into text.

use std::path::Path;

use ragstone_engine::{Family, ModelRequest};
use serde::{Deserialize, Serialize};

use crate::AudioError;

/// Writes down what is said in a recording.
///
/// Its provider is asked for a model by name; an empty name means the provider's own choice. Building one is cheap:
/// a model is fetched and loaded at the first recording.
pub trait BaseTranscriber: Send + Sync {
    /// Whether it has what it needs, such as a key; the error says what is missing. It makes no connection.
    fn configured(&self) -> Result<(), AudioError> {
        Ok(())
    }

    /// Change this when the same sound and model name would now give other text, and the next sync hears recordings again.
    fn version(&self) -> String {
        String::new()
    }

    /// Gives `sink` the speech of the file at `path`, in order, as it is recognised. Silence gives no segment.
    ///
    /// `language` is a code such as `de`; without one it is detected. An error from `sink` ends the work, and must be
    /// returned as it is. A transcriber that waits for a server or a program sets its own limit on that.
    fn transcribe(&self, path: &Path, language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError>;
}

impl Family for dyn BaseTranscriber {
    const NAME: &'static str = "transcriber";
    type Request = ModelRequest;
}

/// Receives a recording's segments.
pub type SegmentSink<'a> = &'a mut dyn FnMut(Segment) -> Result<(), AudioError>;

/// A sentence, or a few seconds of speech.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// In seconds from the start of the recording.
    pub start: f64,
    /// Not before `start`.
    pub end: f64,
    /// What is said, with no space around it.
    pub text: String,
}

/// What is known of a recording once all of it has been heard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    /// The language of its first speech, as the transcriber names it.
    pub language: Option<String>,
    /// Its length.
    pub seconds: Option<f64>,
}

/// The language of a tag such as `de` or `pt-BR`, in lower case.
pub(crate) fn language_code(tag: &str) -> Result<String, AudioError> {
    let code = tag.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
    if (2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return Ok(code);
    }
    Err(AudioError::Request(format!("`{}` is not the code of a language, such as en or de", tag.escape_debug())))
}

/// Whether to believe what Whisper has written, by its own odds that there was no speech and the mean logarithm of its
/// tokens' probabilities.
pub(crate) fn is_speech(no_speech: f32, confidence: f32) -> bool {
    no_speech < 0.6 || confidence > -1.0
}
