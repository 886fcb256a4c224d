//! Searching, and reading round a hit.

use axum::http::StatusCode;
use ragstone_engine::{Hit, Mode, Search};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::within;
use crate::refusal::Refusal;
use crate::state::State;

const MOST_HITS: usize = 1000;
const FURTHEST_OFFSET: usize = 10_000;
const MOST_NEIGHBOURS: u32 = 5;
const MOST_READ: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SearchRequest {
    /// Words in double quotes are a phrase.
    #[schemars(length(min = 1))]
    query: String,
    /// How many hits to give; 10 by default.
    #[schemars(range(min = 1, max = MOST_HITS))]
    k: Option<usize>,
    /// Searches only what passes.
    #[schemars(example = &"ext = 'md'")]
    filter: Option<String>,
    /// How many hits to skip.
    #[schemars(range(max = FURTHEST_OFFSET))]
    offset: Option<usize>,
    mode: Option<Mode>,
    /// How many chunks on either side to give with each hit.
    #[schemars(range(max = MOST_NEIGHBOURS))]
    neighbours: Option<u32>,
    /// Whether a cross-encoder reads the best candidates: slower, and often better. The server must allow it.
    rerank: Option<bool>,
    /// Whether the last word may be unfinished, as while the user types.
    complete: Option<bool>,
    /// Whether to give `highlights`.
    highlight: Option<bool>,
    /// Whether to give `explanation`.
    explain: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Hits {
    /// Best first.
    hits: Vec<Passage>,
    /// What was searched for, if `complete` has changed the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    completed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Passage {
    #[serde(flatten)]
    hit: Hit,
    /// Where it is, for people.
    location: String,
    /// The start and end of each part of `text` that matches the query, counted in Unicode code points.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    highlights: Vec<[usize; 2]>,
}

impl From<Hit> for Passage {
    fn from(hit: Hit) -> Self {
        let (mut byte, mut count) = (0, 0);
        let mut counted = |at: usize| {
            count += hit.text.get(std::mem::replace(&mut byte, at)..at).map_or(0, |part| part.chars().count());
            count
        };
        let highlights = hit.highlights.iter().map(|span| [counted(span.start), counted(span.end)]).collect();
        Self { location: hit.location(), highlights, hit }
    }
}

/// An empty field of a form is no filter.
pub(super) fn filtered<'a>(search: Search<'a>, filter: Option<&str>) -> Search<'a> {
    filter.into_iter().filter(|filter| !filter.trim().is_empty()).fold(search, Search::filter)
}

pub(super) fn search(state: &State, request: SearchRequest) -> Result<Hits, Refusal> {
    if request.rerank == Some(true) && !state.options.may_rerank {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "this server does not rerank; start it with --rerank"));
    }
    let completed =
        if request.complete == Some(true) { state.index.snapshot()?.complete(&request.query)? } else { None };
    let mut search =
        filtered(state.index.search(completed.clone().unwrap_or(request.query)), request.filter.as_deref())
            .limit(within("k", request.k.unwrap_or(10), 1..=MOST_HITS)?)
            .offset(within("offset", request.offset.unwrap_or(0), 0..=FURTHEST_OFFSET)?)
            .neighbours(within("neighbours", request.neighbours.unwrap_or(0), 0..=MOST_NEIGHBOURS)?)
            .mode(request.mode.unwrap_or_default());
    let switches = [request.rerank, request.highlight, request.explain];
    for (is_on, turn_on) in switches.into_iter().zip([Search::rerank, Search::highlight, Search::explain]) {
        search = if is_on == Some(true) { turn_on(search) } else { search };
    }
    Ok(Hits { hits: search.run()?.into_iter().map(Passage::from).collect(), completed })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadRequest {
    /// A source's name in the index. No file is opened.
    source: String,
    /// The hit's, if it has one.
    document: Option<String>,
    /// The hit's. Without it, the source is read from its start.
    position: Option<u32>,
    /// How many chunks before it to give; 2 by default.
    #[schemars(range(max = MOST_READ))]
    before: Option<usize>,
    /// How many chunks after it to give; 2 by default.
    #[schemars(range(max = MOST_READ))]
    after: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Excerpt {
    /// In the source's order.
    chunks: Vec<Passage>,
    /// Whether the source goes on after them.
    more: bool,
}

pub(super) fn read(state: &State, request: ReadRequest) -> Result<Excerpt, Refusal> {
    let reach = |name, count: Option<usize>| within(name, count.unwrap_or(2), 0..=MOST_READ);
    let span = [reach("before", request.before)?, reach("after", request.after)?];
    let excerpt = state.index.read(&request.source, request.document.as_deref(), request.position, span)?;
    Ok(Excerpt { more: excerpt.next.is_some(), chunks: excerpt.chunks.into_iter().map(Passage::from).collect() })
}
