//! The index's model, behind OpenAI's embeddings API.

use std::sync::Arc;

use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ragstone_engine::BaseEmbedder;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Nothing, within};
use crate::refusal::Refusal;
use crate::state::State;

/// As at OpenAI.
const MOST_TEXTS: usize = 2048;
const ANY_MODEL: &str = "default";

/// Clients add fields of their own, so unknown ones pass.
#[derive(Deserialize, JsonSchema)]
pub(super) struct EmbeddingRequest {
    input: Texts,
    /// The index's model, or `default`. No other is loaded.
    #[schemars(example = &"default")]
    model: Option<String>,
    encoding_format: Option<Encoding>,
    /// Only the model's own is taken.
    dimensions: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`input` must be a text or a list of texts, and not another model's tokens")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Embeddings {
    object: &'static str,
    data: Vec<Embedding>,
    model: String,
    usage: Tokens,
}

#[derive(Serialize, JsonSchema)]
struct Embedding {
    object: &'static str,
    index: usize,
    embedding: Vector,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Vector {
    Floats(Vec<f32>),
    /// Of little-endian 32-bit floats.
    Base64(String),
}

#[derive(Serialize, JsonSchema)]
struct Tokens {
    prompt_tokens: usize,
    total_tokens: usize,
}

fn embedder(state: &State) -> Result<Option<Arc<dyn BaseEmbedder>>, Refusal> {
    Ok(state.index.embedder_of(&*state.index.existing_snapshot()?)?)
}

pub(super) fn embed(state: &State, request: EmbeddingRequest) -> Result<Embeddings, Refusal> {
    let embedder =
        embedder(state)?.ok_or_else(|| Refusal::new(StatusCode::CONFLICT, "this index has no model to run"))?;
    let (model, dimension) = (embedder.model().name.clone(), embedder.model().dimension);
    // The vectors of one model under the name of another would be mixed with that one's.
    let names = [ANY_MODEL, &model, model.rsplit(['/', ':']).next().unwrap_or_default()];
    if request.model.is_some_and(|named| !names.contains(&&*named)) {
        return Err(Refusal::new(StatusCode::NOT_FOUND, format!("the only model here is `{model}`, or `{ANY_MODEL}`")));
    } else if request.dimensions.is_some_and(|asked| asked != dimension) {
        return Err(Refusal::bad(format!("the vectors of this model have {dimension} dimensions")));
    }
    let texts = match &request.input {
        Texts::One(text) => vec![text.as_str()],
        Texts::Many(texts) => texts.iter().map(String::as_str).collect(),
    };
    within("the number of texts", texts.len(), 1..=MOST_TEXTS)?;
    let (mut total, window) = (0, embedder.window());
    for (at, text) in texts.iter().enumerate() {
        match embedder.count_tokens(text)? {
            tokens if tokens <= window => total += tokens,
            tokens => {
                return Err(Refusal::bad(format!(
                    "input {at} has {tokens} tokens, and the model reads {window}; split it"
                )));
            }
        }
    }
    let encoded = |row: &[f32]| match request.encoding_format.unwrap_or(Encoding::Float) {
        Encoding::Float => Vector::Floats(row.to_vec()),
        Encoding::Base64 => {
            Vector::Base64(BASE64_STANDARD.encode(Vec::from_iter(row.iter().flat_map(|x| x.to_le_bytes()))))
        }
    };
    let vectors = embedder.embed(&texts)?;
    let rows = vectors.as_flat().chunks(dimension.max(1)).enumerate();
    let data = rows.map(|(index, row)| Embedding { object: "embedding", index, embedding: encoded(row) }).collect();
    Ok(Embeddings { object: "list", data, model, usage: Tokens { prompt_tokens: total, total_tokens: total } })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Models {
    object: &'static str,
    data: Vec<Model>,
}

#[derive(Serialize, JsonSchema)]
struct Model {
    object: &'static str,
    id: String,
    /// Always 0: it is not known.
    created: u64,
    owned_by: &'static str,
}

pub(super) fn models(state: &State, _: Nothing) -> Result<Models, Refusal> {
    let model = |embedder: Arc<dyn BaseEmbedder>| Model {
        object: "model",
        id: embedder.model().name.clone(),
        created: 0,
        owned_by: "ragstone",
    };
    Ok(Models { object: "list", data: embedder(state)?.into_iter().map(model).collect() })
}
