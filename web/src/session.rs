//! Searches, and reads the results into an index.

use std::sync::Arc;

use ragstone_engine::{Error, FoundPages, Headers, Index, ProviderSettings, Registry, SyncReport};

use crate::{BaseWebSearch, WebError, WebResult};

/// It needs no key and no server of the user's own.
pub const DEFAULT_PROVIDER: &str = "wikipedia";

/// A search engine, ready to use.
#[derive(Clone)]
pub struct Web(Arc<dyn BaseWebSearch>);

impl Web {
    /// The provider of this id, with its settings. Nothing connects yet.
    pub fn open(id: &str, registry: &Registry, settings: &ProviderSettings) -> Result<Self, Error> {
        settings.build(registry.get::<dyn BaseWebSearch>(id)?, &()).map(Self)
    }

    /// At most `limit` results, best first, after the first `offset`.
    pub fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
        if query.trim().is_empty() {
            return Err(Error::EmptyQuery.into());
        }
        let mut results = if limit == 0 { Vec::new() } else { self.0.search(query.trim(), limit, offset)? };
        results.truncate(limit);
        Ok(results)
    }

    /// Fetches the best `pages` for `query` through the loaders into `scratch`, which is meant to be an
    /// [`Index::scratch`]. A page at a private address is not fetched; the report names each that gave no text.
    pub fn read(&self, query: &str, pages: usize, scratch: &Index, headers: Headers) -> Result<SyncReport, WebError> {
        let urls = Vec::from_iter(self.search(query, pages, 0)?.into_iter().map(|result| result.url));
        Ok(scratch.sync_found(&FoundPages { urls: &urls, headers })?)
    }
}
