//! What every request must pass: who calls, from which page, and with how much.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;

use crate::Options;
use crate::refusal::Refusal;
use crate::state::State as Shared;

const SLOWEST_BODY: Duration = Duration::from_secs(20);
const HEADERS: [(HeaderName, &str); 5] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// Keeps other web pages out, and counts the request.
pub(crate) async fn admit(State(state): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (started, route) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
    let mut response = match check_caller(&state.options, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    state.metrics.count(route.as_ref().map_or("other", MatchedPath::as_str), response.status(), started.elapsed());
    response
}

/// A page can point a name of its own at this machine, and is then of the same origin as the server. It has no token.
fn check_caller(options: &Options, request: &Request) -> Result<(), Refusal> {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    let name = host.parse::<Authority>().map(|host| host.host().to_ascii_lowercase()).unwrap_or_default();
    let is_own = name == "localhost" || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let is_allowed = |name: &str| options.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name));
    if !(is_own || is_allowed(&name) || options.token.is_some()) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "the server does not go by this name; start it with --allow-host",
        ));
    }
    // A proxy may put the server's own address in the place of the name that the page has.
    let is_own_page = |origin: &str| {
        let page = origin.split_once("://").and_then(|(_, page)| page.parse::<Authority>().ok());
        page.is_some_and(|page| page == host || is_allowed(page.host()))
    };
    match text(header::ORIGIN).is_none_or(is_own_page) {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::FORBIDDEN, "pages of other origins may not call this server")),
    }
}

/// For all that gives or takes data. A caller without the token takes up no room.
pub(crate) async fn check_token(
    State(state): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if let Some(token) = &state.options.token {
        let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let is_right = |(scheme, given): (&str, &str)| {
            scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
        };
        if !given.is_some_and(is_right) {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "send the server's token as `Authorization: Bearer TOKEN`",
            ));
        }
    }
    // An overloaded server is when its figures are wanted most.
    let is_counted = request.uri().path() != crate::metrics::PATH;
    let _in_flight =
        is_counted.then(|| state.requests.try_acquire()).transpose().map_err(|_| Refusal::busy("requests"))?;
    let (head, body) = request.into_parts();
    let most = state.options.most_body_bytes;
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {most} bytes; send less at a time"));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(SLOWEST_BODY, axum::body::to_bytes(body, most)).await;
    let bytes = read.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))?;
    // The only other way to fail is a client that has gone.
    Ok(next.run(Request::from_parts(head, Body::from(bytes.map_err(|_| too_large())?))).await)
}
