//! A server's answer.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;
use ureq::{Body, http};

use super::{Credential, HttpError};

const PIECE_LENGTH: usize = 128 * 1024;
const LONGEST_ERROR_BODY: u64 = 16 * 1024;
const LONGEST_MESSAGE: usize = 400;

/// A status and headers, with a body that is still to be read.
pub struct Response {
    origin: String,
    inner: http::Response<Body>,
    credential: Option<Credential>,
}

impl Response {
    pub(super) fn new(origin: String, inner: http::Response<Body>, credential: Option<Credential>) -> Self {
        Self { origin, inner, credential }
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    /// Whether the status is 3xx.
    pub fn is_redirect(&self) -> bool {
        self.inner.status().is_redirection()
    }

    /// A header's value, if it is printable ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// A header that holds a date.
    pub fn date(&self, name: &str) -> Option<Timestamp> {
        DateTimeParser::new().parse_timestamp(self.header(name)?).ok()
    }

    /// This response if its status is 2xx, or else an error with the server's own words.
    pub fn success(self) -> Result<Self, HttpError> {
        if self.inner.status().is_success() { Ok(self) } else { Err(self.into_error()) }
    }

    pub(crate) fn into_error(mut self) -> HttpError {
        let (message, retry_after) = (self.message(), self.retry_after());
        HttpError::Status { status: self.status(), origin: self.origin, message, retry_after }
    }

    /// Hands the body to `sink` piece by piece. A body that is cut short is an error.
    pub fn stream<E: From<HttpError>>(self, mut sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut reader = self.inner.into_body().into_reader();
        let mut buffer = vec![0; PIECE_LENGTH];
        loop {
            match reader.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => sink(&buffer[..length])?,
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => {
                    return Err(HttpError::Transport { origin: self.origin, cause: Box::new(cause.into()) }.into());
                }
            }
        }
    }

    /// The whole body, which must not be longer than `limit` once decompressed.
    pub fn bytes(self, limit: usize) -> Result<Vec<u8>, HttpError> {
        let origin = self.origin.clone();
        let mut body = Vec::new();
        self.stream(|piece| {
            body.extend_from_slice(piece);
            if body.len() <= limit { Ok(()) } else { Err(HttpError::TooLong { origin: origin.clone(), limit }) }
        })?;
        Ok(body)
    }

    /// One printable line, without the token, which some servers quote when they refuse it.
    fn message(&mut self) -> String {
        let mut body = Vec::new();
        // The status is the news; a body that breaks off only shortens the message.
        let _ = self.inner.body_mut().as_reader().take(LONGEST_ERROR_BODY).read_to_end(&mut body);
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let stated = ["/error/message", "/error/detail", "/0/error/message", "/error", "/message", "/detail"]
            .iter()
            .find_map(|at| json.pointer(at)?.as_str());
        let plain = String::from_utf8_lossy(&body);
        let plain = Some(plain.trim()).filter(|text| !text.is_empty() && !text.starts_with('<'));
        let reason = self.inner.status().canonical_reason();
        let mut message = stated.or(self.header("x-error-message")).or(plain).or(reason).unwrap_or_default().to_owned();
        if let Some(credential) = &self.credential {
            message = credential.hidden_in(&message);
        }
        message.chars().take(LONGEST_MESSAGE).map(|char| if char.is_control() { ' ' } else { char }).collect()
    }

    /// `Retry-After` holds seconds or a date. A date is held against the server's own clock where it gives that.
    fn retry_after(&self) -> Option<Duration> {
        match self.header("retry-after")?.trim().parse::<f64>() {
            Ok(seconds) => Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)),
            Err(_) => self
                .date("retry-after")?
                .duration_since(self.date("date").unwrap_or_else(Timestamp::now))
                .try_into()
                .ok(),
        }
    }
}
