//! The search API of a SearXNG instance.

use ragstone_engine::Result;
use ragstone_support::endpoint::{Secret, Service};
use ragstone_support::http::HttpError;
use serde::Deserialize;

use super::{Api, paged};
use crate::{BaseWebSearch, WebError, WebResult};

const SERVICE: Service =
    Service { url: "http://127.0.0.1:8888", url_variable: Some("SEARXNG_URL"), key_variable: None };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    endpoint: Option<Secret>,
    language: Option<String>,
}

pub(super) struct Searxng(Api, Option<String>);

#[derive(Deserialize)]
struct Reply {
    results: Vec<Found>,
    /// Each is a name and a reason.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

#[derive(Deserialize)]
struct Found {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Searxng {
    pub fn new(settings: Settings) -> Result<Self> {
        Ok(Self(Api::new(SERVICE, settings.endpoint.as_ref(), "search", None)?, settings.language))
    }
}

impl BaseWebSearch for Searxng {
    fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
        let Self(api, language) = self;
        // A word that starts with one of these picks an engine, a language or a time limit, or redirects elsewhere.
        let words = query.split_whitespace().map(|word| word.trim_start_matches(['!', ':', '<']));
        let query = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
        paged(limit, offset, |page| {
            let number = (page + 1).to_string();
            let mut parameters = vec![("q", &*query), ("format", "json"), ("pageno", &number)];
            parameters.extend(language.as_deref().map(|language| ("language", language)));
            let reply: Reply = api.get(&parameters).map_err(|error| match error {
                WebError::Request(HttpError::Status { status: 403, origin, .. }) => WebError::JsonIsOff(origin),
                error => error,
            })?;
            // Engines that are all blocked must not look like a web that holds nothing.
            if page == 0 && reply.results.is_empty() && !reply.unresponsive_engines.is_empty() {
                let reason =
                    Vec::from_iter(reply.unresponsive_engines.iter().map(|engine| engine.join(": "))).join("; ");
                return Err(WebError::Refused { origin: api.url.origin(), reason });
            }
            let results = reply.results.into_iter().map(|found| {
                let [url, title, snippet] = [found.url, found.title, found.content].map(Option::unwrap_or_default);
                WebResult { url, title, snippet }
            });
            Ok((results.collect(), true))
        })
    }
}
