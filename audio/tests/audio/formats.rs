//! One sound in many forms, held against ffmpeg's reading of it.

use ragstone_audio::AudioError;

use crate::assert_says;
use crate::studio::{SECOND, Studio, samples, seconds};

const TEXT: &str = "Please open the valve slowly before you start the pump, and then wait for a minute.";

/// How alike two sounds are, from -1 to 1, when `found` may start up to 75 ms late, as it does after a lossy codec.
fn likeness(found: &[f32], expected: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let at = |late: usize, length: usize| dot(&found[late..], &expected[..length]);
    let late = (0..1200).map(|late| (late, at(late, SECOND / 2))).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
    at(late, expected.len()) / (dot(found, found) * dot(expected, expected)).sqrt()
}

#[test]
fn every_format_rate_and_number_of_channels_gives_the_same_sound() {
    let studio = Studio::new();
    studio.say("said.wav", "en-us", TEXT);
    // Only what a telephone's rate can hold.
    studio.convert("-i said.wav -af aresample=7000 -ar 16000", "source.wav");
    studio.convert("-i source.wav -f f32le", "raw");
    let expected = Vec::from_iter(studio.read("raw").as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)));
    let forms = [
        ("phone.wav", "-ar 8000 -c:a pcm_mulaw", 0.99),
        ("studio.wav", "-ar 192000 -ac 8 -c:a pcm_s24le", 0.99),
        ("large.wav", "-ar 44100 -c:a pcm_f32le -rf64 always", 0.99),
        ("balanced.wav", "-af pan=stereo|c0=c0|c1=-1*c0", 0.99),
        // These rates leave it half a sample late.
        ("a.aiff", "-ar 11025", 0.95),
        ("a.ogg", "-ar 22050", 0.95),
        ("a.flac", "-ar 96000 -ac 6", 0.99),
        ("a.mp3", "-ar 44100 -ac 2", 0.98),
        ("a.m4a", "-ar 48000 -ac 2", 0.98),
        ("lossless.m4a", "-c:a alac", 0.99),
        ("note.opus", "-b:a 16k -application voip -frame_duration 60", 0.8),
        ("hybrid.ogg", "-c:a libopus -ar 48000 -b:a 24k -application voip", 0.8),
        ("surround.opus", "-ar 48000 -ac 6", 0.98),
        ("browser.webm", "-ar 48000 -ac 2 -b:a 128k", 0.98),
        ("mp3-inside.wav", "-f mp3", 0.98),
    ];
    let outputs = forms.map(|(name, how, _)| format!("{how} {name}")).join(" ");
    studio.convert(&format!("-i source.wav {outputs}"), "copy.wav");
    for (name, _, least) in forms {
        let found = samples(&studio.path(name)).unwrap();
        assert!(found.len().abs_diff(expected.len()) < SECOND / 8, "{name} has {} samples", found.len());
        assert!(likeness(&found, &expected) > least, "{name}: {}", likeness(&found, &expected));
    }
}

#[test]
fn files_that_were_joined_or_never_closed_are_read_to_their_end() {
    let studio = Studio::new();
    let length = seconds(&studio.say("said.wav", "en-us", TEXT));
    studio.convert("-i said.wav -ar 22050 low.mp3 -ar 44100 high.mp3 a.ogg", "b.opus");
    for [first, second] in [["high.mp3", "high.mp3"], ["low.mp3", "high.mp3"], ["a.ogg", "b.opus"]] {
        let joined = seconds(&studio.write("joined", [studio.read(first), studio.read(second)].concat()));
        assert!((joined - 2.0 * length).abs() < 0.3, "{first} and {second} take {joined} s");
    }
    for stated in [[0; 4], [0xFF; 4]] {
        let mut open = studio.read("said.wav");
        [4, 40].into_iter().for_each(|at| open[at..at + 4].copy_from_slice(&stated));
        assert_eq!(seconds(&studio.write("open.wav", open)), length);
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let studio = Studio::new();
    studio.say("said.wav", "en-us", TEXT);
    studio.convert("-i said.wav a.flac a.opus -ac 6 surround.m4a -ar 48000 -c:a ac3", "film.mp4");
    assert_says(samples(&studio.path("film.mp4")), "Dolby Digital, which ragstone cannot decode; convert it");
    assert_says(samples(&studio.path("surround.m4a")), "AAC with more than two channels");
    assert_says(samples(&studio.write("notes.mp3", "Not a sound.")), "is not WAV");
    assert_says(samples(&studio.write("empty.wav", "")), "is not WAV");
    assert_says(samples(&studio.path("absent.wav")), "absent.wav");

    let (wav, flac, mut opus) = (studio.read("said.wav"), studio.read("a.flac"), studio.read("a.opus"));
    let middle = opus.len() / 3..opus.len() / 2;
    opus[middle].fill(0);
    for damaged in [&wav[..wav.len() / 2], &flac[..flac.len() / 2], &opus] {
        let read = samples(&studio.write("damaged", damaged)).map(drop);
        assert!(matches!(read, Err(AudioError::Incomplete { seconds: 1.0..4.0 })), "{read:?}");
    }
}
