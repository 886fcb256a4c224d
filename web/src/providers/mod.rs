//! The built-in search engines, and what they share: a GET that gives JSON, and results that come in pages.

mod brave;
mod searxng;
mod wikipedia;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use ragstone_engine::{Error, Provider, Registry, Result};
use ragstone_support::endpoint::{Access, Secret, Service};
use ragstone_support::http::{Client, HttpError, Url, retry};
use ragstone_support::variables::from_environment;
use serde::de::DeserializeOwned;

use crate::{BaseWebSearch, WebError, WebResult};

const SILENCE: Duration = Duration::from_secs(20);
const RETRIES: u32 = 2;
const LONGEST_REPLY: usize = 8 << 20;
/// Brave gives no more, and the engines behind a SearXNG hardly do.
const MOST_PAGES: usize = 10;

/// Registers this crate's providers.
pub fn register(registry: &mut Registry) {
    type Search = Provider<dyn BaseWebSearch>;
    registry.register(Search::new("wikipedia", |settings, ()| Ok(Arc::new(wikipedia::Wikipedia::new(settings)?))));
    registry.register(Search::new("searxng", |settings, ()| Ok(Arc::new(searxng::Searxng::new(settings)?))));
    registry.register(Search::new("brave", |settings, ()| Ok(Arc::new(brave::Brave::new(settings)?))));
}

struct Api {
    url: Url,
    client: Client,
}

impl Api {
    /// `key` is a key with the header that takes it.
    fn new(
        service: Service,
        endpoint: Option<&Secret>,
        path: &str,
        key: Option<(Option<&Secret>, &'static str)>,
    ) -> Result<Self> {
        let access = service.access(endpoint, key.and_then(|(key, _)| key), &from_environment);
        let Access { endpoint, key: credential } = access.map_err(Error::fetch)?;
        let credential = credential.zip(key).map(|(credential, (_, header))| credential.in_header(header));
        // People give the base as often as the whole address.
        let is_whole = endpoint.path().trim_end_matches('/').ends_with(&format!("/{path}"));
        let url = if is_whole { endpoint } else { endpoint.join(path).map_err(Error::fetch)? };
        Ok(Self { url, client: Client::new(SILENCE, credential).with_headers(&[("accept", "application/json")]) })
    }

    fn get<T: DeserializeOwned>(&self, parameters: &[(&str, &str)]) -> Result<T, WebError> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let url = self.url.with_parameter(&query)?;
        let body = retry(RETRIES, HttpError::retry_after, || self.client.get(&url)?.success()?.bytes(LONGEST_REPLY))?;
        serde_json::from_slice(&body).map_err(|_| WebError::Reply(self.url.origin()))
    }
}

/// Counts from the first page, since pages differ in length and overlap. `page` also tells whether another may follow.
fn paged(
    limit: usize,
    offset: usize,
    page: impl Fn(usize) -> Result<(Vec<WebResult>, bool), WebError>,
) -> Result<Vec<WebResult>, WebError> {
    let (mut results, mut seen) = (Vec::new(), HashSet::new());
    for number in 0..MOST_PAGES {
        let ((found, has_more), before) = (page(number)?, results.len());
        results.extend(found.into_iter().filter(|result| !result.url.is_empty() && seen.insert(result.url.clone())));
        if !has_more || results.len() == before || results.len() >= offset.saturating_add(limit) {
            break;
        }
    }
    Ok(results.into_iter().skip(offset).take(limit).collect())
}

/// The text of a piece of HTML.
fn plain(html: &str) -> String {
    let texts = html5gum::Tokenizer::new(html).flatten().filter_map(|token| match token {
        html5gum::Token::String(text) => Some(String::from_utf8_lossy(&text).into_owned()),
        _ => None,
    });
    texts.collect::<String>().trim().to_owned()
}
