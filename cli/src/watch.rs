//! Keeps an index in step for a command, and tells the user only what is news.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::PathBuf;

use ragstone::{Index, SyncReport};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::note;
use crate::{interrupt, sync};

/// Runs until Ctrl-C, or until `show` fails. It is given the first report, and each later one that changes something.
///
/// With no paths, it watches those that the user has indexed.
pub fn watch(
    context: &mut Context,
    index: &Index,
    paths: &[PathBuf],
    show: impl Fn(&mut Context, &SyncReport) -> Outcome,
) -> Outcome {
    if paths.iter().any(|path| sync::as_url(path).is_some()) {
        return Err(Failure::Usage("a URL cannot be watched; index it again from time to time".to_owned()));
    }
    let (mut last, mut last_error, mut shown) = (None::<SyncReport>, None, Ok(()));
    let on_sync = |synced: ragstone::Result<SyncReport>| {
        context.progress.clear();
        interrupt::defer(true);
        let error = synced.as_ref().err().map(|error| format!("error: {error}"));
        if let Some(error) = error.as_ref().filter(|_| error != last_error) {
            note(error);
        }
        last_error = error;
        let Ok(report) = synced else { return ControlFlow::Continue(()) };
        // Every sync lists all that was skipped or fails, and most of that is no news.
        let mut news = report.clone();
        if let Some(last) = &last {
            let known: HashSet<_> = last.skipped.iter().chain(&last.failed).collect();
            news.skipped.retain(|notice| !known.contains(notice));
            news.failed.retain(|notice| !known.contains(notice));
        }
        let changes = news.added + news.updated + news.removed + (news.skipped.len() + news.failed.len()) as u64;
        if last.is_none() || changes > 0 {
            sync::note_all(context, &news);
            shown = show(context, &report);
        }
        if last.replace(report).is_none() {
            sync::remember(index, paths);
            note("watching for changes; Ctrl-C stops");
        }
        if shown.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    if paths.is_empty() { index.watch_roots(on_sync) } else { index.watch(paths, on_sync) }?;
    shown
}
