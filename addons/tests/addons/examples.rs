//! Each example is installed, and called through the trait of its type. All are made with the official MCP SDK.

use std::sync::Arc;

use ragstone_agents::{Agent, Context, Plugin, Toolbox};
use ragstone_audio::{BaseSpeaker, BaseTranscriber, Voice};
use ragstone_engine::{BaseEmbedder, ModelRequest, Record};
use ragstone_llms::{BaseLLM, Models};
use ragstone_web::BaseWebSearch;
use serde_json::json;

use crate::home::{Home, says};

fn with(examples: &[&str]) -> Option<Home> {
    let home = Home::with_python()?;
    examples.iter().for_each(|name| drop(home.install_example(name)));
    Some(home)
}

#[test]
fn an_embedder_and_a_store_make_an_index() {
    let Some(mut home) = with(&["trigrams", "sqlite-store"]) else { return };
    home.set::<dyn BaseEmbedder>("trigrams", json!({ "dimension": 128 }));
    let index = home.options().model("trigrams:default").store("sqlite-store").open(home.path(".ragstone")).unwrap();
    let documents = [("pump", "Priming the centrifugal pump"), ("valve", "Greasing the butterfly valve")];
    index.add(documents.map(|(id, text)| Record::new(id, text))).unwrap();
    assert_eq!(index.embedder().unwrap().unwrap().model().dimension, 128);
    for (misspelt, id) in [("centrifugul", "pump"), ("buterfly", "valve")] {
        assert_eq!(index.search(misspelt).run().unwrap()[0].source, format!("id://{id}"));
    }
    let models = index.registry().get::<dyn BaseEmbedder>("trigrams").unwrap().discover(&Default::default());
    assert_eq!(models.unwrap().unwrap(), ["default"]);
}

#[test]
fn an_agent_searches_and_hands_the_answer_to_a_model() {
    let Some(mut home) = with(&["search-first", "pipe"]) else { return };
    home.set::<dyn BaseLLM>(
        "pipe",
        json!({ "command": ["grep", "-o", "-e", "The search is done.", "-e", "Mara oils.*"] }),
    );
    let index = home.index();
    index.add([Record::new("rota", "Mara oils the pump.")]).unwrap();
    let mut models = Models::new(home.registry());
    models.settings = home.settings.clone();
    let llm: Arc<dyn BaseLLM> = models.open("pipe").unwrap();
    let agent = Agent::new(&index).unwrap().with_provider("search-first").unwrap().with_llm(llm);
    let outcome = agent.run("Who oils the pump?").unwrap();
    assert_eq!(outcome.calls, 1);
    says(&outcome.answer.answer, "The search is done.");
    says(&outcome.answer.answer, "Mara oils the pump.");
}

#[test]
fn an_mcp_server_is_a_plugin() {
    let Some(mut home) = with(&["dates"]) else { return };
    home.set::<dyn Plugin>("dates", json!({}));
    let toolbox = Toolbox::new(&home.index()).unwrap();
    let listed = toolbox.tools().find(|listed| listed.spec.name == "days_between").unwrap();
    assert_eq!((&*listed.plugin, &*listed.version), ("dates", "1.0.0"));
    assert_eq!(listed.spec.description, "Count the days from one date to another.");
    assert_eq!(listed.spec.parameters["required"], json!(["start", "end"]));

    let call = |name, arguments| toolbox.call(name, arguments, &Context::default()).map(|reply| reply.text);
    says(call("days_between", json!({ "start": "soon", "end": "2024-03-01" })).unwrap_err(), "valid date");
    assert_eq!(call("days_between", json!({ "start": "2024-02-01", "end": "2024-03-01" })).unwrap(), "29");
    assert_eq!(call("add_days", json!({ "start": "2024-12-31", "days": 1 })).unwrap(), "Wednesday, 2025-01-01");
}

#[test]
fn what_a_speaker_sounds_a_transcriber_reads() {
    let Some(home) = with(&["morse-writer", "morse-reader"]) else { return };
    let (registry, request) = (home.registry(), ModelRequest::new(""));
    let speaker = home.settings.build(registry.get::<dyn BaseSpeaker>("morse-writer").unwrap(), &request).unwrap();
    let reader = home.settings.build(registry.get::<dyn BaseTranscriber>("morse-reader").unwrap(), &request).unwrap();
    speaker.configured().and(reader.configured()).unwrap();
    home.write("sounds/noise.wav", "no sound");

    let [slow, fast] = [None, Some(2.0)]
        .map(|speed| speaker.speak("Quick fox", &Voice { name: None, speed }, &home.path("sounds")).unwrap());
    assert_eq!((home.names("sounds").len(), slow.extension().unwrap().to_str()), (3, Some("wav")));
    let [slow, fast] = [slow, fast].map(|path| {
        let mut segments = Vec::new();
        let mut keep = |segment| {
            segments.push(segment);
            Ok(())
        };
        let heard = reader.transcribe(&path, None, &mut keep).unwrap();
        assert_eq!(Vec::from_iter(segments.iter().map(|segment| &*segment.text)), ["quick", "fox"]);
        assert!(segments[0].end < segments[1].start);
        heard.seconds.unwrap()
    });
    assert_eq!(slow, 2.0 * fast);
    says(reader.transcribe(&home.path("sounds/noise.wav"), None, &mut |_| Ok(())).unwrap_err(), "it is not a WAV file");
}

#[test]
fn a_web_search_gives_pages_in_order() {
    let Some(mut home) = with(&["bookmarks"]) else { return };
    let links = r#"<DT><A HREF="https://example.com/pumps" ADD_DATE="1">Pumps</A>
        <DT><A HREF="https://example.com/a?b&amp;c">Priming pumps</A> <DT><A HREF="https://example.com/v">Valves</A>"#;
    home.set::<dyn BaseWebSearch>(
        "bookmarks",
        json!({ "file": home.write("bookmarks.html", links).path("bookmarks.html") }),
    );
    let web = home.settings.build(home.registry().get::<dyn BaseWebSearch>("bookmarks").unwrap(), &()).unwrap();
    let urls = |limit, offset| {
        Vec::from_iter(web.search("priming pumps", limit, offset).unwrap().into_iter().map(|page| page.url))
    };
    assert_eq!(urls(1, 0), ["https://example.com/a?b&c"]);
    assert_eq!(urls(5, 1), ["https://example.com/pumps"]);
}
