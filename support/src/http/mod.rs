//! Blocking HTTP with the system's certificates, the usual proxy variables, time-outs and retries.

mod error;
mod response;
mod retry;
mod url;
mod zone;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{self, HeaderValue, Method};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::DefaultConnector;
use ureq::{Agent, Proxy};

pub use error::HttpError;
pub use response::Response;
pub use retry::retry;
pub use url::Url;
pub use zone::{GuardedClient, Resolver, SystemResolver, Zone};

use crate::variables::from_environment;

/// Longer time-outs mean "never", and could overflow a clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_CONNECT: Duration = Duration::from_secs(20);
const MOST_REDIRECTS: usize = 10;
const MOST_IDLE_CONNECTIONS: usize = 64;

/// A bearer token and the one origin that it is for. It shows in no message.
#[derive(Clone)]
pub struct Credential {
    origin: String,
    token: String,
    /// The header that takes it as it is, in place of `Authorization`.
    header: Option<&'static str>,
}

impl Credential {
    /// A token for the scheme, host and port of `url`. Space around it, as a file or a paste leaves, is dropped.
    pub fn new(url: &Url, token: &str) -> Result<Self, HttpError> {
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(HttpError::Token);
        }
        Ok(Self { origin: url.origin(), token: token.to_owned(), header: None })
    }

    /// For an API that takes its key in a header of its own, such as `x-api-key`.
    #[must_use]
    pub fn in_header(self, name: &'static str) -> Self {
        Self { header: Some(name), ..self }
    }

    /// `text` without the token, which some servers quote.
    pub fn hidden_in(&self, text: &str) -> String {
        text.replace(&self.token, "[key]")
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").field("origin", &self.origin).finish_non_exhaustive()
    }
}

/// Makes requests, and keeps connections open between them. Certificates are loaded at the first TLS connection.
///
/// Each call is one attempt, and gives a [`Response`] whatever the status; wrap the whole exchange in [`retry`].
pub struct Client {
    direct: Agent,
    proxied: Agent,
    credential: Option<Credential>,
    headers: &'static [(&'static str, &'static str)],
}

impl Client {
    /// A client that gives up once the other side has been silent for `timeout`.
    pub fn new(timeout: Duration, credential: Option<Credential>) -> Self {
        Self::resolving(timeout, credential, DefaultResolver::default())
    }

    /// A client that, without a proxy, connects only to the addresses that `resolver` gives.
    fn resolving(
        timeout: Duration,
        credential: Option<Credential>,
        resolver: impl ureq::unversioned::resolver::Resolver,
    ) -> Self {
        let timeout = timeout.min(LONGEST_TIMEOUT);
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler to build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build();
        let config = |proxy| {
            Agent::config_builder()
                .user_agent(concat!("ragstone/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls.clone())
                .proxy(proxy)
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(MOST_IDLE_CONNECTIONS)
                .max_idle_connections_per_host(MOST_IDLE_CONNECTIONS)
                .timeout_connect(Some(timeout.min(LONGEST_CONNECT)))
                .timeout_per_read(Some(timeout))
                .timeout_per_write(Some(timeout))
                .build()
        };
        let direct = Agent::with_parts(config(None), DefaultConnector::new(), resolver);
        Self { direct, proxied: config(Proxy::try_from_env()).new_agent(), credential, headers: &[] }
    }

    /// Sends these with every request.
    #[must_use]
    pub fn with_headers(self, headers: &'static [(&'static str, &'static str)]) -> Self {
        Self { headers, ..self }
    }

    /// Gets a resource, following redirects.
    pub fn get(&self, url: &Url) -> Result<Response, HttpError> {
        self.follow(&Method::GET, url, &[], |_| false)
    }

    /// Posts a body. A redirect is not followed: the body goes only where the user said.
    pub fn post(&self, url: &Url, content_type: &str, body: &[u8]) -> Result<Response, HttpError> {
        self.send(Method::POST, url, &[("content-type", content_type)], body)
    }

    /// Posts JSON.
    pub fn post_json(&self, url: &Url, body: &[u8]) -> Result<Response, HttpError> {
        self.post(url, "application/json", body)
    }

    /// Gets a file's bytes from `offset` on, uncompressed, following redirects. Status 206 tells that `offset` held.
    pub fn download(&self, url: &Url, offset: u64) -> Result<Response, HttpError> {
        let range = format!("bytes={offset}-");
        let headers = [("accept-encoding", "identity"), ("range", range.as_str())];
        self.follow(&Method::GET, url, if offset == 0 { &headers[..1] } else { &headers }, |_| false)
    }

    /// Asks for a file's headers, following redirects until one satisfies `enough`.
    pub fn head(&self, url: &Url, enough: impl FnMut(&Response) -> bool) -> Result<Response, HttpError> {
        self.follow(&Method::HEAD, url, &[("accept-encoding", "identity")], enough)
    }

    fn follow(
        &self,
        method: &Method,
        start: &Url,
        headers: &[(&str, &str)],
        mut enough: impl FnMut(&Response) -> bool,
    ) -> Result<Response, HttpError> {
        let mut url = start.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(method.clone(), &url, headers, ())?;
            let is_last = enough(&response) || !response.is_redirect();
            match response.header("location") {
                Some(location) if !is_last => url = url.redirected_to(location)?,
                _ => return Ok(response),
            }
        }
        Err(HttpError::Redirect { origin: start.origin(), problem: "in a loop" })
    }

    fn send(
        &self,
        method: Method,
        url: &Url,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> Result<Response, HttpError> {
        let origin = url.origin();
        let mut request = http::Request::builder().method(method).uri(url.uri());
        for (name, value) in headers.iter().chain(self.headers) {
            request = request.header(*name, *value);
        }
        if let Some(credential) = self.credential.as_ref().filter(|credential| credential.origin == origin) {
            let (name, scheme) = credential.header.map_or(("authorization", "Bearer "), |name| (name, ""));
            let mut value = HeaderValue::try_from([scheme, &credential.token].concat()).or(Err(HttpError::Token))?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        let agent = if self.uses_proxy(url) { &self.proxied } else { &self.direct };
        match request.body(body).map_err(ureq::Error::from).and_then(|request| agent.run(request)) {
            Ok(response) => Ok(Response::new(origin, response, self.credential.clone())),
            Err(cause) => Err(HttpError::Transport { origin, cause: Box::new(cause) }),
        }
    }

    /// ureq would send everything to any proxy that is set, even text meant for a model on this machine.
    fn uses_proxy(&self, url: &Url) -> bool {
        let for_scheme = if url.is_secure() { "https_proxy" } else { "http_proxy" };
        let is_set = |name: &str| from_environment(name).or_else(|| from_environment(&name.to_uppercase())).is_some();
        let applies = self.proxied.config().proxy().is_some_and(|proxy| !proxy.is_no_proxy(url.uri()));
        applies && !url.is_loopback() && (is_set(for_scheme) || is_set("all_proxy"))
    }
}
