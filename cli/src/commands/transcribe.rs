//! `ragstone transcribe`

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use ragstone::audio::{self, AudioError, BaseTranscriber, Segment};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::note;
use crate::terminal::safe_line;

/// Write down what is said in recordings
#[derive(clap::Args)]
pub struct Arguments {
    /// WAV, AIFF, MP3, FLAC, Ogg, M4A, MP4 or WebM files
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// A Whisper model's Hugging Face id or folder, or PROVIDER[:NAME] [default: the audio loader's, else
    /// openai/whisper-base]
    #[arg(long, value_name = "ID|DIR")]
    model: Option<String>,
    /// The language that is spoken, such as de [default: detected]
    #[arg(long, value_name = "CODE")]
    language: Option<String>,
    /// Start each line with its time
    #[arg(long)]
    times: bool,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let models = &context.models;
        let name = self.model.clone().unwrap_or_else(|| audio::usual_transcriber(&models.settings));
        let transcriber =
            audio::open::<dyn BaseTranscriber>(&models.registry, &models.settings, &name, models.on_download.clone())?;
        transcriber.configured().map_err(failure)?;
        let mut outcome = Ok(());
        for file in &self.files {
            match self.transcribe(&*transcriber, file, context)? {
                Ok(()) => {}
                // These would be the same for every file.
                Err(error @ (AudioError::Model { .. } | AudioError::Request(_))) => return Err(failure(error)),
                Err(error) => {
                    note(format_args!("error: {}: {error}", safe_line(&file.to_string_lossy())));
                    outcome = Err(Failure::Reported);
                }
            }
        }
        outcome
    }

    /// Prints what was heard even if the rest of the file then fails, which is the inner error.
    fn transcribe(
        &self,
        transcriber: &dyn BaseTranscriber,
        file: &Path,
        context: &mut Context,
    ) -> Outcome<Result<(), AudioError>> {
        let source = file.to_string_lossy();
        let (name, mut segments, mut printed) = (safe_line(&source), Vec::new(), Ok(()));
        let prefix = if self.files.len() > 1 { format!("{name}: ") } else { String::new() };
        let heard = transcriber.transcribe(file, self.language.as_deref(), &mut |segment| {
            if context.json || !stdout().is_terminal() {
                context.progress.show("Transcribing", 0, None, format!("{name} at {},", clock(segment.end)));
            }
            if !context.json {
                let time = if self.times { format!("[{}] ", clock(segment.start)) } else { String::new() };
                printed = context.out.now(format_args!("{prefix}{time}{}\n", safe_line(&segment.text)));
            }
            segments.push(segment);
            if printed.is_ok() { Ok(()) } else { Err(AudioError::Stopped) }
        });
        context.progress.clear();
        printed?;
        if context.json && (heard.is_ok() || !segments.is_empty()) {
            let text = Vec::from_iter(segments.iter().map(|Segment { text, .. }| text.as_str())).join(" ");
            let mut result = json!({ "source": source, "text": text, "segments": segments });
            match &heard {
                Ok(heard) => (result["language"], result["seconds"]) = (json!(heard.language), json!(heard.seconds)),
                Err(error) => result["error"] = error.to_string().into(),
            }
            context.out.json(&result).and_then(|()| context.out.flush())?;
        } else if heard.is_ok() && segments.is_empty() {
            note(format_args!("{name}: no speech was heard"));
        }
        Ok(heard.map(drop))
    }
}

fn clock(seconds: f64) -> String {
    ragstone::Location::clock(seconds as u32)
}

pub(super) fn failure(error: AudioError) -> Failure {
    match error {
        AudioError::Request(problem) => Failure::Usage(problem),
        error => Failure::Failed(error.to_string()),
    }
}
