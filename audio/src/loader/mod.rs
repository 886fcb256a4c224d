//! Makes recordings searchable.

mod transcript;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ragstone_engine::{
    BaseLoader, DocumentSink, DownloadProgress, Error, Input, Provider, ProviderSettings, Registry, Result, Setting,
    SettingKind, still_working,
};
use ragstone_support::files;
use serde::Deserialize;

use self::transcript::Transcript;
use crate::recording::{Parsing, Tags};
use crate::{AudioError, BaseTranscriber, DEFAULT_TRANSCRIBER, choice};

const ID: &str = "audio";
const SOUNDS: [&str; 13] =
    ["wav", "mp3", "flac", "ogg", "oga", "opus", "m4a", "m4b", "aac", "aif", "aiff", "weba", "mka"];
/// These may also hold sound alone, as a browser's recordings do.
const VIDEOS: [&str; 5] = ["mp4", "m4v", "mov", "webm", "mkv"];
/// The value of `transcriber` that turns the loader off.
const OFF: &str = "none";
const REMEDY: &str = "`--transcribe-all` transcribes it";
/// Raised when the same sound and model would give other text.
const VERSION: &str = "1";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AudioSettings {
    transcriber: Option<String>,
    transcribe_all: bool,
    speech_language: Option<String>,
}

#[derive(Clone)]
struct AudioLoader {
    settings: AudioSettings,
    registry: Registry,
    providers: ProviderSettings,
    on_download: Option<DownloadProgress>,
}

impl AudioLoader {
    fn name(&self) -> &str {
        self.settings.transcriber.as_deref().unwrap_or(DEFAULT_TRANSCRIBER)
    }

    /// Its tags, or why it is passed over.
    fn examine(&self, path: &Path, may_be_video: bool) -> Result<Result<Tags, String>> {
        Ok(match Tags::read(path) {
            Ok(tags) if self.settings.transcribe_all => Ok(tags),
            Ok(tags) if tags.is_video && may_be_video => Err(format!("a video; {REMEDY}")),
            Ok(tags) if tags.is_music() => Err(format!("music, by its tags; {REMEDY}")),
            Ok(tags) => Ok(tags),
            Err(_) if may_be_video && !self.settings.transcribe_all => Err("a video that cannot be read".to_owned()),
            Err(cause) => return Err(Error::load(cause)),
        })
    }

    fn transcribe(&self, path: &Path, tags: &Tags, sink: &mut dyn DocumentSink) -> Result<()> {
        let transcriber: Arc<dyn BaseTranscriber> =
            choice::open(&self.registry, &self.providers, self.name(), self.on_download.clone())?;
        let mut transcript = Transcript::new(tags);
        let (mut refusal, mut has_text) = (None, false);
        let heard = patiently(|| {
            transcriber.transcribe(path, self.settings.speech_language.as_deref(), &mut |segment| {
                has_text |= !segment.text.trim().is_empty();
                refusal = transcript.push(&segment).and_then(|part| sink.document(part).err());
                refusal.as_ref().map_or(Ok(()), |_| Err(AudioError::Stopped))
            })
        });
        match (refusal, heard) {
            (Some(error), _) => return Err(error),
            (_, Ok(_)) if !has_text => sink.skip("a recording with no speech".to_owned()),
            (_, Ok(_)) => {}
            (_, Err(cause @ (AudioError::Codec(_) | AudioError::NoSound))) => sink.skip(cause.to_string()),
            (_, Err(cause @ (AudioError::Incomplete { .. } | AudioError::BrokeOff { .. }))) => {
                sink.fail(cause.to_string())
            }
            (_, Err(cause)) => return Err(Error::load(cause)),
        }
        if has_text { sink.document(transcript.part) } else { Ok(()) }
    }
}

impl BaseLoader for AudioLoader {
    fn load(&self, name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()> {
        if self.name() == OFF {
            sink.skip("a recording; transcription is turned off in the settings".to_owned());
            return Ok(());
        }
        let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let copy;
        let path: PathBuf = match sink.path() {
            Some(path) => path,
            None => {
                copy = files::copy_of(name, input).map_err(Error::io("make a copy of", name))?;
                copy.to_path_buf()
            }
        };
        match self.examine(&path, VIDEOS.contains(&extension.as_str()))? {
            Ok(tags) => self.transcribe(&path, &tags, sink)?,
            Err(why) => sink.skip(why),
        }
        Ok(())
    }

    /// Another model gives other text, but another key or time-out does not.
    fn version(&self) -> u32 {
        let provider = choice::resolve::<dyn BaseTranscriber>(&self.registry, self.name()).ok();
        let unnamed = provider.filter(|(_, model)| model.is_empty());
        let model =
            unnamed.and_then(|(provider, _)| self.providers.get::<dyn BaseTranscriber>(provider.id()).remove("model"));
        let transcriber = choice::open::<dyn BaseTranscriber>(&self.registry, &self.providers, self.name(), None);
        let own = transcriber.map(|transcriber| transcriber.version()).unwrap_or_default();
        let [a, b, c, d, ..] =
            *blake3::hash(format!("{VERSION} {own} {}", model.unwrap_or_default()).as_bytes()).as_bytes();
        u32::from_le_bytes([a, b, c, d])
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn with_providers(
        &self,
        registry: &Registry,
        settings: &ProviderSettings,
        on_download: Option<&DownloadProgress>,
    ) -> Option<Arc<dyn BaseLoader>> {
        let (registry, providers, on_download) = (registry.clone(), settings.clone(), on_download.cloned());
        Some(Arc::new(Self { settings: self.settings.clone(), registry, providers, on_download }))
    }
}

/// Keeps a worker's time limit off a download, a model or a server, but not off the parser of the file.
fn patiently<T>(work: impl FnOnce() -> T) -> T {
    let (working, done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while done.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                if !Parsing::is_under_way() {
                    still_working();
                }
            }
        });
        let _working = working;
        work()
    })
}

/// The transcriber that the user has set for indexing, or else the one that runs on this machine.
pub fn usual_transcriber(settings: &ProviderSettings) -> String {
    let set = settings.get::<dyn BaseLoader>(ID);
    let name = set.get("transcriber").and_then(|name| name.as_str()).filter(|name| *name != OFF);
    name.unwrap_or(DEFAULT_TRANSCRIBER).to_owned()
}

/// `registry` has the transcribers for a loader that is used outside an index.
pub(crate) fn provider(registry: Registry) -> Provider<dyn BaseLoader> {
    let build = move |settings, (): &()| {
        let (registry, providers) = (registry.clone(), ProviderSettings::default());
        Ok(Arc::new(AudioLoader { settings, registry, providers, on_download: None }) as Arc<dyn BaseLoader>)
    };
    Provider::new(ID, build).claiming(SOUNDS).claiming(VIDEOS).taking([
        Setting::new(
            "transcriber",
            SettingKind::General,
            "A Whisper model, PROVIDER[:MODEL], or none [default: candle]",
        ),
        Setting::new("transcribe_all", SettingKind::Remembered, "Transcribe music and videos too [default: false]"),
        Setting::new("speech_language", SettingKind::Remembered, "A code such as de [default: detected]"),
    ])
}
