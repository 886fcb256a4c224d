//! `ragstone addons`, and the other commands with add-ons installed.

#![cfg(unix)]

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::programs::{Running, clients, wait_until};
use crate::project::{Project, Ran};

const PLIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/addons/plist");

/// Writes the folder `demo`: a loader of `.demo` files whose program is a shell script.
fn demo(project: &Project, script: &str, setup: Value) {
    let manifest = json!({
        "manifest_version": 1, "id": "demo", "type": "loader", "name": "Demo\u{1b}[2J", "version": "1.0.0",
        "entry_point": "run", "extensions": ["demo"], "setup": setup,
    });
    project.write("demo/manifest.json", manifest.to_string()).write("demo/run", format!("#!/bin/sh\n{script}\n"));
}

#[test]
fn a_loader_is_installed_reads_files_and_members_and_is_removed() {
    let Some(python) = clients() else { return };
    let (project, path) = (Project::new(), format!("{}:{}", python.display(), std::env::var("PATH").unwrap()));
    let json = |arguments: &[&str]| {
        Ran::from(project.command(arguments).arg("--json").env("PATH", &path).output().unwrap()).expect(0).json()
    };
    let plist = |oil: &str| format!("<plist><dict><key>Oil</key><string>{oil}</string></dict></plist>");
    project.write("docs/pump.plist", plist("castor"));
    let mut zip = zip::ZipWriter::new(File::create(project.path("docs/old.zip")).unwrap());
    zip.start_file("lamp.plist", SimpleFileOptions::default()).unwrap();
    zip.write_all(plist("paraffin").as_bytes()).unwrap();
    zip.finish().unwrap();

    let digest = json(&["addons", "hash", PLIST])["sha256"].as_str().unwrap().to_owned();
    let wrong = project.run(&["addons", "install", PLIST, "--sha256", &"0".repeat(64)]).expect(1);
    wrong.says("nothing was installed").says(&digest);
    assert!(!project.path("../home").exists());
    let installed = json(&["addons", "install", PLIST, "--sha256", &digest]);
    assert_eq!(
        ["id", "type", "problem"].map(|field| &installed[field]),
        [&json!("plist"), &json!("loader"), &json!(null)]
    );
    assert_eq!(json(&["addons", "list"]), installed);

    assert_eq!(json(&["index", "docs", "--model", "none"])["added"], 2);
    assert_eq!(json(&["search", "castor"])["text"], "Oil\n\ncastor");
    let member = json(&["search", "paraffin"]);
    assert_eq!([&member["source"], &member["text"]], ["docs/old.zip", "Oil\n\nparaffin"]);

    assert_eq!(json(&["addons", "remove", "plist"]), json!({ "removed": "plist" }));
    assert_eq!(project.run(&["addons", "list"]).expect(0).stdout, "");
    project.run(&["addons", "remove", "plist"]).expect(1).says("no add-on called `plist`");
}

#[test]
fn one_that_is_not_set_up_is_a_warning_until_sync_succeeds() {
    let project = Project::new();
    demo(&project, "", json!([["test", "-e", project.path("licence")]]));
    project.run(&["addons", "install", "demo"]).expect(1).says("its set-up step `test -e");
    let installed = project.run(&["addons", "install", "demo", "--no-setup"]).expect(0).stdout;
    assert!(installed.starts_with("installed demo 1.0.0  loader  Demo␛[2J\n"), "{installed}");

    project.settings("[loader.demo]\ntimeout_seconds = 5").write("docs/a.txt", "quartz");
    project.run(&["index", "docs", "--model", "none"]).expect(0).says("warning: the add-on `demo` is skipped");
    assert!(project.run(&["addons", "sync", "--json"]).expect(1).json()["problem"].is_string());
    assert_eq!(project.write("licence", "").json(&["addons", "sync"])["problem"], json!(null));
    assert_eq!(project.run(&["search", "quartz"]).expect(0).stderr, "");
}

#[test]
fn no_process_of_an_addon_outlives_a_killed_command() {
    let project = Project::new();
    let pids = project.path("pids");
    demo(&project, &format!("trap '' HUP TERM; sleep 600 & echo $$,$! > '{}'; wait", pids.display()), json!([]));
    project.write("docs/a.demo", "a").json(&["addons", "install", "demo"]);
    let index = project.command(&["index", "docs", "--model", "none"]).stderr(Stdio::null()).spawn();
    let running = Running(index.unwrap());
    let alive = || {
        let pids = fs::read_to_string(&pids).unwrap_or_default();
        let states = Command::new("ps").args(["-o", "stat=", "-p", pids.trim()]).output().unwrap().stdout;
        String::from_utf8(states).unwrap().lines().filter(|state| !state.trim().starts_with('Z')).count()
    };
    wait_until("the add-on and its child run", || alive() == 2);
    drop(running);
    wait_until("both have ended", || alive() == 0);
}
