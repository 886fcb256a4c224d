//! Keyword search by reading every text, for the `memory` store.

use ragstone_engine::{Chunk, Result};
use rustc_hash::FxHashMap;
use tantivy::fieldnorm::FieldNormReader;

use super::analysis::{exact_words, variants, variants_text};
use super::bm25::{Inverted, Statistics};
use super::query::Field;
use super::scores::Scores;

/// The terms of one chunk.
#[derive(Debug)]
pub(crate) struct AnalysedText {
    words: Vec<String>,
    variants: FxHashMap<String, u32>,
}

impl AnalysedText {
    pub(crate) fn new(chunk: &Chunk) -> Self {
        let mut text = Self { words: Vec::new(), variants: FxHashMap::default() };
        exact_words(&chunk.indexed_text(), |word| text.words.push(word.to_owned()));
        variants(&variants_text(chunk), |term, _| *text.variants.entry(term.to_owned()).or_default() += 1);
        text
    }

    fn count(&self, field: Field, term: &str) -> u32 {
        match field {
            Field::Words => self.words.iter().filter(|&word| word == term).count() as u32,
            Field::Variants => self.variants.get(term).copied().unwrap_or(0),
        }
    }
}

/// The score of each of `texts`, which are all the chunks of a snapshot; 0 for one that does not match.
pub(crate) fn score_texts(query: &str, texts: &[&AnalysedText]) -> Result<Scores> {
    let lengths = texts.iter().map(|text| FieldNormReader::fieldnorm_to_id(text.words.len() as u32)).collect();
    let index = Texts { texts, lengths };
    let mut scores = Scores::default();
    Statistics::of(&index)?.score(&index, query, &mut scores)?;
    Ok(scores)
}

struct Texts<'a> {
    texts: &'a [&'a AnalysedText],
    lengths: Vec<u8>,
}

impl Inverted for Texts<'_> {
    /// The chunks, and the term's count in each.
    type Postings = (Vec<u32>, Vec<u32>);

    fn lengths(&self) -> &[u8] {
        &self.lengths
    }

    fn find(&self, field: Field, term: &str, found: &mut Vec<Self::Postings>) -> Result<u32> {
        let counts = (0..).zip(self.texts.iter().map(|text| text.count(field, term)));
        let postings: Self::Postings = counts.filter(|&(_, count)| count > 0).unzip();
        let holders = postings.0.len() as u32;
        found.push(postings);
        Ok(holders)
    }

    fn read(&self, (chunks, counts): &Self::Postings, mut block: impl FnMut(u32, &[u32], &[u32])) -> Result<()> {
        block(0, chunks, counts);
        Ok(())
    }

    fn phrase(&self, words: &[String]) -> Result<Vec<u32>> {
        let holds = |text: &AnalysedText| text.words.windows(words.len()).any(|window| window == words);
        Ok((0..).zip(self.texts).filter(|(_, text)| holds(text)).map(|(chunk, _)| chunk).collect())
    }
}
