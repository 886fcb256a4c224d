//! A speaker and a transcriber of your own, for a "speech" that is a tone for each byte. The built-in loader then makes
//! such recordings searchable.
//!
//! `cargo run --example custom_audio`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone::audio::{AudioError, BaseSpeaker, BaseTranscriber, Heard, Recording, Segment, SegmentSink, Voice};
use ragstone::{BaseLoader, BoxError, Index, Provider};

const RATE: u32 = 8000;
/// The samples of one byte, whose value is the tone's loudness.
const TONE: usize = 800;

struct Tones;

impl BaseSpeaker for Tones {
    fn speak(&self, text: &str, _voice: &Voice, folder: &Path) -> Result<PathBuf, AudioError> {
        let tone = |byte: u8| (0..TONE).map(move |at| f32::from(byte) / 256.0 * if at % 8 < 4 { 1.0 } else { -1.0 });
        ragstone::audio::write_wav(folder, RATE, [Ok(text.bytes().flat_map(tone).collect())])
    }
}

impl BaseTranscriber for Tones {
    fn transcribe(&self, path: &Path, _language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError> {
        let (mut recording, mut samples) = (Recording::open(path, RATE)?, Vec::new());
        while recording.read(&mut samples)? {}
        let bytes = Vec::from_iter(samples.iter().step_by(TONE).map(|sample| (sample * 256.0).round() as u8));
        let seconds = recording.finish()?;
        sink(Segment { start: 0.0, end: seconds, text: String::from_utf8_lossy(&bytes).into() })?;
        Ok(Heard { language: None, seconds: Some(seconds) })
    }
}

/// Speaks `text` into a folder, indexes that, and gives the time and text of each hit for `query`.
fn speak_and_find(text: &str, query: &str) -> Result<Vec<String>, BoxError> {
    let mut registry = ragstone::registry();
    registry.register(Provider::<dyn BaseSpeaker>::plain("tones", |_| Ok(Arc::new(Tones))));
    registry.register(Provider::<dyn BaseTranscriber>::plain("tones", |_| Ok(Arc::new(Tones))));

    let folder = tempfile::tempdir()?;
    let speaker = ragstone::audio::open::<dyn BaseSpeaker>(&registry, &Default::default(), "tones", None)?;
    speaker.speak(text, &Voice::default(), folder.path())?;

    let settings = [("transcriber".to_owned(), "tones".into())].into_iter().collect();
    let options = Index::options().registry(registry).settings::<dyn BaseLoader>("audio", settings);
    let index = options.model("none").open(folder.path().join(".ragstone"))?;
    index.sync(folder.path())?;
    let hits = index.search(query).run()?;
    Ok(hits.iter().map(|hit| format!("{:?} {}", hit.place.time.unwrap_or_default(), hit.text)).collect())
}

fn main() -> Result<(), BoxError> {
    println!("{}", speak_and_find("The seal is worn.", "seal")?.join("\n"));
    Ok(())
}

#[test]
fn what_was_spoken_is_found_with_its_time() {
    assert_eq!(speak_and_find("The seal is worn.", "seal").unwrap(), ["[0, 2] The seal is worn."]);
}
