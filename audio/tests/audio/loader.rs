//! The loader, over a transcriber that counts seconds. The command's tests run it over Whisper.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use ragstone_audio::{AudioError, BaseTranscriber, Heard, Recording, SPEECH_RATE, Segment, SegmentSink};
use ragstone_engine::{
    BaseLoader, ChunkSettings, Chunker, Document, DocumentSink, Provider, ProviderSettings, Registry, Result,
};
use serde_json::{Value, json};

use crate::studio::{SECOND, Studio};

/// Hears a sentence that lasts ten seconds in each tenth of a second.
struct Counter;

impl BaseTranscriber for Counter {
    fn transcribe(&self, path: &Path, _language: Option<&str>, sink: SegmentSink) -> Result<Heard, AudioError> {
        let (mut recording, mut samples) = (Recording::open(path, SPEECH_RATE)?, Vec::new());
        while recording.read(&mut samples)? {}
        for start in (0..samples.len() * 10 / SECOND).map(|tenth| tenth as f64 * 10.0) {
            sink(Segment { start, end: start + 10.0, text: format!("This sentence starts at {start} seconds.") })?;
        }
        recording.finish().map(|_| Heard::default())
    }
}

#[derive(Default)]
struct Found {
    documents: Vec<Document>,
    notes: Vec<String>,
}

impl DocumentSink for Found {
    fn document(&mut self, document: Document) -> Result<()> {
        self.documents.push(document);
        Ok(())
    }

    fn skip(&mut self, reason: String) {
        self.notes.push(reason);
    }

    fn fail(&mut self, reason: String) {
        self.notes.push(format!("failed: {reason}"));
    }
}

/// With a transcriber that was registered after it.
fn loader(settings: Value, providers: &ProviderSettings) -> Arc<dyn BaseLoader> {
    let mut registry: Registry = crate::registry();
    registry.register(Provider::<dyn BaseTranscriber>::plain("counter", |_| Ok(Arc::new(Counter))));
    let loader = registry.get::<dyn BaseLoader>("audio").unwrap().build(settings.as_object().unwrap(), &()).unwrap();
    loader.with_providers(&registry, providers, None).unwrap()
}

fn load(path: &Path, transcriber: &str, all: bool) -> Found {
    let loader = loader(json!({ "transcriber": transcriber, "transcribe_all": all }), &ProviderSettings::default());
    let mut found = Found::default();
    loader.load(path.to_str().unwrap(), &mut File::open(path).unwrap(), &mut found).unwrap();
    found
}

#[test]
fn every_passage_of_a_long_transcript_has_the_times_of_its_own_sentences() {
    let studio = Studio::new();
    let path = studio.convert("-f lavfi -i sine=d=100:r=8000 -metadata title=Minutes -metadata artist=Ada", "a.flac");
    let (found, chunker, mut next) = (load(&path, "counter", false), Chunker::new(ChunkSettings::default(), None), 0);
    assert!(found.documents.len() > 1);
    for document in &found.documents {
        assert_eq!(json!(document.metadata), json!({ "title": "Minutes", "author": "Ada" }));
        for passage in chunker.split(document).unwrap() {
            let starts = Vec::from_iter(document.text[passage.range].split(' ').filter_map(|word| word.parse().ok()));
            assert_eq!((starts[0], passage.context.as_str()), (next, "Minutes"));
            next += 10 * starts.len() as u32;
            assert_eq!(passage.location.time, Some([starts[0], next]));
        }
    }
    assert_eq!(next, 10_000);
}

#[test]
fn music_and_videos_wait_to_be_asked_for() {
    let studio = Studio::new();
    let tags = "-metadata artist=Ada -metadata album=Songs";
    let outputs = format!("{tags} song.mp3 {tags} song.m4a {tags} song.ogg {tags} -metadata genre=Podcast show.mp3");
    studio.convert(&format!("-f lavfi -i sine=d=1 {outputs} sound.mp4"), "sound.webm");
    studio.convert("-f lavfi -i sine=d=1 -f lavfi -i color=d=1:s=16x16 -c:v mpeg4 film.mp4 -an -c:v mpeg4", "mute.mp4");
    let outcome = |name, all| match load(&studio.path(name), "counter", all) {
        Found { notes, .. } if !notes.is_empty() => notes.concat(),
        Found { documents, .. } => format!("{} document", documents.len()),
    };
    for name in ["song.mp3", "song.m4a", "song.ogg"] {
        assert_eq!(outcome(name, false), "music, by its tags; `--transcribe-all` transcribes it");
    }
    assert_eq!(outcome("film.mp4", false), "a video; `--transcribe-all` transcribes it");
    assert_eq!(outcome("mute.mp4", true), "it has no sound track");
    for (name, all) in
        [("show.mp3", false), ("sound.mp4", false), ("sound.webm", false), ("song.mp3", true), ("film.mp4", true)]
    {
        assert_eq!(outcome(name, all), "1 document", "{name}");
    }
    assert!(load(&studio.path("show.mp3"), "none", true).notes[0].contains("turned off"));
}

#[test]
fn a_recording_that_is_cut_off_keeps_what_it_has_and_is_reported() {
    let studio = Studio::new();
    studio.convert("-f lavfi -i sine=d=10", "whole.wav");
    let whole = studio.read("whole.wav");
    let found = load(&studio.write("half.wav", &whole[..whole.len() / 2]), "counter", false);
    assert_eq!(found.notes, ["failed: 5 s of it are damaged or cut off; copy or export it again"]);
    assert!(found.documents[0].text.contains("at 400 seconds"));
}

#[test]
fn so_does_one_whose_container_is_cut_off_or_has_a_hole() {
    let studio = Studio::new();
    for (options, name) in
        [("-movflags faststart", "a.m4a"), ("-ac 1", "a.webm"), ("-ac 1", "a.aiff"), ("-ac 1", "hole.webm")]
    {
        studio.convert(&format!("-f lavfi -i sine=d=10 {options}"), name);
        let mut bytes = studio.read(name);
        let half = bytes.len() / 2;
        if name.starts_with("hole") {
            bytes[half..half + half / 10].fill(0)
        } else {
            bytes.truncate(half)
        }
        let found = load(&studio.write(name, &bytes), "counter", false);
        assert!(found.notes.len() == 1 && found.notes[0].contains("damaged or cut off"), "{name}: {:?}", found.notes);
        assert!(found.documents[0].text.contains("at 300 seconds"), "{name}");
    }
}

#[test]
fn only_another_model_makes_recordings_be_read_again() {
    let version = |settings: Value| {
        let mut providers = ProviderSettings::default();
        providers.set::<dyn BaseTranscriber>("openai", settings.as_object().unwrap().clone());
        loader(json!({ "transcriber": "openai" }), &providers).version()
    };
    assert_eq!(version(json!({})), version(json!({ "key": "new", "retries": 9 })));
    assert_ne!(version(json!({})), version(json!({ "model": "large" })));
}
