//! Gathers finished sources into a new segment.

use std::collections::BTreeMap;
use std::ops::Range;

use ragstone_engine::{Fingerprint, ModelId, Result};

use super::Segment;
use super::catalog::{Checksum, Source};
use super::output::{Output, Row};
use super::record::Decoder;
use super::text_builder::TextBuilder;
use super::unfinished::{self, Unfinished};
use crate::local::folder::Folder;
use crate::validate::Refused;
use crate::vector_index::RowSet;

/// A segment is ended after this many batches of postings, which bounds the width of their merge.
const MAX_BATCHES: usize = 32;
/// The memory of an entry in the map of sources, besides its text.
const SOURCE_OVERHEAD: usize = 128;

struct Finished {
    fingerprint: Box<str>,
    rows: Range<u32>,
    checksum: Checksum,
}

pub(in crate::local) struct Builder {
    folder: Folder,
    model: ModelId,
    output: Output,
    text: TextBuilder,
    sources: BTreeMap<Box<str>, Finished>,
    catalog_memory: usize,
    /// The rows of sources that were removed or replaced after they were added.
    dead: Vec<Range<u32>>,
}

impl Builder {
    pub(in crate::local) fn new(folder: &Folder, model: &ModelId) -> Result<Self> {
        Ok(Self {
            folder: folder.clone(),
            model: model.clone(),
            output: Output::new(folder, model.dimension).map_err(|cause| folder.cannot_write(cause))?,
            text: TextBuilder::new(folder),
            sources: BTreeMap::new(),
            catalog_memory: 0,
            dead: Vec::new(),
        })
    }

    /// Adds a source that the builder does not hold.
    pub(in crate::local) fn add(&mut self, name: &str, fingerprint: &Fingerprint, chunks: Unfinished) -> Result<()> {
        let Self { folder, model, output, text, .. } = self;
        let (first, mut decoder, mut checksum) =
            (output.rows(), Decoder::default(), Checksum::new(name, &fingerprint.0));
        chunks.replay(folder, model.dimension, |record, vector| {
            let chunk = decoder.decode(record).ok_or_else(unfinished::unreadable)?;
            checksum = checksum.and(record).and(vector);
            let row = Row { id: chunk.id(), hash: chunk.text_hash(model), record, vector };
            output.push_row(&row).map_err(|cause| folder.cannot_write(cause))?;
            text.add(chunk, record.len()).map_err(|cause| folder.cannot_index(cause))
        })?;
        let finished = Finished { fingerprint: fingerprint.0.as_str().into(), rows: first..output.rows(), checksum };
        self.sources.insert(name.into(), finished);
        self.catalog_memory += name.len() + fingerprint.0.len() + SOURCE_OVERHEAD;
        Ok(())
    }

    /// Takes a source out, and tells whether it was there.
    pub(in crate::local) fn remove(&mut self, name: &str) -> bool {
        let removed = self.sources.remove(name);
        self.dead.extend(removed.iter().map(|source| source.rows.clone()));
        removed.is_some()
    }

    /// Whether it should be ended, to keep its memory bounded.
    pub(in crate::local) fn is_full(&self) -> bool {
        self.catalog_memory >= self.folder.limits.catalog || self.text.batches() >= MAX_BATCHES
    }

    pub(in crate::local) fn finish(self) -> Result<Segment> {
        let Self { folder, model, mut output, text, sources, dead, .. } = self;
        let cannot_write = |cause| folder.cannot_write(cause);
        for (name, Finished { fingerprint, rows, checksum }) in sources {
            output
                .push_source(&Source { name: &name, fingerprint: &fingerprint, rows, checksum })
                .map_err(cannot_write)?;
        }
        let mut live = RowSet::full(output.rows() as usize);
        for row in dead.iter().cloned().flatten() {
            live.remove(row);
        }
        let text = text.finish().map_err(|cause| folder.cannot_index(cause))?;
        let written = output.finish(&text, Some(&live)).map_err(cannot_write)?;

        let mut segment = Segment::open(&folder, &written.entry, model.dimension, &[])?;
        if let Some(row) = written.repeated_id {
            return Err(Refused::SameId(segment.chunk(row)?.source).into());
        }
        for rows in dead.into_iter().filter(|rows| !rows.is_empty()) {
            segment.remove_rows(rows.clone(), segment.weight_of_rows(rows)?);
        }
        Ok(segment)
    }
}
