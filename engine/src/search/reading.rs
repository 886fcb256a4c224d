//! Reads what the index holds of a source, with no query.

use super::Hit;
use crate::{ChunkId, Error, Index, Result};

/// Chunks that follow each other in a source.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Excerpt {
    /// In the source's order. Their scores are 0.
    pub chunks: Vec<Hit>,
    /// The document and position of the chunk that comes next, if one does.
    pub next: Option<(String, u32)>,
}

impl Index {
    /// The chunks of `source` round the one that a hit's document and position name, by default the first: that one, and up to so
    /// many before and after it. Only the index is read, never the file.
    pub fn read(
        &self,
        source: &str,
        document: Option<&str>,
        position: Option<u32>,
        [before, after]: [usize; 2],
    ) -> Result<Excerpt> {
        let document = document.unwrap_or_default();
        let at = position.or((!document.is_empty()).then_some(0));
        let snapshot = self.existing_snapshot()?;
        snapshot.source(source)?.ok_or_else(|| Error::NoSource(source.to_owned()))?;
        let ids = snapshot.chunks(source)?;
        let here = at.map_or(Ok(0), |position| {
            let id = ChunkId::new(source, document, position);
            ids.iter().position(|each| *each == id).ok_or_else(|| Error::NoChunk { name: source.to_owned(), position })
        })?;
        let end = here.saturating_add(after).saturating_add(1).min(ids.len());
        let fetched = snapshot.fetch(&ids[here.saturating_sub(before)..ids.len().min(end + 1)], false)?;
        let mut chunks = Vec::from_iter(fetched.into_iter().flatten().map(|fetched| Hit::new(fetched.chunk, 0.0)));
        let next = chunks.pop_if(|last| ids.get(end) == Some(&last.id())).map(|next| (next.document, next.position));
        Ok(Excerpt { chunks, next })
    }
}
