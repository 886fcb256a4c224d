//! Keyword search over tantivy segments.

use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{ChunkId, Error, Result, Scored};
use tantivy::postings::TermInfo;
use tantivy::query::{EnableScoring, PhraseQuery, Query, TermQuery};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocAddress, InvertedIndexReader, SegmentReader, Term};

use super::bm25::{Inverted, Statistics};
use super::completion::complete;
use super::fields::KeywordFields;
use super::query::Field;
use super::scores::Scores;

/// The keyword side of one snapshot. Deleted documents count nowhere, so scores do not depend on the index's history.
pub(crate) struct KeywordIndex {
    segments: Segments,
    statistics: Statistics,
    spare_scores: Mutex<Vec<Scores>>,
}

impl KeywordIndex {
    /// Reads a byte a document. A [`DocAddress`] names a segment by its place in `readers`.
    pub(crate) fn new(readers: &[SegmentReader], fields: KeywordFields) -> Result<Self> {
        let segments = Segments::open(readers, fields).map_err(Error::store)?;
        Ok(Self { statistics: Statistics::of(&segments)?, segments, spare_scores: Mutex::default() })
    }

    /// Scores every document for `query`.
    pub(crate) fn search(&self, query: &str) -> Result<Matches<'_>> {
        let mut scores = self.spare_scores.lock().pop().unwrap_or_default();
        self.statistics.score(&self.segments, query, &mut scores)?;
        Ok(Matches { index: self, scores })
    }

    /// `query` with its last word finished, if that is only the beginning of words here.
    pub(crate) fn complete(&self, query: &str) -> Result<Option<String>> {
        let holds = |word: &str| Ok(self.segments.find(Field::Words, word, &mut Vec::new())? > 0);
        complete(query, self.segments.list.iter().map(|segment| &*segment.words), holds)
    }
}

/// The scores of one query.
pub(crate) struct Matches<'a> {
    index: &'a KeywordIndex,
    scores: Scores,
}

impl Matches<'_> {
    pub(crate) fn is_binding(&self) -> bool {
        self.scores.is_binding
    }

    /// The best `k` matches that are `allowed`. The closures see only documents that could be among them.
    pub(crate) fn top(
        &self,
        k: usize,
        allowed: impl Fn(DocAddress) -> bool,
        id: impl Fn(DocAddress) -> ChunkId,
    ) -> Vec<Scored> {
        if k == 0 {
            return Vec::new();
        }
        let segments = &self.index.segments;
        let mut best: Vec<(f32, DocAddress)> = Vec::new();
        let (mut least, mut room) = (f32::MIN_POSITIVE, k.saturating_mul(2));
        // Ties with the last place stay, so that ids are read for the finalists only.
        let prune = |best: &mut Vec<(f32, DocAddress)>, least: &mut f32, room: usize| {
            if best.len() > room {
                *least = best.select_nth_unstable_by(k - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
                best.retain(|&(score, _)| score >= *least);
            }
        };
        for (first, scores) in self.scores.blocks() {
            // Unlike `any`, a fold is vectorised.
            if !scores.iter().fold(false, |any, score| any | (*score >= least)) {
                continue;
            }
            for (chunk, &score) in (first..).zip(scores) {
                if score >= least
                    && let address = segments.address(chunk)
                    && allowed(address)
                {
                    best.push((score, address));
                    if best.len() > room {
                        prune(&mut best, &mut least, room);
                        room = room.max(best.len() * 2);
                    }
                }
            }
        }
        prune(&mut best, &mut least, k);
        let mut best: Vec<_> = best.into_iter().map(|(score, address)| Scored { id: id(address), score }).collect();
        best.sort_unstable_by(Scored::rank);
        best.truncate(k);
        best
    }

    /// The score of a document; 0 if it does not match.
    pub(crate) fn score(&self, address: DocAddress) -> f32 {
        let segment = self.index.segments.list.get(address.segment_ord as usize);
        let score = |segment: &Segment| self.scores.values().get(segment.base as usize + address.doc_id as usize);
        segment.and_then(score).copied().unwrap_or(0.0)
    }
}

impl Drop for Matches<'_> {
    fn drop(&mut self) {
        self.index.spare_scores.lock().push(std::mem::take(&mut self.scores));
    }
}

/// Segments whose documents are numbered one after the other.
struct Segments {
    fields: KeywordFields,
    list: Vec<Segment>,
    lengths: Vec<u8>,
}

struct Segment {
    reader: SegmentReader,
    /// The number of its first document.
    base: u32,
    words: Arc<InvertedIndexReader>,
    variants: Arc<InvertedIndexReader>,
}

struct Postings {
    segment: usize,
    field: Field,
    term: TermInfo,
}

impl Segment {
    fn field(&self, field: Field) -> &InvertedIndexReader {
        match field {
            Field::Words => &self.words,
            Field::Variants => &self.variants,
        }
    }
}

impl Segments {
    fn open(readers: &[SegmentReader], fields: KeywordFields) -> tantivy::Result<Self> {
        let (mut list, mut lengths) = (Vec::new(), Vec::new());
        for reader in readers {
            list.push(Segment {
                reader: reader.clone(),
                base: lengths.len() as u32,
                words: reader.inverted_index(fields.words)?,
                variants: reader.inverted_index(fields.variants)?,
            });
            let norms = reader.get_fieldnorms_reader(fields.words)?;
            let is_alive = |doc| doc < norms.num_docs() && !reader.is_deleted(doc);
            lengths.extend((0..reader.max_doc()).map(|doc| if is_alive(doc) { norms.fieldnorm_id(doc) } else { 0 }));
        }
        Ok(Self { fields, list, lengths })
    }

    fn address(&self, chunk: u32) -> DocAddress {
        let segment = self.list.partition_point(|segment| segment.base <= chunk) - 1;
        DocAddress::new(segment as u32, chunk - self.list[segment].base)
    }

    fn blocks(
        &self,
        postings: &Postings,
        record: IndexRecordOption,
        mut block: impl FnMut(u32, &[u32], &[u32]),
    ) -> Result<()> {
        let segment = &self.list[postings.segment];
        let field = segment.field(postings.field);
        let mut blocks = field.read_block_postings_from_terminfo(&postings.term, record).map_err(Error::store)?;
        while !blocks.docs().is_empty() {
            block(segment.base, blocks.docs(), blocks.freqs());
            blocks.advance();
        }
        Ok(())
    }
}

impl Inverted for Segments {
    type Postings = Postings;

    fn lengths(&self) -> &[u8] {
        &self.lengths
    }

    fn find(&self, field: Field, term: &str, found: &mut Vec<Postings>) -> Result<u32> {
        let mut holders = 0;
        for (place, segment) in self.list.iter().enumerate() {
            let Some(term) = segment.field(field).terms().get(term).map_err(Error::store)? else { continue };
            let postings = Postings { segment: place, field, term };
            if segment.reader.has_deletes() {
                let lengths = &self.lengths[segment.base as usize..];
                self.blocks(&postings, IndexRecordOption::Basic, |_, docs, _| {
                    let is_alive = |doc: &&u32| lengths.get(**doc as usize).is_some_and(|&length| length > 0);
                    holders += docs.iter().filter(is_alive).count() as u32;
                })?;
            } else {
                holders += postings.term.doc_freq;
            }
            found.push(postings);
        }
        Ok(holders)
    }

    fn read(&self, postings: &Postings, block: impl FnMut(u32, &[u32], &[u32])) -> Result<()> {
        self.blocks(postings, IndexRecordOption::WithFreqs, block)
    }

    fn phrase(&self, words: &[String]) -> Result<Vec<u32>> {
        let term = |word: &String| Term::from_field_text(self.fields.words, word);
        let query: Box<dyn Query> = match words {
            [word] => Box::new(TermQuery::new(term(word), IndexRecordOption::Basic)),
            _ => Box::new(PhraseQuery::new(words.iter().map(term).collect())),
        };
        let mut holders = Vec::new();
        for Segment { reader, base, .. } in &self.list {
            let weight = query.weight(EnableScoring::disabled_from_schema(reader.schema())).map_err(Error::store)?;
            let mut add = |docs: &[u32]| holders.extend(docs.iter().map(|doc| base + doc));
            weight.for_each_no_score(reader, &mut add).map_err(Error::store)?;
        }
        Ok(holders)
    }
}
