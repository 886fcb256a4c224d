//! A web search: the tool `search`.

use std::sync::Arc;

use ragstone_engine::Provider;
use ragstone_web::{BaseWebSearch, WebError, WebResult};
use serde::Deserialize;
use serde_json::json;

use crate::addon::Addon;
use crate::mcp::Program;

#[derive(Deserialize)]
struct Found {
    results: Vec<WebResult>,
}

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseWebSearch> {
    super::provider::<dyn BaseWebSearch>(addon, |addon, options, ()| {
        let program = Program::new(addon, &options);
        Ok(Arc::new(move |query: &str, limit: usize, offset: usize| {
            let found = program.ask("search", json!({ "query": query, "limit": limit, "offset": offset }));
            let Found { mut results } = found.map_err(|cause| WebError::Other(cause.into()))?;
            results.truncate(limit);
            Ok(results)
        }))
    })
}
