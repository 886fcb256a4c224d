//! What a write did.

use serde::Serialize;

use super::memo::Memo;

/// What a sync, or an addition of documents, did. A file that has never given text is counted nowhere but in `skipped`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SyncReport {
    /// Sources that are new.
    pub added: u64,
    /// Sources whose content, loader or settings changed.
    pub updated: u64,
    /// Sources that are gone, or now ignored.
    pub removed: u64,
    /// Sources whose content is as it was.
    pub unchanged: u64,
    /// Chunks that went through the model. The others had their vectors already.
    pub chunks_embedded: u64,
    /// Sources that could not be read or embedded, by name. They keep their old chunks, and the next sync tries again.
    /// So are those that are indexed but for a damaged part, such as one member of an archive.
    pub failed: Vec<Notice>,
    /// Sources, or parts of them, that give no text, by name. Every sync lists them, without reading them again.
    pub skipped: Vec<Notice>,
    /// The run was stopped early. What is counted above is saved, and nothing was removed.
    pub interrupted: bool,
}

/// A source, and what is to be said of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Notice {
    /// Its name.
    pub source: String,
    /// Why it is listed.
    pub reason: String,
}

impl Notice {
    pub(super) fn new(source: impl Into<String>, reason: impl ToString) -> Self {
        Self { source: source.into(), reason: reason.to_string() }
    }
}

impl SyncReport {
    /// Adds what another sync did.
    pub fn merge(&mut self, other: Self) {
        self.added += other.added;
        self.updated += other.updated;
        self.removed += other.removed;
        self.unchanged += other.unchanged;
        self.chunks_embedded += other.chunks_embedded;
        self.failed.extend(other.failed);
        self.skipped.extend(other.skipped);
        self.interrupted |= other.interrupted;
    }

    /// Lists the parts of a source that are not in the index.
    pub(super) fn name_parts(&mut self, source: &str, memo: Memo) {
        self.skipped.extend(memo.skipped.into_iter().map(|reason| Notice::new(source, reason)));
        self.failed.extend(memo.damaged.into_iter().map(|reason| Notice::new(source, reason)));
    }

    /// Files finish in any order, and roots may overlap.
    pub(super) fn sorted(mut self) -> Self {
        for notices in [&mut self.failed, &mut self.skipped] {
            notices.sort_by(|a, b| a.source.cmp(&b.source));
            notices.dedup();
        }
        self
    }
}
