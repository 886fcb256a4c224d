//! From every kind of source to a working add-on, and through its upgrades to its removal.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use ragstone_addons::{AddonError, Part, Problem, Source};
use ragstone_agents::{Plugin, Toolbox};
use ragstone_engine::{BaseLoader, IndexOptions, Registry};
use serde_json::json;

use crate::home::{Home, example, manifest, says};

const WRITE_PLIST: &str = "import plistlib, sys; \
    sys.stdout.buffer.write(plistlib.dumps({'Pump': {'Oil': 'castor'}, 'Valve': ['brass']}, fmt=plistlib.FMT_BINARY))";

#[test]
fn a_loader_from_a_folder_a_zip_git_or_a_registry_makes_a_new_type_searchable() {
    let Some(home) = Home::with_python() else { return };
    let [described, program] = ["manifest.json", "plist.py"].map(|name| fs::read(example("plist").join(name)).unwrap());
    let python = crate::programs::clients().unwrap().join("python3");
    home.write("docs/plant.plist", Command::new(python).args(["-c", WRITE_PLIST]).output().unwrap().stdout);
    assert_eq!(home.index().sync(home.path("docs")).unwrap().skipped.len(), 1);

    home.write("repository/addons/plist/manifest.json", &described).write("repository/addons/plist/plist.py", &program);
    home.commit("repository", "v1");
    let (folder, mut git) =
        (home.source("repository/addons/plist"), Source::new(format!("file://{}", home.path("repository").display())));
    (git.reference, git.subfolder) = (Some("v1".to_owned()), Some("addons/plist".to_owned()));
    let zip = home.zip("plist.zip", &[("manifest.json", &described), ("plist.py", &program)]);
    let digest = folder.digest().unwrap();
    home.write(
        "registry.json",
        json!({ "addons": [{ "id": "plist", "source": "plist.zip", "sha256": digest }] }).to_string(),
    );

    for source in [folder, zip, git, home.source("registry.json")] {
        assert_eq!(home.addons.install(&source).unwrap().sha256(), digest);
        let index = home.index();
        let report = index.sync(home.path("docs")).unwrap();
        assert_eq!((report.added, report.failed), (1, vec![]), "{source:?}");
        let hits = index.search("castor").run().unwrap();
        assert_eq!(hits[0].source, "docs/plant.plist");
        says(&hits[0].text, "Oil: castor");
        home.addons.remove("plist").unwrap();
        assert_eq!(home.names("addons"), [""; 0]);
        fs::remove_dir_all(home.path(".ragstone")).unwrap();
    }
}

#[test]
fn every_way_of_packing_gives_one_digest() {
    let (home, described) = (Home::new(), manifest(json!({})));
    home.write("demo/manifest.json", &described).write("demo/run", "$Id$\n").write("demo/lib/caf\u{e9}", "a\nb\n");
    symlink("../run", home.path("demo/lib/again")).unwrap();
    let digest = home.source("demo").digest().unwrap();

    let stated =
        serde_json::from_str::<serde_json::Value>(&manifest(json!({ "sha256": digest.to_uppercase() }))).unwrap();
    let notepad = format!("\u{feff}{stated:#}").replace('\n', "\r\n");
    let (described, run, cafe) = (described.as_bytes(), &b"$Id$\n"[..], &b"a\nb\n"[..]);
    let finder = [
        ("demo/", &b""[..]),
        ("demo/manifest.json", described),
        ("__MACOSX/demo/._manifest.json", b"\0"),
        ("demo/.DS_Store", b"\0"),
        ("demo/run", run),
        ("demo/lib/cafe\u{301}", cafe),
        ("demo/lib/again -> ../run", b""),
    ];
    let windows = [
        ("manifest.json", notepad.as_bytes()),
        ("run", run),
        ("lib\\", b""),
        ("lib\\caf\u{e9}", cafe),
        ("lib\\again", run),
        ("lib\\__pycache__\\old.pyc", b"\0"),
    ];
    let github = [
        ("all-main/README.md", &b"Two add-ons"[..]),
        ("all-main/other/manifest.json", b"{}"),
        ("all-main/demo/manifest.json", described),
        ("all-main/demo/run", run),
        ("all-main/demo/lib/caf\u{e9}", cafe),
        ("all-main/demo/lib/again", run),
    ];
    let mut github = home.zip("github.zip", &github);
    github.subfolder = Some("demo/".to_owned());
    let sources =
        [home.zip("finder.zip", &finder), home.zip("windows.zip", &windows), github, home.source("demo/manifest.json")];
    for source in sources {
        let addon = home.addons.install(&source).unwrap();
        assert_eq!(addon.sha256(), digest, "{source:?}");
        assert!(!addon.folder().join("lib/__pycache__").exists());
    }

    home.commit("demo", "v1");
    home.write("demo/.gitattributes", "run ident export-subst\nlib export-ignore\n* eol=crlf\n").commit("demo", "v2");
    let url = format!("git+file://{}", home.path("demo").display());
    assert_eq!(Source::new(format!("{url}#v1")).digest().unwrap(), digest);
    assert_eq!(Source::new(url).digest().unwrap(), home.source("demo").digest().unwrap());
    assert_ne!(home.source("demo").digest().unwrap(), digest);
}

#[test]
fn a_zip_is_fetched_from_its_url_and_no_key_is_kept() {
    let home = Home::new();
    home.zip("demo.zip", &[("manifest.json", manifest(json!({})).as_bytes()), ("run", b"")]);
    let (server, zip) = (tiny_http::Server::http("127.0.0.1:0").unwrap(), fs::read(home.path("demo.zip")).unwrap());
    let url = format!("http://{}/demo.zip", server.server_addr());
    let serving = std::thread::spawn(move || {
        let request = server.recv().unwrap();
        assert_eq!(request.url(), "/demo.zip?token=hush");
        request.respond(tiny_http::Response::from_data(zip)).unwrap();
    });
    assert_eq!(home.addons.install(&Source::new(format!("{url}?token=hush"))).unwrap().source(), url);
    serving.join().unwrap();
}

#[test]
fn an_upgrade_is_whole_or_not_at_all_and_keeps_the_data() {
    let home = Home::new();
    let version = |version: &str, step: &str| {
        let changes = json!({ "version": version, "setup": [["sh", "-c", step]], "generated": ["built"] });
        home.write("demo/manifest.json", manifest(changes)).write("demo/run", version).write("demo/built/stale", "");
        home.addons.install(&home.source("demo"))
    };
    let first = version("1.0.0", "mkdir built; ln -s /bin/sh built/sh; echo kept > $RAGSTONE_ADDON_DATA/note").unwrap();
    assert!(first.folder().join("built/sh").exists() && !first.folder().join("built/stale").exists());

    says(version("2.0.0", "echo no compiler >&2; exit 3").unwrap_err(), "exit status: 3: no compiler");
    says(version("2.0.0", "touch undeclared").unwrap_err(), "listed under `generated`");
    let listed = home.addons.list().unwrap().remove(0);
    assert_eq!((listed.addon.unwrap().sha256(), listed.problem), (first.sha256(), None));
    assert_eq!(home.names("addons/demo").len(), 2);

    home.write("addons/demo/2.0.0-killed/run", "");
    let second = version("2.0.0", "true").unwrap();
    assert_eq!(fs::read_to_string(second.folder().join("run")).unwrap(), "2.0.0");
    assert_eq!(fs::read_to_string(home.path("addons/demo/data/note")).unwrap(), "kept\n");
    assert_eq!(home.names("addons/demo").len(), 2);
}

#[test]
fn sync_checks_dependencies_and_runs_each_setup() {
    let home = Home::new();
    let dependencies = json!([
        { "name": "sh" },
        { "name": "a licence", "check": ["test", "-e", home.path("licence")], "hint": "ask for one" },
    ]);
    let changes = json!({ "dependencies": dependencies, "setup": [["touch", "a b;c"]], "generated": ["a b;c"] });
    home.write("demo/manifest.json", manifest(changes)).write("demo/run", "");
    home.write("other/manifest.json", manifest(json!({ "id": "other" }))).write("other/run", "");
    says(home.addons.install(&home.source("demo")).unwrap_err(), "it needs a licence (exit status: 1); ask for one");
    assert_eq!(home.names("addons"), [""; 0]);

    let [demo, _] = ["demo", "other"].map(|name| home.addons.install_without_setup(&home.source(name)).unwrap());
    let mut registry = Registry::default();
    ragstone_stores::register(&mut registry);
    says(&home.addons.register(&mut registry)[0], "`demo` is skipped: it is not set up");
    let index = IndexOptions::new(registry).store("memory").open(home.path(".ragstone")).unwrap();
    assert_eq!(Toolbox::empty(&index).enable("demo").unwrap().tools().count(), 0);
    let problems = || Vec::from_iter(home.addons.sync().unwrap().into_iter().map(|listed| listed.problem));
    assert!(matches!(problems()[..], [Some(Problem::Dependency { .. }), None]));
    assert!(!demo.folder().join("a b;c").exists());

    home.write("licence", "");
    assert_eq!(problems(), [None, None]);
    assert!(demo.folder().join("a b;c").exists());
    assert!(home.registry().get::<dyn Plugin>("demo").is_ok());
}

#[test]
fn a_broken_addon_is_skipped_with_a_warning_and_can_be_removed() {
    let home = Home::new();
    let [torn, _, _] = ["torn", "lost", "sound"].map(|id| {
        let changes = json!({ "id": id, "type": "loader", "extensions": [id] });
        home.write("demo/manifest.json", manifest(changes)).write("demo/run", "");
        home.addons.install(&home.source("demo")).unwrap()
    });
    fs::write(torn.folder().join("manifest.json"), "{").unwrap();
    home.write("addons/lost.json", "");

    let mut registry = Registry::default();
    let warnings = home.addons.register(&mut registry);
    assert_eq!(warnings.len(), 2);
    says(&warnings[0], "`lost` is skipped");
    says(&warnings[1], "`torn` is skipped: manifest.json is wrong");
    assert_eq!(
        ["torn", "lost", "sound"].map(|id| registry.claimant::<dyn BaseLoader>(id).is_some()),
        [true, false, true]
    );
    // Its files fail, and so keep their chunks.
    let report = {
        ragstone_stores::register(&mut registry);
        let index: ragstone_engine::Index =
            IndexOptions::new(registry).model("none").open(home.path(".ragstone")).unwrap();
        index.sync(home.write("docs/a.torn", "text").path("docs")).unwrap()
    };
    says(&report.failed[0].reason, "manifest.json is wrong");

    ["torn", "lost"].into_iter().for_each(|id| home.addons.remove(id).unwrap());
    for id in ["torn", "..", "../addons/sound", ""] {
        assert!(matches!(home.addons.remove(id), Err(AddonError::NotInstalled(_))));
    }
    assert_eq!(home.names("addons"), ["sound", "sound.json"]);
}

#[test]
fn interface_addons_are_listed_while_they_have_their_digests() {
    let home = Home::new();
    let [_, sepia, _] = ["german", "sepia", "word-count"].map(|name| home.install_example(name));
    let read = |file| fs::read_to_string(example(file)).unwrap();
    let strings: BTreeMap<_, _> = serde_json::from_str(&read("german/strings.json")).unwrap();
    let parts = [
        Part::Locale { language: "de".to_owned(), strings },
        Part::Theme { dark: false, css: read("sepia/sepia.css") },
        Part::Panel { html: read("word-count/panel.html") },
    ];
    assert_eq!(Vec::from_iter(home.addons.interface().into_iter().map(|each| each.part)), parts);

    fs::write(sepia.folder().join("sepia.css"), "body { display: none }").unwrap();
    assert_eq!(Vec::from_iter(home.addons.interface().into_iter().map(|each| each.id)), ["german", "word-count"]);
    assert_eq!(home.addons.list().unwrap()[1].problem, Some(Problem::Changed));
}

#[test]
fn only_what_can_change_an_answer_changes_a_version() {
    let home = Home::new();
    for (id, kind) in [("reader", "loader"), ("hearer", "audio_input")] {
        let mut changes = json!({ "id": id, "type": kind, "settings": { "text_key": "", "api_key": "" } });
        changes["extensions"] = json!(if kind == "loader" { &["zz"][..] } else { &[] });
        home.write("demo/manifest.json", manifest(changes)).write("demo/run", "");
        home.addons.install(&home.source("demo")).unwrap();
    }
    let versions = |settings: serde_json::Value| {
        let (registry, settings) = (home.registry(), settings.as_object().unwrap());
        let loader = registry.get::<dyn BaseLoader>("reader").unwrap().build(settings, &()).unwrap();
        let hearer = registry.get::<dyn ragstone_audio::BaseTranscriber>("hearer").unwrap();
        [
            loader.version().to_string(),
            hearer.build(settings, &ragstone_engine::ModelRequest::new("")).unwrap().version(),
        ]
    };
    let first = versions(json!({ "text_key": "summary", "api_key": "sesame-1" }));
    assert_eq!(first, versions(json!({ "text_key": "summary", "api_key": "sesame-2", "timeout_seconds": 9 })));
    let other = versions(json!({ "text_key": "details", "api_key": "sesame-1" }));
    assert!(first[0] != other[0] && first[1] != other[1]);
}
