//! The tools that reach the web. They are off until the user turns them on.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{BoxError, FoundPages, Index, ModelId};
use ragstone_web::{DEFAULT_PROVIDER, Web};
use schemars::JsonSchema;
use serde::Deserialize;

use super::index::{self, Read, Search};
use crate::{Auth, AuthProvider, Context, Plugin, Shared, Tool, ToolReply, tool};

const RESULTS: usize = 8;
const CHUNKS_A_READ: usize = 6;
const PAGES_KEPT: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WebTools {
    provider: Option<String>,
    #[serde(skip)]
    kept: Arc<Mutex<VecDeque<Page>>>,
}

/// In an index of its own, so that reading on costs no second request.
#[derive(Clone)]
struct Page {
    url: String,
    /// After any redirects.
    source: String,
    index: Index,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WebSearch {
    /// Some keywords.
    query: String,
    /// How many results to skip.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// The address of a public page or document.
    url: String,
    /// Keywords. With them, the passages of the page that match best are given.
    query: Option<String>,
    /// The `document` to go on in, if the last call named one.
    document: Option<String>,
    /// Where to go on reading, as the last call said.
    position: Option<u32>,
}

impl Plugin for WebTools {
    fn start(&self, Shared { index, .. }: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let provider = self.provider.as_deref().unwrap_or(DEFAULT_PROVIDER);
        let web = Web::open(provider, index.registry(), index.provider_settings())?;
        let pages = Pages { index: index.clone(), auth: Auth::new(index)?, kept: Arc::clone(&self.kept) };
        let search = move |WebSearch { query, offset }, _: &Context| {
            let results = web.search(&query, RESULTS, offset.unwrap_or(0))?;
            Ok(if results.is_empty() { "Nothing was found.".to_owned() } else { serde_json::to_string(&results)? })
        };
        Ok(vec![
            tool("web_search", "Search the web. Gives addresses and snippets; fetch a page to cite it.", search),
            tool("fetch_page", "Read a page on the web, or find passages in it.", move |fetch, context: &Context| {
                pages.read(fetch, context)
            }),
        ])
    }

    fn enter(&self, _: &Context) {
        self.kept.lock().clear();
    }
}

struct Pages {
    index: Index,
    auth: Auth,
    kept: Arc<Mutex<VecDeque<Page>>>,
}

impl Pages {
    fn read(&self, Fetch { url, query, document, position }: Fetch, context: &Context) -> Result<ToolReply, BoxError> {
        let kept = || self.kept.lock();
        let known = kept().iter().find(|page| page.url == url || page.source == url).cloned();
        let Page { source, index, .. } = match known {
            Some(page) => page,
            None => self.fetch(url, context).inspect(|page| {
                let mut kept = kept();
                kept.truncate(PAGES_KEPT - 1);
                kept.push_front(page.clone());
            })?,
        };
        let mut reply = match query.filter(|query| !query.trim().is_empty()) {
            Some(query) => index::search(&index, Search { query, k: None, filter: None, mode: None }),
            None => index::read(
                &index,
                Read { source, document, position, before: Some(0), after: Some(CHUNKS_A_READ - 1) },
            ),
        }?;
        reply.passages.iter_mut().for_each(|passage| self.auth.hide_in_passage(passage));
        self.auth.hide_in(&mut reply.text);
        Ok(reply)
    }

    fn fetch(&self, url: String, context: &Context) -> Result<Page, BoxError> {
        let options =
            self.index.scratch().model(ModelId::NONE).stop_when(Arc::clone(&context.cancel.0)).on_event(|_| {});
        let index = options.open(self.index.folder())?;
        let report = index
            .sync_found(&FoundPages { urls: std::slice::from_ref(&url), headers: &|url| self.auth.headers(url) })?;
        if let Some(source) = index.sources()?.into_iter().find(|source| source.chunks > 0) {
            return Ok(Page { url, source: source.source, index });
        }
        let mut reason = report
            .failed
            .into_iter()
            .chain(report.skipped)
            .next()
            .map_or("it has no text".to_owned(), |notice| notice.reason);
        self.auth.hide_in(&mut reason);
        Err(format!("the page cannot be read: {reason}").into())
    }
}
