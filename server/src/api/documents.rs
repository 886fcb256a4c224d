//! Documents under the caller's own ids. They are never taken for paths, so no file's chunks can be changed here.

use axum::http::StatusCode;
use ragstone_engine::{Metadata, Record, SyncReport};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::refusal::Refusal;
use crate::state::State;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    /// Any text.
    id: String,
    text: String,
    /// Searched with each chunk of the text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    title: String,
    /// Can be filtered on, and comes back with each hit.
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    metadata: Metadata,
    /// The caller's own, for the whole text.
    #[serde(skip_serializing_if = "Option::is_none")]
    vector: Option<Vec<f32>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Documents {
    documents: Vec<Document>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Id {
    /// As it was added.
    id: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Removed {
    /// 0 if there was no such document.
    removed: u64,
}

pub(super) fn add(state: &State, Documents { documents }: Documents) -> Result<SyncReport, Refusal> {
    Ok(state.index.add(documents.into_iter().map(|Document { id, text, title, metadata, vector }| {
        let mut record = Record::new(id, text).with_title(title).with_metadata(metadata);
        record.vector = vector;
        record
    }))?)
}

pub(super) fn get(state: &State, Id { id }: Id) -> Result<Document, Refusal> {
    let record = state.index.get(&id)?.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no document has this id"))?;
    let Record { id, title, text, metadata, vector, .. } = record;
    Ok(Document { id, text, title, metadata, vector })
}

pub(super) fn remove(state: &State, Id { id }: Id) -> Result<Removed, Refusal> {
    Ok(Removed { removed: state.index.remove([id])? })
}
