//! Asks for speech a few paragraphs at a time, and joins the replies into one file.

use std::io::Cursor;
use std::iter;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone_engine::{ModelRequest, Provider, Setting, SettingKind};
use ragstone_support::endpoint::Secret;
use serde::Deserialize;
use serde_json::json;

use super::{Endpoint, ID, SETTINGS};
use crate::{AudioError, BaseSpeaker, Recording, Voice, write_wav};

/// OpenAI takes 4,096 characters.
const LONGEST_INPUT: usize = 4096;
const LONGEST_REPLY: usize = 256 << 20;
/// OpenAI's own, so its speech is not resampled.
const RATE: u32 = 24_000;

/// They have no `Debug`, since the key and the endpoint may be secrets.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    endpoint: Option<Secret>,
    key: Option<Secret>,
    timeout_seconds: Option<NonZeroU64>,
    retries: Option<u32>,
    model: Option<String>,
    voice: Option<String>,
}

struct Hosted {
    endpoint: Endpoint,
    model: String,
    voice: String,
}

impl Hosted {
    fn samples(&self, text: &str, voice: &Voice) -> Result<Vec<f32>, AudioError> {
        let name = voice.name.as_ref().unwrap_or(&self.voice);
        let mut body = json!({ "model": self.model, "input": text, "voice": name, "response_format": "wav" });
        if let Some(speed) = voice.checked_speed()? {
            body["speed"] = speed.into();
        }
        let reply = self.endpoint.post("application/json", body.to_string().as_bytes(), LONGEST_REPLY)?;
        let decode = || {
            let (mut speech, mut samples) = (Recording::from_source(Box::new(Cursor::new(reply)), RATE)?, Vec::new());
            while speech.read(&mut samples)? {}
            Ok::<_, AudioError>(samples)
        };
        decode().ok().filter(|samples| !samples.is_empty()).ok_or_else(|| self.endpoint.odd_reply())
    }
}

impl BaseSpeaker for Hosted {
    fn configured(&self) -> Result<(), AudioError> {
        self.endpoint.connection().map(drop)
    }

    fn speak(&self, text: &str, voice: &Voice, folder: &Path) -> Result<PathBuf, AudioError> {
        write_wav(folder, RATE, pieces(crate::spoken_text(text)?).map(|piece| self.samples(piece, voice)))
    }
}

/// Cuts `text` to fit, at the best kind of break that the later half of each piece has.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    const BREAKS: [&[&str]; 3] = [&["\n\n"], &[". ", "! ", "? ", ".\n", "。", "！", "？"], &[" ", "\n"]];
    iter::from_fn(move || {
        let most = &text[..text.floor_char_boundary(LONGEST_INPUT)];
        let after = |marks: &&[&str]| marks.iter().filter_map(|mark| Some(most.rfind(mark)? + mark.len())).max();
        let cut = BREAKS.iter().filter_map(after).find(|&cut| most.len() < text.len() && cut > most.len() / 2);
        let (piece, rest) = text.split_at(cut.unwrap_or(most.len()));
        text = rest.trim_start();
        Some(piece.trim_end()).filter(|piece| !piece.is_empty())
    })
}

pub(crate) fn provider() -> Provider<dyn BaseSpeaker> {
    let build = |settings: Settings, request: &ModelRequest| {
        let Settings { endpoint, key, timeout_seconds, retries, model, voice } = settings;
        let endpoint = Endpoint::new("audio/speech", [endpoint, key], timeout_seconds, retries);
        let (model, voice) = (crate::choice::model(request, model, "tts-1"), voice.unwrap_or_else(|| "alloy".into()));
        Ok(Arc::new(Hosted { endpoint, model, voice }) as Arc<dyn BaseSpeaker>)
    };
    Provider::new(ID, build).taking(SETTINGS).taking([
        Setting::new("model", SettingKind::General, "The server's name for it [default: tts-1]"),
        Setting::new("voice", SettingKind::General, "The server's name for it [default: alloy]"),
    ])
}
