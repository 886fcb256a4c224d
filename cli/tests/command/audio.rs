//! Speech from espeak-ng, heard by the real Whisper.

use serde_json::json;

use crate::project::Project;

const TINY: &str = "[transcriber.candle]\nmodel = 'openai/whisper-tiny'\n";
const WEATHER: &str = "The weather is very good today, and we are going to the park with the children.";

fn speak(project: &Project, out: &str) -> String {
    let said = project.json(&["speak", WEATHER, "--voice", "en-us", "--speed", "0.8", "--out", out]);
    said["path"].as_str().unwrap().to_owned()
}

#[test]
fn what_is_spoken_is_transcribed() {
    let project = Project::new();
    project.settings(TINY).write("notes.mp3", "Not a sound.");
    let (first, second) = (speak(&project, "."), speak(&project, "."));
    assert!(first != second && first.ends_with(".wav"));

    let ran = project.run(&["transcribe", "notes.mp3", &first, "--json"]).expect(1).says("notes.mp3: it is damaged");
    let heard = ran.json();
    assert!(heard["text"].as_str().unwrap().contains("with the children"), "{heard}");
    assert_eq!(json!([heard["source"], heard["language"]]), json!([first, "en"]));
    assert!(heard["segments"][0]["end"].as_f64() <= heard["seconds"].as_f64());
    let lines = project.run(&["transcribe", &second, "--times"]).expect(0).stdout;
    assert_eq!(lines, format!("[0:00] {}\n", heard["text"].as_str().unwrap()));
}

#[test]
fn a_hit_in_a_recording_has_its_time() {
    let project = Project::new();
    // The worker holds a model of more than this, which is not held against the file.
    project.settings(&format!("{TINY}[limits]\nloader_mib = 100\n")).write("talks/notes.txt", "Nothing of note.");
    speak(&project, "said.wav");
    let late = ["-v", "error", "-i", "said.wav", "-af", "adelay=65500", "talks/late.mp3"];
    assert!(std::process::Command::new("ffmpeg").args(late).current_dir(project.path("")).status().unwrap().success());

    assert_eq!(project.json(&["index", "talks", "--model", "none"])["added"], 2);
    let hit = project.json(&["search", "children"]);
    assert_eq!(json!([hit["source"], hit["time"][0]]), json!(["talks/late.mp3", 65]));
    assert!(project.run(&["search", "children"]).stdout.contains("talks/late.mp3 at 1:05"));
    assert_eq!(project.json(&["index", "talks"])["unchanged"], 2);

    project.settings("[loader.audio]\ntranscriber = 'none'\n");
    assert!(project.json(&["index", "talks"])["skipped"][0]["reason"].as_str().unwrap().contains("turned off"));
}

#[test]
fn a_wrong_call_says_what_is_wrong() {
    let project = Project::new();
    project.run(&["speak", " "]).expect(2).says("the text is empty");
    project.run(&["speak", "Hello", "--model", "nobody"]).expect(2).says("there are: espeak, openai");
    project.run(&["speak", "Hello", "--out", "hello.mp3"]).expect(1).says("makes .wav files");
    assert!(!project.path("hello.mp3").exists());
    let without_espeak = project.command(&["speak", "Hello"]).env("PATH", "").output().unwrap();
    crate::project::Ran::from(without_espeak).expect(1).says("espeak-ng is not installed");
}
