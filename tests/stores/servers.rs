//! The stores on servers, against real ones that each test starts on loopback and stops.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod every_store;
mod lance;
mod postgres;
#[path = "../library/programs.rs"]
#[allow(dead_code, reason = "the library's tests use more of it")]
mod programs;
#[path = "../library/project.rs"]
#[allow(dead_code, reason = "the library's tests use more of it")]
mod project;
mod redis;
#[path = "../library/words.rs"]
#[allow(dead_code, reason = "the library's tests use more of it")]
mod words;

use std::path::Path;

use ragstone::{BaseStore, Index, IndexOptions};

use crate::project::Project;
use crate::words::MODEL;

/// `url` for another collection.
fn collection(url: &str, name: &str) -> String {
    format!("{url}{}collection={name}", if url.contains('?') { '&' } else { '?' })
}

/// For the conformance suite, which gives each case a folder.
fn collection_for(url: &str, folder: &Path) -> String {
    let name = folder.file_name().unwrap().as_encoded_bytes().iter().rev().take(12);
    collection(url, &name.map(|byte| format!("{byte:02x}")).collect::<String>())
}

fn options(project: &Project, url: &str) -> IndexOptions {
    project.options().model(MODEL).store(url)
}

/// A project of small files that differ.
fn project_with(files: usize) -> Project {
    let project = Project::new();
    for number in 0..files {
        project.write(
            &format!("docs/{}/{number}.md", number % 7),
            format!("---\nnumber: {number}\n---\n# Part\n\nword{number} pump"),
        );
    }
    project
}

/// Fails unless `store` holds what a fresh local index of the project does.
#[track_caller]
fn assert_equals_a_fresh_build(project: &Project, store: &dyn BaseStore) {
    let fresh: Index = options(project, "memory").open(project.path(".fresh")).unwrap();
    fresh.sync(project.path("")).unwrap();
    let content = |store: &dyn BaseStore| {
        let snapshot = store.snapshot().unwrap();
        let names = snapshot.sources("").unwrap().map(|entry| entry.unwrap().name);
        let chunks = Vec::from_iter(names.map(|name| snapshot.fetch(&snapshot.chunks(&name).unwrap(), true).unwrap()));
        (snapshot.stats().unwrap().chunks, chunks)
    };
    assert!(content(store) == content(&**fresh.store()));
}
