//! What the index holds.

use ragstone_engine::{Error, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Nothing, within};
use crate::refusal::Refusal;
use crate::state::State;

const MOST_SOURCES: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SourcesRequest {
    /// Lists only the names that start with this.
    #[serde(default)]
    prefix: String,
    /// How many to skip.
    #[serde(default)]
    offset: usize,
    /// How many to give.
    #[serde(default = "usual_limit")]
    #[schemars(range(min = 1, max = MOST_SOURCES))]
    limit: usize,
}

fn usual_limit() -> usize {
    100
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Sources {
    sources: Vec<Source>,
    /// Whether more follow.
    more: bool,
}

pub(super) fn sources(
    state: &State,
    SourcesRequest { prefix, offset, limit }: SourcesRequest,
) -> Result<Sources, Refusal> {
    let (sources, more) = state.index.source_page(&prefix, offset, within("limit", limit, 1..=MOST_SOURCES)?)?;
    Ok(Sources { sources, more })
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Status {
    /// Files that gave text, and documents added by id.
    sources: u64,
    /// Files that gave none.
    skipped: u64,
    chunks: u64,
    /// What the store takes, if it can tell.
    bytes: Option<u64>,
    /// The store's id; null before the first commit.
    store: Option<String>,
    /// The model of the vectors; null before the first commit, and `none` for keyword search alone.
    model: Option<String>,
    /// The metadata keys that a filter can name, if the store can tell.
    keys: Option<Vec<String>>,
    /// Whether a language model answers. Otherwise answers are quotes.
    llm: bool,
    /// Whether documents may be added and removed.
    writable: bool,
}

pub(super) fn status(State { index, options, .. }: &State, _: Nothing) -> Result<Status, Refusal> {
    let empty = Status { llm: options.llm.is_some(), writable: options.may_write, ..Status::default() };
    let ragstone_engine::Status { sources, skipped, chunks, bytes, store, model, .. } = match index.status() {
        Err(Error::NoIndex { .. }) => return Ok(empty),
        status => status?,
    };
    let (store, model, keys) = (Some(store), Some(model.name), index.snapshot()?.keys()?);
    Ok(Status { sources, skipped, chunks, bytes, store, model, keys, ..empty })
}
