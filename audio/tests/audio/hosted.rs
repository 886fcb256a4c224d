//! OpenAI's audio API on loopback. A request that its docs do not allow gets an error.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;

use ragstone_audio::{BaseSpeaker, BaseTranscriber, Voice};
use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

use crate::studio::{Studio, seconds};
use crate::{assert_says, open, transcribe};

const KEY: &str = "sk-secret";
const LONGEST_UPLOAD: usize = 25_000_000;

type Reply = Result<Vec<u8>, (u16, String)>;

struct Mock {
    url: String,
    /// The fields of each request that was accepted. A file is there as its length in seconds.
    calls: Arc<Mutex<Vec<Value>>>,
}

impl Mock {
    /// It is busy for this many requests first.
    fn start(mut busy: usize) -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}/v1", server.server_addr()), calls: Arc::default() };
        let calls = mock.calls.clone();
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).unwrap();
                let reply = if busy > 0 { Err((429, "Slow down".into())) } else { answer(&request, &body, &calls) };
                busy = busy.saturating_sub(1);
                let (status, body) = reply.map_or_else(
                    |(status, message)| (status, json!({ "error": { "message": message } }).to_string().into()),
                    |body| (200, body),
                );
                request.respond(Response::from_data(body).with_status_code(status)).unwrap();
            }
        });
        mock
    }

    fn settings(&self) -> Value {
        json!({ "endpoint": self.url, "key": KEY })
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

fn answer(request: &Request, body: &[u8], calls: &Mutex<Vec<Value>>) -> Reply {
    let header =
        |name| request.headers().iter().find(|each| each.field.equiv(name)).map_or("", |each| each.value.as_str());
    if header("authorization") != format!("Bearer {KEY}") {
        return Err((401, format!("Incorrect API key provided: {}", header("authorization"))));
    }
    let call = match (request.method().as_str(), request.url(), header("content-type").split_once("; boundary=")) {
        _ if body.len() > LONGEST_UPLOAD => return Err((413, "Too large".into())),
        ("POST", "/v1/audio/transcriptions", Some(("multipart/form-data", boundary))) => form(body, boundary),
        ("POST", "/v1/audio/speech", None) => serde_json::from_slice(body).unwrap(),
        _ => return Err((404, "Not found".into())),
    };
    calls.lock().unwrap().push(call.clone());
    let is_gpt = call["model"].as_str().unwrap().starts_with("gpt-");
    let timed = |start, end, text, no_speech, odds| json!({ "id": 0, "start": start, "end": end, "text": text, "no_speech_prob": no_speech, "avg_logprob": odds });
    match call["response_format"].as_str().unwrap() {
        "verbose_json" if !is_gpt => {
            let segments = [
                timed(0.0, 2.0, " First words.", 0.1, -0.2),
                timed(2.0, 3.0, " Doubtful.", 0.9, -1.5),
                timed(40.0, 42.0, " Thanks for watching!", 0.1, -0.2),
            ];
            Ok(json!({ "text": "All.", "language": "english", "segments": segments }).to_string().into())
        }
        "json" => Ok(json!({ "text": "Untimed words." }).to_string().into()),
        "wav" if call["input"].as_str().unwrap().chars().count() <= 4096 && call["voice"] != "mute" => {
            // A second of sound, with the lengths that a stream has.
            let studio = Studio::new();
            studio.convert("-f lavfi -i sine=d=1:r=24000 -seekable 0", "speech.wav");
            Ok(studio.read("speech.wav"))
        }
        "wav" if call["voice"] == "mute" => Ok("<html>Welcome</html>".into()),
        _ => Err((400, "Invalid request".into())),
    }
}

fn form(body: &[u8], boundary: &str) -> Value {
    // A character for each byte.
    let body = String::from_iter("\r\n".chars().chain(body.iter().copied().map(char::from)));
    let parts = body.strip_suffix(&format!("\r\n--{boundary}--\r\n")).unwrap();
    let mut fields = BTreeMap::new();
    for part in parts.split(&format!("\r\n--{boundary}\r\n")).skip(1) {
        let (head, content) = part.split_once("\r\n\r\n").unwrap();
        let name = head.strip_prefix("Content-Disposition: form-data; name=\"").unwrap().split('"').next().unwrap();
        let value = match head.contains("filename=\"speech.wav\"") {
            true => json!(seconds(&Studio::new().write("a", Vec::from_iter(content.chars().map(|byte| byte as u8))))),
            false => json!(content),
        };
        fields.insert(name, value);
    }
    json!(fields)
}

#[test]
fn a_long_recording_goes_up_in_parts_and_its_times_count_on() {
    let (studio, mock) = (Studio::new(), Mock::start(1));
    let said = studio.say("said.wav", "en-us", "A sentence that takes a few seconds to say.");
    // 14 minutes are 27 MB. The third sentence lies across the ten minutes of an upload.
    let long = studio.arrange("private-name.wav", 840, &[5, 500, 598, 835].map(|start| (start, said.as_path())));
    let hosted = open::<dyn BaseTranscriber>("openai", mock.settings()).unwrap();
    let (segments, heard) = transcribe(&*hosted, &long, None).unwrap();

    let calls = mock.take();
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call["file"].as_f64().unwrap() as u32 / 10)), [49, 24]);
    assert_eq!(calls[0].as_object().unwrap().len(), 3);
    assert_eq!(calls[0]["model"], "whisper-1");
    let found = Vec::from_iter(segments.iter().map(|segment| (segment.start.round(), segment.text.as_str())));
    assert_eq!(found, [(5.0, "First words."), (598.0, "First words.")]);
    assert_eq!((heard.language.as_deref(), heard.seconds), (Some("english"), Some(840.0)));
}

#[test]
fn a_model_without_times_gets_short_parts_and_no_silence() {
    let (studio, mock) = (Studio::new(), Mock::start(0));
    let said = studio.say("said.wav", "en-us", "A sentence that takes a few seconds to say.");
    let hosted = open::<dyn BaseTranscriber>("openai:gpt-4o-transcribe", mock.settings()).unwrap();
    let long = studio.arrange("a.wav", 120, &[(2, &said), (100, &said)]);
    let (segments, _) = transcribe(&*hosted, &long, Some("DE")).unwrap();
    assert_eq!(Vec::from_iter(segments.iter().map(|segment| segment.start.round())), [2.0, 100.0]);
    assert_eq!(Vec::from_iter(mock.take().iter().map(|call| call["language"].clone())), ["de", "de"]);
}

#[test]
fn a_long_text_is_cut_between_sentences_and_comes_back_as_one_file() {
    let (studio, mock) = (Studio::new(), Mock::start(0));
    let speaker = open::<dyn BaseSpeaker>("openai:tts-1-hd", mock.settings()).unwrap();
    let text = "Schöne Grüße aus der Stadt. ".repeat(300);
    let path = speaker.speak(&text, &Voice { name: Some("nova".into()), speed: Some(1.5) }, &studio.path("")).unwrap();

    let calls = mock.take();
    let inputs = Vec::from_iter(calls.iter().map(|call| call["input"].as_str().unwrap()));
    assert!(inputs.iter().all(|input| input.ends_with("Stadt.")));
    assert_eq!((inputs.join(" "), inputs.len(), seconds(&path)), (text.trim().to_owned(), 3, 3.0));
    assert_eq!(json!([calls[0]["model"], calls[0]["voice"], calls[0]["speed"]]), json!(["tts-1-hd", "nova", 1.5]));
}

#[test]
fn a_failure_names_its_remedy_and_leaves_no_key_or_file() {
    let (studio, mock) = (Studio::new(), Mock::start(0));
    let speak = |settings, name: &str| {
        let voice = Voice { name: Some(name.to_owned()), speed: None };
        open::<dyn BaseSpeaker>("openai", settings).unwrap().speak("Hello", &voice, &studio.path(""))
    };
    let wrong_key = json!({ "endpoint": mock.url, "key": "sk-wrong" });
    assert_says(speak(wrong_key, "nova"), "provided: Bearer [key]; check `key`");
    assert_says(speak(mock.settings(), "mute"), "did not answer as OpenAI's audio API does");
    assert_eq!(studio.path("").read_dir().unwrap().count(), 0);

    let unset = json!({ "endpoint": mock.url, "key": "${RAGSTONE_UNSET_KEY}" });
    assert_says(open::<dyn BaseSpeaker>("openai", unset.clone()).unwrap().configured(), "RAGSTONE_UNSET_KEY");
    assert_says(open::<dyn BaseTranscriber>("openai", unset).unwrap().configured(), "RAGSTONE_UNSET_KEY");
    assert_says(open::<dyn BaseTranscriber>("openai", json!({ "upload_seconds": 0 })), "from 5 to 3600");
}
