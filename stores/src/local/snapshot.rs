//! One commit of the `local` store: each question is put to every segment, and the answers are merged.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use ragstone_engine::{
    ChunkId, Effort, Fetched, Filter, KeywordQuery, ModelId, Result, Scored, Snapshot, SourceEntry, SourceStream,
    Stats, TextHash, Vectors,
};
use ragstone_kernels::search::prefetch;
use tantivy::{DocAddress, SegmentReader};

use super::file::{FileRef, Kind};
use super::folder::Folder;
use super::manifest::Commit;
use super::segment::{FIELDS, Segment, Sources, guarded};
use crate::keyword::{KeywordIndex, Matches, matching_spans};
use crate::vector_index::RowSet;
use crate::{filtering, get_or_try_init, validate};

/// While one vector is copied, the one this many places later is loaded.
const VECTORS_AHEAD: usize = 6;

pub(super) struct LocalSnapshot {
    pub(super) commit: Commit,
    /// The largest first, since that is where an id most likely is.
    pub(super) segments: Vec<Segment>,
    keyword: OnceLock<KeywordIndex>,
    keys: OnceLock<Vec<String>>,
    /// The longest sample that was asked for.
    sample: Mutex<Vec<ChunkId>>,
}

impl LocalSnapshot {
    pub(super) fn open(folder: &Folder, commit: &Commit, earlier: &[Segment]) -> Result<Self> {
        let mut segments = commit.open(folder, earlier)?;
        segments.sort_by_key(|segment| std::cmp::Reverse(segment.live_rows()));
        let (keyword, keys, sample) = Default::default();
        Ok(Self { commit: commit.clone(), segments, keyword, keys, sample })
    }

    /// The number of the first segment in which `find` finds something, and that thing.
    #[inline]
    fn first<'a, T>(&'a self, find: impl Fn(&'a Segment) -> Result<Option<T>>) -> Result<Option<(usize, T)>> {
        for (number, segment) in self.segments.iter().enumerate() {
            if let Some(found) = find(segment)? {
                return Ok(Some((number, found)));
            }
        }
        Ok(None)
    }

    /// The segment number and row of each chunk.
    fn locate(&self, ids: &[ChunkId]) -> Result<Vec<Option<(usize, u32)>>> {
        if let Some(largest) = self.segments.first() {
            largest.prefetch_rows(ids);
        }
        let mut places = Vec::with_capacity(ids.len());
        for &id in ids {
            places.push(self.first(|segment| segment.row(id))?);
        }
        Ok(places)
    }

    fn vector(&self, (number, row): (usize, u32)) -> Result<Option<Vec<f32>>> {
        let vector = self.segments[number].vector(row)?;
        Ok((!vector.is_empty()).then(|| vector.to_vec()))
    }

    fn keyword_index(&self) -> Result<&KeywordIndex> {
        get_or_try_init(&self.keyword, || KeywordIndex::new(&self.text_readers()?, FIELDS.keyword))
    }

    fn text_readers(&self) -> Result<Vec<SegmentReader>> {
        self.segments.iter().map(|segment| segment.text_reader().cloned()).collect()
    }

    fn chunk_count(&self) -> usize {
        self.segments.iter().map(Segment::live_rows).sum()
    }
}

impl Snapshot for LocalSnapshot {
    fn model(&self) -> Option<ModelId> {
        self.commit.model.clone()
    }

    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>> {
        let (sources, prefix) = (Sources::starting_at(&self.segments, prefix)?, prefix.to_owned());
        let within =
            sources.take_while(move |next| next.as_ref().map_or(true, |(_, next)| next.name.starts_with(&prefix)));
        Ok(Box::new(within.map(|next| Ok(next?.1.to_entry()))))
    }

    fn source(&self, name: &str) -> Result<Option<SourceEntry>> {
        Ok(self.first(|segment| segment.source(name))?.map(|(_, (_, source))| source.to_entry()))
    }

    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>> {
        let Some((number, (_, source))) = self.first(|segment| segment.source(source))? else { return Ok(Vec::new()) };
        source.rows.map(|row| self.segments[number].id(row)).collect()
    }

    fn nearest(&self, query: &[f32], k: usize, filter: Option<&Filter>, effort: Effort) -> Result<Vec<Scored>> {
        if !validate::query(self.commit.model.as_ref(), query)? {
            return Ok(Vec::new());
        }
        if let [only] = self.segments.as_slice() {
            return only.nearest(query, k, filter, effort);
        }
        let mut best = Vec::new();
        for segment in &self.segments {
            best.extend(segment.nearest(query, k, filter, effort)?);
        }
        best.sort_by(Scored::rank);
        best.truncate(k);
        Ok(best)
    }

    fn fetch(&self, ids: &[ChunkId], with_vectors: bool) -> Result<Vec<Option<Fetched>>> {
        let fetch = |(number, row): (usize, u32)| {
            let vector = if with_vectors { self.vector((number, row))? } else { None };
            Ok(Fetched { chunk: self.segments[number].chunk(row)?, vector })
        };
        self.locate(ids)?.into_iter().map(|place| place.map(fetch).transpose()).collect()
    }

    fn stats(&self) -> Result<Stats> {
        let is_vectors = |file: &FileRef| matches!(file.kind, Kind::Vectors | Kind::Index);
        Ok(Stats {
            sources: self.segments.iter().map(|segment| segment.live_sources() as u64).sum(),
            chunks: self.chunk_count() as u64,
            bytes: Some(self.commit.files().map(FileRef::size_on_disk).sum()),
            vector_bytes: Some(self.commit.files().filter(is_vectors).map(FileRef::size_on_disk).sum()),
        })
    }

    fn keyword(&self, query: &str) -> Result<Option<Box<dyn KeywordQuery + '_>>> {
        let matches = guarded(&self.segments, || self.keyword_index()?.search(query))?;
        Ok(Some(Box::new(LocalQuery { snapshot: self, matches })))
    }

    fn complete(&self, query: &str) -> Result<Option<String>> {
        guarded(&self.segments, || self.keyword_index()?.complete(query))
    }

    fn highlights(&self, query: &str, text: &str) -> Vec<Range<usize>> {
        matching_spans(query, text)
    }

    fn vectors(&self, ids: &[ChunkId]) -> Result<Vectors> {
        let dimension = self.commit.dimension();
        let mut values = Vec::with_capacity(ids.len() * dimension);
        let places = self.locate(ids)?;
        let vector = |(number, row): (usize, u32)| {
            &self.segments[number].vector_values()[row as usize * dimension..][..dimension]
        };
        for (index, place) in places.iter().enumerate() {
            if let Some(&Some(soon)) = places.get(index + VECTORS_AHEAD) {
                prefetch(vector(soon));
            }
            match *place {
                Some(place) => values.extend_from_slice(vector(place)),
                None => values.resize(values.len() + dimension, 0.0),
            }
        }
        Vectors::from_flat(dimension, values)
    }

    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        let count = count.min(self.chunk_count());
        let mut sample = self.sample.lock();
        if sample.len() < count {
            let mut ids = Vec::new();
            for segment in &self.segments {
                ids.extend(segment.lowest_ids(count)?);
            }
            ids.sort_unstable();
            ids.truncate(count);
            *sample = ids;
        }
        Ok(sample.iter().copied().take(count).collect())
    }

    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        let vector = |&hash| self.first(|segment| segment.row_with_text(hash))?.map_or(Ok(None), |at| self.vector(at));
        hashes.iter().map(vector).collect()
    }

    fn keys(&self) -> Result<Option<Vec<String>>> {
        let read = || guarded(&self.segments, || filtering::keys(&self.text_readers()?, FIELDS.metadata));
        Ok(Some(get_or_try_init(&self.keys, read)?.clone()))
    }
}

struct LocalQuery<'a> {
    snapshot: &'a LocalSnapshot,
    matches: Matches<'a>,
}

impl KeywordQuery for LocalQuery<'_> {
    fn top(&mut self, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>> {
        let segments = &self.snapshot.segments;
        let passing: Option<Vec<Arc<RowSet>>> =
            filter.map(|filter| segments.iter().map(|segment| segment.passing(filter)).collect()).transpose()?;
        let ids: Vec<_> = segments.iter().map(Segment::id_values).collect();
        let allowed =
            |at: DocAddress| passing.as_ref().is_none_or(|rows| rows[at.segment_ord as usize].contains(at.doc_id));
        let id = |at: DocAddress| ChunkId(ids[at.segment_ord as usize][at.doc_id as usize]);
        guarded(segments, || Ok(self.matches.top(k, allowed, id)))
    }

    fn scores(&mut self, ids: &[ChunkId]) -> Result<Vec<f32>> {
        let score = |(number, row): (usize, u32)| self.matches.score(DocAddress::new(number as u32, row));
        Ok(self.snapshot.locate(ids)?.into_iter().map(|place| place.map_or(0.0, score)).collect())
    }

    fn is_binding(&self) -> bool {
        self.matches.is_binding()
    }
}
