//! Writes a commit a source at a time. Each is replaced by one script, which Redis runs and replicates whole.

use std::collections::BTreeSet;
use std::sync::mpsc;
use std::{mem, thread};

use ragstone_engine::filter::for_each_value;
use ragstone_engine::{Collections, Error, ModelId, Result};
use redis::{Cmd, cmd};

use super::keys::{Part, shard_of};
use super::{RedisStore, filter};
use crate::pending::{Backend, Changes, Version};
use crate::remote::{FORMAT, Labeller, RemoteError, check_format};
use crate::validate;

const SCRIPT: &str = include_str!("replace.lua");
/// A node does nothing else during a script, and one that is silent for 15 s is taken for dead.
const MOST_CHUNKS: usize = 10_000;
/// Scripts are sent together until they hold this many chunks, so that every node has work.
const BATCH_CHUNKS: usize = 2000;

impl Backend for RedisStore {
    fn commit(&self, model: &ModelId, _replaces_all: bool, changes: &mut Changes) -> Result<()> {
        if let Some((name, _)) = changes
            .sources
            .iter()
            .find(|(_, version)| version.as_ref().is_some_and(|version| version.ids.len() > MOST_CHUNKS))
        {
            return Err(RemoteError::SourceTooLarge { name: name.clone(), limit: MOST_CHUNKS }.into());
        }
        self.claim(model)?;
        // The server works on one batch while the next is put together.
        thread::scope(|scope| {
            let (batches, queue) = mpsc::sync_channel::<Vec<Cmd>>(0);
            let sender =
                scope.spawn(|| queue.into_iter().try_for_each(|batch| self.server.each::<()>(&batch).map(drop)));
            let (mut batch, mut chunks) = (Vec::new(), 0);
            for (place, (name, version)) in (1..).zip(changes.sources) {
                batch.push(self.replacement(model, name, version.as_ref(), changes)?);
                chunks += 1 + version.as_ref().map_or(0, |version| version.ids.len());
                if chunks >= BATCH_CHUNKS || place == changes.sources.len() {
                    chunks = 0;
                    if batches.send(mem::take(&mut batch)).is_err() {
                        break;
                    }
                }
            }
            drop(batches);
            sender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

impl RedisStore {
    /// Makes `model` the collection's, unless it has one.
    fn claim(&self, model: &ModelId) -> Result<()> {
        let head = serde_json::to_vec(&(FORMAT, model)).map_err(RemoteError::Record)?;
        let claim =
            || self.server.one::<Option<Vec<u8>>>(cmd("SET").arg(self.keys.head()).arg(&head).arg("NX").arg("GET"));
        let stored = if model.dimension > 0 { claim()? } else { self.server.one(cmd("GET").arg(self.keys.head()))? };
        match stored {
            Some(stored) => validate::model(Some(&read_head(&stored)?), model),
            None if model.dimension == 0 => {
                Err(Error::Unsupported("keep an index without a model, as it searches by vector alone"))
            }
            None => self.create(self.keys.collection()),
        }
    }

    fn replacement(
        &self,
        model: &ModelId,
        name: &str,
        version: Option<&Version>,
        changes: &mut Changes,
    ) -> Result<Cmd> {
        let (mut members, mut keys, mut chunks) = (Vec::new(), BTreeSet::new(), Vec::new());
        let (mut described, mut labeller) = (None, Labeller::default());
        if let Some(version) = version {
            changes.each_chunk(version, |chunk, vector| -> Result<()> {
                members.extend(chunk.text_hash(model).0.into_iter().chain(chunk.id().0.to_be_bytes()));
                if described.as_ref() != Some(&chunk.metadata) {
                    // A key is kept as its own JSON, which has no control characters for Lua to decode.
                    for_each_value(&chunk.metadata, |key, _| _ = keys.insert(serde_json::Value::from(key).to_string()));
                    described = Some(chunk.metadata.clone());
                }
                let record = serde_json::to_vec(&chunk).map_err(RemoteError::Record)?;
                chunks.extend([
                    record,
                    vector.iter().flat_map(|value| value.to_le_bytes()).collect(),
                    filter::attribute(labeller.of(&chunk.metadata)).into_bytes(),
                ]);
                Ok(())
            })?;
        }
        let entry =
            version.map(|version| format!("{} {}", version.ids.len(), version.fingerprint.0)).unwrap_or_default();
        let mut script = cmd("EVAL");
        script.arg(SCRIPT).arg(Part::ALL.len()).arg(&Part::ALL.map(|part| self.keys.of_part(shard_of(name), part)));
        script
            .arg(name)
            .arg(entry)
            .arg(members)
            .arg(serde_json::to_vec(&keys).map_err(RemoteError::Record)?)
            .arg(chunks);
        Ok(script)
    }
}

pub(super) fn read_head(head: &[u8]) -> Result<ModelId> {
    let (format, model) = serde_json::from_slice(head).map_err(RemoteError::Record)?;
    check_format(format).map(|()| model)
}
