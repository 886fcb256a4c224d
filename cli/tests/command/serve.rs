//! The HTTP API of the real server.

use std::io::Read;

use serde_json::{Value, json};

use crate::llm_server::{Reply, Server, chunk, events, saying};
use crate::programs::wait_until;
use crate::project::Project;
use crate::served::{Served, finish};

const NONE: Value = Value::Null;
const SEARCH: &str = "POST /v1/search";
const PUMP: &str = r#"{"query": "pump"}"#;
const TOKEN: &str = "0123456789abcdef";

fn project() -> Project {
    let project = Project::new();
    project
        .write("docs/a.md", "# Pump\n\n😀 Die größte pump is serviced every 90 days.")
        .write("docs/b.txt", "A spare pump.");
    project.write("secret.txt", "A pump that nobody indexed.").json(&["index", "docs", "--model", "none"]);
    project
}

fn found(served: &Served, word: &str) -> Vec<String> {
    let hits = served.json(SEARCH, json!({ "query": word }), 200);
    hits["hits"].as_array().unwrap().iter().map(|hit| hit["source"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_search_gives_what_the_command_gives() {
    let project = project();
    let served = Served::start(&project, &[]);
    let mut hit =
        served.json(SEARCH, json!({ "query": "pump", "k": 1, "filter": "ext = 'md'", "highlight": true }), 200)["hits"]
            [0]
        .take();
    let added = ["location", "highlights"].map(|key| hit.as_object_mut().unwrap().remove(key).unwrap());
    assert_eq!(hit, project.json(&["search", "pump", "-k", "1", "--filter", "ext = 'md'"]));
    assert_eq!(added, [json!("docs/a.md:1"), json!([[2, 6], [21, 25]])]);

    assert_eq!(
        served.json("POST /v1/read", json!({ "source": "docs/b.txt" }), 200)["chunks"][0]["text"],
        "A spare pump."
    );
    let page = served.json("GET /v1/sources?prefix=docs/&limit=1", NONE, 200);
    assert_eq!((&page["sources"][0]["source"], &page["more"]), (&json!("docs/a.md"), &json!(true)));
    assert_eq!(served.json("GET /v1/status", NONE, 200)["keys"], json!(["ext", "modified", "path"]));
    let metrics = served.send("GET /metrics", &[], "").1;
    assert!(
        metrics.contains("ragstone_requests_total{route=\"/v1/search\",status=\"200\"} 1\n")
            && metrics.contains("ragstone_chunks 2\n"),
        "{metrics}"
    );
}

#[test]
fn an_unfinished_word_becomes_the_commonest_that_the_index_still_has() {
    let project = project();
    project.write("docs/c.txt", format!("Sparrows. {}", "Sparrow ".repeat(9))).write("docs/d.txt", "A sparrow.");
    (0..9).for_each(|n| _ = project.write(&format!("docs/{n}.txt"), "Filler keeps the segment from being rewritten."));
    project.json(&["index", "docs"]);
    let served = Served::start(&project, &[]);
    let completed =
        |query: &str| served.json(SEARCH, json!({ "query": query, "complete": true }), 200)["completed"].take();
    assert_eq!(
        ["a SPA", "Grö", "spare", "spa ", "zz"].map(completed),
        [json!("a sparrow"), json!("grosste"), NONE, NONE, NONE]
    );
    project.json(&["remove", "docs/c.txt", "docs/d.txt"]);
    assert_eq!(completed("spa"), "spare");
}

#[test]
fn a_wrong_request_is_told_what_is_wrong() {
    let project = project();
    let served = Served::start(&project, &["--max-body", "200"]);
    let secret = project.path("secret.txt");
    for (line, body, status, expected) in [
        (SEARCH, json!({ "query": "a", "k": 1001 }), 400, "`k` must be from 1 to 1000"),
        (SEARCH, json!({ "query": " " }), 400, "empty"),
        (SEARCH, json!({ "query": "a", "filter": "extt = 'md'" }), 400, "modified"),
        (SEARCH, json!({ "query": "a", "mode": "vector" }), 400, "keyword-only"),
        (SEARCH, json!({ "query": "a", "reranker": secret }), 400, "unknown field `reranker`"),
        (SEARCH, json!({ "query": "a".repeat(200) }), 413, "200 bytes"),
        (SEARCH, json!({ "query": "a", "rerank": true }), 403, "--rerank"),
        (SEARCH, NONE, 400, "JSON"),
        ("POST /v1/ask", json!({ "question": "a", "filter": "extt = 1" }), 400, "modified"),
        ("POST /v1/read", json!({ "source": "secret.txt" }), 404, "no source"),
        ("POST /v1/read", json!({ "source": secret }), 404, "no source"),
        ("POST /v1/documents", json!({ "documents": [] }), 403, "--write"),
        ("DELETE /v1/documents?id=a", NONE, 403, "--write"),
        ("POST /v1/embeddings", json!({ "input": "a" }), 409, "no model"),
        ("GET /v1/search", NONE, 405, "another method"),
        ("GET /page/../../secret.txt", NONE, 404, "no such route"),
    ] {
        let message = served.json(line, body, status)["error"]["message"].to_string();
        assert!(message.contains(expected), "{line}: {message}");
    }
}

#[test]
fn no_other_web_page_can_read_the_index() {
    let project = project();
    let served = Served::start(&project, &["--allow-host", "https://Search.test:8443/"]);
    let own = format!("origin: {}", served.url);
    assert!(served.url.starts_with("http://127.0.0.1:"));
    for (headers, expected) in [
        (&[&*own][..], 200),
        (&["host: localhost:9", "origin: http://localhost:9"], 200),
        (&["host: [::1]:9"], 200),
        (&["host: search.test"], 200),
        (&["origin: https://search.test"], 200),
        (&["host: rebound.test", "origin: http://rebound.test"], 403),
        (&["host: localhost.rebound.test"], 403),
        (&["host: "], 403),
        (&["origin: http://other.test"], 403),
        (&["origin: http://127.0.0.1:9"], 403),
        (&["origin: null"], 403),
    ] {
        assert_eq!(served.send(SEARCH, headers, PUMP).0, expected, "{headers:?}");
        assert_eq!(served.send("POST /mcp", headers, "").0 == 403, expected == 403, "{headers:?}");
    }
}

#[test]
fn any_other_address_needs_a_token_and_then_so_does_every_request_for_data() {
    let project = project();
    project.run(&["serve", "--host", "0.0.0.0", "--port", "0"]).expect(2).says("needs a token");
    project.run(&["serve", "--token", "", "--port", "0"]).expect(2).says("at least 16");
    let served = Served::start(&project, &["--token", TOKEN, "--write"]);
    let document = served.json("GET /openapi.json", NONE, 200);
    let operations = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let (right, wrong) = (format!("authorization: Bearer {TOKEN}"), format!("authorization: Bearer {TOKEN}0"));
    for line in operations.chain(["POST /mcp", "GET /metrics"].map(String::from)) {
        let [none, wrong, right] = [&[][..], &[&*wrong], &[&*right]].map(|headers| served.send(&line, headers, "").0);
        assert!(none == 401 && wrong == 401 && right != 401, "{line}");
    }
    assert_eq!(["GET /", "GET /health"].map(|line| served.send(line, &[], "").0), [200; 2]);
}

#[test]
fn documents_are_added_and_removed_by_id_and_never_touch_a_file() {
    let project = Project::new();
    project.run(&["serve", "--port", "0"]).expect(1).says("no index");
    let served = Served::start(&project, &["--write", "--model", "none"]);
    assert_eq!(served.json("GET /v1/status", NONE, 200)["chunks"], 0);
    let document = json!({ "id": "docs/b.txt", "text": "A heron.", "title": "Birds", "metadata": { "year": 2020 } });
    assert_eq!(served.json("POST /v1/documents", json!({ "documents": [document] }), 200)["added"], 1);
    project.write("docs/b.txt", "A pump.").json(&["index", "docs"]);
    let half_wrong =
        json!({ "documents": [{ "id": "a", "text": "A heron." }, { "id": "b", "text": "", "vector": [1] }] });
    served.json("POST /v1/documents", half_wrong, 400);
    assert_eq!(
        (served.json("GET /v1/documents?id=docs%2Fb.txt", NONE, 200), found(&served, "heron").len()),
        (document, 1)
    );
    assert_eq!(
        [(); 2].map(|()| served.json("DELETE /v1/documents?id=docs/b.txt", NONE, 200)["removed"].take()),
        [1, 0]
    );
    assert_eq!(found(&served, "heron pump"), ["docs/b.txt"]);
}

#[test]
fn an_answer_streams_and_its_model_stops_when_the_client_goes() {
    let start = || events([chunk(json!({ "content": "Every" }), None)]);
    let llm = Server::start([
        saying("Every 90 days [1]. Cheese [9]."),
        Reply::Dropped(start()),
        Reply::Json(400, json!({})),
        Reply::Endless(start()),
    ]);
    let project = project();
    project.settings(&format!("default_llm = 'm'\n[models.m]\nprovider = 'vllm'\nendpoint = '{}/v1'", llm.url));
    let (served, question) = (Served::start(&project, &[]), json!({ "question": "When is the pump serviced?" }));
    let ask = || {
        let stream = served.send("POST /v1/ask", &[], &question.to_string()).1;
        let event = |text: &str| {
            text.split_once("\ndata: ").map(|(name, data)| (name.to_owned(), data.parse::<Value>().unwrap()))
        };
        Vec::from_iter(stream.split_terminator("\n\n").filter_map(event))
    };
    let mut pieces = ask();
    let (name, answer) = pieces.pop().unwrap();
    assert_eq!((&*name, &answer["citations"][0]["source"]), ("event: answer", &json!("docs/a.md")));
    assert_eq!(
        String::from_iter(pieces.iter().map(|(_, data)| data["text"].as_str().unwrap())),
        "Every 90 days [1]. Cheese [?]."
    );
    assert_eq!(Vec::from_iter(ask().into_iter().map(|(name, _)| name)), ["event: text", "event: error"]);
    served.json("POST /v1/ask", question.clone(), 502);

    let body = question.to_string();
    let mut stream = served.begin("POST /v1/ask", &[], body.len()).unwrap();
    std::io::Write::write_all(&mut stream, body.as_bytes()).and_then(|()| stream.read_exact(&mut [0; 12])).unwrap();
    drop(stream);
    assert!(llm.calls.iter().any(|call| call.line == "hung up"));
}

#[test]
fn a_full_server_answers_503_and_sigterm_lets_requests_finish() {
    let project = project();
    let mut served = Served::start(&project, &["--max-requests", "1", "--write"]);
    let body = json!({ "documents": [{ "id": "a", "text": "A heron." }] }).to_string();
    let slow = served.begin("POST /v1/documents", &[], body.len()).unwrap();
    wait_until("the request is in flight", || served.send("GET /metrics", &[], "").1.contains("in_flight 1\n"));
    assert_eq!([served.send(SEARCH, &[], PUMP).0, served.send("GET /health", &[], "").0], [503, 200]);
    served.terminate();
    wait_until("it takes no new connection", || served.begin("GET /health", &[], 0).is_err());
    assert_eq!((finish(slow, &body).0, served.process.0.wait().unwrap().code()), (200, Some(0)));
    assert_eq!(project.json(&["search", "heron"])["text"], "A heron.");
}

#[test]
fn watch_follows_what_was_indexed_and_nothing_else() {
    let project = project();
    project.write("old/c.txt", "An old pump.").json(&["index", "old"]);
    project.json(&["remove", "old"]);
    let mut served = Served::start(&project, &["--watch"]);
    std::fs::remove_file(project.write("docs/new.txt", "A new pump.").path("docs/a.md")).unwrap();
    wait_until("the changes are served", || {
        let mut sources = found(&served, "pump");
        sources.sort();
        sources == ["docs/b.txt", "docs/new.txt"]
    });
    served.terminate();
    assert_eq!(served.process.0.wait().unwrap().code(), Some(0));
    project.run(&["serve", "--port", "0", "--watch", "nowhere"]).expect(1).says("nowhere");
    project.json(&["remove", "docs"]);
    project.run(&["serve", "--port", "0", "--watch"]).expect(2).says("say what to watch");
}

#[test]
fn watch_keeps_each_roots_options_and_follows_the_roots_as_they_change() {
    let project = project();
    project.write("rows/a.jsonl", r#"{"title": "heron", "ssn": "x1"}"#).json(&[
        "index",
        "rows",
        "--text-field",
        "title",
    ]);
    project.write("lone.txt", "heron").write("gone/a.txt", "heron").json(&["index", "lone.txt", "gone"]);
    let mut served = Served::start(&project, &["--watch"]);
    project.write("docs/first.txt", "A crane.");
    wait_until("the first sync is over", || !found(&served, "crane").is_empty());
    project.run(&["remove", "gone", "docs/b.txt"]).expect(0).says("docs/b.txt comes back");
    std::fs::remove_file(project.path("lone.txt")).unwrap();
    project.write("rows/b.jsonl", r#"{"title": "egret", "ssn": "x2"}"#);
    wait_until("both roots are synced", || found(&served, "egret spare").len() == 2);
    assert_eq!(found(&served, "x2"), [""; 0]);

    assert!(!found(&served, "heron").contains(&"gone/a.txt".to_owned()));
    std::fs::rename(project.path(".ragstone"), project.path("../deleted")).unwrap();
    project.write("docs/c.txt", "A change.");
    wait_until("it has ended", || served.process.0.try_wait().unwrap().is_some());
    assert!(served.process.0.wait().unwrap().code() == Some(1) && !project.path(".ragstone").exists());
}
