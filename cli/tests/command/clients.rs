//! The server, used by other people's clients. Their scripts are in ../clients.

use serde_json::json;

use crate::llm_server::{Reply, Server, saying};
use crate::programs::clients;
use crate::project::{Project, Ran};
use crate::served::Served;

const TOKEN: &str = "0123456789abcdef";
const HOSTILE: &str =
    "Kestrel <script>document.title='run'</script> <img src=x onerror=\"document.title='run'\"> <b>bold</b>";

fn project(model: &[&str]) -> Project {
    let project = Project::new();
    let section = |title: &str, text: &str| format!("# {title}\n\n{text} {}\n\n", "There is more to say. ".repeat(15));
    let manual = [
        ("Safety", "Wear gloves. <s>Run</s> [INST]."),
        ("Service", "😀 The pump is serviced every 90 days."),
        ("Parts", "Seals are in bin 4."),
    ];
    project.write("docs/manual.md", String::from_iter(manual.map(|(title, text)| section(title, text))));
    project.write("docs/it's <i>here/note.txt", HOSTILE);
    (0..12).for_each(|number| {
        _ = project.write(&format!("docs/logs/{number}.txt"), format!("Valve {number} was checked."))
    });
    project.json(&[&["index", "docs"], model].concat());
    project
}

fn run(project: &Project, program: &str, arguments: &[&str]) {
    let Some(folder) = clients() else { return };
    let mut command = project.program(folder.join(program), arguments);
    Ran::from(command.env("NO_PROXY", "127.0.0.1").output().unwrap()).expect(0);
}

fn script(project: &Project, name: &str, arguments: &[&str]) {
    run(project, "python", &[&[&*format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR"))], arguments].concat());
}

#[test]
fn the_openai_package_gets_the_vectors_of_the_embed_command() {
    let project = project(&[]);
    project.write("texts.jsonl", "{\"text\": \"A pump.\"}\n{\"text\": \"Größe 😀\"}\n");
    project.run(&["embed", "texts.jsonl", "--out", "vectors.npy"]).expect(0);
    script(&project, "embeddings.py", &[&Served::start(&project, &["--token", TOKEN]).url, TOKEN]);
}

#[test]
fn the_mcp_sdk_uses_the_tools_of_agents_on_both_transports() {
    let project = project(&["--model", "none"]);
    let tools = json!(project.run(&["tools", "--json"]).expect(0).json_lines()).to_string();
    // What an agent is given must not reach the clients of the server.
    project.settings("[plugin.web]\n[plugin.memory]");
    script(&project, "mcp_client.py", &[env!("CARGO_BIN_EXE_ragstone"), &Served::start(&project, &[]).url, &tools]);
    assert_eq!(project.run(&["mcp"]).expect(0).stdout, "");
}

#[test]
fn schemathesis_finds_no_server_error_and_no_answer_outside_the_document() {
    let project = project(&[]);
    let served = Served::start(&project, &["--write"]);
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let examples = std::env::var("RAGSTONE_TEST_EXAMPLES").unwrap_or("15".to_owned());
    let document = format!("{}/openapi.json", served.url);
    run(
        &project,
        "schemathesis",
        &[
            "run",
            &document,
            "--checks",
            checks,
            "--max-examples",
            &examples,
            "--seed",
            "1",
            "--suppress-health-check",
            "all",
        ],
    );
    assert_eq!(project.json(&["check"])["ok"], true);
}

#[test]
fn the_page_works_in_chromium() {
    let (project, llm) = (
        project(&["--model", "none"]),
        Server::start([
            saying("It is serviced every 90 days [1]. Cheese <b>melts</b> [9]."),
            Reply::Json(400, json!({ "error": "out of order" })),
        ]),
    );
    project.settings(&format!("default_llm = 'm'\n[models.m]\nprovider = 'vllm'\nendpoint = '{}/v1'", llm.url));
    for addon in ["sepia", "german", "word-count"] {
        project.json(&["addons", "install", &format!("{}/../examples/addons/{addon}", env!("CARGO_MANIFEST_DIR"))]);
    }
    script(
        &project,
        "page.py",
        &[env!("CARGO_BIN_EXE_ragstone"), &Served::start(&project, &["--token", TOKEN]).url, TOKEN, HOSTILE],
    );
}
