//! What a server is told.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use ragstone_llms::BaseLLM;

use crate::{Locale, Panel, Theme};

/// The defaults are safe: this machine alone can connect, and nothing can be changed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// 127.0.0.1:7700 by default. Any but a loopback address needs a token.
    pub address: SocketAddr,
    /// What each request for data must then bring, as `Authorization: Bearer TOKEN`.
    pub token: Option<String>,
    /// Without a token, the only names besides this machine's own by which the server may be called.
    pub hosts: Vec<String>,
    /// Whether documents may be added and removed.
    pub may_write: bool,
    /// Whether a search may ask for the default reranker, which is then fetched and loaded.
    pub may_rerank: bool,
    /// The model that answers. Without one, answers are quotes.
    pub llm: Option<Arc<dyn BaseLLM>>,
    /// A longer body gets 413; 4 MiB by default.
    pub most_body_bytes: usize,
    /// A request beyond so many in flight gets 503; 256 by default.
    pub most_requests: usize,
    /// What the page offers besides its own.
    pub themes: Vec<Theme>,
    /// The page's languages besides English.
    pub locales: Vec<Locale>,
    /// What the page can show beside the hits.
    pub panels: Vec<Panel>,
}

impl Default for Options {
    fn default() -> Self {
        let (token, hosts, may_write, may_rerank, llm, themes, locales, panels) = Default::default();
        let (address, most_body_bytes, most_requests) = ((Ipv4Addr::LOCALHOST, 7700).into(), 4 << 20, 256);
        Self {
            address,
            token,
            hosts,
            may_write,
            may_rerank,
            llm,
            most_body_bytes,
            most_requests,
            themes,
            locales,
            panels,
        }
    }
}
