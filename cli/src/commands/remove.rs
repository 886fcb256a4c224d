//! `ragstone remove`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ragstone::{Index, document_source};
use serde_json::json;

use crate::context::{Context, IndexChoice};
use crate::failure::{Failure, Outcome};
use crate::output::{counted, note};
use crate::sync::as_url;

/// Remove sources from the index; the files themselves are not touched
#[derive(clap::Args)]
pub struct Arguments {
    /// Files and folders, which need not exist any more, URLs that were indexed, or sources as `list` names them
    #[arg(value_name = "PATH", required_unless_present = "id")]
    paths: Vec<PathBuf>,
    /// A document that a program added under this id
    #[arg(long, value_name = "ID")]
    id: Vec<String>,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let index = context.open(&IndexChoice::default())?;
        let (mut names, mut outcome) = (BTreeSet::new(), Ok(()));
        for given in self.paths.into_iter().chain(self.id.iter().map(|id| document_source(id).into())) {
            let found = sources_of(&index, &given)?;
            if found.is_empty() {
                note(format_args!("error: the index has nothing at {}; see `ragstone list`", given.display()));
                outcome = Err(Failure::Reported);
            }
            names.extend(found);
            let is_path = !given.to_string_lossy().contains("://");
            if let Some(root) =
                is_path.then(|| index.remove_roots(&given)).transpose()?.flatten().filter(|_| given.exists())
            {
                let (given, root) = (given.display(), root.path.display());
                note(format_args!(
                    "{given} comes back with the next sync or watch of {root}, unless a .ragstoneignore names it"
                ));
            }
        }
        let removed = if names.is_empty() { 0 } else { index.remove_sources(names)? };
        context.progress.clear();
        outcome.and(match context.json {
            true => context.out.json(&json!({ "removed": removed })),
            false => context.out.line(format_args!("{} removed", counted(removed, "source"))),
        })
    }
}

/// A path is first read from the current folder, and only if nothing is there as the name of a source.
fn sources_of(index: &Index, given: &Path) -> Outcome<Vec<String>> {
    let (snapshot, name) = (index.existing_snapshot()?, given.to_string_lossy());
    let mut names = Vec::new();
    if let Some(url) = as_url(given) {
        // The name of a file in a repository is no URL to fetch.
        names.extend(index.sources_from(url).into_iter().flatten().map(|source| source.source));
    } else if !name.contains("://") {
        names.extend(index.sources_under(given)?.into_iter().map(|source| source.source));
    }
    if names.is_empty() && !given.exists() {
        names.extend(snapshot.source(&name)?.map(|entry| entry.name));
    }
    Ok(names)
}
