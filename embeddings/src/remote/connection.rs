//! Requests to one endpoint: how many at once, when to try again, and what a refusal means.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use ragstone_support::endpoint::Access;
use ragstone_support::http::{self, Client, HttpError, Url};
use ragstone_support::variables::from_environment;
use serde_json::Value;

use super::error::{RemoteModelError, Result};
use super::settings::RemoteSettings;
use super::{Api, Defaults};

const DEFAULT_RETRIES: u32 = 6;
const MOST_CONCURRENCY: usize = 64;
/// How OpenAI, Ollama, llama.cpp and others say so, under statuses from 400 to 500.
const TOO_LARGE: [&str; 6] =
    ["too large", "too long", "too many tokens", "context length", "context size", "batch size"];

pub(super) struct Connection {
    client: Client,
    endpoint: Url,
    has_key: bool,
    retries: u32,
    defaults: Defaults,
    concurrency: usize,
    in_flight: Mutex<usize>,
    finished: Condvar,
}

impl Connection {
    /// Connects to nothing yet.
    pub fn new(api: &dyn Api, settings: &RemoteSettings) -> Result<Self> {
        let Access { endpoint, key } =
            api.service().access(settings.endpoint.as_ref(), settings.key.as_ref(), &from_environment)?;
        let defaults = api.defaults();
        let timeout = Duration::from_secs(settings.timeout_seconds.map_or(defaults.timeout_seconds, NonZeroU64::get));
        Ok(Self {
            has_key: key.is_some(),
            client: Client::new(timeout, key),
            endpoint,
            retries: settings.retries.unwrap_or(DEFAULT_RETRIES),
            concurrency: settings.concurrency.map_or(defaults.concurrency, NonZeroUsize::get).min(MOST_CONCURRENCY),
            defaults,
            in_flight: Mutex::new(0),
            finished: Condvar::new(),
        })
    }

    pub fn origin(&self) -> String {
        self.endpoint.origin()
    }

    /// The most requests at once, over all callers.
    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// The reply to `body`, of at most `limit` bytes.
    pub fn post(&self, path: &str, body: &Value, limit: usize) -> Result<Vec<u8>> {
        let body = body.to_string();
        // The turn lasts through the pauses, so that a provider which asks for less is not sent more.
        let _turn = self.wait_for_turn();
        let attempt = || self.client.post_json(&self.endpoint.join(path)?, body.as_bytes())?.success()?.bytes(limit);
        http::retry(self.retries, retry_after, attempt).map_err(|cause| self.explain(cause))
    }

    /// The reply to a question without a body.
    pub fn get(&self, path: &str, limit: usize) -> Result<Vec<u8>> {
        let attempt = || self.client.get(&self.endpoint.join(path)?)?.success()?.bytes(limit);
        attempt().map_err(|cause| self.explain(cause))
    }

    fn wait_for_turn(&self) -> Turn<'_> {
        let mut in_flight = self.in_flight.lock();
        self.finished.wait_while(&mut in_flight, |count| *count >= self.concurrency);
        *in_flight += 1;
        Turn(self)
    }

    fn explain(&self, cause: HttpError) -> RemoteModelError {
        let remedy = match &cause {
            // The server's words are left out, since they may quote a part of the key.
            HttpError::Status { status: 401, .. } if self.has_key => return RemoteModelError::WrongKey(self.origin()),
            HttpError::Status { status: 401, .. } => return RemoteModelError::NeedsKey(self.origin()),
            HttpError::Status { status: 300..=399, .. } => "set the endpoint to the address that it has moved to",
            HttpError::Status { status: 404, .. } => self.defaults.if_not_found,
            HttpError::Status { .. } if retry_after(&cause).is_some() => "run again later, or lower `concurrency`",
            HttpError::Transport { .. } if cause.retry_after().is_some() => {
                "run again, or raise `timeout_seconds` or lower `batch_tokens`"
            }
            HttpError::Transport { .. } => self.defaults.if_unreachable,
            _ => "check the model's name, the provider's settings and your account",
        };
        RemoteModelError::Request { cause, remedy }
    }
}

struct Turn<'a>(&'a Connection);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.in_flight.lock() -= 1;
        self.0.finished.notify_one();
    }
}

/// OpenAI answers 429 also to a request larger than a minute's allowance.
fn retry_after(cause: &HttpError) -> Option<Duration> {
    cause.retry_after().filter(|_| !cause.says(&TOO_LARGE))
}

/// Whether a smaller request may succeed where one of this many texts failed.
pub(super) fn is_too_large(error: &RemoteModelError, texts: usize) -> bool {
    let RemoteModelError::Request { cause: cause @ HttpError::Status { status, .. }, .. } = error else { return false };
    match status {
        413 => true,
        // Every server words its limits differently, and halving a batch to find out costs only a few requests.
        400 | 422 if texts > 1 || cause.says(&["token", "length"]) => true,
        _ => cause.says(&TOO_LARGE),
    }
}
