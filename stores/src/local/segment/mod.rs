//! A segment: an immutable run of chunks, and which of them are still live.
//!
//! A chunk has one row number in the vectors, in the records and in tantivy, so one bitset serves both arms.

mod builder;
mod catalog;
mod health;
mod live;
mod lookup;
mod merge;
mod output;
mod record;
mod search;
mod section;
mod text;
mod text_builder;
mod text_directory;
mod unfinished;

use std::ops::Range;
use std::sync::Arc;

use ragstone_engine::{Chunk, ChunkId, Result, TextHash};
use serde::{Deserialize, Serialize};

use super::file::{DataFile, FileRef};
use super::folder::Folder;
use crate::vector_index::IndexKind;
use catalog::{Catalog, Source};
use live::{Live, LiveEntry};
use lookup::Lookup;
use record::Records;
use search::{Index, TextCache};
use section::{Part, SECTIONS, Section};

pub(super) use builder::Builder;
pub(super) use catalog::Sources;
pub(super) use health::{damage, salvage};
pub(super) use merge::merge;
pub(super) use text::{FIELDS, guarded};
pub(super) use unfinished::Unfinished;

/// A segment as the manifest describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SegmentEntry {
    sources: u32,
    rows: u32,
    chunks: FileRef,
    sections: [u64; SECTIONS],
    vectors: Option<FileRef>,
    index: Option<(IndexKind, FileRef)>,
    /// `None` while everything is live.
    live: Option<LiveEntry>,
    /// The part of the segment's [`weight`](Segment::weight) that is not live.
    dead_weight: u64,
}

impl SegmentEntry {
    pub(super) fn files(&self) -> impl Iterator<Item = FileRef> + use<> {
        let (index, live) = (self.index.map(|(_, file)| file), self.live.map(|live| live.file));
        [Some(self.chunks), self.vectors, index, live].into_iter().flatten()
    }

    /// The same segment, searched by an exact scan.
    pub(super) fn without_index(&self) -> Self {
        Self { index: None, ..self.clone() }
    }
}

/// An open segment. Clones share its maps.
#[derive(Clone)]
pub(super) struct Segment {
    entry: SegmentEntry,
    dimension: usize,
    chunks: Arc<DataFile>,
    vectors: Option<Arc<DataFile>>,
    index: Option<Arc<Index>>,
    /// While a writer has removals that are not saved, this is set and `entry.live` is not.
    live: Option<Arc<Live>>,
    catalog: Catalog,
    records: Records,
    ids: Section,
    hashes: Section,
    by_source: Lookup,
    by_id: Lookup,
    by_hash: Lookup,
    text: text::Text,
    text_cache: Arc<TextCache>,
}

impl Segment {
    /// Maps the files and checks their lengths, sharing what it can with the segments of an earlier commit.
    pub(super) fn open(folder: &Folder, entry: &SegmentEntry, dimension: usize, earlier: &[Self]) -> Result<Self> {
        let open = |file| DataFile::open(folder, file).map(Arc::new);
        let mut segment = match earlier.iter().find(|earlier| earlier.entry.chunks == entry.chunks) {
            Some(earlier) => earlier.clone(),
            None => Self::over(entry, dimension, open(entry.chunks)?, entry.vectors.map(open).transpose()?),
        };
        if segment.entry.live != entry.live {
            let read = |live: LiveEntry| Live::read(&*open(live.file)?, live, entry.sources, entry.rows);
            segment.live = entry.live.map(read).transpose()?.map(Arc::new);
            segment.text_cache = Arc::default();
        }
        if segment.entry.index != entry.index {
            segment.index = entry.index.map(|(kind, file)| Index::map(folder, kind, file)).transpose()?;
        }
        segment.entry = entry.clone();
        segment.check_lengths()?;
        Ok(segment)
    }

    /// A segment of these files with everything live and no index.
    fn over(entry: &SegmentEntry, dimension: usize, chunks: Arc<DataFile>, vectors: Option<Arc<DataFile>>) -> Self {
        let sections = Section::split(&chunks, &entry.sections);
        let section = |part: Part| sections[part as usize].clone();
        Self {
            entry: SegmentEntry { index: None, live: None, ..entry.clone() },
            dimension,
            chunks,
            vectors,
            index: None,
            live: None,
            catalog: Catalog { entries: section(Part::Catalog), names: section(Part::Names) },
            records: Records { ends: section(Part::RecordEnds), bytes: section(Part::Records) },
            ids: section(Part::Ids),
            hashes: section(Part::Hashes),
            by_source: Lookup::new(section(Part::BySource), entry.sources),
            by_id: Lookup::new(section(Part::ById), entry.rows),
            by_hash: Lookup::new(section(Part::ByHash), entry.rows),
            text: text::Text::stored(&sections[Part::Text as usize..], entry.rows),
            text_cache: Arc::default(),
        }
    }

    fn check_lengths(&self) -> Result<()> {
        let rows = self.entry.rows as usize;
        let vector_bytes = self.vectors.as_ref().map(|file| file.unverified().len());
        let expected =
            (self.dimension > 0).then(|| self.dimension.saturating_mul(size_of::<f32>()).saturating_mul(rows));
        let fits = vector_bytes == expected
            && self.ids.unverified::<u64>().len() == rows
            && self.catalog.entries.count::<catalog::Entry>() == self.entry.sources as usize
            && Section::split(&self.chunks, &self.entry.sections).iter().all(Section::is_whole);
        if fits { Ok(()) } else { Err(self.chunks.damaged("its sections do not fit what the manifest says of them")) }
    }

    /// The manifest's entry, after writing any removals that are not saved yet.
    pub(super) fn save(&mut self, folder: &Folder) -> std::io::Result<SegmentEntry> {
        if let (Some(live), None) = (&self.live, self.entry.live) {
            self.entry.live = Some(live.write(folder)?);
        }
        Ok(self.entry.clone())
    }

    pub(super) fn live_sources(&self) -> usize {
        self.live.as_ref().map_or(self.entry.sources as usize, |live| live.sources.count())
    }

    pub(super) fn live_rows(&self) -> usize {
        self.live.as_ref().map_or(self.entry.rows as usize, |live| live.rows.count())
    }

    fn has_source(&self, place: u32) -> bool {
        self.live.as_ref().map_or(place < self.entry.sources, |live| live.sources.contains(place))
    }

    #[inline]
    fn has_row(&self, row: u32) -> bool {
        self.live.as_ref().map_or(row < self.entry.rows, |live| live.rows.contains(row))
    }

    /// The live source of this name, with its place in the catalog.
    pub(super) fn source(&self, name: &str) -> Result<Option<(u32, Source<'_>)>> {
        self.by_source.find(catalog::key(name), |place| {
            let source = self.has_source(place).then(|| self.catalog.source(place)).transpose()?;
            Ok(source.filter(|source| source.name == name).map(|source| (place, source)))
        })
    }

    /// Takes a source out of this handle, not of its clones, and tells whether it was live here.
    pub(super) fn remove(&mut self, name: &str) -> Result<bool> {
        let Some((place, source)) = self.source(name)? else { return Ok(false) };
        let rows = source.rows.start..source.rows.end.min(self.entry.rows);
        let weight =
            self.weight_of_rows(rows.clone())? + SOURCE_WEIGHT + (name.len() + source.fingerprint.len()) as u64;
        self.remove_rows(rows, weight).sources.remove(place);
        Ok(true)
    }

    fn remove_rows(&mut self, rows: Range<u32>, weight: u64) -> &mut Live {
        self.entry.dead_weight += weight;
        self.entry.live = None;
        let all = || Arc::new(Live::all(self.entry.sources, self.entry.rows));
        let live = Arc::make_mut(self.live.get_or_insert_with(all));
        for row in rows {
            live.rows.remove(row);
        }
        live
    }

    /// About the bytes that it takes, counted so that a source's share is known when it is removed.
    fn weight(&self) -> u64 {
        let variable = self.entry.sections[Part::Records as usize] + self.entry.sections[Part::Names as usize];
        variable + u64::from(self.entry.rows) * self.row_weight() + u64::from(self.entry.sources) * SOURCE_WEIGHT
    }

    fn weight_of_rows(&self, rows: Range<u32>) -> Result<u64> {
        Ok(rows.len() as u64 * self.row_weight() + self.records.span(rows)?.len() as u64)
    }

    fn row_weight(&self) -> u64 {
        ROW_WEIGHT + (self.dimension * size_of::<f32>()) as u64
    }

    /// What the merge policy goes by.
    pub(super) fn shape(&self) -> super::policy::Shape {
        let (weight, rows) = (self.weight(), self.entry.rows as usize);
        let dead_rows = (rows - self.live_rows()) as f64 / rows.max(1) as f64;
        super::policy::Shape {
            bytes: weight.saturating_sub(self.entry.dead_weight),
            vectors: if self.dimension > 0 { self.live_rows() } else { 0 },
            waste: dead_rows.max(self.entry.dead_weight as f64 / weight.max(1) as f64),
            index: self.entry.index.map(|(kind, _)| kind),
        }
    }

    /// Lets the cache misses of finding these chunks overlap.
    pub(super) fn prefetch_rows(&self, ids: &[ChunkId]) {
        ids.iter().for_each(|id| self.by_id.prefetch(id.0));
    }

    /// The row of a live chunk.
    #[inline]
    pub(super) fn row(&self, id: ChunkId) -> Result<Option<u32>> {
        self.by_id.find(id.0, |row| Ok(self.has_row(row).then_some(row)))
    }

    /// The row of a live chunk with this text.
    pub(super) fn row_with_text(&self, hash: TextHash) -> Result<Option<u32>> {
        self.by_hash.find(output::hash_key(&hash.0), |row| {
            Ok((self.has_row(row) && self.hashes.item::<[u8; 16]>(row as usize)? == hash.0).then_some(row))
        })
    }

    pub(super) fn id(&self, row: u32) -> Result<ChunkId> {
        self.ids.item(row as usize).map(ChunkId)
    }

    /// The `count` lowest ids of live chunks.
    pub(super) fn lowest_ids(&self, count: usize) -> Result<impl Iterator<Item = ChunkId>> {
        Ok(self.by_id.lowest(count, |row| self.has_row(row))?.into_iter().map(ChunkId))
    }

    pub(super) fn chunk(&self, row: u32) -> Result<Chunk> {
        self.records.chunk(row)
    }

    /// A row's vector, verified; empty without a model.
    pub(super) fn vector(&self, row: u32) -> Result<&[f32]> {
        let Some(file) = &self.vectors else { return Ok(&[]) };
        let len = self.dimension.saturating_mul(size_of::<f32>());
        let start = len.saturating_mul(row as usize);
        let bytes = file.read(start..start.saturating_add(len))?;
        bytemuck::try_cast_slice(bytes).map_err(|_| file.damaged("it is not aligned"))
    }
}

/// A row's id, hash, record end and lookup slots.
const ROW_WEIGHT: u64 = 64;
/// A source's catalog entry and lookup slot.
const SOURCE_WEIGHT: u64 = 48;
