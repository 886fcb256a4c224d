//! Sends a recording's sound in stretches that are within the limit of an upload. Its name, its tags and any stretch of
//! silence stay here.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use ragstone_engine::{Error, ModelRequest, Provider, Setting, SettingKind};
use ragstone_support::endpoint::Secret;
use serde::Deserialize;

use super::{Endpoint, ID, SETTINGS};
use crate::stretch::{SECOND, Stretch, Stretches};
use crate::{AudioError, BaseTranscriber, Heard, SPEECH_RATE, Segment, SegmentSink, is_speech, wav};

/// 19 MB, where OpenAI takes 25.
const UPLOAD_SECONDS: usize = 600;
/// For a model that tells no times, so that those of its stretches are of use.
const UNTIMED_UPLOAD_SECONDS: usize = 30;
const ALLOWED_SECONDS: RangeInclusive<usize> = 5..=3600;
const LONGEST_REPLY: usize = 16 << 20;

/// They have no `Debug`, since the key and the endpoint may be secrets.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    endpoint: Option<Secret>,
    key: Option<Secret>,
    timeout_seconds: Option<NonZeroU64>,
    retries: Option<u32>,
    model: Option<String>,
    upload_seconds: Option<usize>,
}

struct Hosted {
    endpoint: Endpoint,
    model: String,
    has_times: bool,
    upload_seconds: usize,
}

#[derive(Deserialize)]
struct Reply {
    text: String,
    language: Option<String>,
    segments: Option<Vec<Timed>>,
}

#[derive(Deserialize)]
struct Timed {
    #[serde(flatten)]
    segment: Segment,
    no_speech_prob: Option<f32>,
    avg_logprob: Option<f32>,
}

impl Hosted {
    fn send(&self, stretch: &Stretch, language: Option<&str>) -> Result<Reply, AudioError> {
        let mut sound = wav::header(SPEECH_RATE, stretch.samples.len() as u64);
        sound.extend(wav::bytes(&stretch.samples));
        // No sound holds its own hash.
        let boundary = blake3::hash(&sound).to_hex();
        let format = if self.has_times { "verbose_json" } else { "json" };
        let fields = [("model", Some(self.model.as_str())), ("response_format", Some(format)), ("language", language)];
        let start = |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        let mut head: String = fields
            .iter()
            .filter_map(|(name, value)| Some(format!("{}\r\n\r\n{}\r\n", start(name), (*value)?)))
            .collect();
        head += &(start("file") + "; filename=\"speech.wav\"\r\nContent-Type: audio/wav\r\n\r\n");
        let body = [head.as_bytes(), &sound, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        let reply = self.endpoint.post(&format!("multipart/form-data; boundary={boundary}"), &body, LONGEST_REPLY)?;
        serde_json::from_slice(&reply).map_err(|_| self.endpoint.odd_reply())
    }
}

impl BaseTranscriber for Hosted {
    fn configured(&self) -> Result<(), AudioError> {
        self.endpoint.connection().map(drop)
    }

    fn transcribe(&self, path: &Path, language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError> {
        self.configured()?;
        let language = language.map(crate::language_code).transpose()?;
        let (mut stretches, mut first) = (Stretches::open(path, self.upload_seconds * SECOND)?, None);
        while let Some(stretch) = stretches.read()? {
            let reply = self.send(&stretch, language.as_deref())?;
            let segments = match reply.segments.filter(|segments| !segments.is_empty()) {
                Some(timed) => stretch.place(timed.into_iter().filter_map(|each| {
                    is_speech(each.no_speech_prob.unwrap_or(0.0), each.avg_logprob.unwrap_or(0.0))
                        .then_some(each.segment)
                })),
                None => stretch.place([Segment { start: 0.0, end: stretch.seconds(), text: reply.text }]),
            };
            first = first.or(language.clone().or(reply.language).filter(|_| !segments.is_empty()));
            segments.into_iter().try_for_each(&mut *sink)?;
        }
        Ok(Heard { language: first, seconds: Some(stretches.finish()?) })
    }
}

pub(crate) fn provider() -> Provider<dyn BaseTranscriber> {
    let build = |settings: Settings, request: &ModelRequest| {
        let Settings { endpoint, key, timeout_seconds, retries, model, upload_seconds } = settings;
        let model = crate::choice::model(request, model, "whisper-1");
        // OpenAI's GPT models refuse the format that has times.
        let has_times = !model.starts_with("gpt-");
        let upload_seconds = upload_seconds.unwrap_or(if has_times { UPLOAD_SECONDS } else { UNTIMED_UPLOAD_SECONDS });
        if !ALLOWED_SECONDS.contains(&upload_seconds) {
            let cause = serde::de::Error::custom("`upload_seconds` must be from 5 to 3600");
            return Err(Error::Settings { family: "transcriber", id: ID.to_owned(), cause });
        }
        let endpoint = Endpoint::new("audio/transcriptions", [endpoint, key], timeout_seconds, retries);
        Ok(Arc::new(Hosted { endpoint, model, has_times, upload_seconds }) as Arc<dyn BaseTranscriber>)
    };
    Provider::new(ID, build).taking(SETTINGS).taking([
        Setting::new("model", SettingKind::General, "The server's name for it [default: whisper-1]"),
        Setting::new(
            "upload_seconds",
            SettingKind::General,
            "The most sound in a request, at 32 KB each [default: 600]",
        ),
    ])
}
