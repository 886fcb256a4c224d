use std::sync::Arc;

use ragstone_audio::{AudioError, BaseTranscriber, Segment};
use serde_json::json;

use crate::studio::{Studio, seconds};
use crate::{TINY, assert_says, open, transcribe};

const WEATHER: &str = "The weather is very good today, and we are going to the park with the children.";
const SPANISH: &str = "Buenos días. Hoy hace muy buen tiempo y vamos al parque con los niños.";

fn tiny() -> Arc<dyn BaseTranscriber> {
    open("candle", json!({ "model": TINY })).unwrap()
}

fn text(segments: &[Segment]) -> String {
    segments.iter().map(|segment| segment.text.to_lowercase() + " ").collect()
}

#[test]
fn each_sentence_of_a_long_recording_is_heard_once_at_its_time() {
    let studio = Studio::new();
    // The third lies across the 30 s that the model hears at once, and a minute of hiss follows it.
    let sentences = [
        (4, WEATHER, "children"),
        (13, "Tomorrow morning my brother will travel to London.", "london"),
        (28, "Please remember to close the window before you leave the office.", "window"),
        (100, "Thank you very much for the wonderful dinner.", "wonderful"),
    ];
    let said = sentences.map(|(_, text, word)| studio.say(&format!("{word}.wav"), "en-us", text));
    let sounds = Vec::from_iter(sentences.iter().zip(&said).map(|((start, ..), path)| (*start, path.as_path())));
    let (segments, heard) = transcribe(&*tiny(), &studio.arrange("long.opus", 110, &sounds), None).unwrap();

    assert_eq!((heard.language.as_deref(), heard.seconds.map(f64::round)), (Some("en"), Some(110.0)));
    assert_eq!(segments.len(), sentences.len(), "{segments:#?}");
    for ((segment, (start, _, word)), path) in segments.iter().zip(sentences).zip(&said) {
        assert!(segment.text.to_lowercase().contains(word), "{segment:?}");
        let (start, end) = (start as f64, start as f64 + seconds(path));
        assert!((segment.start - start).abs() < 1.0 && (segment.end - end).abs() < 1.0, "{segment:?}");
    }
}

#[test]
fn speech_that_repeats_itself_is_kept_and_so_is_what_follows() {
    let studio = Studio::new();
    let said = "Please hold the line. ".repeat(10) + "Good morning, this is the office of the president.";
    let heard = text(&transcribe(&*tiny(), &studio.say("said.wav", "en-us", &said), None).unwrap().0);
    assert!(heard.matches("the line").count() == 10 && heard.contains("president"), "{heard}");
}

#[test]
fn the_language_is_detected_unless_it_is_named() {
    let (studio, whisper) = (Studio::new(), tiny());
    let spanish = studio.say("es.wav", "es", SPANISH);
    let (segments, heard) = transcribe(&*whisper, &spanish, None).unwrap();
    assert_eq!(heard.language.unwrap(), "es");
    assert!(text(&segments).starts_with("buenos días") && text(&segments).contains("niños"), "{segments:?}");

    assert_eq!(transcribe(&*whisper, &spanish, Some("pt-BR")).unwrap().1.language.unwrap(), "pt");
    assert_says(transcribe(&*whisper, &spanish, Some("xx")), "no language `xx`, only af, am");
    assert_says(transcribe(&*whisper, &spanish, Some("Spanish")), "not the code of a language");
}

#[test]
fn noise_and_tunes_give_no_text_but_faint_speech_does() {
    let (studio, whisper) = (Studio::new(), tiny());
    for source in [
        "sine=300:b=3:d=20",
        "anoisesrc=a=0.1:c=pink:d=20:s=1,tremolo=f=0.5:d=0.9",
        "aevalsrc='0.3*sin(1400*pow(2,mod(floor(t*3)*5,12)/12)*t)*exp(-3*mod(t,1/3))':d=25",
    ] {
        let noise = studio.convert(&format!("-f lavfi -i {source} -ar 16000"), "noise.wav");
        assert_eq!(transcribe(&*whisper, &noise, None).unwrap().0, [], "{source}");
    }
    studio.say("said.wav", "en-us", WEATHER);
    let faint = studio.convert("-i said.wav -af volume=-40dB", "faint.wav");
    assert!(text(&transcribe(&*whisper, &faint, None).unwrap().0).contains("with the children"));
}

#[test]
fn silence_needs_no_model_and_speech_names_a_wrong_one() {
    let studio = Studio::new();
    studio.write("config.json", r#"{ "model_type": "bert" }"#);
    let wrong = open::<dyn BaseTranscriber>(studio.path("").to_str().unwrap(), json!({})).unwrap();
    for source in ["anullsrc=d=40", "sine=50:d=5", "anoisesrc=a=0.2:d=5:s=1", "sine=d=0.01"] {
        let silence = studio.convert(&format!("-f lavfi -i {source}"), "silence.wav");
        let (segments, heard) = transcribe(&*wrong, &silence, None).unwrap();
        assert_eq!((segments, heard.language), (vec![], None), "{source}");
    }
    assert_says(transcribe(&*wrong, &studio.say("said.wav", "en-us", WEATHER), None), "not a Whisper model");
    assert_says(open::<dyn BaseTranscriber>("opnai:whisper-1", json!({})), "there are: candle, openai");
    assert_says(open::<dyn BaseTranscriber>("candle", json!({ "modle": TINY })), "unknown field `modle`");
}

#[test]
fn a_sink_ends_the_work() {
    let (studio, mut calls) = (Studio::new(), 0);
    let outcome = tiny().transcribe(&studio.say("es.wav", "es", SPANISH), None, &mut |_| {
        calls += 1;
        Err(AudioError::Stopped)
    });
    assert!(matches!((outcome, calls), (Err(AudioError::Stopped), 1)));
}
