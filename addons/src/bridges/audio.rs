//! Speech to text and text to speech: the tools `transcribe` and `speak`, and `configured` if it has that.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone_audio::{AudioError, BaseSpeaker, BaseTranscriber, Heard, Segment, SegmentSink, Voice, write_unique};
use ragstone_engine::Provider;
use serde::Deserialize;
use serde_json::json;

use super::spelled;
use crate::addon::Addon;
use crate::mcp::{Program, Watch};

pub(super) fn transcriber(addon: &Arc<Addon>) -> Provider<dyn BaseTranscriber> {
    super::provider::<dyn BaseTranscriber>(addon, |addon, options, request| {
        Ok(Arc::new(Audio { program: Program::new(addon, &options), model: request.name.clone() }))
    })
}

pub(super) fn speaker(addon: &Arc<Addon>) -> Provider<dyn BaseSpeaker> {
    super::provider::<dyn BaseSpeaker>(addon, |addon, options, request| {
        Ok(Arc::new(Audio { program: Program::new(addon, &options), model: request.name.clone() }))
    })
}

struct Audio {
    program: Program,
    model: String,
}

#[derive(Deserialize)]
struct Transcribed {
    segments: Vec<Segment>,
    #[serde(flatten)]
    heard: Heard,
}

#[derive(Deserialize)]
struct Spoken {
    file: PathBuf,
}

impl Audio {
    fn check(&self) -> Result<(), AudioError> {
        let checked = self.program.turn(Watch::default()).and_then(|mut turn| {
            turn.has("configured")?.then(|| turn.call("configured", json!({ "model": self.model }))).transpose()
        });
        checked.map(drop).map_err(|cause| AudioError::NotConfigured(cause.to_string()))
    }
}

impl BaseTranscriber for Audio {
    fn configured(&self) -> Result<(), AudioError> {
        self.check()
    }

    fn version(&self) -> String {
        self.program.recipe()
    }

    fn transcribe(&self, path: &Path, language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError> {
        let arguments =
            json!({ "model": self.model, "path": spelled(path).map_err(AudioError::other)?, "language": language });
        let Transcribed { segments, heard } = self.program.ask("transcribe", arguments).map_err(AudioError::other)?;
        for Segment { start, end, text } in segments.into_iter().filter(|segment| !segment.text.trim().is_empty()) {
            sink(Segment { start, end: end.max(start), text: text.trim().to_owned() })?;
        }
        Ok(heard)
    }
}

impl BaseSpeaker for Audio {
    fn configured(&self) -> Result<(), AudioError> {
        self.check()
    }

    /// The program writes into a folder of its own, so that whatever a failure leaves there can be removed.
    fn speak(&self, text: &str, voice: &Voice, folder: &Path) -> Result<PathBuf, AudioError> {
        let own = tempfile::tempdir_in(folder).map_err(AudioError::io("make a file in", folder))?;
        let place = spelled(own.path()).map_err(AudioError::other)?;
        let arguments =
            json!({ "model": self.model, "text": text, "voice": voice.name, "speed": voice.speed, "folder": place });
        let Spoken { file } = self.program.ask("speak", arguments).map_err(AudioError::other)?;
        let made = own.path().join(file.file_name().unwrap_or_default());
        let Some(extension) = made.extension().and_then(|extension| extension.to_str()).filter(|_| made.is_file())
        else {
            let cause = "`file` must name a file in `folder`, with the extension of its format";
            return Err(AudioError::other(self.program.wrong_answer("speak", cause)));
        };
        write_unique(folder, extension, |path| fs::rename(&made, path).map_err(AudioError::io("write", path)))
    }
}
