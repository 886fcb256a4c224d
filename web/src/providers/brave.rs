//! Brave's Web Search API.

use ragstone_engine::Result;
use ragstone_support::endpoint::{Secret, Service};
use serde::Deserialize;

use super::{Api, paged, plain};
use crate::{BaseWebSearch, WebError, WebResult};

const SERVICE: Service =
    Service { url: "https://api.search.brave.com/res/v1", url_variable: None, key_variable: Some("BRAVE_API_KEY") };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    endpoint: Option<Secret>,
    key: Option<Secret>,
    country: Option<String>,
    language: Option<String>,
}

pub(super) struct Brave(Api, Settings);

#[derive(Deserialize)]
struct Reply {
    query: Query,
    /// It is left out when nothing is found.
    web: Option<Results>,
}

#[derive(Deserialize)]
struct Query {
    more_results_available: Option<bool>,
}

#[derive(Deserialize)]
struct Results {
    results: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    url: String,
    title: String,
    description: Option<String>,
}

impl Brave {
    pub fn new(settings: Settings) -> Result<Self> {
        let key = Some((settings.key.as_ref(), "x-subscription-token"));
        Ok(Self(Api::new(SERVICE, settings.endpoint.as_ref(), "web/search", key)?, settings))
    }
}

impl BaseWebSearch for Brave {
    fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
        let Self(api, Settings { country, language, .. }) = self;
        paged(limit, offset, |page| {
            // Its `offset` counts pages.
            let page = page.to_string();
            let mut parameters = vec![("q", query), ("count", "20"), ("offset", &page), ("result_filter", "web")];
            parameters.extend(country.as_deref().map(|country| ("country", country)));
            parameters.extend(language.as_deref().map(|language| ("search_lang", language)));
            let reply: Reply = api.get(&parameters)?;
            let results = reply.web.into_iter().flat_map(|web| web.results).map(|found| WebResult {
                url: found.url,
                title: plain(&found.title),
                snippet: plain(&found.description.unwrap_or_default()),
            });
            Ok((results.collect(), reply.query.more_results_available.unwrap_or(true)))
        })
    }
}
