use std::path::PathBuf;

use ragstone_audio::{AudioError, BaseSpeaker, Voice};
use serde_json::json;

use crate::studio::{Studio, samples, seconds};
use crate::{assert_says, open};

fn speak(studio: &Studio, text: &str, name: Option<&str>, speed: Option<f64>) -> Result<PathBuf, AudioError> {
    let speaker = open::<dyn BaseSpeaker>("espeak", json!({})).unwrap();
    speaker.configured()?;
    speaker.speak(text, &Voice { name: name.map(str::to_owned), speed }, &studio.path(""))
}

#[test]
fn each_call_makes_a_new_file_in_the_voice_and_at_the_speed_asked_for() {
    let studio = Studio::new();
    let say = |name, speed| speak(&studio, "One, two, three, four.", name, speed).unwrap();
    let [usual, again, fast, german] = [say(None, None), say(None, None), say(None, Some(2.0)), say(Some("de"), None)];
    assert_ne!(usual, again);
    assert!(samples(&usual).unwrap() == samples(&again).unwrap());
    assert!(samples(&usual).unwrap() != samples(&german).unwrap());
    assert!(seconds(&fast) < 0.7 * seconds(&usual));
}

#[test]
fn text_is_never_an_option_markup_phonemes_or_a_command() {
    let studio = Studio::new();
    let length = |text| seconds(&speak(&studio, text, None, None).unwrap());
    assert!(length("-w stolen.wav --version") > 1.5 && !studio.path("stolen.wav").exists());
    assert!((1.5..10.0).contains(&length(r#"<break time="60s"/>"#)));
    // As phonemes, `@` would be one short vowel.
    assert!(length("[[@]] [[@]] [[@]]") >= 0.9 * length("at at at"));
    assert_eq!(length("\u{1}450S a long sentence"), length("450S a long sentence"));
    assert!(length("say 1") < length("say 17"), "the last character is spoken");
}

#[test]
fn a_refusal_leaves_no_file() {
    let studio = Studio::new();
    assert_says(speak(&studio, " \n", None, None), "the text is empty");
    assert_says(speak(&studio, "Hello", None, Some(9.0)), "from 0.5 to 4");
    assert_says(speak(&studio, "Hello", Some("../notes"), None), "is no voice");
    assert_says(speak(&studio, "Hello", Some("zzz"), None), "espeak-ng failed");
    assert_eq!(studio.path("").read_dir().unwrap().count(), 0);
}
