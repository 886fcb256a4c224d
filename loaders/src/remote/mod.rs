//! Sources that are fetched from an address: web pages, sites, sitemaps, feeds and git repositories.

mod crawl;
mod error;
mod fetch;
mod git;
mod page;
mod robots;

use std::sync::Arc;

use ragstone_engine::{BaseConnector, FoundPages, Provider, ResourceSink, Result, Setting, SettingKind};
use ragstone_support::http::Resolver;
use serde::Deserialize;
use url::{Origin, Url};

pub use self::error::FetchError;
use self::fetch::{Asker, Fetcher};
use self::git::Repository;

const SCHEMES: [&str; 8] = ["http", "https", "git", "ssh", "git+http", "git+https", "git+ssh", "git+file"];
const SETTINGS: [Setting; 3] = [
    Setting::new(
        "depth",
        SettingKind::Remembered,
        "How many links to follow from a page, within its site [default: 0]",
    ),
    Setting::new("max_pages", SettingKind::Remembered, "The most addresses to fetch for one URL [default: 1000]"),
    Setting::new("private_sites", SettingKind::General, "Private sites that a web search or an agent may lead to"),
];

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WebSettings {
    depth: u32,
    max_pages: usize,
    private_sites: Vec<String>,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self { depth: 0, max_pages: 1000, private_sites: Vec::new() }
    }
}

/// The provider of the `web` connector, which finds hosts with `resolver`.
pub fn web_connector(resolver: Arc<dyn Resolver>) -> Provider<dyn BaseConnector> {
    let build = move |settings, (): &()| Ok(Arc::new(Web { settings, resolver: Arc::clone(&resolver) }) as _);
    Provider::new("web", build).claiming(SCHEMES).taking(SETTINGS)
}

struct Web {
    settings: WebSettings,
    resolver: Arc<dyn Resolver>,
}

impl BaseConnector for Web {
    fn root(&self, url: &str) -> Result<String> {
        let url = Url::parse(url).map_err(FetchError::Url)?;
        Ok(Repository::at(&url)?.map_or_else(|| public_name(&url).into(), |repository| repository.name()))
    }

    fn fetch(&self, url: &str, sink: &dyn ResourceSink) -> Result<()> {
        let url = Url::parse(url).map_err(FetchError::Url)?;
        match Repository::at(&url)? {
            Some(repository) => repository.fetch(sink),
            None => crawl::run(&url, &self.settings, Arc::clone(&self.resolver), sink),
        }
    }

    fn fetch_found(&self, pages: &FoundPages, sink: &dyn ResourceSink) -> Result<()> {
        let sites = self.settings.private_sites.iter().map(|site| {
            let origin = Url::parse(site).map(|url| url.origin()).ok().filter(Origin::is_tuple);
            origin.ok_or_else(|| FetchError::PrivateSite(site.clone()))
        });
        let asker = Asker::Finder { headers: pages.headers, private_sites: sites.collect::<Result<_, _>>()? };
        crawl::found(pages.urls, Fetcher::new(asker, Arc::clone(&self.resolver), sink), sink)
    }
}

/// `url` without a user, a password or a fragment.
fn public_name(url: &Url) -> Url {
    let mut name = url.clone();
    name.set_fragment(None);
    // These fail only for a URL that cannot have either.
    let _ = name.set_username("").and(name.set_password(None));
    name
}
