//! A snapshot that a store add-on holds under a number.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{
    Chunk, ChunkId, Effort, Error, Fetched, Filter, Fingerprint, KeywordQuery, ModelId, Result, Scored, Snapshot,
    SourceEntry, SourceStream, TextHash,
};
use ragstone_support::text::hex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::mcp::Program;

/// Rows in one call.
pub(super) const BATCH: usize = 512;
/// Any language holds a count up to this.
const MOST: usize = i32::MAX as usize;

pub(super) struct View {
    pub number: u64,
    program: Arc<Program>,
    model: Option<ModelId>,
    generation: Option<u64>,
    /// Which chunks are known to pass the last filter, and which not.
    verdicts: Mutex<(Option<Filter>, HashMap<ChunkId, bool>)>,
}

/// A chunk's id as 16 hexadecimal digits, which keep its order. Not every language's numbers have 64 bits.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(super) struct Id(pub ChunkId);

impl From<Id> for String {
    fn from(Id(ChunkId(id)): Id) -> Self {
        format!("{id:016x}")
    }
}

impl TryFrom<String> for Id {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(|id| Self(ChunkId(id)))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    pub fingerprint: Fingerprint,
    pub chunks: u64,
}

#[derive(Deserialize)]
struct Sources {
    sources: Vec<Listed>,
}

#[derive(Deserialize)]
struct Ranked {
    ids: Vec<Id>,
    #[serde(default)]
    scores: Vec<f32>,
    #[serde(default)]
    binding: bool,
}

#[derive(Deserialize)]
struct Rows<T> {
    #[serde(alias = "scores", alias = "vectors")]
    rows: Vec<T>,
}

#[derive(Deserialize)]
struct Row {
    chunk: String,
    vector: Option<Vec<f32>>,
}

impl View {
    pub fn new(program: Arc<Program>, number: u64, model: Option<ModelId>, generation: Option<u64>) -> Self {
        Self { number, program, model, generation, verdicts: Mutex::default() }
    }

    fn ask<R: DeserializeOwned>(&self, tool: &str, mut arguments: Value) -> Result<R> {
        arguments["snapshot"] = self.number.into();
        self.program.ask(tool, arguments).map_err(Error::store)
    }

    fn has(&self, tool: &str) -> Result<bool> {
        self.program.has(tool).map_err(Error::store)
    }

    fn wrong(&self, tool: &str, cause: impl ToString) -> Error {
        Error::store(self.program.wrong_answer(tool, cause))
    }

    /// One answer for each of `keys`, which are sent in batches as the argument `name`.
    fn each<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: &Value,
        name: &str,
        keys: &[impl Serialize],
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for keys in keys.chunks(BATCH) {
            let mut arguments = arguments.clone();
            arguments[name] = json!(keys);
            let Rows { rows } = self.ask(tool, arguments)?;
            if rows.len() != keys.len() {
                return Err(self.wrong(tool, format!("{} answers for {} {name}", rows.len(), keys.len())));
            }
            all.extend(rows);
        }
        Ok(all)
    }

    fn ids(&self, tool: &str, arguments: Value) -> Result<Vec<ChunkId>> {
        Ok(self.ask::<Ranked>(tool, arguments)?.ids.into_iter().map(|Id(id)| id).collect())
    }

    fn page(&self, start: &str, limit: usize) -> Result<Vec<SourceEntry>> {
        let Sources { sources } = self.ask("sources", json!({ "start": start, "limit": limit }))?;
        // A sync trusts this order, and would remove what it does not find in its place.
        if !sources.is_sorted_by(|a, b| a.name < b.name) || sources.first().is_some_and(|first| *first.name < *start) {
            return Err(self.wrong("sources", "the names are not in the order of their bytes, from `start` on"));
        }
        Ok(sources
            .into_iter()
            .map(|Listed { name, fingerprint, chunks }| SourceEntry { name, fingerprint, chunks })
            .collect())
    }

    /// The best `k` that pass. An add-on may ignore the filter, so it is asked for more until there are enough.
    fn best(&self, tool: &str, mut arguments: Value, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>> {
        arguments["filter"] = filter.map(Filter::to_string).into();
        let mut asked = k.min(MOST);
        while asked > 0 {
            arguments["k"] = asked.into();
            let Ranked { ids, scores, .. } = self.ask(tool, arguments.clone())?;
            if ids.len() != scores.len() {
                return Err(self.wrong(tool, format!("{} scores for {} ids", scores.len(), ids.len())));
            }
            let is_all = ids.len() < asked || asked == MOST;
            let mut hits: Vec<_> = ids.into_iter().zip(scores).map(|(Id(id), score)| Scored { id, score }).collect();
            if let Some(filter) = filter {
                self.keep_passing(&mut hits, filter)?;
            }
            if is_all || hits.len() >= k {
                hits.sort_unstable_by(Scored::rank);
                hits.truncate(k);
                return Ok(hits);
            }
            asked = asked.saturating_mul(4).min(MOST);
        }
        Ok(Vec::new())
    }

    fn keep_passing(&self, hits: &mut Vec<Scored>, filter: &Filter) -> Result<()> {
        let (last, verdicts) = &mut *self.verdicts.lock();
        if last.as_ref() != Some(filter) {
            (*last, *verdicts) = (Some(filter.clone()), HashMap::new());
        }
        let unknown: Vec<_> = hits.iter().map(|hit| hit.id).filter(|id| !verdicts.contains_key(id)).collect();
        for ids in unknown.chunks(BATCH) {
            let passes = |row: Option<Fetched>| row.is_some_and(|row| filter.matches(&row.chunk.metadata));
            verdicts.extend(ids.iter().copied().zip(self.fetch(ids, false)?.into_iter().map(passes)));
        }
        hits.retain(|hit| verdicts.get(&hit.id) == Some(&true));
        Ok(())
    }
}

impl Snapshot for View {
    fn model(&self) -> Option<ModelId> {
        self.model.clone()
    }

    fn generation(&self) -> Option<u64> {
        self.generation
    }

    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>> {
        let (prefix, mut next, mut limit) = (prefix.to_owned(), Some(prefix.to_owned()), 2);
        let pages = std::iter::from_fn(move || {
            limit = BATCH.min(limit * 8);
            Some(match self.page(&next.take()?, limit) {
                Ok(page) => {
                    // Only an empty page is the last, since an add-on may have a limit of its own.
                    next = page
                        .last()
                        .filter(|last| last.name.starts_with(&prefix))
                        .map(|last| format!("{}\0", last.name));
                    page.into_iter().filter(|entry| entry.name.starts_with(&prefix)).map(Ok).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        Ok(Box::new(pages.flatten()))
    }

    fn source(&self, name: &str) -> Result<Option<SourceEntry>> {
        Ok(self.page(name, 1)?.into_iter().find(|entry| entry.name == name))
    }

    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>> {
        self.ids("chunks", json!({ "source": source }))
    }

    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        self.ids("sample", json!({ "limit": count.min(MOST) }))
    }

    fn nearest(&self, query: &[f32], k: usize, filter: Option<&Filter>, effort: Effort) -> Result<Vec<Scored>> {
        self.best("nearest", json!({ "vector": query, "effort": effort.0 }), k, filter)
    }

    fn fetch(&self, ids: &[ChunkId], with_vectors: bool) -> Result<Vec<Option<Fetched>>> {
        let ids: Vec<_> = ids.iter().copied().map(Id).collect();
        let fetched = |Row { chunk, vector }| {
            let chunk: Chunk = serde_json::from_str(&chunk).map_err(|cause| self.wrong("fetch", cause))?;
            Ok(Fetched { chunk, vector: vector.filter(|vector| with_vectors && !vector.is_empty()) })
        };
        let rows: Vec<Option<Row>> = self.each("fetch", &json!({ "vectors": with_vectors }), "ids", &ids)?;
        rows.into_iter().map(|row| row.map(fetched).transpose()).collect()
    }

    fn keyword(&self, query: &str) -> Result<Option<Box<dyn KeywordQuery + '_>>> {
        if !self.has("keyword")? {
            return Ok(None);
        }
        let probe = || self.ask::<Ranked>("keyword", json!({ "query": query, "k": 1, "filter": null }));
        Ok(Some(Box::new(Keywords {
            view: self,
            query: query.to_owned(),
            is_binding: query.contains('"') && probe()?.binding,
        })))
    }

    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        if !self.has("vectors_by_hash")? {
            return Ok(vec![None; hashes.len()]);
        }
        let hashes: Vec<_> = hashes.iter().map(|TextHash(hash)| hex(hash)).collect();
        let vectors: Vec<Option<Vec<f32>>> = self.each("vectors_by_hash", &json!({}), "hashes", &hashes)?;
        Ok(vectors.into_iter().map(|vector| vector.filter(|vector| !vector.is_empty())).collect())
    }
}

struct Keywords<'a> {
    view: &'a View,
    query: String,
    is_binding: bool,
}

impl KeywordQuery for Keywords<'_> {
    fn top(&mut self, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>> {
        self.view.best("keyword", json!({ "query": self.query }), k, filter)
    }

    fn scores(&mut self, ids: &[ChunkId]) -> Result<Vec<f32>> {
        let ids: Vec<_> = ids.iter().copied().map(Id).collect();
        self.view.each("keyword_scores", &json!({ "query": self.query }), "ids", &ids)
    }

    fn is_binding(&self) -> bool {
        self.is_binding
    }
}
