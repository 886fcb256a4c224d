//! Listing, removing, compacting and checking. None of it loads the model.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use serde::Serialize;

use super::memo::{Digest, Memo};
use super::run::Run;
use super::stamp::Stamp;
use crate::cores::Cores;
use crate::index::names::resolve;
use crate::{Index, Problem, Result, SourceEntry};

/// A source that an index holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Source {
    /// Its name.
    pub source: String,
    /// How many chunks it has.
    pub chunks: u64,
    /// Its modification time when it was indexed, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modified: Option<String>,
    /// Why it, or parts of it, gave no text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
}

impl From<SourceEntry> for Source {
    fn from(entry: SourceEntry) -> Self {
        let memo = Memo::read(&entry.fingerprint);
        let modified = memo.stamp.map(|stamp| stamp.modified()).or(memo.remote.map(|remote| remote.modified));
        Self { source: entry.name, chunks: entry.chunks, modified, skipped: [memo.skipped, memo.damaged].concat() }
    }
}

impl Index {
    /// Every source, by name: files, those without text included, and records.
    pub fn sources(&self) -> Result<Vec<Source>> {
        self.snapshot()?.sources("")?.map(|entry| entry.map(Source::from)).collect()
    }

    /// Up to `limit` of the sources whose names start with `prefix`, after the first `offset`, and whether more follow.
    pub fn source_page(&self, prefix: &str, offset: usize, limit: usize) -> Result<(Vec<Source>, bool)> {
        let snapshot = self.snapshot()?;
        let mut entries = snapshot.sources(prefix)?;
        entries.by_ref().take(offset).try_for_each(|entry| entry.map(drop))?;
        let page = entries.by_ref().take(limit).map(|entry| entry.map(Source::from)).collect::<Result<_>>()?;
        Ok((page, entries.next().is_some()))
    }

    /// The files at or under `path`, which need not exist any more.
    pub fn sources_under(&self, path: impl AsRef<Path>) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        self.names().scope(&resolve(path.as_ref())?).each(&*self.snapshot()?, |entry| {
            sources.push(entry.into());
            Ok(())
        })?;
        Ok(sources)
    }

    /// Whether the file of this source has been edited or deleted since it was indexed. Other sources never count as that.
    pub fn has_changed(&self, source: &str) -> Result<bool> {
        let memo = self.snapshot()?.source(source)?.map(|entry| Memo::read(&entry.fingerprint)).unwrap_or_default();
        let (Some(stamp), path) = (memo.stamp, self.names().path(source)) else { return Ok(false) };
        let Ok(now) = std::fs::metadata(&path).map(|file| Stamp::of(&file)) else { return Ok(true) };
        // A file that was only touched is as it was. One outside the index's parent is not opened on an index's word.
        let is_same = || {
            let file = self.names().inside(&path).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
            file.is_some_and(|file| Digest::of_content(file).is_ok_and(|digest| Some(digest) == memo.content))
        };
        Ok(now != stamp && (now.size != stamp.size || !is_same()))
    }

    /// Removes the sources of exactly these names in one commit, and returns how many of them the index had.
    pub fn remove_sources(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<u64> {
        if self.snapshot()?.model().is_none() {
            return Ok(0);
        }
        let (run, mut writer) = Run::begin_upkeep(self)?;
        let mut removed = 0;
        for name in names.into_iter().map(Into::into).collect::<BTreeSet<String>>() {
            if run.before.source(&name)?.is_some() {
                writer.remove(&name)?;
                removed += 1;
            }
        }
        run.close(writer)?;
        Ok(removed)
    }

    /// Gives back the space of removed chunks now. The store also does so by itself, as they add up.
    pub fn compact(&self) -> Result<()> {
        self.wait_for_turn()?;
        Cores::here().run(|| self.store().compact())
    }

    /// Verifies every checksum and invariant, and returns what is wrong. It works on an index that does not open.
    pub fn check(&self) -> Result<Vec<Problem>> {
        let problems = self.store().check()?;
        if problems.is_empty() && !self.is_prepared()? {
            self.existing_snapshot()?;
        }
        Ok(problems)
    }

    /// Drops the sources that damage touches, and returns what was wrong. The next sync restores the files among them;
    /// records must be added again.
    pub fn repair(&self) -> Result<Vec<Problem>> {
        if self.check()?.is_empty() {
            return Ok(Vec::new());
        }
        Cores::here().run(|| self.store().repair())
    }

    /// Waits until no other writer is at work, saying so, before a call of the store that would wait in silence.
    pub(super) fn wait_for_turn(&self) -> Result<()> {
        Run::begin_upkeep(self).map(drop)
    }
}
