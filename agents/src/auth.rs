//! The headers that let a fetch into a site.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_chat::Passage;
use ragstone_engine::{BoxError, Error, Family, Index, Provider, Registry};
use serde_json::Value;
use url::{Origin, Url};

use crate::configured;
use crate::error::Result;
use crate::processor::redact;

/// Shorter words of a header, such as "Bearer", are no secret.
const SHORTEST_SECRET: usize = 8;

/// Signs in the pages that an agent or `ask --web` fetches. A function is one.
pub trait AuthProvider: Send + Sync {
    /// The names and values of the headers for one request: none, unless `url` is its own. It is asked at each redirect.
    fn headers(&self, url: &str) -> Result<Vec<(String, String)>, BoxError>;
}

impl<F: Fn(&str) -> Result<Vec<(String, String)>, BoxError> + Send + Sync> AuthProvider for F {
    fn headers(&self, url: &str) -> Result<Vec<(String, String)>, BoxError> {
        self(url)
    }
}

impl Family for dyn AuthProvider {
    const NAME: &'static str = "auth";
    type Request = ();
}

/// The auth providers that the settings list, as one.
pub struct Auth {
    providers: Vec<Arc<dyn AuthProvider>>,
    sent: Mutex<Vec<String>>,
}

impl Auth {
    /// Those of the index's settings.
    pub fn new(index: &Index) -> Result<Self> {
        Ok(Self { providers: configured::all(index)?, sent: Mutex::default() })
    }

    /// Takes what has been sent out of `text`, since some servers quote it.
    pub fn hide_in(&self, text: &mut String) {
        let sent = self.sent.lock();
        // Of a cookie, the value. Base64 ends in the same sign.
        let words = sent.iter().flat_map(|value| value.split([' ', ';', ','])).map(|word| word.trim_end_matches('='));
        let values = words.map(|word| word.split_once('=').map_or(word, |(_, value)| value).trim_matches('"'));
        redact(text, values.filter(|value| value.len() >= SHORTEST_SECRET));
    }

    /// The same, for all that a model or a user is shown of a passage.
    pub fn hide_in_passage(&self, Passage { source, document, location, place, text, .. }: &mut Passage) {
        [source, document, location, text].into_iter().chain(&mut place.heading).for_each(|text| self.hide_in(text));
    }
}

impl AuthProvider for Auth {
    /// Those of the first provider that has any.
    fn headers(&self, url: &str) -> Result<Vec<(String, String)>, BoxError> {
        let mut answers = self.providers.iter().map(|provider| provider.headers(url));
        let headers =
            answers.find(|headers| !headers.as_ref().is_ok_and(Vec::is_empty)).transpose()?.unwrap_or_default();
        let mut sent = self.sent.lock();
        for (_, value) in &headers {
            let is_new = !sent.contains(value);
            sent.extend(is_new.then(|| value.clone()));
        }
        Ok(headers)
    }
}

/// Fixed headers, for exactly one scheme, host and port each.
struct Fixed(Vec<(Origin, Vec<(String, String)>)>);

impl Fixed {
    /// serde's own message for a value of the wrong type would quote it.
    fn new(sites: BTreeMap<String, Value>) -> Option<Self> {
        let site = |(site, headers): (String, Value)| {
            // A path would promise more than is kept.
            let origin = Url::parse(&site).ok().filter(|url| url.path() == "/" && url.origin().is_tuple())?.origin();
            let headers = headers
                .as_object()?
                .iter()
                .map(|(name, value)| Some((name.clone(), value.as_str()?.trim().to_owned())));
            Some((origin, headers.collect::<Option<_>>()?))
        };
        sites.into_iter().map(site).collect::<Option<_>>().map(Self)
    }
}

impl AuthProvider for Fixed {
    fn headers(&self, url: &str) -> Result<Vec<(String, String)>, BoxError> {
        let origin = Url::parse(url)?.origin();
        Ok(self.0.iter().filter(|(own, _)| *own == origin).flat_map(|(_, headers)| headers.clone()).collect())
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let wrong = || Error::Settings {
        family: <dyn AuthProvider>::NAME,
        id: "headers".to_owned(),
        cause: serde::de::Error::custom(
            r#"write [auth.headers."https://HOST"], with no path, and then NAME = "VALUE""#,
        ),
    };
    let build = move |sites, (): &()| Ok(Arc::new(Fixed::new(sites).ok_or_else(wrong)?) as _);
    registry.register(Provider::<dyn AuthProvider>::new("headers", build));
}
