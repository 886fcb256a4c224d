//! `agent`, `tools`, `web` and `ask --web`.

use serde_json::{Value, json};

use crate::llm_server::{Reply, Server, chunk, events, saying};
use crate::project::Project;
use crate::site::Site;

fn calling(name: &str, arguments: &str) -> Reply {
    let call =
        json!({ "index": 0, "id": "call_1", "type": "function", "function": { "name": name, "arguments": arguments } });
    let chunks =
        [chunk(json!({ "content": "Let me look.", "tool_calls": [call] }), None), chunk(json!({}), Some("tool_calls"))];
    Reply::Events(events(chunks) + "data: [DONE]\n\n")
}

fn project(llm: &Server, settings: &str) -> Project {
    let project = Project::new();
    project
        .write("docs/halls.md", "Hall 2 is drained by the Kestrel pump.")
        .write("docs/lunch.md", "Soup is served on Fridays.");
    project.write("docs/crew.md", "Ines Okafor maintains every Kestrel.").json(&["index", "docs", "--model", "none"]);
    project.settings(&format!(
        "default_llm = 'm'\n[models.m]\nprovider = 'vllm'\nendpoint = '{}/v1'\n{settings}",
        llm.url
    ));
    project
}

fn last_message(llm: &Server) -> String {
    llm.calls.recv().unwrap().body["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn an_agent_answers_a_question_that_takes_two_searches() {
    let llm = Server::start([
        calling("search", r#"{"q": "hall 2"}"#),
        calling("search", r#"{"query": "hall 2"}"#),
        calling("search", r#"{"query": "maintains Kestrel"}"#),
        saying("Hall 2 is drained by the Kestrel pump [1]. Ines Okafor maintains it [2]. She likes soup [9]."),
    ]);
    let project = project(&llm, "");
    let outcome = project.json(&["agent", "Who looks after hall 2?", "--trace", "trace.jsonl"]);
    assert_eq!(
        outcome["answer"],
        "Hall 2 is drained by the Kestrel pump [1]. Ines Okafor maintains it [2]. She likes soup [?]."
    );
    let cited = Vec::from_iter(outcome["citations"].as_array().unwrap().iter().map(|cited| &cited["source"]));
    assert_eq!((cited, &outcome["calls"]), (vec![&json!("docs/halls.md"), &json!("docs/crew.md")], &json!(3)));

    let first = llm.calls.recv().unwrap().body;
    let tools = Vec::from_iter(first["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]));
    assert_eq!(tools, ["search", "read", "list_sources", "read_result"]);
    assert!(last_message(&llm).starts_with("error: the arguments are wrong: q: unknown field `q`"));
    let (one, two) = (last_message(&llm), last_message(&llm));
    assert!(
        one.contains("Kestrel pump")
            && !one.contains("Okafor")
            && two.contains("<source id=\"2\" from=\"docs/crew.md:1\""),
        "{two}"
    );
    assert_eq!(std::fs::read_to_string(project.path("trace.jsonl")).unwrap().lines().count(), 8);
}

#[test]
fn an_agent_says_why_it_has_no_answer() {
    let llm = Server::start([calling("list_sources", ""), calling("list_sources", "")]);
    let project = project(&llm, "");
    project.run(&["agent", "Loop.", "--steps", "2"]).expect(1).says("no answer after 2 steps");
    project.run(&["agent", "Go.", "--llm", "none"]).expect(2).says("needs a model that can call tools");
    project.run(&["agent", "Go.", "--plugin", "memroy"]).expect(2).says("memory");
    project.run(&["agent", "Go.", "--index", "elsewhere"]).expect(1).says("no index");
}

#[test]
fn the_web_and_other_plugins_are_off_until_they_are_turned_on() {
    let project = project(&Server::start([]), "[plugin.memory]\n[plugin.web]\nenabled = false");
    let names = |flags: &[&str]| {
        let tools = project.run(&[&["tools", "--json"], flags].concat()).expect(0).json_lines();
        Vec::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap())).join(" ")
    };
    assert_eq!(names(&[]), "search read list_sources remember recall forget");
    assert_eq!(names(&["--web", "--no-plugin", "memory", "--no-plugin", "index"]), "web_search fetch_page");
    assert_eq!(project.json(&["tools", "search", r#"{"query": "soup"}"#])["passages"][0]["source"], "docs/lunch.md");
    project.run(&["tools", "search", "{}"]).expect(2).says("missing field `query`");
    project.write("../home/skills/a/SKILL.md", "---\ndescription: Any\n---\nBe brief.");
    assert_eq!(project.run(&["tools", "use_skill", r#"{"name": "a"}"#]).expect(0).stdout, "Be brief.\n");
}

#[test]
fn ask_reads_the_webs_results_into_an_index_that_it_throws_away() {
    let (project, site, private) = (Project::new(), Site::start(), Site::start());
    site.page("/pump", "<h1>Token sesame-123</h1>The Kestrel pump is serviced every 90 days.", &[]).answer(
        "/notes.csv",
        200,
        "part,hall\nvalve,7\n",
    );
    let urls = [site.url("/gone"), private.url("/"), site.url("/pump"), site.url("/notes.csv")];
    let found =
        json!({ "results": Value::from_iter(urls.iter().map(|url| json!({ "url": url, "title": "A\u{1b}[2J" }))) });
    let engine = Server::start([(); 4].map(|()| Reply::Json(200, found.clone())));
    let settings = format!("default_web = 'searxng'\n[web.searxng]\nendpoint = '{}'\n", engine.url);
    project.settings(&format!(
        "{settings}[connector.web]\nprivate_sites = ['{0}']\n[auth.headers.'{0}']\nx-key = 'sesame-123'",
        site.url("")
    ));

    assert_eq!(project.json(&["web", "pump", "-k", "1", "--offset", "2"])["url"], urls[2]);
    assert!(project.run(&["web", "pump", "-k", "1"]).expect(0).stdout.contains("A␛[2J"));
    let ask = ["ask", "When is the Kestrel pump serviced?", "--web", "--pages", "4", "--json"];
    let answer = project.run(&ask).expect(0).says("404").says("private or local").json();
    assert_eq!(
        [&answer["citations"][0]["source"], &answer["citations"][0]["quote"]],
        [&urls[2], "The Kestrel pump is serviced every 90 days."]
    );
    assert_eq!(answer["citations"][0]["heading"], json!(["Token [redacted]"]));
    assert!(private.take_log().is_empty() && std::fs::read_dir(project.path("")).unwrap().next().is_none());
    project.settings(&settings).run(&[&ask[..], &["--model", "none"]].concat()).expect(1).says("none of the pages");
}

#[test]
fn ask_does_not_wait_for_a_site_that_wants_long_pauses() {
    let (project, site) = (Project::new(), Site::start());
    site.answer("/robots.txt", 200, "User-agent: *\nCrawl-delay: 30").page("/a", "A pump.", &[]).page(
        "/b",
        "A pump.",
        &[],
    );
    let engine =
        Server::start([Reply::Json(200, json!({ "results": [{ "url": site.url("/a") }, { "url": site.url("/b") }] }))]);
    project.settings(&format!(
        "[web.searxng]\nendpoint = '{}'\n[connector.web]\nprivate_sites = ['{}']",
        engine.url,
        site.url("")
    ));
    project
        .run(&["ask", "pump", "--web=searxng", "--pages", "2", "--model", "none"])
        .expect(0)
        .says("30 s between pages");
    assert_eq!(site.take_log().len(), 2);
}

#[test]
fn an_add_on_that_is_broken_or_gone_takes_nothing_else_with_it() {
    let project = project(&Server::start([]), "[plugin.dud]");
    project.run(&["tools"]).expect(2).says("no plugin is called `dud`");
    let manifest = json!({ "manifest_version": 1, "id": "dud", "type": "plugin", "name": "Dud", "version": "1.0.0", "entry_point": ["sh", "-c", "exit 3"] });
    project.write("dud/manifest.json", manifest.to_string()).json(&["addons", "install", "dud"]);
    assert_eq!(project.run(&["tools", "--json"]).expect(0).says("`dud` cannot start").json_lines().len(), 3);
    project.write("../home/state/addons/dud.json", "{").run(&["search", "soup"]).expect(0).says("warning");
}

#[test]
fn a_launcher_adds_a_subcommand_and_shells_complete_it() {
    let project = project(&Server::start([]), "");
    let launcher = std::path::Path::new(env!("CARGO_BIN_EXE_ragstone")).with_file_name("examples").join("launcher");
    let run =
        |arguments: &[&str]| project.program(&launcher, arguments).output().map(crate::project::Ran::from).unwrap();
    assert!(run(&["largest"]).expect(0).stdout.starts_with("docs/"));
    run(&["largest", "--index", "elsewhere"]).expect(1).says("the index is empty");
    assert_eq!(run(&["status", "--json"]).expect(0).json()["sources"], 3);
    project.write("complete.bash", run(&["completions", "bash"]).expect(0).stdout);
    let complete =
        "source complete.bash; COMP_WORDS=(ragstone la); COMP_CWORD=1; _ragstone ragstone la; echo $COMPREPLY";
    assert_eq!(project.program("bash", &["-c", complete]).output().unwrap().stdout, b"largest\n");
}
