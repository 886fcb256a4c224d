//! The trait of a search engine.

use ragstone_engine::Family;
use serde::{Deserialize, Serialize};

use crate::WebError;

/// Finds pages on the web. A function is one.
pub trait BaseWebSearch: Send + Sync {
    /// At most `limit` results, best first, after the first `offset`. Fewer means that the engine gives no more.
    fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError>;
}

impl<F: Fn(&str, usize, usize) -> Result<Vec<WebResult>, WebError> + Send + Sync> BaseWebSearch for F {
    fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
        self(query, limit, offset)
    }
}

impl Family for dyn BaseWebSearch {
    const NAME: &'static str = "web";
    type Request = ();
}

/// A page that a search found. Its serde form is what `ragstone web --json` prints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebResult {
    /// Its address.
    pub url: String,
    /// As plain text.
    #[serde(default)]
    pub title: String,
    /// Some of what it says, as plain text.
    #[serde(default)]
    pub snippet: String,
}
