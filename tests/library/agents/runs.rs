use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use ragstone::agents::{Agent, AgentError, AgentLimits, Context, OutputProcessor, Toolbox, Tracer, tool};
use ragstone::chat::{Answer, ChatError};
use ragstone::llms::{BaseLLM, Cancel, Role};
use serde_json::{Map, Value, json};

use super::{agent, with};
use crate::chat::{PUMPS, Scripted, indexed};

type Any = Map<String, Value>;

#[test]
fn every_kind_of_bad_call_goes_back_to_the_model_as_an_error() {
    let (project, index) = indexed(&PUMPS);
    project.write("secret.txt", "not indexed");
    let outside = format!("read {}", json!({ "source": project.path("secret.txt") }));
    let cases = [
        ("search {\"query\": ", "they are not JSON"),
        ("search [1]", "must be a JSON object"),
        ("search {}", "missing field `query`"),
        ("search {\"query\": \"pump\", \"k\": \"3\"}", "k: invalid type"),
        ("search {\"query\": \"pump\", \"k\": 21}", "`k` must be from 1 to 20"),
        ("search {\"query\": \"pump\", \"top\": 3}", "unknown field `top`, expected one of `query`"),
        ("search {\"query\": \"pump\", \"filter\": \"extt = 'md'\"}", "ext"),
        ("read {\"source\": \"secret.txt\"}", "the index has no source"),
        (&outside, "the index has no source"),
        ("read {\"source\": \"a.md\", \"position\": 7}", "no chunk at position 7"),
        ("fetch_page {\"url\": \"x\"}", "there is no tool `fetch_page`; there are: search, read, list_sources, crash"),
        ("crash", "the tool crashed"),
    ];
    for (call, expected) in cases {
        let mut toolbox = Toolbox::new(&index).unwrap();
        toolbox.add(tool("crash", "", |_: Any, _: &Context| -> Result<String, _> { panic!("on purpose") }));
        let (agent, llm) = agent(toolbox, &[&format!("call {call}"), "I cannot."]);
        assert_eq!(agent.run("Try.").unwrap().answer.answer, "I cannot.");
        assert!(llm.prompt().starts_with("error: ") && llm.prompt().contains(expected), "{call}: {}", llm.prompt());
    }
}

#[test]
fn a_run_ends_at_its_last_step_at_its_time_or_when_it_is_stopped() {
    let (_project, index) = indexed(&PUMPS);
    let limits = AgentLimits { steps: NonZeroUsize::new(3).unwrap(), ..AgentLimits::default() };
    let (looping, llm) = agent(Toolbox::new(&index).unwrap(), &["call list_sources"; 3]);
    assert!(matches!(looping.with_limits(limits).run("Loop."), Err(AgentError::OutOfSteps(3))));
    assert!(llm.prompt().ends_with("Answer now.)") && llm.requests().len() == 3);

    // The tool heeds no flag, and returns only when the test is over.
    let ((_over, until_over), stop) = (mpsc::channel::<()>(), Cancel::default());
    let (until_over, stopper, mut toolbox) = (Mutex::new(until_over), stop.clone(), Toolbox::empty(&index));
    toolbox.add(tool("hang", "", move |arguments: Any, _: &Context| {
        arguments.contains_key("stop").then(|| stopper.cancel());
        Ok(format!("{:?}", until_over.lock().unwrap().recv()))
    }));
    let short = AgentLimits { time: Duration::from_millis(100), ..limits };
    let late = agent(toolbox.clone(), &["call hang"]).0.with_limits(short).run("Wait.");
    assert!(matches!(late, Err(AgentError::OutOfTime(_))), "{late:?}");
    let stopped = agent(toolbox, &["call hang {\"stop\": true}"]).0.run_until("Wait.", &stop);
    assert!(matches!(stopped, Err(AgentError::Chat(ChatError::Cancelled))), "{stopped:?}");
}

#[test]
fn a_long_result_is_kept_whole_and_read_in_parts() {
    let (_project, index) = indexed(&PUMPS);
    let (table, mut toolbox) = ("größe,1\n".repeat(1500), Toolbox::empty(&index));
    let own = table.clone();
    toolbox.add(tool("table", "", move |_: Any, _: &Context| Ok(own.clone())));
    let (agent, llm) = agent(toolbox, &["call table", "call read_result {\"id\": \"r1\", \"offset\": 8000}", "Done."]);
    let outcome = agent.run("Read it.").unwrap();
    assert_eq!((outcome.calls, &*outcome.resources[0].id, &*outcome.resources[0].content), (2, "r1", table.as_bytes()));
    let messages = llm.requests().pop().unwrap().messages;
    let (start, note) = messages[3].content.split_once("\n(This is the result r1").unwrap();
    assert!(note.contains("offset 8000") && [start, &messages[5].content].concat() == table);
}

#[test]
fn old_results_make_room_for_new_ones() {
    let (_project, index) = indexed(&PUMPS);
    let mut toolbox = Toolbox::empty(&index);
    toolbox.add(tool("words", "", |_: Any, _: &Context| Ok("word ".repeat(300))));
    let llm = Arc::new(Scripted::new(700, &["call words", "call words", "call words", "Done."]));
    Agent::with_toolbox(toolbox).unwrap().with_llm(llm.clone() as Arc<dyn BaseLLM>).run("Go.").unwrap();
    for request in llm.requests() {
        assert!(request.messages.iter().map(|message| llm.count_tokens(&message.content)).sum::<usize>() <= 680);
    }
    let results = llm.requests().pop().unwrap().messages.into_iter().filter(|message| message.role == Role::Tool);
    let results = Vec::from_iter(results.map(|message| message.content));
    assert_eq!((&*results[0], &results[2]), ("(left out to make room)", &"word ".repeat(300)));
}

#[test]
fn tracers_and_processors_come_from_the_settings() {
    let (project, _) = indexed(&PUMPS);
    let options = with::<dyn Tracer>(project.options(), "jsonl", json!({ "path": project.path("../trace.jsonl") }));
    let options = with::<dyn Tracer>(options, "tracing", json!({}));
    let options =
        with::<dyn OutputProcessor>(options, "redact", json!({ "texts": ["${RAGSTONE_TEST_UNSET:-90 days}", ""] }));
    let replies = ["call search {\"query\": \"days\"}", "The pump is serviced every 90 days [1]."];
    let agent = || agent(Toolbox::new(&project.open_with(options.clone())).unwrap(), &replies).0;

    let events = Arc::new(Events::default());
    let outcome = tracing::subscriber::with_default(Arc::clone(&events), || agent().run("When?").unwrap());
    assert_eq!(outcome.answer.answer, "The pump is serviced every [redacted] [1].");
    assert!(outcome.answer.citations.len() == 1 && !json!(outcome).to_string().contains("90"));
    assert_eq!(*events.0.lock().unwrap(), ["start", "call", "result", "end"]);

    let failed = agent().with_processor(|_: &mut Answer| Err("no".into())).run("When?");
    assert!(matches!(failed, Err(AgentError::Processor(_))));
    let lines = std::fs::read_to_string(project.path("../trace.jsonl")).unwrap();
    let lines = Vec::from_iter(lines.lines().map(|line| line.parse::<Value>().unwrap()));
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["event"])), ["start", "call", "result", "end"].repeat(2));
    assert!(lines[0]["run"] == lines[3]["run"] && lines[3]["run"] != lines[4]["run"] && lines[7]["answer"].is_null());
}

/// Keeps the message of each of the agent's events.
#[derive(Default)]
struct Events(Mutex<Vec<String>>);

impl tracing::Subscriber for Events {
    fn enabled(&self, metadata: &tracing::Metadata) -> bool {
        metadata.target().starts_with("ragstone_agents")
    }

    fn event(&self, event: &tracing::Event) {
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            self.0.lock().unwrap().extend((field.name() == "message").then(|| format!("{value:?}")));
        });
    }

    fn new_span(&self, _: &tracing::span::Attributes) -> tracing::Id {
        tracing::Id::from_u64(1)
    }

    fn record(&self, _: &tracing::Id, _: &tracing::span::Record) {}

    fn record_follows_from(&self, _: &tracing::Id, _: &tracing::Id) {}

    fn enter(&self, _: &tracing::Id) {}

    fn exit(&self, _: &tracing::Id) {}
}
