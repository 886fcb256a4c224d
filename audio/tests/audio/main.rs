//! Tests with the real Whisper, which is fetched on first use. espeak-ng makes the speech, and ffmpeg converts it.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod espeak;
mod formats;
mod hosted;
mod loader;
mod studio;
mod whisper;

use std::path::Path;
use std::sync::Arc;

use ragstone_audio::{AudioError, BaseTranscriber, Heard, Segment};
use ragstone_engine::{Family, ModelRequest, ProviderSettings, Registry, Result};
use serde_json::Value;

const TINY: &str = "openai/whisper-tiny";

fn registry() -> Registry {
    let mut registry = Registry::default();
    ragstone_audio::register(&mut registry);
    registry
}

/// What `name` stands for, when its provider has these settings.
fn open<T: Family<Request = ModelRequest> + ?Sized>(name: &str, settings: Value) -> Result<Arc<T>> {
    let mut all = ProviderSettings::default();
    all.set::<T>(name.split(':').next().unwrap(), settings.as_object().cloned().unwrap_or_default());
    ragstone_audio::open(&registry(), &all, name, None)
}

fn transcribe(
    transcriber: &dyn BaseTranscriber,
    path: &Path,
    language: Option<&str>,
) -> Result<(Vec<Segment>, Heard), AudioError> {
    let mut segments = Vec::new();
    let heard = transcriber.transcribe(path, language, &mut |segment| {
        segments.push(segment);
        Ok(())
    })?;
    Ok((segments, heard))
}

#[track_caller]
fn assert_says<T, E: ToString>(result: Result<T, E>, words: &str) {
    let message = result.err().unwrap().to_string();
    assert!(message.contains(words), "no {words:?} in {message:?}");
}
