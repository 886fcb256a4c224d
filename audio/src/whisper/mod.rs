//! Whisper on this machine's processor. candle reads its files, and the kernels do the sums.
//!
//! A recording is cut at pauses into stretches of at most 30 s, each of which is heard without the text before it. So
//! the cores can take a stretch each, and a mistake in one cannot spread to the next.

mod checkpoint;
mod decoder;
mod encoder;
mod layers;
mod mel;
mod model;
mod reading;
mod timing;
mod vocabulary;

use std::iter;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{ModelRequest, Provider, Setting, SettingKind};
use rayon::prelude::*;
use serde::Deserialize;

use self::checkpoint::WhisperError;
use self::model::{Language, Model};
use crate::stretch::{SECOND, Stretches};
use crate::{AudioError, BaseTranscriber, Heard, SegmentSink};

/// The model that is used unless another is named.
const DEFAULT_WHISPER: &str = "openai/whisper-base";
/// The most stretches that are heard at once. Further cores share the work on each.
const AT_ONCE: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WhisperSettings {
    model: Option<String>,
}

/// The latest model and its name. A provider keeps it, since a worker process builds a transcriber for each file.
type Loaded = Arc<Mutex<Option<(String, Arc<Model>)>>>;

struct Whisper {
    request: ModelRequest,
    loaded: Loaded,
}

impl Whisper {
    fn model(&self) -> Result<Arc<Model>, AudioError> {
        let name = &self.request.name;
        // No lock is held while rayon works, for a waiting thread may take up another call of this.
        let loaded = || self.loaded.lock();
        if let Some((_, model)) = loaded().as_ref().filter(|(own, _)| own == name) {
            return Ok(Arc::clone(model));
        }
        let failure = |cause: WhisperError| AudioError::Model { model: name.clone(), cause: cause.into() };
        let model = Arc::new(Model::load(&self.request).map_err(failure)?);
        *loaded() = Some((name.clone(), Arc::clone(&model)));
        Ok(model)
    }
}

impl BaseTranscriber for Whisper {
    fn transcribe(&self, path: &Path, language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError> {
        let mut stretches = Stretches::open(path, 30 * SECOND)?;
        let mut heard = Heard::default();
        // Silence needs no model.
        if let Some(first) = stretches.read()? {
            let model = self.model()?;
            let mut language = model.language(language)?;
            let mut batch = vec![first];
            while !batch.is_empty() {
                // One stretch alone is faster inside the pool too, since each of its steps is shared out.
                let passages = rayon::scope(|_| {
                    batch.par_iter().with_max_len(1).map(|stretch| model.hear(stretch, language)).collect::<Vec<_>>()
                });
                for passage in passages.into_iter().filter(|passage| !passage.segments.is_empty()) {
                    language = language.after(&passage);
                    heard.language.get_or_insert_with(|| model.code(passage.language).to_owned());
                    passage.segments.into_iter().try_for_each(&mut *sink)?;
                }
                // Until the language is known each stretch waits for the last, so that the cores do not decide it.
                let count = if language == Language::Unknown { 1 } else { AT_ONCE };
                batch = iter::from_fn(|| stretches.read().transpose()).take(count).collect::<Result<_, _>>()?;
            }
        }
        Ok(Heard { seconds: Some(stretches.finish()?), ..heard })
    }
}

pub(crate) fn provider() -> Provider<dyn BaseTranscriber> {
    let loaded = Loaded::default();
    let build = move |settings: WhisperSettings, request: &ModelRequest| {
        let name = crate::choice::model(request, settings.model, DEFAULT_WHISPER);
        let request = ModelRequest { name, ..request.clone() };
        Ok(Arc::new(Whisper { request, loaded: Arc::clone(&loaded) }) as Arc<dyn BaseTranscriber>)
    };
    let about = "A Whisper model's Hugging Face id or folder [default: openai/whisper-base]";
    Provider::new(crate::DEFAULT_TRANSCRIBER, build).claiming(["*"]).taking([Setting::new(
        "model",
        SettingKind::General,
        about,
    )])
}
