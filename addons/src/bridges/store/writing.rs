//! Sends a store add-on the finished changes as one transaction.

use std::fs::File;
use std::mem;

use ragstone_engine::{Error, ModelId, Result};
use ragstone_stores::pending::{Backend, Changes};
use ragstone_support::text::hex;
use serde_json::{Value, json};

use super::reading::{BATCH, Id, Listed};
use crate::mcp::{Program, Turn, Watch};

/// A call is sent once it holds about this much.
const BATCH_BYTES: usize = 1 << 20;
/// About what a number of a vector takes as JSON.
const NUMBER_BYTES: usize = 20;

pub(super) struct Locked<'a> {
    pub program: &'a Program,
    pub _lock: File,
}

impl Backend for Locked<'_> {
    fn commit(&self, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()> {
        let mut turn = self.program.turn(Watch::default()).map_err(Error::store)?;
        let sent = send(&mut turn, model, replaces_all, changes);
        // Half a transaction must not become part of the next.
        sent.inspect_err(|_| turn.abandon())
    }
}

fn send(turn: &mut Turn, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()> {
    if replaces_all {
        call(turn, "clear", json!({}))?;
    }
    for names in Vec::from_iter(changes.sources.keys()).chunks(BATCH) {
        call(turn, "remove", json!({ "sources": names }))?;
    }
    let mut batch = Batch::default();
    for (name, version) in changes.sources.iter().filter_map(|(name, version)| Some((name, version.as_ref()?))) {
        let (fingerprint, chunks) = (version.fingerprint.clone(), version.ids.len() as u64);
        batch.sources.push(Listed { name: name.clone(), fingerprint, chunks });
        batch.grow(name.len() + version.fingerprint.0.len(), turn)?;
        changes.each_chunk(version, |chunk, vector| {
            // As text, it comes back exactly as it went, whatever a language makes of its numbers.
            let whole = serde_json::to_string(&chunk).map_err(Error::store)?;
            let bytes = 2 * whole.len() + NUMBER_BYTES * vector.len();
            batch.rows.push(json!({
                "id": Id(chunk.id()),
                "source": name,
                "hash": hex(&chunk.text_hash(model).0),
                "text": chunk.indexed_text(),
                "vector": vector,
                "chunk": whole,
            }));
            batch.grow(bytes, turn)
        })?;
    }
    batch.send(turn)?;
    call(turn, "commit", json!({ "model": model }))
}

fn call(turn: &mut Turn, tool: &'static str, arguments: Value) -> Result<()> {
    turn.call(tool, arguments).map(drop).map_err(Error::store)
}

#[derive(Default)]
struct Batch {
    sources: Vec<Listed>,
    rows: Vec<Value>,
    bytes: usize,
}

impl Batch {
    fn grow(&mut self, bytes: usize, turn: &mut Turn) -> Result<()> {
        self.bytes += bytes;
        if self.bytes < BATCH_BYTES && self.sources.len() < BATCH { Ok(()) } else { self.send(turn) }
    }

    fn send(&mut self, turn: &mut Turn) -> Result<()> {
        let Self { sources, rows, .. } = mem::take(self);
        if sources.is_empty() && rows.is_empty() {
            return Ok(());
        }
        let mut arguments = json!({ "sources": sources });
        arguments["rows"] = rows.into();
        call(turn, "add", arguments)
    }
}
