//! Keeps a writer's changes in a temporary file, and sends a store add-on the finished ones as one transaction.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::{env, mem};

use ragstone_engine::{Chunk, Error, Fingerprint, ModelId, Result, Vectors, Writer};
use serde_json::{Value, json};

use super::reading::{BATCH, Id, Listed};
use crate::error::AddonError;
use crate::mcp::{Program, Turn, Watch};
use crate::tree::hex;

/// A call is sent once it holds this much.
const BATCH_BYTES: u64 = 1 << 20;

/// Where the rows of a source lie in the temporary file.
type Rows = Vec<Range<u64>>;

pub(super) struct Changes<'a> {
    program: &'a Program,
    model: ModelId,
    /// Whether the next commit starts from nothing.
    replaces: bool,
    spool: File,
    unfinished: HashMap<String, Rows>,
    /// `None` removes the source.
    finished: BTreeMap<String, Option<(Fingerprint, Rows)>>,
    _lock: File,
}

impl<'a> Changes<'a> {
    pub fn new(program: &'a Program, model: &ModelId, replaces: bool, lock: File) -> Result<Self> {
        let spool = tempfile::tempfile().map_err(Error::io("make a file in", env::temp_dir()))?;
        let (unfinished, finished) = Default::default();
        Ok(Self { program, model: model.clone(), replaces, spool, unfinished, finished, _lock: lock })
    }

    fn send(&mut self, turn: &mut Turn) -> Result<(), AddonError> {
        let finished = mem::take(&mut self.finished);
        if mem::take(&mut self.replaces) {
            turn.call("clear", json!({}))?;
        }
        for names in Vec::from_iter(finished.keys()).chunks(BATCH) {
            turn.call("remove", json!({ "sources": names }))?;
        }
        let mut batch = Batch::default();
        for (name, (fingerprint, rows)) in finished.into_iter().filter_map(|(name, source)| Some((name, source?))) {
            let bytes = (name.len() + fingerprint.0.len()) as u64;
            batch.sources.push(Listed { name, fingerprint, chunks: rows.len() as u64 });
            batch.grow(bytes, turn)?;
            for place in rows {
                batch.rows.push(self.row(&place).map_err(AddonError::io("read a file in", env::temp_dir()))?);
                batch.grow(place.end - place.start, turn)?;
            }
        }
        batch.send(turn)?;
        turn.call("commit", json!({ "model": self.model })).map(drop)
    }

    fn row(&mut self, place: &Range<u64>) -> io::Result<Value> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.spool.seek(SeekFrom::Start(place.start)).and_then(|_| self.spool.read_exact(&mut bytes))?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

#[derive(Default)]
struct Batch {
    sources: Vec<Listed>,
    rows: Vec<Value>,
    bytes: u64,
}

impl Batch {
    fn grow(&mut self, bytes: u64, turn: &mut Turn) -> Result<(), AddonError> {
        self.bytes += bytes;
        if self.bytes < BATCH_BYTES && self.sources.len() < BATCH { Ok(()) } else { self.send(turn) }
    }

    fn send(&mut self, turn: &mut Turn) -> Result<(), AddonError> {
        let Self { sources, rows, .. } = mem::take(self);
        if sources.is_empty() && rows.is_empty() {
            return Ok(());
        }
        let mut arguments = json!({ "sources": sources });
        arguments["rows"] = rows.into();
        turn.call("add", arguments).map(drop)
    }
}

impl Writer for Changes<'_> {
    fn append(&mut self, source: &str, chunks: &[Chunk], vectors: &Vectors) -> Result<()> {
        if vectors.dimension() != self.model.dimension {
            return Err(Error::Dimension { expected: self.model.dimension, found: vectors.dimension() });
        }
        let failed = || Error::io("write a file in", env::temp_dir());
        let (base, mut bytes) = (self.spool.seek(SeekFrom::End(0)).map_err(failed())?, Vec::new());
        let rows = self.unfinished.entry(source.to_owned()).or_default();
        for (number, chunk) in chunks.iter().enumerate() {
            let row = json!({
                "id": Id(chunk.id()),
                "source": source,
                "hash": hex(&chunk.text_hash(&self.model).0),
                "text": chunk.indexed_text(),
                "vector": vectors.get(number).ok_or(Error::Dimension { expected: self.model.dimension, found: 0 })?,
                // As text, it comes back exactly as it went, whatever a language makes of its numbers.
                "chunk": serde_json::to_string(chunk).map_err(Error::store)?,
            });
            let start = base + bytes.len() as u64;
            serde_json::to_writer(&mut bytes, &row).map_err(Error::store)?;
            rows.push(start..base + bytes.len() as u64);
        }
        self.spool.write_all(&bytes).map_err(failed())
    }

    fn finish(&mut self, source: &str, fingerprint: &Fingerprint) -> Result<()> {
        let rows = self.unfinished.remove(source).unwrap_or_default();
        self.finished.insert(source.to_owned(), Some((fingerprint.clone(), rows)));
        Ok(())
    }

    fn discard(&mut self, source: &str) -> Result<()> {
        self.unfinished.remove(source);
        Ok(())
    }

    fn remove(&mut self, source: &str) -> Result<()> {
        self.finished.insert(source.to_owned(), None);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let mut turn = self.program.turn(Watch::default()).map_err(Error::store)?;
        if let Err(cause) = self.send(&mut turn) {
            // Half a transaction must not become part of the next.
            turn.abandon();
            return Err(Error::store(cause));
        }
        if self.unfinished.is_empty() {
            drop(self.spool.set_len(0));
        }
        Ok(())
    }
}
