//! Runs every example that is not a test itself. `cargo test` builds those beside this test.

use std::path::Path;
use std::process::Command;

use crate::project::Project;

/// In order: the example, its arguments, and something that it must print.
const RUNS: [(&str, &[&str], &str); 3] = [
    ("batch_index", &["--store", "local", "docs"], "1 added"),
    ("search", &["docs", "how do I renew credentials?"], "docs/keys.md"),
    ("manual", &[], "docs/keys.md:1 # Keys"),
];

#[test]
fn every_example_runs() {
    let sources = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")).unwrap();
    for source in sources.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let name = source.file_stem().unwrap();
        let tests_itself = std::fs::read_to_string(&source).unwrap().contains("#[test]");
        assert!(tests_itself || RUNS.iter().any(|run| name == run.0), "give {name:?} a test, or run it here");
    }

    let project = Project::new();
    project.write("docs/keys.md", "# Keys\n\nRotate your access keys every month.");
    project.write("parts.jsonl", r#"{"sku": "1", "name": "Seal", "about": "Worn"}"#);
    let built = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples");
    for (name, arguments, expected) in RUNS {
        let mut command = Command::new(built.join(name));
        command.args(arguments).current_dir(project.path("")).env("RAGSTONE_HOME", project.path("../home"));
        let output = command.output().unwrap_or_else(|error| panic!("{name}: {error}; run `cargo build --examples`"));
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(expected), "{name}: {output:?}");
    }
}
