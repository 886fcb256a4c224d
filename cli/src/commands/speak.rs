//! `ragstone speak`

use std::io::{IsTerminal, read_to_string, stdin};
use std::path::{Path, PathBuf};

use ragstone::Error;
use ragstone::audio::{self, BaseSpeaker, Voice};
use serde_json::json;

use super::transcribe::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::terminal::safe_line;

/// Read a text aloud into a file, and print its path
#[derive(clap::Args)]
pub struct Arguments {
    /// What to say [default: standard input]
    text: Vec<String>,
    /// The file to write, or the folder in which to make one with a new name
    #[arg(long, short, value_name = "FILE|DIR", default_value = ".")]
    out: PathBuf,
    /// The speaker, such as openai or openai:tts-1-hd
    #[arg(long, value_name = "PROVIDER[:NAME]", default_value = audio::DEFAULT_SPEAKER)]
    model: String,
    /// One of the speaker's voices, such as de for espeak or nova for openai
    #[arg(long, value_name = "NAME")]
    voice: Option<String>,
    /// How fast, from 0.5 to 4 [default: 1]
    #[arg(long, value_name = "FACTOR")]
    speed: Option<f64>,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let models = &context.models;
        let speaker = audio::open::<dyn BaseSpeaker>(
            &models.registry,
            &models.settings,
            &self.model,
            models.on_download.clone(),
        )?;
        speaker.configured().map_err(failure)?;
        let text = match self.text.join(" ") {
            text if text == "-" || (self.text.is_empty() && !stdin().is_terminal()) => {
                read_to_string(stdin()).map_err(Error::io("read", "the standard input"))?
            }
            text => text,
        };
        let is_folder = self.out.is_dir() || self.out.to_string_lossy().ends_with(std::path::is_separator);
        if !is_folder && self.out.exists() && !self.out.is_file() {
            return Err(Failure::Usage(format!("{} is not a file; name a file or a folder", self.out.display())));
        }
        let parent = self.out.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folder = if is_folder { &self.out } else { parent };
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let voice = Voice { name: self.voice, speed: self.speed };
        let mut path = speaker.speak(&text, &voice, folder).map_err(failure)?;
        if !is_folder {
            let format = path.extension().unwrap_or_default();
            if self.out.extension().is_some_and(|asked| !asked.eq_ignore_ascii_case(format)) {
                let (format, kept) = (format.display(), path.display());
                return Err(Failure::Failed(format!("this speaker makes .{format} files; the speech is in {kept}")));
            }
            std::fs::rename(&path, &self.out).map_err(Error::io("write", &self.out))?;
            path = self.out;
        }
        let path = PathBuf::from_iter(path.components());
        let path = path.to_string_lossy();
        if context.json { context.out.json(&json!({ "path": path })) } else { context.out.line(safe_line(&path)) }
    }
}
