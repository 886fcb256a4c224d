//! The search page, which is built into the program, and what add-ons bring to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;
use serde_json::json;

use crate::api::no_route;
use crate::state::State as Shared;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
/// Nothing is loaded from elsewhere, and no text can become markup or script.
const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src data:; \
    connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";
/// A panel has an origin of its own, and so neither the token nor the API.
const PANEL_POLICY: &str = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";
const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("../page/index.html")),
    ("/page/style.css", CSS, include_str!("../page/style.css")),
    ("/page/addons.js", SCRIPT, include_str!("../page/addons.js")),
    ("/page/answer.js", SCRIPT, include_str!("../page/answer.js")),
    ("/page/api.js", SCRIPT, include_str!("../page/api.js")),
    ("/page/dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("/page/form.js", SCRIPT, include_str!("../page/form.js")),
    ("/page/main.js", SCRIPT, include_str!("../page/main.js")),
    ("/page/passage.js", SCRIPT, include_str!("../page/passage.js")),
    ("/page/strings.js", SCRIPT, include_str!("../page/strings.js")),
];

/// CSS that is layered over the page's light or dark look.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the type documents them")]
pub struct Theme {
    pub id: String,
    pub name: String,
    pub dark: bool,
    #[serde(skip)]
    pub css: String,
}

/// The page's strings, by their keys, in the language of a tag such as `de`. What is missing stays English.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the type documents them")]
pub struct Locale {
    pub id: String,
    pub name: String,
    pub language: String,
    pub strings: BTreeMap<String, String>,
}

/// A self-contained page that is shown in a sandboxed frame, and is sent the query and its hits.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs, reason = "the type documents them")]
pub struct Panel {
    pub id: String,
    pub name: String,
    #[serde(skip)]
    pub html: String,
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let own = FILES.iter().fold(Router::new(), |router, &(path, media_type, content)| {
        router.route(
            path,
            get(async move || ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, PAGE_POLICY)], content)),
        )
    });
    own.route("/addons.json", get(addons)).route("/themes/{id}", get(theme)).route("/panels/{id}", get(panel))
}

async fn addons(State(state): State<Arc<Shared>>) -> impl IntoResponse {
    Json(json!({ "themes": state.options.themes, "locales": state.options.locales, "panels": state.options.panels }))
}

async fn theme(State(state): State<Arc<Shared>>, Path(id): Path<String>) -> Response {
    match state.options.themes.iter().find(|theme| theme.id == id) {
        Some(theme) => ([(CONTENT_TYPE, CSS)], theme.css.clone()).into_response(),
        None => no_route().await.into_response(),
    }
}

async fn panel(State(state): State<Arc<Shared>>, Path(id): Path<String>) -> Response {
    match state.options.panels.iter().find(|panel| panel.id == id) {
        Some(panel) => {
            ([(CONTENT_TYPE, HTML), (CONTENT_SECURITY_POLICY, PANEL_POLICY)], panel.html.clone()).into_response()
        }
        None => no_route().await.into_response(),
    }
}
