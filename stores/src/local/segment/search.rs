//! What a query asks of one segment. Each structure is opened by the first query that needs it.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use ragstone_engine::{Effort, Filter, Result, Scored};
use tantivy::SegmentReader;

use super::Segment;
use super::text::{FIELDS, guarded};
use crate::local::file::{DataFile, FileRef, FileWriter, Kind};
use crate::local::folder::Folder;
use crate::vector_index::{IndexKind, RowSet, Rows, VectorIndex, Workspace};
use crate::{filtering, get_or_try_init};

/// How many filters a segment remembers the rows of.
const REMEMBERED_FILTERS: usize = 32;

/// A segment's vector index.
pub(super) struct Index {
    kind: IndexKind,
    file: DataFile,
    opened: OnceLock<VectorIndex>,
}

impl Index {
    pub(super) fn map(folder: &Folder, kind: IndexKind, file: FileRef) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { kind, file: DataFile::open(folder, file)?, opened: OnceLock::new() }))
    }

    pub(super) fn open(&self, rows: Rows<'_>) -> Result<&VectorIndex> {
        get_or_try_init(&self.opened, || {
            VectorIndex::open(self.kind, self.file.unverified().clone(), rows)
                .map_err(|malformed| self.file.damaged(malformed.to_string()))
        })
    }
}

/// What depends on the text and on which rows are live. It lasts over commits that remove nothing from the segment.
#[derive(Default)]
pub(super) struct TextCache {
    reader: OnceLock<SegmentReader>,
    /// The most recently used first.
    filters: Mutex<VecDeque<(Filter, Arc<RowSet>)>>,
}

impl Segment {
    /// All vectors, one after the other. Any bytes are numbers, so a query does not wait for them to be verified.
    #[inline]
    pub(in crate::local) fn vector_values(&self) -> &[f32] {
        self.vectors.as_ref().and_then(|file| bytemuck::try_cast_slice(file.unverified()).ok()).unwrap_or_default()
    }

    /// The id of each row, as unverified as the vectors.
    #[inline]
    pub(in crate::local) fn id_values(&self) -> &[u64] {
        self.ids.unverified()
    }

    pub(super) fn vector_rows(&self) -> Rows<'_> {
        Rows::new(self.dimension, self.vector_values(), self.id_values())
    }

    pub(in crate::local) fn nearest(
        &self,
        query: &[f32],
        k: usize,
        filter: Option<&Filter>,
        effort: Effort,
    ) -> Result<Vec<Scored>> {
        let passing = filter.map(|filter| self.passing(filter)).transpose()?;
        let allowed = passing.as_deref().or(self.live.as_ref().map(|live| &live.rows));
        let count = allowed.map_or(self.entry.rows as usize, RowSet::count);
        let (k, allowed) = (k.min(count), allowed.filter(|_| count < self.entry.rows as usize));
        let rows = self.vector_rows();
        Ok(match &self.index {
            _ if k == 0 => Vec::new(),
            Some(index) => index.open(rows)?.nearest(rows, query, k, effort, allowed),
            None => rows.nearest(query, k, allowed),
        })
    }

    /// The live rows that pass `filter`.
    pub(in crate::local) fn passing(&self, filter: &Filter) -> Result<Arc<RowSet>> {
        let remembered = || self.text_cache.filters.lock();
        {
            let mut filters = remembered();
            if let Some(place) = filters.iter().position(|(known, _)| known == filter) {
                filters.make_contiguous()[..=place].rotate_right(1);
                return Ok(filters[0].1.clone());
            }
        }
        let reader = self.text_reader()?;
        let rows = guarded(std::slice::from_ref(self), || filtering::passing(reader, FIELDS.metadata, filter))?;
        let rows = Arc::new(match &self.live {
            Some(live) => rows.intersection(&live.rows),
            None => rows,
        });
        let mut filters = remembered();
        filters.truncate(REMEMBERED_FILTERS - 1);
        filters.push_front((filter.clone(), rows.clone()));
        Ok(rows)
    }

    /// The segment as tantivy sees it: a document for each row, with the rows that are not live deleted.
    pub(in crate::local) fn text_reader(&self) -> Result<&SegmentReader> {
        get_or_try_init(&self.text_cache.reader, || {
            guarded(std::slice::from_ref(self), || self.text.reader(self.live.as_ref().map(|live| &live.rows)))
        })
    }

    /// Builds a vector index for the segment, in place of any that it had.
    pub(in crate::local) fn build_index(&mut self, folder: &Folder, kind: IndexKind) -> Result<()> {
        self.verify()?;
        let build = || {
            let mut file = FileWriter::create(folder, Kind::Index)?;
            let zeroed_file = &|len| folder.zeroed_scratch(len);
            kind.build(self.vector_rows(), Workspace { in_memory: folder.limits.array, zeroed_file }, &mut file)?;
            file.finish()
        };
        let file = build().map_err(|cause| folder.cannot_write(cause))?;
        self.index = Some(Index::map(folder, kind, file)?);
        self.entry.index = Some((kind, file));
        Ok(())
    }

    /// Verifies what a new file would be made from, which would otherwise get a sound checksum for unsound bytes.
    pub(super) fn verify(&self) -> Result<()> {
        self.chunks.verify()?;
        self.vectors.as_deref().map_or(Ok(()), DataFile::verify)
    }
}
