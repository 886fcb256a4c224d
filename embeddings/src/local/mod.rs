//! BERT and XLM-RoBERTa models that run on this machine.

mod architecture;
mod cache;
mod checkpoint;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod embedder;
mod encoder;
mod error;
mod familiarity;
mod fused;
mod gathering;
mod head;
mod packed;
mod pair;
mod pool;
mod recipe;
mod reranker;
mod tensors;
mod tokenizer;
mod transformer;
mod words;

use std::sync::Arc;

pub use device::{Device, UnknownDevice};
pub use embedder::LocalEmbedder;
pub use error::LocalModelError;
use ragstone_engine::{BaseEmbedder, BaseReranker, Provider, Registry};
pub use reranker::CrossEncoder;
use serde::Deserialize;

/// The settings of the `candle` embedder and reranker.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LocalSettings {
    /// Where the model runs.
    pub device: Device,
    /// Forces a SIMD path of the `cpu` device, as `RAGSTONE_SIMD` does.
    pub simd: Option<String>,
    /// What an embedder puts before a query, in place of the model's own prefix.
    pub query_prefix: Option<String>,
    /// What an embedder puts before a passage, in place of the model's own prefix.
    pub passage_prefix: Option<String>,
}

pub(crate) fn register(registry: &mut Registry) {
    let embedder = Provider::<dyn BaseEmbedder>::new("candle", |settings: LocalSettings, request| {
        Ok(Arc::new(LocalEmbedder::load(request, &settings)?))
    });
    let reranker = Provider::<dyn BaseReranker>::new("candle", |settings: LocalSettings, request| {
        Ok(Arc::new(CrossEncoder::load(request, &settings)?))
    });
    registry.register(embedder.claiming(["*"])).register(reranker.claiming(["*"]));
}
