//! The Action API of Wikipedia, or of any other MediaWiki.

use ragstone_engine::{Error, Result};
use ragstone_support::endpoint::{Secret, Service};
use serde::Deserialize;

use super::{Api, plain};
use crate::{BaseWebSearch, WebError, WebResult};

const SERVICE: Service = Service { url: "https://en.wikipedia.org/w", url_variable: None, key_variable: None };
const MOST_RESULTS: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    endpoint: Option<Secret>,
    language: Option<String>,
}

pub(super) struct Wikipedia(Api);

/// An error comes with status 200.
#[derive(Deserialize)]
struct Reply {
    query: Option<Query>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    info: String,
}

#[derive(Deserialize)]
struct Query {
    general: Site,
    search: Vec<Found>,
}

#[derive(Deserialize)]
struct Site {
    /// It may lack its scheme.
    server: String,
    /// `$1` stands for the title.
    articlepath: String,
}

#[derive(Deserialize)]
struct Found {
    title: String,
    #[serde(default)]
    snippet: String,
}

impl Wikipedia {
    pub fn new(Settings { endpoint, language }: Settings) -> Result<Self> {
        let is_code =
            |code: &String| !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
        if language.as_ref().is_some_and(|code| !is_code(code)) {
            return Err(Error::fetch("Wikipedia's `language` must be a code such as de"));
        }
        let edition = language.map(|code| Secret::from(&*format!("https://{code}.wikipedia.org/w")));
        Api::new(SERVICE, endpoint.or(edition).as_ref(), "api.php", None).map(Self)
    }
}

impl BaseWebSearch for Wikipedia {
    fn search(&self, query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
        let [limit, offset] = [limit.min(MOST_RESULTS), offset].map(|number| number.to_string());
        let form = [("action", "query"), ("format", "json"), ("formatversion", "2"), ("meta", "siteinfo")];
        let search = [("list", "search"), ("srsearch", query), ("srwhat", "text"), ("srprop", "snippet")];
        let reply: Reply = self.0.get(&[&form[..], &search, &[("srlimit", &limit), ("sroffset", &offset)]].concat())?;
        let origin = self.0.url.origin();
        let Query { general, search } = match (reply.query, reply.error) {
            (_, Some(Refusal { info })) => return Err(WebError::Refused { origin, reason: info }),
            (query, None) => query.ok_or_else(|| WebError::Reply(origin.clone()))?,
        };
        let server = url::Url::parse(&origin).and_then(|own| own.join(&general.server));
        let server = server.map_err(|_| WebError::Reply(origin))?.origin().ascii_serialization();
        let result = |Found { title, snippet }| {
            let name: String = url::form_urlencoded::byte_serialize(title.replace(' ', "_").as_bytes()).collect();
            let url = [&*server, &general.articlepath.replace("$1", &name.replace("%2F", "/"))].concat();
            WebResult { url, title, snippet: plain(&snippet) }
        };
        Ok(search.into_iter().map(result).collect())
    }
}
