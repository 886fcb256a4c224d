//! What a search returns.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::{Chunk, ChunkId, Location, Metadata};

/// A chunk that a search found. Its serde form is what `ragstone search --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The file, URL or caller's id that it came from.
    pub source: String,
    /// The key of its document within the source; empty for the body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// Its place among the chunks of its document, from 0.
    pub position: u32,
    /// Higher is better. Scores compare within one query.
    pub score: f32,
    /// The passage, exactly as its document has it.
    pub text: String,
    /// Where it stands in the source.
    #[serde(flatten)]
    pub place: Location,
    /// The keys of its source and its document.
    pub metadata: Arc<Metadata>,
    /// The bytes of `text` that match the query's words, in order, if they were asked for.
    #[serde(skip)]
    pub highlights: Vec<Range<usize>>,
    /// The chunks just before it, in the document's order, if they were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<Neighbour>,
    /// The chunks just after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Neighbour>,
    /// How the score came about, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
}

impl Hit {
    pub(super) fn new(chunk: Chunk, score: f32) -> Self {
        let Chunk { source, document, position, text, location: place, metadata, .. } = chunk;
        let (highlights, before, after) = Default::default();
        Self { source, document, position, score, text, place, metadata, highlights, before, after, explanation: None }
    }

    /// The id of its chunk.
    pub fn id(&self) -> ChunkId {
        ChunkId::new(&self.source, &self.document, self.position)
    }

    /// Where it is, for people: `docs/keys.md:12`, `manual.pdf page 3`, `talk.mp3 at 4:07` or
    /// `files.zip#sales.xlsx sheet May row 7`.
    pub fn location(&self) -> String {
        let separator = if self.document.is_empty() { "" } else { "#" };
        let name = [&self.source, separator, &self.document].concat();
        match &self.place {
            Location { sheet: Some(sheet), rows: Some([row, _]), .. } => format!("{name} sheet {sheet} row {row}"),
            Location { rows: Some([row, _]), .. } => format!("{name} row {row}"),
            Location { lines: Some([line, _]), .. } => format!("{name}:{line}"),
            Location { page: Some(page), .. } => format!("{name} page {page}"),
            Location { slide: Some(slide), .. } => format!("{name} slide {slide}"),
            Location { time: Some([second, _]), .. } => format!("{name} at {}", Location::clock(*second)),
            _ => name,
        }
    }
}

/// A chunk beside a hit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Neighbour {
    /// The passage.
    pub text: String,
    /// Where it stands in the source.
    #[serde(flatten)]
    pub place: Location,
}

/// The parts of a hit's score, which add up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// The keyword arm, if it ran. Its own score is BM25.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keyword: Option<ArmPart>,
    /// The vector arm, if it ran. Its own score is a cosine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<ArmPart>,
    /// What it earned by resembling the best candidates.
    pub feedback: f32,
    /// The reranker, if it read this hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reranker: Option<ArmPart>,
    /// What it lost for repeating earlier hits, or to stay below hits that were ranked in an earlier round.
    pub demotion: f32,
}

impl Explanation {
    pub(super) fn total(&self) -> f32 {
        let arms = [self.keyword, self.vector, self.reranker].into_iter().flatten();
        arms.map(|arm| arm.part).sum::<f32>() + self.feedback + self.demotion
    }
}

/// What one way of scoring made of a hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ArmPart {
    /// The arm's own score.
    pub score: f32,
    /// The hit's place in the arm's own order, from 1; `None` if it was not among the arm's candidates.
    pub rank: Option<usize>,
    /// What the arm adds to the hit's score.
    pub part: f32,
}
