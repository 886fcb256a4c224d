//! The unit that is embedded, stored and found.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Metadata, ModelId};

/// A passage of a document. A store keeps it whole; its serde form is the simplest way to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    /// The file, URL or caller's id that it came from.
    pub source: String,
    /// The key of its document within the source; empty for the body.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// Its place among the chunks of its document, from 0.
    pub position: u32,
    /// A slice of the document's text.
    pub text: String,
    /// The title and headings above it, which are embedded and searched with the text but are not part of it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// Where it stands in the source.
    #[serde(default)]
    pub location: Location,
    /// The keys of its source and its document.
    #[serde(default)]
    pub metadata: Arc<Metadata>,
    /// Set on the chunks of a document that a caller added by id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supplied: Option<Box<Supplied>>,
}

/// What it takes to give a caller's document back exactly as it came.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Supplied {
    /// The document's title, on its first chunk.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The whitespace between the previous chunk, or the start of the text, and this one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub before: String,
    /// The whitespace after the last chunk.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub after: String,
    /// The vector is the caller's, not the model's reading of the text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own_vector: bool,
}

impl Chunk {
    /// Its id, which is the same in every store and on every machine.
    pub fn id(&self) -> ChunkId {
        ChunkId::new(&self.source, &self.document, self.position)
    }

    /// The text that is embedded and searched by keyword: the context, then the passage.
    pub fn indexed_text(&self) -> Cow<'_, str> {
        if self.context.is_empty() {
            Cow::Borrowed(&self.text)
        } else {
            format!("{}\n{}", self.context, self.text).into()
        }
    }

    /// The key under which its vector can be reused.
    pub fn text_hash(&self, model: &ModelId) -> TextHash {
        // A caller's own vector must never be found as the vector of the same text elsewhere.
        let own_vector = self.supplied.as_ref().is_some_and(|supplied| supplied.own_vector);
        let maker = if own_vector { "" } else { model.identity() };
        TextHash(digest(&[maker.as_bytes(), self.indexed_text().as_bytes()]))
    }
}

/// Where a chunk stands in its source, as far as the format tells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// Its first and last line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<[u32; 2]>,
    /// Its page, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// Its slide, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slide: Option<u32>,
    /// The name of its sheet in a workbook.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Its first and last row of a table, as a spreadsheet numbers them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<[u32; 2]>,
    /// Its start and end in a recording, in whole seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<[u32; 2]>,
    /// The headings above it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heading: Vec<String>,
}

impl Location {
    /// A second of a recording as a player shows it: `4:07`, or `1:04:07`.
    pub fn clock(second: u32) -> String {
        match (second / 3600, second / 60 % 60, second % 60) {
            (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
            (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
        }
    }
}

/// Identifies a chunk, and orders chunks of equal score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChunkId(pub u64);

impl ChunkId {
    /// The id of the chunk at `position` of a document.
    pub fn new(source: &str, document: &str, position: u32) -> Self {
        Self(u64::from_le_bytes(digest(&[source.as_bytes(), document.as_bytes(), &position.to_le_bytes()])))
    }
}

/// A hash of a model and the exact text that it embedded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextHash(pub [u8; 16]);

fn digest<const N: usize>(parts: &[&[u8]]) -> [u8; N] {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        // The length keeps ("ab", "c") apart from ("a", "bc").
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    let mut bytes = [0; N];
    hasher.finalize_xof().fill(&mut bytes);
    bytes
}
