use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::llm_server::{Reply, Server, chunk, events, saying};
use crate::project::{Project, Ran};

const QUESTION: &str = "When is the pump serviced?";

/// With the model "mine" at `server` as its default.
fn project(server: &Server) -> Project {
    let project = Project::new();
    project
        .write("docs/a.md", "# Pump\x1b[31m\n\nThe pump is serviced\x1b[2J every 90 days.")
        .json(&["index", "docs", "--model", "none"]);
    let entry = format!("provider = 'vllm'\naliases = ['m']\nendpoint = '{}/v1'\nkey = 'sesame'", server.url);
    project.settings(&format!("default_llm = 'm'\n[llm.vllm]\nendpoint = '{}/v1'\n[models.mine]\n{entry}", server.url));
    project
}

fn chat(project: &Project, arguments: &[&str], lines: &str) -> Ran {
    let mut command = project.command(&[&["chat"], arguments].concat());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may have refused before it read anything.
    _ = child.stdin.take().unwrap().write_all(lines.as_bytes());
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_file_is_asked_about_with_no_index_and_no_model() {
    let project = Project::new();
    project.run(&["ask", QUESTION]).expect(1).says("no index");
    project.write("a.txt", "Wear gloves. The pump is serviced every 90 days.");
    let answer = project.json(&["ask", QUESTION, "--in", "a.txt", "--model", "none"]);
    assert_eq!(answer["answer"], "“The pump is serviced every 90 days.” [1]");
    let citation = ["source", "quote", "lines"].map(|key| answer["citations"][0][key].clone());
    assert_eq!(citation, [json!("a.txt"), json!("The pump is serviced every 90 days."), json!([1, 1])]);
    assert_eq!(project.json(&["ask", "Who wrote Hamlet?"])["kind"], "nothing_found");
    project.run(&["ask", QUESTION, "--llm", "opnai:gpt"]).expect(2).says("openai");
}

#[test]
fn an_answer_is_followed_by_its_sources_and_no_control_code_is_printed() {
    let half = Reply::Dropped(events([chunk(json!({ "content": "Every" }), None)]));
    let server = Server::start([saying("Every\x1b\x07 90 days [1]. Cheese [9]."), half]);
    let project = project(&server);
    project.write("docs/a.md", "gone");
    let expected = "Every␛␇ 90 days [1]. Cheese [?].\n\n[1] docs/a.md:1  Pump  (changed since it was indexed)\n    \
        “The pump is serviced␛[2J every 90 days.”\n\nunsupported: Cheese [?].\ninvented citation, shown as [?]: no source has the number 9\n";
    assert_eq!(project.run(&["ask", QUESTION, "--events", "events.jsonl"]).expect(0).stdout, expected);
    let log = std::fs::read_to_string(project.path("events.jsonl")).unwrap();
    assert!(log.lines().count() == 7 && log.starts_with(r#"{"event":"input""#) && !log.contains("sesame"), "{log}");
    assert_eq!(project.run(&["ask", QUESTION]).expect(1).says("broke off").stdout, "Every\n");
    assert!(!project.run(&["ask", QUESTION, "--llm", "none"]).expect(0).stdout.contains('\x1b'));
}

#[test]
fn a_conversation_is_kept_continued_indexed_and_deleted() {
    let server = Server::start(["Quarterly [1].", "Nocturnally [1].", "Yes [1].", "Unlogged [1]."].map(saying));
    let project = project(&server);
    project.write("../home/templates/terse.toml", "system = 'Use ${words} words.'");
    chat(&project, &["--continue"], "").expect(1).says("no such conversation");
    chat(
        &project,
        &["-t", "terse", "--set", "words=3", "--in", "docs/a.md"],
        &format!("{QUESTION}\n\nAt what time is it done?\n/exit\nunread\n"),
    )
    .expect(0);
    assert_eq!(chat(&project, &["-c", "--json"], "Is that so?\n").expect(0).json()["answer"], "Yes [1].");
    let sent = Vec::from_iter(server.calls.try_iter().map(|call| call.body["messages"].as_array().unwrap().clone()));
    assert_eq!(sent[0][0]["content"], "Use 3 words.");
    let earlier = Value::from_iter(sent[2][1..5].iter().map(|message| message["content"].clone()));
    assert_eq!(earlier, json!([QUESTION, "Quarterly.", "At what time is it done?", "Nocturnally."]));

    project.json(&["logs", "off"]);
    chat(&project, &[], QUESTION).expect(0);
    project.json(&["logs", "on"]);
    chat(&project, &["--no-log"], &format!("/llm nobody\n/llm none\n{QUESTION}")).expect(1).says("`nobody`");
    let listed = project.json(&["logs"]);
    assert_eq!((&listed["turns"], &listed["within"]), (&json!(3), &json!(project.path("docs/a.md"))));
    assert!(project.run(&["logs", "show", "1"]).expect(0).stdout.contains("> Is that so?\nYes [1]."));
    assert_eq!(project.json(&["search", "nocturnally", "--in", "chat://"])["source"], "chat://1");
    assert_eq!(project.json(&["logs", "delete", "--all"]), json!({ "deleted": 1 }));
    assert_eq!(project.json(&["index", "chat://"])["removed"], 1);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_an_answer() {
    use std::io::Read;

    let server = Server::start([Reply::Endless(events([chunk(json!({ "content": "Every" }), None)]))]);
    let project = project(&server);
    let mut child = project.command(&["ask", QUESTION]).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 5]).unwrap();
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
}

#[test]
fn models_are_listed_without_their_keys_and_discovered() {
    let server = Server::start([0, 1].map(|_| Reply::Json(200, json!({ "data": [{ "id": "big" }] }))));
    let project = project(&server);
    assert!(
        project
            .run(&["models"])
            .expect(0)
            .stdout
            .starts_with("mine, m  vllm:mine  (default)\nproviders: candle, openai")
    );
    assert!(
        !project.run(&["models", "--json"]).expect(0).stdout.contains("sesame") && server.calls.try_recv().is_err()
    );
    assert_eq!(project.json(&["models", "--discover", "vllm"]), json!({ "id": "vllm:big" }));
    project.settings(&format!("[embedder.ollama]\nendpoint = '{}'", server.url));
    assert_eq!(project.json(&["models", "--discover", "ollama", "--embedders"]), json!({ "id": "ollama:big" }));
}
