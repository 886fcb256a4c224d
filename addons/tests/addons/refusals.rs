//! What is not installed, and leaves nothing behind.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use ragstone_addons::Source;
use serde_json::json;

use crate::home::{Home, manifest, says};

#[track_caller]
fn refused(home: &Home, source: &Source, why: &str) {
    let before = home.names("");
    says(home.addons.install(source).unwrap_err(), why);
    assert_eq!(home.names(""), before);
}

#[test]
fn a_wrong_digest_is_refused_before_anything_runs() {
    let (home, wrong) = (Home::new(), "0".repeat(64));
    let setup = json!([["touch", home.path("ran")]]);
    home.write("demo/manifest.json", manifest(json!({ "setup": setup }))).write("demo/run", "");
    let digest = home.source("demo").digest().unwrap();
    let mut pinned = home.source("demo");
    pinned.sha256 = Some(wrong.clone());
    refused(&home, &pinned, "the call states 0000");

    let registry =
        |entries| home.write("registry.json", json!({ "addons": entries }).to_string()).source("registry.json");
    let entry = |id: &str, sha256: Option<&str>| json!({ "id": id, "source": "demo", "sha256": sha256 });
    refused(&home, &registry([entry("demo", Some(&wrong))].to_vec()), "the registry file states 0000");
    refused(&home, &registry([entry("demo", None)].to_vec()), "states no `sha256`");
    refused(&home, &registry([entry("other", Some(&digest))].to_vec()), "it holds the add-on `demo`, not `other`");
    refused(&home, &registry([entry("demo", Some(&digest)), entry("other", None)].to_vec()), "lists: demo, other");

    // The manifest's own digest covers the other files, their names, and the rest of the manifest.
    home.write("demo/manifest.json", manifest(json!({ "setup": setup, "sha256": digest, "version": "1.0.1" })));
    refused(&home, &home.source("demo"), "its manifest states");
    home.write("demo/manifest.json", manifest(json!({ "setup": setup, "sha256": digest }))).write("demo/.hidden", "");
    refused(&home, &home.source("demo"), "its manifest states");
    fs::remove_file(home.path("demo/.hidden")).unwrap();
    home.addons.install(&home.source("demo")).unwrap();
    assert!(home.path("ran").exists());
}

#[test]
fn an_entry_or_a_link_that_leaves_the_folder_is_refused() {
    let (home, described) = (Home::new(), manifest(json!({})));
    home.write("outside/secret", "mine");
    let outside = home.path("outside").display().to_string();
    let zip = |more: &[&str]| {
        let entries = [("demo/manifest.json", described.as_bytes()), ("demo/run", b"")].into_iter();
        home.zip("demo.zip", &Vec::from_iter(entries.chain(more.iter().map(|name| (*name, &b"theirs"[..])))))
    };
    let planted = format!("{outside}/planted");
    for name in [&planted, "../planted", "demo/a/../../../planted", "..\\planted", "C:\\planted"] {
        refused(&home, &zip(&[name]), "leaves the add-on's folder");
    }
    for link in [&format!("demo/link -> {outside}/secret"), "demo/link -> ..", "demo/link -> nowhere"] {
        refused(&home, &zip(&[link]), "is a link that leaves");
    }
    refused(&home, &zip(&[&format!("demo/link -> {outside}"), "demo/link/secret"]), "cannot unpack link");
    refused(&home, &zip(&["demo/here -> .", "demo/up -> here/.."]), "the add-on's author must leave it out");
    refused(&home, &zip(&["demo/a/b -> .."]), "leads in a circle");
    assert_eq!(
        (home.names("outside"), fs::read(home.path("outside/secret")).unwrap()),
        (vec!["secret".into()], b"mine".into())
    );

    home.write("demo/manifest.json", &described).write("demo/run", "");
    symlink("../outside/secret", home.path("demo/link")).unwrap();
    home.commit("demo", "v1");
    let mut source = home.source("demo");
    refused(&home, &source, "is a link that leaves");
    source.reference = Some("v1".to_owned());
    refused(&home, &source, "is a link that leaves");
    source.reference = Some("--upload-pack=false".to_owned());
    refused(&home, &source, "is not the name of a branch");
    source.reference = Some("v2".to_owned());
    refused(&home, &source, "couldn't find remote ref v2");
    source.subfolder = Some("../outside".to_owned());
    refused(&home, &source, "leaves the add-on's folder");
}

#[test]
fn two_manifests_or_none_are_refused() {
    let (home, described) = (Home::new(), manifest(json!({})));
    for pair in [["a/manifest.json", "b/manifest.json"], ["manifest.json", "inner/manifest.json"]] {
        refused(&home, &home.zip("two.zip", &pair.map(|name| (name, described.as_bytes()))), "there are two manifests");
    }
    refused(&home, &home.zip("none.zip", &[("run", b"")]), "there is no manifest.json");
    home.write("demo/inner/manifest.json", &described);
    refused(&home, &home.source("demo"), "there is no manifest.json");
    home.write("demo/manifest.json", &described);
    refused(&home, &home.source("demo"), "there are two manifests");
    refused(&home, &home.source("absent"), "name a folder, a file or a URL");
}

#[test]
fn a_manifest_that_is_too_new_or_wrong_is_refused_by_name() {
    let home = Home::new();
    home.write("demo/run", r#"{ "search": 1 }"#);
    let cases = [
        (json!({ "manifest_version": 2, "new": true }), "it needs manifest version 2"),
        (json!({ "min_app_version": "999.0.0", "type": "hologram" }), "it needs version 999.0.0"),
        (json!({ "id": ".." }), "`id` must be"),
        (json!({ "id": "a/../../b" }), "`id` must be"),
        (json!({ "id": "Demo" }), "`id` must be"),
        (json!({ "version": "1.0" }), "version: unexpected end of input"),
        (json!({ "type": "hologram" }), "unknown variant `hologram`"),
        (json!({ "entrypoint": "run" }), "unknown field `entrypoint`"),
        (json!({ "entry_point": "../run" }), "`entry_point` must be"),
        (json!({ "entry_point": [] }), "`entry_point` must be"),
        (json!({ "generated": ["."] }), "`generated` must"),
        (json!({ "type": "loader" }), "has `extensions`"),
        (json!({ "type": "loader", "extensions": [".ABC"] }), "with no dot"),
        (json!({ "type": "tool", "setup": [["true"]] }), "runs no program"),
        (json!({ "type": "theme", "base": "dark", "entry_point": "absent.css" }), "is not there"),
        (json!({ "type": "locale", "language": "de" }), "a JSON table of strings"),
    ];
    for (changes, why) in cases {
        refused(&home, &home.write("demo/manifest.json", manifest(changes)).source("demo"), why);
    }
}

#[test]
fn what_is_too_large_is_refused_unread() {
    let (home, described) = (Home::new(), manifest(json!({})));
    let bomb = home.zip("bomb.zip", &[("manifest.json", described.as_bytes()), ("run", &vec![0; 40 << 20])]);
    refused(&home, &bomb, "over the limit");

    // The same, with each header saying that the 40 MiB are 40 bytes.
    let mut bytes = fs::read(home.path("bomb.zip")).unwrap();
    while let Some(at) = bytes.windows(4).position(|field| field == (40u32 << 20).to_le_bytes()) {
        bytes[at..at + 4].copy_from_slice(&40u32.to_le_bytes());
    }
    refused(&home, &home.write("bomb.zip", bytes).source("bomb.zip"), "cannot unpack run");

    home.write("demo/manifest.json", &described);
    File::create(home.path("demo/run")).unwrap().set_len(1 << 40).unwrap();
    refused(&home, &home.source("demo"), "over the limit of 512 MiB");
}
