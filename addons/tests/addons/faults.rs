//! A program that goes wrong costs only its own call.

use std::fs;
use std::process::Command;

use ragstone_addons::Addon;
use ragstone_agents::{Context, Toolbox};
use ragstone_engine::{BaseEmbedder, BaseLoader, Error, ModelRequest};
use ragstone_llms::{BaseLLM, Cancel, Delta, LlmError, Message, Models, Request};
use serde_json::{Value, json};

use crate::home::{Home, manifest, says};
use crate::programs::wait_until;

/// Installs `unruly.py` as the add-on `demo`.
fn install(home: &Home, kind: &str, version: &str) -> Addon {
    let settings = json!({ "api_key": "", "asleep": "", "modern": "", "describe": "", "embed": "" });
    let extensions = if kind == "loader" { json!(["order"]) } else { json!([]) };
    let entry_point = ["python3", "unruly.py"];
    let changes = json!({ "type": kind, "version": version, "entry_point": entry_point, "extensions": extensions, "settings": settings });
    home.write("demo/manifest.json", manifest(changes)).write("demo/unruly.py", include_str!("unruly.py"));
    home.addons.install(&home.source("demo")).unwrap()
}

fn loader(settings: Value) -> Option<Home> {
    let mut home = Home::with_python()?;
    install(&home, "loader", "1.0.0");
    home.set::<dyn BaseLoader>("demo", settings);
    Some(home)
}

/// Of every process that the add-on has run.
fn pids(home: &Home) -> Vec<String> {
    fs::read_to_string(home.path("addons/demo/data/pids")).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn all_end(home: &Home) {
    wait_until("every process has ended", || {
        let states = Command::new("ps").args(["-o", "stat=", "-p", &pids(home).join(",")]).output().unwrap().stdout;
        String::from_utf8(states).unwrap().lines().all(|state| state.trim().starts_with('Z'))
    });
}

/// Why the one file of this content fails.
fn failure(home: &Home, order: &str) -> String {
    home.write("docs/one.order", order);
    home.index().sync(home.path("docs")).unwrap().failed.remove(0).reason
}

#[test]
fn a_crash_or_rubbish_costs_only_its_own_file() {
    let Some(home) = loader(json!({ "api_key": "hush-hush" })) else { return };
    let faults = [
        ("crash", "out of luck with [key]"),
        ("endless line", "it sent over 64 MiB"),
        ("flood", "it printed what is not MCP (\"blah\")"),
        ("loop", "`next` is the cursor that it was given"),
        ("refuse", "the add-on `demo`: not this one"),
        ("spoil", "it printed what is not MCP"),
        ("wrong shape", "the answer of its tool `load` is wrong"),
    ];
    for (number, (order, _)) in faults.iter().enumerate() {
        home.write(&format!("docs/{order}.order"), order)
            .write(&format!("docs/{order} after.order"), format!("quartz {number}"));
    }
    home.write("docs/chatter.order", "chatter").write("docs/pages.order", "pages");

    let index = home.index();
    let report = index.sync(home.path("docs")).unwrap();
    assert_eq!((report.added, report.failed.len()), (9, faults.len()), "{report:#?}");
    report.failed.iter().zip(faults).for_each(|(notice, (_, why))| says(&notice.reason, why));
    assert_eq!(index.search("quartz").run().unwrap().len(), faults.len());
    assert_eq!(index.search("leaf 3").run().unwrap()[0].place.page, Some(3));
    drop(index);
    all_end(&home);
}

#[test]
fn a_hang_ends_at_the_time_out_with_all_its_processes() {
    let Some(mut home) = loader(json!({ "timeout_seconds": 2 })) else { return };
    let index = home.write("docs/one.order", "hang").index();
    says(&index.sync(home.path("docs")).unwrap().failed[0].reason, "raise its setting `timeout_seconds`");
    assert_eq!(pids(&home).len(), 2);
    all_end(&home);
    assert_eq!(index.sync(home.write("docs/one.order", "awake").path("docs")).unwrap().added, 1);

    home.set::<dyn BaseLoader>("demo", json!({ "asleep": true, "start_seconds": 1 }));
    says(failure(&home, "never read"), "raise its setting `start_seconds`");
    drop(index);
    all_end(&home);
}

#[test]
fn it_starts_only_for_its_own_files_and_a_new_version_reads_them_again() {
    let Some(home) = loader(json!({})) else { return };
    let sync = || home.index().sync(home.path("docs")).map(|report| (report.added, report.updated)).unwrap();
    home.write("docs/other.txt", "not for it");
    assert_eq!((sync(), pids(&home).len()), ((0, 0), 0));
    home.write("docs/one.order", "quartz");
    assert_eq!((sync(), pids(&home).len()), ((1, 0), 1));
    assert_eq!(home.index().search("quartz").run().unwrap().len(), 1);
    install(&home, "loader", "1.0.0");
    assert_eq!((sync(), pids(&home).len()), ((0, 0), 1));
    install(&home, "loader", "1.0.1");
    assert_eq!((sync(), pids(&home).len()), ((0, 1), 2));
}

#[test]
fn files_that_have_changed_since_installation_never_run() {
    let Some(home) = loader(json!({})) else { return };
    let folder = install(&home, "loader", "1.0.0").folder().to_owned();
    fs::write(folder.join("json.py"), "").unwrap();
    says(failure(&home, "quartz"), "its files have changed");
    assert_eq!(pids(&home), [""; 0]);

    fs::create_dir(folder.join("__pycache__")).unwrap();
    fs::rename(folder.join("json.py"), folder.join("__pycache__/unruly.pyc")).unwrap();
    assert_eq!(home.index().sync(home.path("docs")).unwrap().added, 1);
}

#[test]
fn settings_reach_the_program_and_a_wrong_one_is_named() {
    let Some(mut home) = loader(json!({ "api_key": "${UNSET_FOR_THIS_TEST}" })) else { return };
    says(failure(&home, "settings"), "UNSET_FOR_THIS_TEST is not set");

    home.addons = home.addons.with_variable("TINT", "red ${NOT} $(again)");
    let log = home.path("demo.log");
    home.set::<dyn BaseLoader>(
        "demo",
        json!({ "modern": "${TINT}", "env": { "COLOUR": "${HUE:-blue}" }, "args": ["a b"], "log": log }),
    );
    let index = home.write("docs/two.order", "chatter").index();
    assert_eq!(index.sync(home.path("docs")).unwrap().failed, []);
    assert_eq!(index.search("blue").run().unwrap()[0].text, r#"[{"modern": "red ${NOT} $(again)"}, "blue", ["a b"]]"#);
    wait_until("its standard error is in the log", || fs::metadata(&log).unwrap().len() == 600_001);

    home.addons = home.addons.with_variable("SERVICE_TOKEN", "swordfish");
    home.set::<dyn BaseLoader>("demo", json!({ "args": ["--auth=${SERVICE_TOKEN}", "db://me:hunter22@localhost"] }));
    says(failure(&home, "blab"), "--auth=[key] db://me:[key]@localhost");

    home.set::<dyn BaseLoader>("demo", json!({ "api_kye": "hush" }));
    let built = home.settings.build(home.registry().get::<dyn BaseLoader>("demo").unwrap(), &());
    says(built.err().unwrap(), "it has no setting `api_kye`; there are: api_key,");
}

#[test]
fn a_reply_streams_in_order_and_can_be_cancelled_inside_a_runtime() {
    let Some(home) = Home::with_python() else { return };
    install(&home, "llm", "1.0.0");
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let llm = Models::new(home.registry()).open("demo").unwrap();
        let ask = |llm: &dyn BaseLLM, order: &str| {
            let (cancel, mut pieces) = (Cancel::default(), Vec::new());
            let finish = llm.generate(&Request::new([Message::user(order)]), &cancel, &mut |delta| match delta {
                Delta::Text(text) if text == "hanging" => cancel.cancel(),
                delta => pieces.push(delta),
            });
            finish.map(|_| pieces)
        };
        assert!(matches!(ask(&*llm, "hang"), Err(LlmError::Cancelled)));
        all_end(&home);
        let expected = (0..200).map(|number| format!("{number} ")).chain(["end".to_owned()]).map(Delta::Text);
        let expected = Vec::from_iter(expected);
        std::thread::scope(|scope| {
            scope.spawn(|| (0..3).for_each(|_| says(ask(&*llm, "crash").unwrap_err(), "out of luck")));
            (0..3).for_each(|_| assert_eq!(ask(&*llm, "stream").unwrap(), expected));
        });
    });
    all_end(&home);
}

#[test]
fn an_embedder_is_not_started_by_an_index_and_its_wrong_vectors_are_refused() {
    let Some(mut home) = Home::with_python() else { return };
    install(&home, "embedder", "1.0.0");
    let mut open = |vectors: Value, may_connect| {
        home.set::<dyn BaseEmbedder>(
            "demo",
            json!({ "describe": { "dimension": 2, "window": 9 }, "embed": { "vectors": vectors } }),
        );
        let request = ModelRequest { may_connect, ..ModelRequest::new("any") };
        home.settings.build(home.registry().get::<dyn BaseEmbedder>("demo").unwrap(), &request)
    };
    assert!(
        matches!(open(json!([]), false), Err(error @ Error::Model { .. }) if error.to_string().contains("`--model demo:any`"))
    );
    let (right, long) = (open(json!([[3, 4]]), true).unwrap(), open(json!([[1, 2, 3]]), true).unwrap());
    assert_eq!(right.embed_query("a").unwrap(), [0.6, 0.8]);
    says(right.embed(&["a", "b"]).unwrap_err(), "1 vectors for 2 texts");
    says(long.embed(&["a"]).unwrap_err(), "3 dimensions where 2 are needed");
    assert_ne!(right.model(), long.model());
    assert_eq!(pids(&home).len(), 2);
}

#[test]
fn a_plugin_starts_again_after_a_crash_and_its_images_become_resources() {
    let Some(home) = Home::with_python() else { return };
    install(&home, "plugin", "1.0.0");
    let (mut toolbox, context) = (Toolbox::empty(&home.index()), Context::default());
    toolbox.enable("demo").unwrap();
    let call = |order| toolbox.call("generate", json!({ "messages": [{ "content": order }] }), &context);
    says(call("crash").unwrap_err(), "out of luck");
    assert_eq!(call("media").unwrap().text, "a chart\n(image/png, stored as r1)\na note");
    assert_eq!(*context.resources.get("r1").unwrap().content, [0, 1, 2]);
}
