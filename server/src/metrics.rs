//! Figures for Prometheus.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

use crate::refusal::Refusal;
use crate::state::State as Shared;

pub(crate) const PATH: &str = "/metrics";
const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let histogram = || Histogram::new(exponential_buckets(0.0005, 2.0, 17));
        Self { requests: Family::default(), durations: Family::new_with_constructor(histogram) }
    }

    pub fn count(&self, route: &str, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&[("route", route.to_owned()), ("status", status.as_str().to_owned())]).inc();
        self.durations.get_or_create(&[("route", route.to_owned())]).observe(took.as_secs_f64());
    }
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new().route(PATH, get(scrape))
}

async fn scrape(State(state): State<Arc<Shared>>) -> Result<impl IntoResponse, Refusal> {
    let index = state.index.clone();
    let stats = tokio::task::spawn_blocking(move || index.snapshot()?.stats()).await.map_err(Refusal::internal)??;
    let (mut registry, Metrics { requests, durations }) = (Registry::with_prefix("ragstone"), &state.metrics);
    let in_flight = state.options.most_requests.saturating_sub(state.requests.available_permits());
    registry.register("requests", "Requests that were answered", requests.clone());
    registry.register_with_unit("request_duration", "Time until the answer began", Unit::Seconds, durations.clone());
    registry.register(
        "requests_in_flight",
        "Requests that are queued or being worked on",
        ConstGauge::new(in_flight as u64),
    );
    registry.register("sources", "Sources in the index, those with no text included", ConstGauge::new(stats.sources));
    registry.register("chunks", "Chunks in the index", ConstGauge::new(stats.chunks));
    let mut text = String::new();
    encode(&mut text, &registry).map_err(Refusal::internal)?;
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text))
}
