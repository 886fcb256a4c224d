//! BM25, a term at a time, over any inverted index.

use std::cmp::Reverse;

use ragstone_engine::Result;
use tantivy::fieldnorm::FieldNormReader;

use super::analysis::{Language, Variant};
use super::query::{Among, Field, INNER_WORD, Query, Role};
use super::scores::Scores;

/// How slowly the repeats of a term stop counting.
const K1: f32 = 1.2;
/// How much a chunk's length counts against it. Less than for whole documents, since chunks have a bounded length.
const B: f32 = 0.45;

/// An inverted index whose chunks are numbered from 0.
pub trait Inverted {
    /// The chunks that hold one term.
    type Postings;

    /// Each chunk's number of words as a tantivy fieldnorm id. It is 0 for a deleted chunk, which then counts nowhere.
    fn lengths(&self) -> &[u8];

    /// Appends the postings of a term, and returns how many chunks hold it.
    fn find(&self, field: Field, term: &str, found: &mut Vec<Self::Postings>) -> Result<u32>;

    /// Gives `block` runs of chunks, as a number to add and the rest of each chunk's, with the term's count in each.
    fn read(&self, postings: &Self::Postings, block: impl FnMut(u32, &[u32], &[u32])) -> Result<()>;

    /// The chunks, ascending, that hold these words in a row.
    fn phrase(&self, words: &[String]) -> Result<Vec<u32>>;
}

/// What BM25 knows of a whole index.
pub struct Statistics {
    chunks: u32,
    english_chunks: u32,
    languages: Vec<Language>,
    /// For each length, the count at which a term earns half its weight.
    half_counts: [f32; 256],
}

impl Statistics {
    pub fn of(index: &impl Inverted) -> Result<Self> {
        let mut histogram = [0_u32; 256];
        index.lengths().iter().for_each(|&id| histogram[usize::from(id)] += 1);
        let length = |id: usize| f64::from(FieldNormReader::id_to_fieldnorm(id as u8));
        let chunks: u32 = histogram[1..].iter().sum();
        let words: f64 = histogram.iter().enumerate().map(|(id, &count)| length(id) * f64::from(count)).sum();
        let mean = words / f64::from(chunks.max(1));
        let mut half_counts = std::array::from_fn(|id| K1 * (1.0 - B + B * (length(id) / mean) as f32));
        half_counts[0] = f32::INFINITY;

        let mut written = Vec::new();
        for language in Language::latin() {
            written
                .push((language, index.find(Field::Variants, &Variant::Written(language).spelt(), &mut Vec::new())?));
        }
        written.retain(|&(_, count)| count > 0);
        written.sort_by_key(|&(_, count)| Reverse(count));
        let english = written.iter().find(|(language, _)| *language == Language::ENGLISH);
        let english_chunks = english.map_or(0, |&(_, count)| count);
        let languages = written.into_iter().map(|(language, _)| language).collect();
        Ok(Self { chunks, english_chunks, languages, half_counts })
    }

    /// Scores every chunk of `index` for the query `text`, into `scores`.
    pub fn score(&self, index: &impl Inverted, text: &str, scores: &mut Scores) -> Result<()> {
        let query = Query::new(text, &self.languages);
        let lengths = index.lengths();
        scores.reset(lengths.len());
        let mut found = Vec::new();
        for (fragments, among) in &query.inner_words {
            let holders = holders_of_all(index, fragments)?;
            let weight = INNER_WORD * (K1 + 1.0) * self.rarity(holders.len() as u32, *among);
            let earned =
                |&chunk: &u32| (chunk, weight / (1.0 + self.half_counts[usize::from(lengths[chunk as usize])]));
            scores.add(Role::Finds, holders.iter().map(earned));
        }
        for (clause, weight) in query.clauses() {
            found.clear();
            let holders = clause.spellings.iter().map(|term| index.find(clause.field, term, &mut found));
            let weight = weight * (K1 + 1.0) * self.rarity(holders.sum::<Result<u32>>()?, clause.among);
            for postings in &found {
                index.read(postings, |base, chunks, counts| {
                    let earned = chunks.iter().zip(counts).filter_map(|(&chunk, &count)| {
                        let chunk = base.wrapping_add(chunk);
                        let half_count = self.half_counts[usize::from(*lengths.get(chunk as usize)?)];
                        Some((chunk, weight * count as f32 / (count as f32 + half_count)))
                    });
                    scores.add(clause.role, earned);
                })?;
            }
        }
        for words in &query.phrases {
            let mut holders = index.phrase(words)?;
            holders.retain(|&chunk| lengths.get(chunk as usize).is_some_and(|&length| length > 0));
            if query.quoting.requires(!holders.is_empty()) {
                scores.keep_only(&holders);
                scores.is_binding |= !holders.is_empty();
            }
        }
        Ok(())
    }

    fn rarity(&self, holders: u32, among: Among) -> f32 {
        let chunks = match among {
            Among::All => self.chunks,
            Among::English => self.english_chunks,
            Among::NotEnglish => self.chunks.saturating_sub(self.english_chunks),
        };
        rarity(chunks.into(), holders.into())
    }
}

/// BM25's weight of a term that this many of the `chunks` hold.
pub(crate) fn rarity(chunks: u64, holders: u64) -> f32 {
    ((chunks.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
}

/// The live chunks that have every one of these variants, ascending.
fn holders_of_all(index: &impl Inverted, terms: &[String]) -> Result<Vec<u32>> {
    let mut common: Option<Vec<u32>> = None;
    for term in terms {
        let (mut found, mut holders) = (Vec::new(), Vec::new());
        index.find(Field::Variants, term, &mut found)?;
        for postings in &found {
            index.read(postings, |base, chunks, _| {
                holders.extend(chunks.iter().map(|chunk| base.wrapping_add(*chunk)))
            })?;
        }
        holders.retain(|chunk| match &common {
            Some(common) => common.binary_search(chunk).is_ok(),
            None => index.lengths().get(*chunk as usize).is_some_and(|&length| length > 0),
        });
        common = Some(holders);
    }
    Ok(common.unwrap_or_default())
}
