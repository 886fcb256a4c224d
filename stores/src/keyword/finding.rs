//! The terms that make a chunk a match, for a store whose server keeps the inverted index and adds up the scores.

use ragstone_engine::Chunk;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::analysis::{Language, Variant, exact_words, variants, variants_text};
use super::query::{Field, Query, Quoting, Role};

/// Gives `emit` the words of `chunk` in order, and then its other terms that a query can find it by. The result is the
/// tag of its language.
pub(crate) fn finding_terms(chunk: &Chunk, mut emit: impl FnMut(Field, &str)) -> Option<char> {
    exact_words(&chunk.indexed_text(), |word| emit(Field::Words, word));
    let mut language = None;
    variants(&variants_text(chunk), |term, _| match Variant::language_tag(term) {
        Some(tag) => language = Some(tag),
        None if Variant::can_find(term) => emit(Field::Variants, term),
        None => {}
    });
    language
}

/// A term as a hash of ten lower-case letters and digits, which needs no quoting. It ends in a digit, so that no server's
/// own analysis changes it.
pub(crate) fn lexeme(field: Field, term: &str) -> impl Iterator<Item = char> + use<> {
    let hash = xxh3_64_with_seed(term.as_bytes(), u64::from(field == Field::Words));
    let digit = move |place: u32| char::from_digit((hash >> (5 * place)) as u32 % if place < 9 { 32 } else { 8 }, 32);
    (0..10).filter_map(digit)
}

/// A query, without the terms that only raise a score.
pub(crate) struct Finding {
    /// Each with its spellings in the languages of the index, and its weight.
    pub terms: Vec<(Field, Vec<String>, f32)>,
    pub phrases: Vec<Vec<String>>,
    pub quoting: Quoting,
}

impl Finding {
    /// For an index whose chunks are in the languages of `tags`, the most common first.
    pub fn new(text: &str, tags: &str) -> Self {
        let languages: Vec<_> =
            tags.chars().filter_map(|tag| Language::latin().find(|language| language.tag == tag)).collect();
        let query = Query::new(text, &languages);
        let finding = query.clauses().filter(|(clause, _)| clause.role == Role::Finds && !clause.spellings.is_empty());
        let terms = finding.map(|(clause, weight)| (clause.field, clause.spellings.clone(), weight)).collect();
        Self { terms, phrases: query.phrases, quoting: query.quoting }
    }
}
