//! A [`Writer`] for a store on a server: it keeps changes in a temporary file, and hands over the finished ones at each commit.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Seek, SeekFrom, Write};
use std::mem;
use std::ops::Range;

use ragstone_engine::{Chunk, ChunkId, Error, Fingerprint, ModelId, Result, Vectors, Writer};
use tempfile::SpooledTempFile;

use crate::validate::{self, Refused};

const IN_MEMORY: usize = 8 << 20;

/// The part of a store that writes.
pub trait Backend: Send {
    /// Applies `changes`, unless the store has another model. With `replaces_all` it first drops all that it holds.
    fn commit(&self, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()>;

    /// After the last commit of a run.
    fn close(&self, _model: &ModelId) -> Result<()> {
        Ok(())
    }
}

impl<B: Backend + Sync> Backend for &B {
    fn commit(&self, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()> {
        B::commit(self, model, replaces_all, changes)
    }

    fn close(&self, model: &ModelId) -> Result<()> {
        B::close(self, model)
    }
}

#[derive(Debug, thiserror::Error)]
enum PendingError {
    #[error("all changes are saved, but tidying up after them failed: {0}")]
    Upkeep(Box<Error>),
    #[error("cannot keep changes in a temporary file until their commit: {0}")]
    Spool(#[from] std::io::Error),
}

impl From<PendingError> for Error {
    fn from(error: PendingError) -> Self {
        Self::store(error)
    }
}

/// What a commit is to do.
pub struct Changes<'a> {
    /// By name. `None` removes a source.
    pub sources: &'a BTreeMap<String, Option<Version>>,
    file: &'a mut SpooledTempFile,
    dimension: usize,
}

/// A new version of a source.
#[derive(Default)]
pub struct Version {
    /// As it was finished with.
    pub fingerprint: Fingerprint,
    /// Of its chunks, in order.
    pub ids: Vec<ChunkId>,
    /// For each append, where its chunks are in the file, and how many bytes of vectors follow them.
    pieces: Vec<(Range<u64>, usize)>,
}

impl Changes<'_> {
    /// Calls `visit` with each chunk of `version` and its vector, in order, holding only a few at a time.
    pub fn each_chunk<E: From<Error>>(
        &mut self,
        version: &Version,
        mut visit: impl FnMut(Chunk, &[f32]) -> Result<(), E>,
    ) -> Result<(), E> {
        for piece in &version.pieces {
            let (chunks, values) = self.read(piece).map_err(Error::from)?;
            let vectors = Vectors::from_flat(self.dimension, values)?;
            chunks
                .into_iter()
                .enumerate()
                .try_for_each(|(row, chunk)| visit(chunk, vectors.get(row).unwrap_or_default()))?;
        }
        Ok(())
    }

    fn read(&mut self, (range, vector_bytes): &(Range<u64>, usize)) -> Result<(Vec<Chunk>, Vec<f32>), PendingError> {
        let (mut json, mut values) = (vec![0; (range.end - range.start) as usize], vec![0.0; vector_bytes / 4]);
        self.file.seek(SeekFrom::Start(range.start))?;
        self.file.read_exact(&mut json)?;
        self.file.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok((serde_json::from_slice(&json).map_err(std::io::Error::from)?, values))
    }
}

/// A writer of `model`, whose first commit, with `replaces_all`, drops all that the store holds.
pub fn writer<'a>(backend: impl Backend + 'a, model: &ModelId, replaces_all: bool) -> Box<dyn Writer + 'a> {
    let (file, (open, finished)) = (SpooledTempFile::new(IN_MEMORY), Default::default());
    Box::new(Pending { backend, model: model.clone(), replaces_all, has_committed: false, file, open, finished })
}

struct Pending<B> {
    backend: B,
    model: ModelId,
    replaces_all: bool,
    /// Whether the server has this writer's model, so that a commit without changes has nothing to do.
    has_committed: bool,
    file: SpooledTempFile,
    open: HashMap<String, Version>,
    finished: BTreeMap<String, Option<Version>>,
}

impl<B> Pending<B> {
    /// Starts a new file with only what is unfinished, once that is the lesser part of this one.
    fn shed_committed(&mut self) -> std::io::Result<()> {
        let length = |(range, vector_bytes): &(Range<u64>, usize)| range.end - range.start + *vector_bytes as u64;
        let unfinished: u64 = self.open.values().flat_map(|version| &version.pieces).map(length).sum();
        if 2 * unfinished < self.file.seek(SeekFrom::End(0))? {
            let mut old = mem::replace(&mut self.file, SpooledTempFile::new(IN_MEMORY));
            for piece in self.open.values_mut().flat_map(|version| &mut version.pieces) {
                let start = self.file.stream_position()?;
                old.seek(SeekFrom::Start(piece.0.start))?;
                std::io::copy(&mut Read::by_ref(&mut old).take(length(piece)), &mut self.file)?;
                piece.0 = start..start + (piece.0.end - piece.0.start);
            }
        }
        Ok(())
    }
}

impl<B: Backend> Writer for Pending<B> {
    fn append(&mut self, source: &str, chunks: &[Chunk], vectors: &Vectors) -> Result<()> {
        validate::append(&self.model, source, chunks, vectors)?;
        let (json, values) =
            (serde_json::to_vec(chunks).map_err(Error::store)?, bytemuck::cast_slice(vectors.as_flat()));
        let start = self.file.seek(SeekFrom::End(0)).map_err(PendingError::Spool)?;
        self.file.write_all(&json).and_then(|()| self.file.write_all(values)).map_err(PendingError::Spool)?;
        let version = self.open.entry(source.to_owned()).or_default();
        version.ids.extend(chunks.iter().map(Chunk::id));
        version.pieces.push((start..start + json.len() as u64, values.len()));
        Ok(())
    }

    fn finish(&mut self, source: &str, fingerprint: &Fingerprint) -> Result<()> {
        let version = Version { fingerprint: fingerprint.clone(), ..self.open.remove(source).unwrap_or_default() };
        let mut ids = version.ids.clone();
        ids.sort_unstable();
        if ids.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Refused::SameId(source.to_owned()).into());
        }
        self.finished.insert(source.to_owned(), Some(version));
        Ok(())
    }

    fn discard(&mut self, source: &str) -> Result<()> {
        self.open.remove(source);
        Ok(())
    }

    fn remove(&mut self, source: &str) -> Result<()> {
        self.finished.insert(source.to_owned(), None);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        if self.has_committed && self.finished.is_empty() {
            return Ok(());
        }
        let mut changes = Changes { sources: &self.finished, file: &mut self.file, dimension: self.model.dimension };
        self.backend.commit(&self.model, self.replaces_all && !self.has_committed, &mut changes)?;
        self.has_committed = true;
        self.finished.clear();
        Ok(self.shed_committed().map_err(PendingError::Spool)?)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.commit()?;
        Ok(self.backend.close(&self.model).map_err(|cause| PendingError::Upkeep(cause.into()))?)
    }
}
