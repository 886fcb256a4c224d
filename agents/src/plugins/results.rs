//! Keeps a long result out of the model's context, and lets the model read on in it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Context, Tool, ToolReply, tool};

const READER: &str = "read_result";
/// In bytes: about two thousand tokens.
const LONGEST_TEXT: usize = 8000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadResult {
    /// Its id, such as r1.
    id: String,
    /// The byte to start at.
    offset: Option<usize>,
}

pub(crate) fn reader() -> Arc<dyn Tool> {
    tool(
        READER,
        "Read on in a long result that a tool has stored under an id.",
        |ReadResult { id, offset }, context: &Context| {
            let resource = context.resources.get(&id).ok_or("there is no result of this id")?;
            let text = std::str::from_utf8(&resource.content)
                .map_err(|_| format!("it is {}, and no text", resource.media_type))?;
            Ok(part(text, offset.unwrap_or(0), &id))
        },
    )
}

/// `reply`, with no more than the start of a long text. The whole is then a resource.
pub(crate) fn shortened(mut reply: ToolReply, tool: &str, context: &Context) -> ToolReply {
    if reply.text.len() > LONGEST_TEXT && tool != READER {
        let stored = context.resources.add(tool, "text/plain", reply.text.as_bytes());
        reply.text = stored.map_or_else(|error| format!("error: {error}"), |id| part(&reply.text, 0, &id));
    }
    reply
}

fn part(text: &str, offset: usize, id: &str) -> String {
    let [start, end] = [offset, offset.saturating_add(LONGEST_TEXT)].map(|at| text.floor_char_boundary(at));
    let rest = format!("\n(This is the result {id}, of {} bytes. {READER} goes on at offset {end}.)", text.len());
    [&text[start..end], if end < text.len() { &rest } else { "" }].concat()
}
