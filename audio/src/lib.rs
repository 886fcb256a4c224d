//! Speech to text and text to speech for ragstone: [`BaseTranscriber`] and [`BaseSpeaker`], with providers that run on
//! this machine and for OpenAI's API, and a loader that makes recordings searchable.
//!
//! ```no_run
//! use ragstone_audio::BaseTranscriber;
//!
//! let mut registry = ragstone_engine::Registry::default();
//! ragstone_audio::register(&mut registry);
//! let whisper = ragstone_audio::open::<dyn BaseTranscriber>(&registry, &Default::default(), "candle", None)?;
//! whisper.transcribe("talk.mp3".as_ref(), None, &mut |segment| {
//!     println!("{:.0} s: {}", segment.start, segment.text);
//!     Ok(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choice;
mod error;
mod espeak;
mod loader;
mod openai;
mod recording;
mod speaker;
mod stretch;
mod transcriber;
mod wav;
mod whisper;

pub use choice::open;
pub use error::AudioError;
pub use loader::usual_transcriber;
pub use recording::{Recording, SPEECH_RATE};
use speaker::spoken_text;
pub use speaker::{BaseSpeaker, Voice, write_unique};
pub use transcriber::{BaseTranscriber, Heard, Segment, SegmentSink};
use transcriber::{is_speech, language_code};
pub use wav::write_wav;

/// The id of the transcriber that runs Whisper on this machine.
const DEFAULT_TRANSCRIBER: &str = "candle";
/// The id of the speaker that runs espeak-ng.
pub const DEFAULT_SPEAKER: &str = "espeak";

/// Registers this crate's providers.
pub fn register(registry: &mut ragstone_engine::Registry) {
    registry.register(whisper::provider()).register(openai::transcriber());
    registry.register(espeak::provider()).register(openai::speaker());
    let loader = loader::provider(registry.clone());
    registry.register(loader);
}
