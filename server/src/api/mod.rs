//! The operations of the HTTP API.

mod ask;
mod catalog;
mod documents;
mod embeddings;
mod search;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use axum::http::{Method, StatusCode};
use axum::routing::get;
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::refusal::Refusal;
use crate::routes::{Operation, Routes};
use crate::state::Lane::{Bulk, Read, Write};
use crate::state::State;

const DOCUMENTS: &str = "/v1/documents";

fn operations() -> Routes {
    let post = |path, id, summary| Operation(Method::POST, path, id, summary);
    let get = |path, id, summary| Operation(Method::GET, path, id, summary);
    Routes::new()
        .json(post("/v1/search", "search", "Find the best passages"), Read, search::search)
        .json(post("/v1/read", "read", "Read a passage with its surroundings"), Read, search::read)
        .any::<_, ask::Event, _>(
            post("/v1/ask", "ask", "Answer, with checked citations"),
            "text/event-stream",
            ask::ask,
        )
        .json(get("/v1/sources", "listSources", "List the sources by name"), Read, catalog::sources)
        .json(get("/v1/status", "status", "Tell what the index holds"), Bulk, catalog::status)
        .json(get(DOCUMENTS, "getDocument", "Get a document as it was added"), Read, documents::get)
        .json(post(DOCUMENTS, "addDocuments", "Add or replace documents, in one commit"), Write, documents::add)
        .json(Operation(Method::DELETE, DOCUMENTS, "removeDocument", "Remove a document"), Write, documents::remove)
        .json(post("/v1/embeddings", "embed", "Embed texts, as OpenAI's API does"), Bulk, embeddings::embed)
        .json(get("/v1/models", "listModels", "Name the index's model, as OpenAI's API does"), Read, embeddings::models)
}

pub(crate) fn routes() -> Router<Arc<State>> {
    operations().router
}

/// Those that tell nothing of the index, and need no token.
pub(crate) fn public_routes() -> Router<Arc<State>> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| operations().document());
    Router::new()
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .route("/openapi.json", get(async || Json(&*DOCUMENT)))
}

pub(crate) async fn no_route() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")
}

pub(crate) async fn no_method() -> Refusal {
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method; see /openapi.json")
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn within<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> Result<T, Refusal> {
    let wrong = || Refusal::bad(format!("`{name}` must be from {} to {}", range.start(), range.end()));
    Some(value).filter(|value| range.contains(value)).ok_or_else(wrong)
}
