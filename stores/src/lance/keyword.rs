//! Keyword search on Lance's inverted index, with ragstone's own analysis, so that no language needs to be set.

use std::collections::{BTreeMap, HashMap};

use lance::dataset::scanner::{RowAddrMask, RowAddrTreeMap};
use lance_index::scalar::FullTextSearchQuery;
use lance_index::scalar::inverted::query::{BooleanQuery, FtsQuery, MatchQuery, Occur, PhraseQuery};
use ragstone_engine::{Chunk, ChunkId, Filter, KeywordQuery, Result, Scored};

use super::snapshot::View;
use super::table::TERMS;
use crate::keyword::{Field, Finding, finding_terms, lexeme};

/// The chunk's words in order and then its other terms, and the tag of its language.
pub(super) fn terms_of(chunk: &Chunk) -> (String, Option<char>) {
    let mut terms = String::new();
    let language = finding_terms(chunk, |field, term| terms.extend(lexeme(field, term).chain([' '])));
    (terms, language)
}

pub(super) struct Keywords<'a> {
    view: &'a View,
    /// `None` if nothing can match.
    query: Option<FtsQuery>,
    is_binding: bool,
}

impl<'a> Keywords<'a> {
    pub fn new(view: &'a View, text: &str) -> Result<Self> {
        let Finding { terms, phrases, quoting } = Finding::new(text, view.languages()?);
        let spelt =
            |field, terms: &[String]| String::from_iter(terms.iter().flat_map(|term| lexeme(field, term).chain([' '])));
        let mut by_weight = BTreeMap::<u32, String>::new();
        for (field, spellings, weight) in &terms {
            *by_weight.entry(weight.to_bits()).or_default() += &spelt(*field, spellings);
        }
        let any = |(weight, terms)| MatchQuery::new(terms).with_column(column()).with_boost(f32::from_bits(weight));
        let mut clauses = Vec::from_iter(by_weight.into_iter().map(|terms| (Occur::Should, any(terms).into())));
        let mut is_binding = false;
        for words in &phrases {
            let phrase = FtsQuery::from(PhraseQuery::new(spelt(Field::Words, words)).with_column(column()));
            let is_held = !found(view, &phrase, 1, None)?.is_empty();
            is_binding |= is_held;
            clauses.extend(quoting.requires(is_held).then_some((Occur::Must, phrase)));
        }
        Ok(Self { view, query: (!clauses.is_empty()).then(|| BooleanQuery::new(clauses).into()), is_binding })
    }
}

fn column() -> Option<String> {
    Some(TERMS.to_owned())
}

fn found(view: &View, query: &FtsQuery, k: usize, mask: Option<RowAddrMask>) -> Result<Vec<Scored>> {
    let query = FullTextSearchQuery::new_query(query.clone()).limit(i64::try_from(k).ok());
    // Lance adds up a score in an order that depends on its plan. Without the last bits, equal chunks still tie.
    let rounded = |score: f32| f32::from_bits((score.to_bits() + 0x200) & !0x3FF);
    view.scored("_score", rounded, move |scanner| {
        if let Some(mask) = mask {
            scanner.with_row_id_prefilter(mask);
        }
        scanner.prefilter(true).full_text_search(query)
    })
}

impl KeywordQuery for Keywords<'_> {
    fn top(&mut self, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>> {
        let (Some(query), view) = (&self.query, self.view) else { return Ok(Vec::new()) };
        let passing = filter.map(|filter| view.passing(filter)).transpose()?;
        let most = passing.as_ref().map_or(view.row_count(), |passing| passing.count);
        view.settled(k, most, |count| found(view, query, count, passing.as_ref().map(|passing| passing.mask())))
    }

    fn scores(&mut self, ids: &[ChunkId]) -> Result<Vec<f32>> {
        let rows = Vec::from_iter(self.view.rows_of(ids)?.into_iter().flatten());
        let Some(query) = self.query.as_ref().filter(|_| !rows.is_empty()) else { return Ok(vec![0.0; ids.len()]) };
        let mask = RowAddrMask::from_allowed(RowAddrTreeMap::from_iter(&rows));
        let scored = found(self.view, query, rows.len(), Some(mask))?;
        let scores: HashMap<_, _> = scored.into_iter().map(|Scored { id, score }| (id, score)).collect();
        Ok(ids.iter().map(|id| scores.get(id).copied().unwrap_or(0.0)).collect())
    }

    fn is_binding(&self) -> bool {
        self.is_binding
    }
}
