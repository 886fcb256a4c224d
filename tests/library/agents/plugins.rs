use std::sync::{Arc, Mutex, OnceLock};

use ragstone::agents::{AgentError, BaseMemory, Context, Plugin, Shared, SkillLoader, Tool, Toolbox, tool};
use ragstone::chat::{Event, Flow};
use ragstone::{BoxError, Provider};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{agent, call, with};
use crate::chat::{PUMPS, indexed};

type Log = Mutex<Vec<String>>;

/// Writes each stage of its life in the shared log.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Diary {
    name: String,
    #[serde(default)]
    hidden: bool,
    #[serde(skip)]
    log: OnceLock<Arc<Log>>,
}

impl Plugin for Diary {
    fn start(&self, shared: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        assert!(
            shared.get::<Log>().is_some() && shared.named::<Log>("other").is_none() && shared.get::<u8>().is_none()
        );
        let log = Arc::clone(self.log.get_or_init(|| shared.named("log").unwrap()));
        log.lock().unwrap().push(format!("start {}", self.name));
        let note = move |arguments: Map<String, Value>, _: &Context| {
            log.lock().unwrap().push(format!("call {}", json!(arguments)));
            Ok("noted")
        };
        Ok(vec![tool("search", "", note)])
    }

    fn prompt(&self) -> String {
        format!("Ask {} for ${{help}}.", self.name)
    }

    fn is_hidden(&self) -> bool {
        self.hidden
    }

    fn enter(&self, context: &Context) {
        self.log.get().unwrap().lock().unwrap().push(format!("enter {}", context.task));
    }

    fn hear(&self, event: &mut Event) -> Flow {
        if let Event::ToolResult(_, Some(reply)) = event {
            reply.text += " (heard)";
        }
        Flow::Continue
    }
}

fn diary(settings: Value) -> (Result<Toolbox, AgentError>, Arc<Log>) {
    let ((project, _), log) = (indexed(&PUMPS), Arc::<Log>::default());
    let mut registry = project.registry();
    registry.register(Provider::<dyn Plugin>::new("my.diary", |diary: Diary, ()| Ok(Arc::new(diary))));
    let index = project.open_with(with::<dyn Plugin>(project.options().registry(registry), "my.diary", settings));
    let mut toolbox = Toolbox::empty(&index);
    toolbox.share("log", Arc::clone(&log));
    let enabled = Toolbox::configured_ids(index.provider_settings())
        .and_then(|ids| ids.iter().try_for_each(|id| toolbox.enable(id).map(drop)));
    (enabled.map(|()| toolbox), log)
}

fn names(toolbox: &Toolbox) -> String {
    Vec::from_iter(toolbox.tools().map(|tool| &*tool.spec.name)).join(" ")
}

#[test]
fn a_plugin_gets_its_settings_then_what_is_shared_then_each_run() {
    let (toolbox, log) = diary(json!({ "name": "${RAGSTONE_TEST_UNSET:-Ada}" }));
    let mut toolbox = toolbox.unwrap();
    assert_eq!(names(&toolbox), "search read list_sources my_diary_search");
    let (agent, llm) = agent(toolbox.clone(), &["call my_diary_search {\"n\":1}", "Done."]);
    agent.run("Work.").unwrap();
    assert_eq!(*log.lock().unwrap(), ["start Ada", "enter Work.", "call {\"n\":1}"]);
    assert!(llm.prompt() == "noted (heard)" && llm.requests()[0].messages[0].content.ends_with("Ask Ada for ${help}."));
    assert_eq!(names(toolbox.disable("index")), "my_diary_search");

    assert_eq!(names(&diary(json!({ "enabled": false })).0.unwrap()), "search read list_sources");
    for (settings, expected) in
        [(json!({ "name": "${RAGSTONE_TEST_UNSET}" }), "is not set"), (json!({ "nme": "" }), "`nme`")]
    {
        assert!(diary(settings).0.err().unwrap().to_string().contains(expected));
    }
}

#[test]
fn a_hidden_plugin_serves_programs_and_no_model() {
    let (toolbox, log) = diary(json!({ "name": "Ada", "hidden": true }));
    let toolbox = toolbox.unwrap();
    let (agent, llm) = agent(toolbox.clone(), &["call my_diary_search", "Done."]);
    agent.run("Work.").unwrap();
    assert!(llm.prompt().starts_with("error: there is no tool") && llm.prompt().ends_with("(heard)"));
    assert!(
        !json!(llm.requests()[0]).to_string().contains("diary")
            && !llm.requests()[0].messages[0].content.contains("Ada")
    );

    let channel = toolbox.channel(Context::default());
    drop(channel.send("my_diary_search", json!({ "n": 1 })));
    assert_eq!(channel.send("my_diary_search", json!({ "n": 2 })).wait().unwrap().text, "noted");
    assert_eq!(log.lock().unwrap()[2..], ["call {\"n\":1}", "call {\"n\":2}"]);
}

#[test]
fn a_schema_comes_from_the_types_and_their_docs() {
    let (_project, index) = indexed(&PUMPS);
    let schema = Toolbox::new(&index).unwrap().tools().next().unwrap().spec.parameters.clone();
    assert_eq!((&schema["required"], &schema["properties"]["k"]["maximum"]), (&json!(["query"]), &json!(20)));
    assert!(schema["properties"]["query"]["description"].as_str().unwrap().starts_with("A question"));
    assert!(!schema.to_string().contains('$'), "{schema}");
}

#[test]
fn following_the_read_tool_gives_all_of_a_source_once() {
    let sections =
        |count| String::from_iter((0..count).map(|n| format!("# Part {n}\n\n{}\n\n", format!("word{n}x ").repeat(40))));
    let rows = String::from_iter((0..7).map(|n| format!("{{\"id\": \"<{n}>\", \"text\": \"word{n}x\"}}\n")));
    let (_project, index) = indexed(&[("a \"b\".md", &sections(7)), ("rows.jsonl", &rows)]);
    let toolbox = Toolbox::new(&index).unwrap();
    for (source, after) in
        ["a \"b\".md", "rows.jsonl"].into_iter().flat_map(|source| [(source, 0), (source, 2), (source, 6)])
    {
        let (mut arguments, mut text) = (json!({ "source": source, "before": 0, "after": after }), String::new());
        loop {
            let reply = toolbox.call("read", arguments.clone(), &Context::default()).unwrap();
            text.extend(reply.passages.iter().map(|passage| format!("{} ", passage.text)));
            let Some(rest) = reply.text.strip_prefix("It goes on at position ") else { break };
            let (position, document) =
                rest.trim_end_matches('.').split_once(" of the document ").unwrap_or((&rest[..rest.len() - 1], "null"));
            (arguments["position"], arguments["document"]) = (position.parse().unwrap(), document.parse().unwrap());
        }
        let counts = Vec::from_iter((0..7).map(|n| text.matches(&format!("word{n}x")).count()));
        assert_eq!(counts, [if source == "rows.jsonl" { 1 } else { 40 }; 7]);
    }
    assert!(
        call(&toolbox, "search", json!({ "query": "word3x", "filter": "ext = 'md'" }))
            .contains(r#"source="a \"b\".md" position="3""#)
    );
    assert_eq!(call(&toolbox, "list_sources", json!({ "prefix": "r" })), "\"rows.jsonl\" (7 chunks)");
}

#[test]
fn notes_outlast_the_run_and_belong_to_one_index() {
    let ((first, _), (second, _)) = (indexed(&PUMPS), indexed(&PUMPS));
    let open = |project: &crate::project::Project| {
        let options = with::<dyn BaseMemory>(project.options(), "sqlite", json!({ "path": first.path("../notes.db") }));
        Toolbox::new(&project.open_with(with::<dyn Plugin>(options, "memory", json!({})))).unwrap()
    };
    assert_eq!(call(&open(&first), "remember", json!({ "key": "it's", "text": "'; DROP TABLE notes" })), "Kept.");
    let (agent, llm) = agent(open(&first), &["call recall {\"key\": \"it's\"}", "Done."]);
    agent.run("Recall.").unwrap();
    assert!(llm.prompt() == "'; DROP TABLE notes" && llm.requests()[0].messages[0].content.ends_with("[\"it's\"]"));
    assert_eq!(call(&open(&second), "recall", json!({})), "[]");
    let forget = || call(&open(&first), "forget", json!({ "key": "it's" }));
    assert_eq!([forget(), forget()], ["Forgotten.", "error: there is no such note"]);
}

#[test]
fn a_skill_is_announced_and_gives_only_its_own_files() {
    let (project, _) = indexed(&PUMPS);
    let skill =
        "\u{feff}---\r\nname: report\r\ndescription: >\r\n  Writing: reports\r\n---\r\nLead with the fault.\r\n";
    project
        .write("../skills/one/SKILL.md", skill)
        .write("../skills/one/forms/a.txt", "Form A")
        .write("../skills/one/.env", "key");
    let options = with::<dyn SkillLoader>(project.options(), "folder", json!({ "path": project.path("../skills") }));
    let toolbox = Toolbox::new(&project.open_with(options.clone())).unwrap();
    let (agent, llm) = agent(toolbox.clone(), &["call use_skill {\"name\": \"report\"}", "Done."]);
    agent.run("Report.").unwrap();
    assert!(llm.requests()[0].messages[0].content.ends_with("\n- report: Writing: reports"));
    assert_eq!(llm.prompt(), "Lead with the fault.");
    let read = |file: &str| call(&toolbox, "use_skill", json!({ "name": "report", "file": file }));
    assert_eq!(read("forms/a.txt"), "Form A");
    for file in ["../../project/a.md", project.path("a.md").to_str().unwrap(), ".env", "forms"] {
        assert_eq!(read(file), "error: the skill has no such file");
    }
    project.write("../skills/two/SKILL.md", "No front matter.");
    let (tell, told) = std::sync::mpsc::channel();
    let toolbox =
        Toolbox::new(&project.open_with(options.on_event(move |event| _ = tell.send(format!("{event:?}"))))).unwrap();
    assert!(names(&toolbox).ends_with("use_skill") && told.try_recv().unwrap().contains("needs a `description`"));
}
