//! OpenAI's audio API, and the servers that copy it.

mod speaker;
mod transcriber;

use std::num::NonZeroU64;
use std::time::Duration;

use ragstone_engine::{Setting, SettingKind};
use ragstone_support::endpoint::{Access, Secret, Service};
use ragstone_support::http::{Client, HttpError, Url, retry};
use ragstone_support::variables::from_environment;

pub(crate) use self::speaker::provider as speaker;
pub(crate) use self::transcriber::provider as transcriber;
use crate::AudioError;

const ID: &str = "openai";
/// A server is silent while it works on ten minutes of sound.
const TIMEOUT_SECONDS: u64 = 600;
const RETRIES: u32 = 3;

const SETTINGS: [Setting; 4] = [
    Setting::new("endpoint", SettingKind::General, "The base URL [default: $OPENAI_BASE_URL, else OpenAI's]"),
    Setting::new("key", SettingKind::General, "The key [default: $OPENAI_API_KEY, for the default endpoint]"),
    Setting::new("timeout_seconds", SettingKind::General, "How long the server may be silent [default: 600]"),
    Setting::new("retries", SettingKind::General, "How often to try again when it is busy [default: 3]"),
];

/// One path of the API.
struct Endpoint {
    /// Or why it cannot be reached with these settings.
    connection: Result<(Client, Url), String>,
    retries: u32,
}

impl Endpoint {
    fn new(
        path: &str,
        [endpoint, key]: [Option<Secret>; 2],
        timeout: Option<NonZeroU64>,
        retries: Option<u32>,
    ) -> Self {
        let timeout = Duration::from_secs(timeout.map_or(TIMEOUT_SECONDS, NonZeroU64::get));
        let access = Service::OPENAI.access(endpoint.as_ref(), key.as_ref(), &from_environment);
        let connection = access.map_err(|cause| cause.to_string()).and_then(|Access { endpoint, key }| {
            Ok((Client::new(timeout, key), endpoint.join(path).map_err(|cause| cause.to_string())?))
        });
        Self { connection, retries: retries.unwrap_or(RETRIES) }
    }

    fn connection(&self) -> Result<&(Client, Url), AudioError> {
        self.connection.as_ref().map_err(|why| AudioError::NotConfigured(why.clone()))
    }

    /// The reply, which may have at most `limit` bytes.
    fn post(&self, content_type: &str, body: &[u8], limit: usize) -> Result<Vec<u8>, AudioError> {
        let (client, url) = self.connection()?;
        let attempt = || client.post(url, content_type, body)?.success()?.bytes(limit);
        retry(self.retries, HttpError::retry_after, attempt).map_err(|cause| {
            let remedy = match cause {
                HttpError::Status { status: 401 | 403, .. } => "check `key` in your settings, or its variable",
                HttpError::Status { status: 413, .. } => "lower `upload_seconds` in the transcriber's settings",
                HttpError::Status { status: 400..=428, .. } => "check the endpoint and the names that you have given",
                _ => "check the endpoint, or try again later",
            };
            AudioError::Http { cause, remedy }
        })
    }

    fn odd_reply(&self) -> AudioError {
        self.connection().map_or_else(|error| error, |(_, url)| AudioError::Reply(url.origin()))
    }
}
