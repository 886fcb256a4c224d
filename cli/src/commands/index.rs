//! `ragstone index`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ragstone::{Shard, SyncReport};

use crate::context::{Context, IndexChoice};
use crate::failure::Outcome;
use crate::output::note;
use crate::reading::ReadingChoice;
use crate::{sync, watch};

/// Bring the index into step with files, folders and URLs
///
/// Only what has changed is read, and only new text is embedded. Files that have vanished under a PATH are removed.
/// Hidden files, and those that a .gitignore or .ragstoneignore names, are left out. Ctrl-C keeps what is done.
///
/// A URL is a page, a sitemap, an RSS or Atom feed, or a git repository, as in https://HOST/NAME.git#BRANCH.
#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders and URLs
    #[arg(required = true, value_name = "PATH|URL")]
    paths: Vec<PathBuf>,
    /// Keep running, and sync again after each change
    #[arg(long)]
    watch: bool,
    /// Sync only share I of N of the files, as one of N machines that fill the same store
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    choice: IndexChoice,
    #[command(flatten)]
    reading: ReadingChoice,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let started = Instant::now();
        let index = self
            .reading
            .apply(context.options(&self.choice).shard(self.shard.unwrap_or_default()).open(context.folder()?)?)?;
        if self.choice.store.as_deref() == Some("memory") {
            note("the memory store keeps nothing once this command ends");
        }
        let print = |context: &mut Context, report: &SyncReport| {
            self.note_if_empty(report);
            print(context, report, (!self.watch).then(|| started.elapsed()))
        };
        if self.watch {
            return watch::watch(context, &index, &self.paths, print);
        }
        let report = sync::sync_paths(context, &index, &self.paths)?;
        sync::remember(&index, &self.paths);
        sync::note_all(context, &report);
        let printed = print(context, &report);
        sync::outcome(&report).and(printed)
    }

    fn note_if_empty(&self, report: &SyncReport) {
        if *report == SyncReport::default() && self.shard.is_none() {
            let name = |path: &PathBuf| {
                sync::as_url(path).map_or_else(|| path.display().to_string(), |_| "that URL".to_owned())
            };
            let paths: Vec<_> = self.paths.iter().map(name).collect();
            note(format_args!(
                "no files to index in {}: it is empty, or all in it is hidden or ignored",
                paths.join(", ")
            ));
        }
    }
}

fn print(context: &mut Context, report: &SyncReport, took: Option<Duration>) -> Outcome {
    if context.json {
        context.out.json(report)?;
    } else {
        let took = took.map(|took| format!(" ({:.2} s)", took.as_secs_f64())).unwrap_or_default();
        context.out.line(format_args!("{}{took}", sync::summary(report)))?;
    }
    context.out.flush()
}
