//! Keyword search on PostgreSQL's text index, with ragstone's own analysis, so that no language needs to be set.
//!
//! A term's score is its rarity times `ts_rank` of that term alone, which grows ever less with its count, as BM25's does.

use std::collections::BTreeMap;

use ragstone_engine::{Chunk, ChunkId, Filter, KeywordQuery, Result, Scored};

use super::filter::Parameters;
use super::snapshot::View;
use crate::keyword::{Field, Finding, finding_terms, lexeme};
use crate::remote::{signed, unsigned};

/// A `tsvector` keeps no later position, no more of one term, and no more than a megabyte.
const LAST_POSITION: u16 = 16_383;
const MOST_POSITIONS: usize = 255;
const MOST_TERMS: usize = 30_000;
/// Of a long query, only this many of the rarest terms count.
const MOST_QUERY_TERMS: usize = 48;
/// Once the rarer terms of a query have this many holders, the others find candidates only if those are too few.
const MOST_CANDIDATES: i64 = 20_000;
/// How much a chunk's length counts against it.
const LENGTH_WEIGHT: f64 = 0.25;

/// A chunk's terms as its row holds them.
pub(super) struct Terms {
    /// A `tsvector` in binary form; `None` if there are none.
    pub encoded: Option<Vec<u8>>,
    pub words: i32,
    pub language: Option<char>,
}

impl Terms {
    pub fn of(chunk: &Chunk) -> Self {
        let (mut positions, mut words) = (BTreeMap::<String, Vec<u16>>::new(), 0);
        let language = finding_terms(chunk, |field, term| {
            words += i32::from(field == Field::Words);
            let is_full = positions.len() >= MOST_TERMS;
            let Some(held) = (!is_full).then(|| positions.entry(lexeme(field, term).collect()).or_default()) else {
                return;
            };
            // Only words have a place in phrases. The positions of other terms just count them.
            let position =
                if field == Field::Words { words.min(LAST_POSITION.into()) as u16 } else { held.len() as u16 + 1 };
            if held.len() < MOST_POSITIONS && held.last() < Some(&position) {
                held.push(position);
            }
        });
        let mut encoded = (positions.len() as u32).to_be_bytes().to_vec();
        for (lexeme, held) in &positions {
            encoded.extend(lexeme.bytes().chain([0]).chain((held.len() as u16).to_be_bytes()));
            encoded.extend(held.iter().flat_map(|position| position.to_be_bytes()));
        }
        Self { encoded: (!positions.is_empty()).then_some(encoded), words, language }
    }
}

struct Term {
    /// A `tsquery`.
    query: String,
    holders: i64,
    weight: f64,
}

pub(super) struct Keywords<'a> {
    view: &'a View,
    /// The rarest first. None is without holders.
    terms: Vec<Term>,
    /// Each a `tsquery` that every hit must match.
    phrases: Vec<String>,
    is_binding: bool,
}

impl<'a> Keywords<'a> {
    pub fn new(view: &'a View, text: &str) -> Result<Self> {
        let tags = format!("SELECT chr(tag) FROM {}.languages ORDER BY chunks DESC, tag", view.schema);
        let tags: String = view.query(&tags, &[], |row| row.try_get::<_, String>(0))?.concat();
        let Finding { terms, phrases, quoting } = Finding::new(text, &tags);
        let spelt = |field, spellings: &[String], between| {
            Vec::from_iter(spellings.iter().map(|term| String::from_iter(lexeme(field, term)))).join(between)
        };
        let mut queries: Vec<String> =
            terms.iter().map(|(field, spellings, _)| spelt(*field, spellings, " | ")).collect();
        queries.extend(phrases.iter().map(|words| spelt(Field::Words, words, " <-> ")));
        let count = format!(
            "SELECT (SELECT count(*) FROM {}.chunks WHERE terms @@ wanted::tsquery)
            FROM unnest($1::text[]) WITH ORDINALITY AS each (wanted, place) ORDER BY place",
            view.schema
        );
        let holders: Vec<i64> = view.query(&count, &[&queries], |row| row.try_get(0))?;

        let mut counted = queries.into_iter().zip(holders);
        let rarity = |holders: i64| f64::from(crate::keyword::rarity(view.stats.chunks, holders.unsigned_abs()));
        let terms = terms.iter().zip(counted.by_ref()).filter(|(_, (_, holders))| *holders > 0);
        let mut terms: Vec<_> = terms
            .map(|((.., weight), (query, holders))| Term {
                query,
                holders,
                weight: f64::from(*weight) * rarity(holders),
            })
            .collect();
        terms.sort_by_key(|term| term.holders);
        terms.truncate(MOST_QUERY_TERMS);
        let (phrases, holders): (_, Vec<_>) = counted.filter(|&(_, holders)| quoting.requires(holders > 0)).unzip();
        Ok(Self { view, terms, phrases, is_binding: holders.iter().any(|&holders| holders > 0) })
    }

    /// Scores the chunks that `chosen` admits, have one of the first `finding` terms and have every phrase.
    fn scored(&self, finding: usize, k: usize, mut parameters: Parameters, chosen: &str) -> Result<Vec<Scored>> {
        if finding == 0 {
            return Ok(Vec::new());
        }
        let any: Vec<&str> = self.terms[..finding].iter().map(|term| term.query.as_str()).collect();
        let wanted: String = self.phrases.iter().map(|phrase| format!(" & ({phrase})")).collect();
        let wanted = parameters.add(format!("({}){wanted}", any.join(" | ")));
        let mut part = |term: &Term| {
            // The rank of several spellings is their mean, and a chunk has only one.
            let spellings = term.query.split('|').count() as f64;
            let (query, weight) = (parameters.add(term.query.clone()), parameters.add(10.0 * term.weight * spellings));
            format!("{weight}::float8 * ts_rank(terms, (SELECT {query}::text::tsquery))")
        };
        let sum = self.terms.iter().map(&mut part).collect::<Vec<_>>().join(" + ");
        let per_word = parameters.add(LENGTH_WEIGHT * self.view.stats.chunks as f64 / self.view.words.max(1) as f64);
        let limit = parameters.add(i64::try_from(k).unwrap_or(i64::MAX));
        let sql = format!(
            "SELECT id, (({sum}) / ({} + {per_word}::float8 * words))::float4 AS score FROM {}.chunks
            WHERE terms @@ (SELECT {wanted}::text::tsquery) AND {chosen} ORDER BY score DESC, id LIMIT {limit}",
            1.0 - LENGTH_WEIGHT,
            self.view.schema
        );
        self.view.query(&sql, &parameters.as_slice(), |row| {
            Ok(Scored { id: unsigned(row.try_get(0)?), score: row.try_get(1)? })
        })
    }
}

impl KeywordQuery for Keywords<'_> {
    fn top(&mut self, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>> {
        let best = |finding| {
            let mut parameters = Parameters::default();
            let passing = parameters.passing(&self.view.schema, filter);
            self.scored(finding, k, parameters, &passing)
        };
        let mut candidates = 0;
        let is_needed = |term: &&Term| {
            candidates += term.holders;
            candidates - term.holders < MOST_CANDIDATES
        };
        let rare = self.terms.iter().take_while(is_needed).count();
        match best(rare)? {
            hits if hits.len() < k && rare < self.terms.len() => best(self.terms.len()),
            hits => Ok(hits),
        }
    }

    fn scores(&mut self, ids: &[ChunkId]) -> Result<Vec<f32>> {
        let mut parameters = Parameters::default();
        let chosen = format!("id = ANY({})", parameters.add(Vec::from_iter(ids.iter().copied().map(signed))));
        let scored = self.scored(self.terms.len(), ids.len(), parameters, &chosen)?;
        let scores: BTreeMap<_, _> = scored.into_iter().map(|Scored { id, score }| (id, score)).collect();
        Ok(ids.iter().map(|id| scores.get(id).copied().unwrap_or(0.0)).collect())
    }

    fn is_binding(&self) -> bool {
        self.is_binding
    }
}
