//! The traits of a store: [`BaseStore`] gives a [`Snapshot`] to read and a [`Writer`] to change it.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Chunk, ChunkId, Error, Family, Filter, ModelId, Result, TextHash, Vectors};

/// Keeps chunks, their vectors and the fingerprints of their sources, and finds the best chunks for a query.
pub trait BaseStore: Send + Sync {
    /// The latest commit's view, used for a whole query. It never waits for a writer and is cheap when nothing changed.
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>>;

    /// A writer, waiting for any other to finish. The first commit sets the store's model; after that, this call or
    /// the commit fails with [`Error::ModelMismatch`] if the store's model is not `model`.
    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>>;

    /// Like [`writer`](Self::writer), but `None` where that would wait.
    fn try_writer(&self, model: &ModelId) -> Result<Option<Box<dyn Writer + '_>>> {
        self.writer(model).map(Some)
    }

    /// A writer that starts from nothing: its first commit replaces all content, and the model, at once.
    fn replacer(&self, _model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Err(Error::Unsupported("change its model in place"))
    }

    /// Gives back the space of removed chunks, and brings the store into its fastest form.
    fn compact(&self) -> Result<()> {
        Ok(())
    }

    /// Verifies checksums and invariants. It works on a store too damaged to give a snapshot.
    fn check(&self) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// Drops every source that damage touches, so that a sync restores it, and returns what was wrong.
    fn repair(&self) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// The collections of its server, of which it is one; `None` from a store that has no server.
    fn collections(&self) -> Option<&dyn Collections> {
        None
    }
}

/// The separate indexes that one server holds, by name.
pub trait Collections {
    /// Their names, sorted.
    fn list(&self) -> Result<Vec<String>>;

    /// Makes an empty one, unless there is one of this name. A first commit also does.
    fn create(&self, name: &str) -> Result<()>;

    /// Removes all its sources, and forgets its model.
    fn empty(&self, name: &str) -> Result<()>;

    /// Removes it, with all that it holds.
    fn delete(&self, name: &str) -> Result<()>;
}

impl Family for dyn BaseStore {
    const NAME: &'static str = "store";
    type Request = StoreRequest;
}

/// What a provider of stores is asked for.
#[derive(Clone, Debug)]
pub struct StoreRequest {
    /// The index's folder. It may not exist yet, and nothing is created before the first writer.
    pub folder: PathBuf,
    /// The store as the user named it: an id or a URL.
    pub address: String,
}

/// Sources as a store streams them.
pub type SourceStream<'a> = Box<dyn Iterator<Item = Result<SourceEntry>> + 'a>;

/// The content of one commit. Later commits do not change it.
pub trait Snapshot: Send + Sync {
    /// The model of its vectors; `None` before the first commit.
    fn model(&self) -> Option<ModelId>;

    /// The sources whose name starts with `prefix`, in the byte order of their names, those with no chunks included.
    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>>;

    /// The ids of a source's chunks, in the order they were appended; none for an unknown source.
    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>>;

    /// The min(k, matches) chunks that pass `filter` with the highest dot product, in [`Scored::rank`] order.
    fn nearest(&self, query: &[f32], k: usize, filter: Option<&Filter>, effort: Effort) -> Result<Vec<Scored>>;

    /// One entry for each id, in order; `None` where there is no such chunk.
    fn fetch(&self, ids: &[ChunkId], with_vectors: bool) -> Result<Vec<Option<Fetched>>>;

    /// Equal for two snapshots of one commit, if the store makes a new snapshot at each call.
    fn generation(&self) -> Option<u64> {
        None
    }

    /// The source of exactly this name.
    fn source(&self, name: &str) -> Result<Option<SourceEntry>> {
        Ok(self.sources(name)?.next().transpose()?.filter(|entry| entry.name == name))
    }

    /// How much it holds.
    fn stats(&self) -> Result<Stats> {
        self.sources("")?.try_fold(Stats::default(), |stats, entry| {
            Ok(Stats { sources: stats.sources + 1, chunks: stats.chunks + entry?.chunks, ..stats })
        })
    }

    /// Prepares a keyword query; `None` from a store that is searched by vector alone. No text is a syntax error.
    fn keyword(&self, _query: &str) -> Result<Option<Box<dyn KeywordQuery + '_>>> {
        Ok(None)
    }

    /// For a search as the user types: `query` with its last word finished, if that is only the beginning of words here.
    fn complete(&self, _query: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// The bytes of `text` that match a keyword query, in order and apart.
    fn highlights(&self, _query: &str, _text: &str) -> Vec<Range<usize>> {
        Vec::new()
    }

    /// The vectors of these chunks, a row for each id; zeros where there is no such chunk.
    fn vectors(&self, ids: &[ChunkId]) -> Result<Vectors> {
        let absent = vec![0.0; self.model().map_or(0, |model| model.dimension)];
        let mut vectors = Vectors::new(absent.len());
        for fetched in self.fetch(ids, true)? {
            vectors.push(fetched.as_ref().and_then(|fetched| fetched.vector.as_deref()).unwrap_or(&absent))?;
        }
        Ok(vectors)
    }

    /// The `count` lowest ids, ascending. Ids are hashes, so this is a random sample that every store agrees on.
    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        let mut ids = Vec::new();
        for entry in self.sources("")? {
            ids.extend(self.chunks(&entry?.name)?);
        }
        ids.sort_unstable();
        ids.truncate(count);
        Ok(ids)
    }

    /// For each [`Chunk::text_hash`], the vector stored for that text, which then need not be embedded again.
    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        Ok(vec![None; hashes.len()])
    }

    /// Every metadata key in use, sorted, so that a misspelt one can be named; `None` if the store cannot tell.
    fn keys(&self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }
}

/// A keyword query, analysed once and then asked for its best chunks and for the scores of others.
pub trait KeywordQuery: Send {
    /// The min(k, matches) best chunks that pass `filter`, in [`Scored::rank`] order. Scores are above 0.
    fn top(&mut self, k: usize, filter: Option<&Filter>) -> Result<Vec<Scored>>;

    /// The score of each chunk, in order; 0 for one that does not match.
    fn scores(&mut self, ids: &[ChunkId]) -> Result<Vec<f32>>;

    /// Whether the query quotes a phrase that some chunk has. Only its matches are then hits, in a hybrid search too.
    fn is_binding(&self) -> bool {
        false
    }
}

/// Changes a store. Nothing is visible before [`commit`](Self::commit), and dropping a writer discards the rest.
///
/// Appends to several sources may interleave, and a commit may fall between a source's appends: an unfinished source
/// keeps its old chunks and stays open for more. After an error the writer must be dropped.
pub trait Writer: Send {
    /// Adds the next chunks of a new version of `source`, with a row of `vectors` each (dimension 0 without a model).
    /// Each chunk names `source`, and no two chunks of a version have the same id.
    fn append(&mut self, source: &str, chunks: &[Chunk], vectors: &Vectors) -> Result<()>;

    /// Ends the new version, which may have no chunks. At the next commit it replaces the old one, all at once.
    fn finish(&mut self, source: &str, fingerprint: &Fingerprint) -> Result<()>;

    /// Forgets what was appended to an unfinished source, which keeps its old chunks.
    fn discard(&mut self, source: &str) -> Result<()>;

    /// Removes a source at the next commit. An unknown source is no error.
    fn remove(&mut self, source: &str) -> Result<()>;

    /// Makes every finished source and every removal durable and visible. An error leaves all of them or none.
    fn commit(&mut self) -> Result<()>;

    /// The last commit of a run, after which a store may do upkeep that it put off while more was coming.
    fn close(mut self: Box<Self>) -> Result<()> {
        self.commit()
    }
}

/// What the engine knew of a source when it was indexed. A store keeps it as opaque text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub String);

/// A source in a store's catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceEntry {
    /// Its name.
    pub name: String,
    /// As given to [`Writer::finish`].
    pub fingerprint: Fingerprint,
    /// How many chunks it has.
    pub chunks: u64,
}

/// A chunk as [`Snapshot::fetch`] gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    /// As it was appended.
    pub chunk: Chunk,
    /// Its vector, if that was asked for and the store has a model.
    pub vector: Option<Vec<f32>>,
}

/// A chunk's id with its score in one arm of a search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored {
    /// The chunk.
    pub id: ChunkId,
    /// Higher is better.
    pub score: f32,
}

impl Scored {
    /// The order of every result list: best first, and equal scores by id.
    pub fn rank(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.id.cmp(&other.id))
    }
}

/// How hard an approximate search tries, as a multiple of the default: less is faster, more finds more.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Effort(pub f32);

impl Default for Effort {
    fn default() -> Self {
        Self(1.0)
    }
}

/// The size of a snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Sources, those with no chunks included.
    pub sources: u64,
    /// Chunks of all sources.
    pub chunks: u64,
    /// The bytes that it takes, if the store can tell.
    pub bytes: Option<u64>,
    /// The part of `bytes` that vectors and their index take.
    pub vector_bytes: Option<u64>,
}

/// Something that [`BaseStore::check`] found wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// The file or source concerned.
    pub place: String,
    /// What is wrong with it.
    pub problem: String,
}
