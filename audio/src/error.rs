//! Why a recording gave no text, or a text no speech.

use std::io;
use std::path::PathBuf;

use ragstone_engine::BoxError;
use ragstone_support::http::HttpError;

/// A failure of a transcriber or a speaker. No message holds a key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum AudioError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("it is damaged, or is not WAV, AIFF, MP3, FLAC, Ogg, MP4 or WebM ({0}); save or convert it again")]
    Damaged(String),
    /// Comes after the segments of the rest.
    #[error("{seconds:.0} s of it are damaged or cut off; copy or export it again")]
    Incomplete { seconds: f64 },
    #[error("it is damaged or cut off after {seconds:.0} s; copy or export it again")]
    BrokeOff { seconds: f64 },
    #[error("its sound is in {0}, which ragstone cannot decode; convert it, as with `ffmpeg -i FILE -ac 1 FILE.flac`")]
    Codec(&'static str),
    #[error("it has no sound track")]
    NoSound,
    /// What is wrong with a text, voice, speed or language.
    #[error("{0}")]
    Request(String),
    #[error("model {model}: {cause}")]
    Model { model: String, cause: BoxError },
    #[error("{program} failed: {cause}")]
    Program { program: &'static str, cause: String },
    #[error("{cause}; {remedy}")]
    Http { cause: HttpError, remedy: &'static str },
    #[error("{0} did not answer as OpenAI's audio API does; check the endpoint")]
    Reply(String),
    /// What is missing, and how to supply it.
    #[error("{0}")]
    NotConfigured(String),
    /// For a sink that wants no more.
    #[error("stopped")]
    Stopped,
    /// From a provider of your own.
    #[error("{0}")]
    Other(BoxError),
}

impl AudioError {
    /// For `map_err`: names the action ("read", "write") and the path that an I/O error came from.
    pub fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }

    /// A failure of a provider of your own.
    pub fn other(cause: impl Into<BoxError>) -> Self {
        Self::Other(cause.into())
    }
}
