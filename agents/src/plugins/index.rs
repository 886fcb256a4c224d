//! The tools that read the index, for agents and for the MCP server. None opens a file.

use std::sync::Arc;

use ragstone_chat::Passage;
use ragstone_engine::{BoxError, Index, Mode};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{AgentError, Context, Plugin, Shared, Tool, ToolReply, tool};

const MOST_CHUNKS: usize = 20;
const SOURCES_A_PAGE: usize = 100;

pub(super) struct IndexTools;

impl Plugin for IndexTools {
    fn start(&self, shared: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let [searched, opened, listed] = [(); 3].map(|()| shared.index.clone());
        Ok(vec![
            tool(
                "search",
                "Search the user's indexed documents by meaning and by keyword. Gives the best passages, each with where it is.",
                move |arguments, _: &Context| search(&searched, arguments),
            ),
            tool(
                "read",
                "Read a passage of an indexed source with its surroundings, or a source from its start.",
                move |arguments, _: &Context| read(&opened, arguments),
            ),
            tool("list_sources", "List the names of the indexed sources.", move |arguments, _: &Context| {
                list(&listed, arguments)
            }),
        ])
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// A question or some keywords. Words in double quotes are an exact phrase.
    pub query: String,
    /// How many passages to give; 5 by default.
    #[schemars(range(min = 1, max = MOST_CHUNKS))]
    pub k: Option<usize>,
    /// Searches only what passes, as in: ext = 'pdf' and modified >= '2025-01-01' and not path glob 'drafts/**'
    pub filter: Option<String>,
    /// hybrid by default.
    pub mode: Option<Mode>,
}

fn within(name: &str, count: Option<usize>, least: usize, usual: usize) -> Result<usize, AgentError> {
    let count = Some(count.unwrap_or(usual)).filter(|count| (least..=MOST_CHUNKS).contains(count));
    count.ok_or_else(|| AgentError::Arguments(format!("`{name}` must be from {least} to {MOST_CHUNKS}")))
}

pub(super) fn search(index: &Index, Search { query, k, filter, mode }: Search) -> Result<ToolReply, BoxError> {
    let search = index.search(query).limit(within("k", k, 1, 5)?).mode(mode.unwrap_or_default());
    let search =
        filter.iter().filter(|filter| !filter.trim().is_empty()).fold(search, |search, filter| search.filter(filter));
    let passages = Passage::merge(search.run()?);
    Ok(ToolReply { text: if passages.is_empty() { "Nothing was found." } else { "" }.to_owned(), passages })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// Exactly as a passage or the list of sources names it.
    pub source: String,
    /// The passage's `document`, if it has one.
    pub document: Option<String>,
    /// The passage's `position`. Without it, the source is read from its start.
    pub position: Option<u32>,
    /// How many chunks before it to give too; 1 by default.
    #[schemars(range(max = MOST_CHUNKS))]
    pub before: Option<usize>,
    /// How many chunks after it to give too; 4 by default.
    #[schemars(range(max = MOST_CHUNKS))]
    pub after: Option<usize>,
}

pub(super) fn read(
    index: &Index,
    Read { source, document, position, before, after }: Read,
) -> Result<ToolReply, BoxError> {
    let span = [within("before", before, 0, 1)?, within("after", after, 0, 4)?];
    let excerpt = index.read(&source, document.as_deref(), position, span)?;
    let text = match excerpt.next {
        Some((document, position)) if document.is_empty() => format!("It goes on at position {position}."),
        Some((document, position)) => format!("It goes on at position {position} of the document {document:?}."),
        None if excerpt.chunks.is_empty() => "It has no text.".to_owned(),
        None => "That is its end.".to_owned(),
    };
    Ok(ToolReply { passages: Passage::merge(excerpt.chunks), text })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Lists only the names that start with this, such as a folder.
    prefix: Option<String>,
    /// How many to skip.
    offset: Option<usize>,
}

fn list(index: &Index, List { prefix, offset }: List) -> Result<String, BoxError> {
    index.existing_snapshot()?;
    let offset = offset.unwrap_or(0);
    let (sources, has_more) = index.source_page(&prefix.unwrap_or_default(), offset, SOURCES_A_PAGE)?;
    let lines = sources.iter().map(|source| format!("{} ({} chunks)", serde_json::json!(source.source), source.chunks));
    let more = has_more.then(|| format!("There are more, from offset {}.", offset + SOURCES_A_PAGE));
    Ok(if sources.is_empty() { "There are none.".to_owned() } else { Vec::from_iter(lines.chain(more)).join("\n") })
}
