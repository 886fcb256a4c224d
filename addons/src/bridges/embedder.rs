//! An embedder: the tools `describe` and `embed`, and `count_tokens` and `models` if it has them.

use std::num::NonZeroUsize;
use std::sync::Arc;

use ragstone_engine::{BaseEmbedder, Error, ModelId, ModelRequest, Provider, Result, Vectors};
use serde::Deserialize;
use serde_json::json;

use crate::addon::Addon;
use crate::error::{AddonError, Problem};
use crate::mcp::Program;
use crate::tree;

/// Texts in one call, so that each takes little of the time-out.
const BATCH: usize = 64;

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseEmbedder> {
    let provider = super::provider::<dyn BaseEmbedder>(addon, |addon, options, request| {
        let name = format!("{}:{}", addon.manifest.id, request.name);
        let embedder = Embedder::open(Program::new(addon, &options), &name, request);
        Ok(Arc::new(embedder.map_err(|cause| Error::model(name, cause))?))
    });
    super::discovering(provider, addon)
}

struct Embedder {
    program: Program,
    /// What the add-on calls the model.
    name: String,
    model: ModelId,
    window: usize,
    counts_tokens: bool,
}

#[derive(Deserialize)]
struct Described {
    dimension: NonZeroUsize,
    window: NonZeroUsize,
    revision: Option<String>,
}

#[derive(Deserialize)]
struct Embedded {
    vectors: Vec<Vec<f64>>,
}

#[derive(Deserialize)]
struct Counted {
    tokens: usize,
}

impl Embedder {
    fn open(program: Program, full_name: &str, request: &ModelRequest) -> Result<Self, AddonError> {
        // The name came from an index, which may be anybody's, and nothing keeps a program from connecting.
        if !request.may_connect {
            return Err(program.fail(Problem::NotNamed(format!("`--model {full_name}`"))));
        }
        let Described { dimension, window, revision } = program.ask("describe", json!({ "model": request.name }))?;
        // Unless it says otherwise, any change of its files or settings may change its vectors, which must not be mixed.
        let digest = tree::digest_of(json!([full_name, revision.unwrap_or_else(|| program.recipe())]).to_string());
        let model = ModelId { digest, ..ModelId::new(full_name, dimension.get()) };
        Ok(Self {
            counts_tokens: program.has("count_tokens")?,
            program,
            name: request.name.clone(),
            model,
            window: window.get(),
        })
    }

    fn vectors(&self, texts: &[&str], is_query: bool) -> Result<Vectors> {
        let mut all = Vectors::new(self.model.dimension);
        for texts in texts.chunks(BATCH) {
            let asked = self.program.ask("embed", json!({ "model": self.name, "texts": texts, "query": is_query }));
            let Embedded { vectors } = asked.map_err(|cause| self.fail(cause))?;
            let wrong = |cause: String| self.fail(self.program.wrong_answer("embed", cause));
            if vectors.len() != texts.len() {
                return Err(wrong(format!("{} vectors for {} texts", vectors.len(), texts.len())));
            }
            for vector in vectors {
                let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
                let unit: Vec<_> = vector.iter().map(|value| (value / length) as f32).collect();
                all.push(&unit).map_err(|cause| wrong(cause.to_string()))?;
            }
        }
        Ok(all)
    }

    fn fail(&self, cause: AddonError) -> Error {
        Error::model(&self.model.name, cause)
    }
}

impl BaseEmbedder for Embedder {
    fn model(&self) -> &ModelId {
        &self.model
    }

    fn window(&self) -> usize {
        self.window
    }

    fn embed(&self, passages: &[&str]) -> Result<Vectors> {
        self.vectors(passages, false)
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.vectors(&[query], true)?.as_flat().to_vec())
    }

    fn count_tokens(&self, text: &str) -> Result<usize> {
        if !self.counts_tokens {
            return Ok(text.len());
        }
        let counted = self.program.ask("count_tokens", json!({ "model": self.name, "text": text }));
        counted.map(|Counted { tokens }| tokens).map_err(|cause| self.fail(cause))
    }
}
