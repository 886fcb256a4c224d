//! The commands, code and links that the README and the manual show.

use std::fs;
use std::path::{Path, PathBuf};

use crate::programs::clients;
use crate::project::{Project, Ran};

/// A command with one of these needs a service, a large model, or data of the reader's own. It is only parsed.
const NOT_RUN: [&str; 17] = [
    "https://",
    "postgres://",
    "redis://",
    "ollama:",
    "openai:",
    " web ",
    "--web",
    " serve",
    " collections ",
    " DIR",
    " URL",
    "DIGEST",
    "registry.json",
    "scifact/",
    "--continue",
    "talk",
    "shop.db",
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// Each page, with its blocks in these languages.
fn blocks(languages: &[&str]) -> Vec<(PathBuf, Vec<String>)> {
    let read = |page: PathBuf| {
        let text = fs::read_to_string(&page).unwrap().replace("\r\n", "\n");
        let fenced = text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        (page, fenced.filter(|(language, _)| languages.contains(language)).map(|(_, code)| code.to_owned()).collect())
    };
    files("docs", "md").into_iter().chain(files("", "md")).map(read).collect()
}

#[test]
fn every_command_is_one_that_the_program_takes_and_runs() {
    let Some(python) = clients() else { return };
    let (project, mut count) = (Project::new(), 0);
    let path = format!("{}:{}", python.display(), std::env::var("PATH").unwrap());
    project.write("docs/keys.md", "---\nteam: ops\n---\n# Keys\n\nRotate keys monthly.").json(&["index", "docs"]);
    project.write("../notes/a.md", "A note.").write("parts.jsonl", r#"{"sku": "1", "name": "Seal", "about": "Worn"}"#);
    project.write("questions.jsonl", r#"{"question": "How are keys rotated?", "sources": ["docs/keys.md"]}"#);
    project.write("offer.pdf", fs::read(root().join("loaders/tests/samples/scan.pdf")).unwrap());
    std::os::unix::fs::symlink(root().join("examples"), project.path("examples")).unwrap();
    for (page, blocks) in blocks(&["sh", "console"]) {
        for line in blocks.iter().flat_map(|block| block.lines()) {
            let line = line.trim_start_matches("$ ").replace("cargo run --release --", "ragstone");
            for call in line.split(" && ").filter_map(|command| Some(command.split_once("ragstone ")?.1)) {
                let words = project.program("sh", &["-c", &format!("printf '%s\\n' {call}")]).output().unwrap().stdout;
                let words = Vec::from_iter(str::from_utf8(&words).unwrap().lines());
                let parsed = ragstone_cli::command().try_get_matches_from([&["ragstone"], &words[..]].concat());
                assert!(parsed.is_ok() || call.contains("DIGEST"), "{page:?}: {line}: {}", parsed.unwrap_err());
                if !NOT_RUN.iter().any(|mark| line.contains(mark)) {
                    let ran = Ran::from(project.command(&words).env("PATH", &path).output().unwrap());
                    assert_eq!(ran.code, Some(0), "{page:?}: {line}: {ran:#?}");
                    count += 1;
                }
            }
        }
    }
    assert!(count > 20, "only {count} were run");
}

#[test]
fn every_line_of_rust_is_in_an_example() {
    let examples = String::from_iter(files("examples", "rs").into_iter().map(|file| fs::read_to_string(file).unwrap()));
    for (page, blocks) in blocks(&["rust"]) {
        for line in blocks.iter().flat_map(|block| block.lines()) {
            assert!(examples.contains(line.trim()), "{page:?}: {line}");
        }
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        String::from_iter(title.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)))
    };
    for (page, _) in blocks(&[]) {
        let text = fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains(':'))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page:?}: {link}");
        }
    }
}
