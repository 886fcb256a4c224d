//! Makes one polite request: within the address rule, robots.txt and the pace that a site asks for.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ragstone_engine::{Headers, ResourceSink};
use ragstone_support::http::{self, GuardedClient, HttpError, Resolver, Response, Zone};
use tempfile::NamedTempFile;
use url::{Origin, Url};

use super::robots::Robots;
use super::{FetchError, public_name};

const NAMED: Patience = Patience { silent_seconds: 30, seconds: 600, mib: 512, retries: 2 };
const FOUND: Patience = Patience { silent_seconds: 10, seconds: 30, mib: 16, retries: 0 };
/// What RFC 9309 asks a crawler to read at least.
const LARGEST_ROBOTS: usize = 500 << 10;
pub(super) const MOST_REDIRECTS: usize = 10;

/// What one download may take.
struct Patience {
    silent_seconds: u64,
    seconds: u64,
    mib: u64,
    retries: u32,
}

/// Who named the first addresses.
pub(super) enum Asker<'a> {
    /// The user and password of the URL go to its own origin alone.
    User(&'a Url),
    /// A search engine or a model. Someone is waiting for these pages, so they get less room and time.
    Finder { headers: Headers<'a>, private_sites: Vec<Origin> },
}

pub(super) struct Fetcher<'a> {
    client: GuardedClient,
    asker: Asker<'a>,
    patience: Patience,
    sink: &'a dyn ResourceSink,
    sites: Mutex<HashMap<Origin, Arc<Site>>>,
}

#[derive(Default)]
struct Site {
    robots: OnceLock<Result<Robots, String>>,
    /// Held while robots.txt is fetched, so that it is fetched once.
    reading: Mutex<()>,
    /// When the last request was made, or is booked to be.
    booked: Mutex<Option<Instant>>,
}

impl<'a> Fetcher<'a> {
    pub fn new(asker: Asker<'a>, resolver: Arc<dyn Resolver>, sink: &'a dyn ResourceSink) -> Self {
        let patience = if matches!(asker, Asker::User(_)) { NAMED } else { FOUND };
        let client = GuardedClient::new(Duration::from_secs(patience.silent_seconds), resolver);
        Self { client, asker, patience, sink, sites: Mutex::default() }
    }

    /// Asks for a `url` that was found in the zone `from`. The answer is a success or a redirect.
    pub fn get(&self, url: &Url, from: Zone, headers: &[(&str, &str)]) -> Result<(Response, Zone), FetchError> {
        let site = Arc::clone(self.sites.lock().entry(url.origin()).or_default());
        let reading = site.reading.lock();
        if site.robots.get().is_none() {
            // A refusal holds only for where this link was found, so it is not remembered for the site.
            let robots = match self.robots(url, from) {
                Err(error @ (FetchError::Interrupted | FetchError::Http(HttpError::Private { .. }))) => {
                    return Err(error);
                }
                Err(error @ FetchError::Http(HttpError::Transport { .. })) => Err(error.to_string()),
                robots => robots.map_err(|error| FetchError::Robots(error.to_string()).to_string()),
            };
            site.robots.get_or_init(|| robots);
        }
        drop(reading);
        match site.robots.get() {
            Some(Ok(robots)) if robots.allows(url) => self.wait_for_turn(&site, robots.delay)?,
            Some(Err(problem)) => return Err(FetchError::Site(problem.clone())),
            _ => return Err(FetchError::Forbidden),
        }
        self.request(url, from, headers)
    }

    /// Keeps an answer's body in a temporary file.
    pub fn download(&self, response: Response) -> Result<NamedTempFile, FetchError> {
        let Patience { seconds, mib, .. } = self.patience;
        let too_large = || FetchError::TooLarge { limit_mib: mib };
        if response.header("content-length").and_then(|length| length.parse().ok()) > Some(mib << 20) {
            return Err(too_large());
        }
        let (mut file, mut length, started) = (NamedTempFile::new()?, 0, Instant::now());
        response.stream(|piece| {
            length += piece.len() as u64;
            match self.proceed()? {
                () if length > mib << 20 => Err(too_large()),
                () if started.elapsed().as_secs() >= seconds => Err(FetchError::TooSlow { seconds }),
                () => Ok(file.write_all(piece)?),
            }
        })?;
        Ok(file)
    }

    fn request(&self, url: &Url, mut from: Zone, headers: &[(&str, &str)]) -> Result<(Response, Zone), FetchError> {
        let (mut url, mut own) = (url.clone(), Vec::new());
        match &self.asker {
            // These fail only for a URL that cannot have either.
            Asker::User(start) if url.origin() == start.origin() => {
                _ = url.set_username(start.username()).and(url.set_password(start.password()))
            }
            Asker::User(_) => {}
            // Not even a private site that is allowed may lead to another.
            Asker::Finder { headers, private_sites } => {
                from = if private_sites.contains(&url.origin()) { Zone::Private } else { Zone::Public };
                own = headers(url.as_str()).map_err(FetchError::Headers)?;
            }
        }
        let headers =
            Vec::from_iter(own.iter().map(|(name, value)| (&**name, &**value)).chain(headers.iter().copied()));
        let url = http::Url::parse(url.as_str())?;
        let retry_after =
            |error: &FetchError| if let FetchError::Http(error) = error { error.retry_after() } else { None };
        http::retry(self.patience.retries, retry_after, || {
            self.proceed()?;
            let (response, zone) = self.client.get(&url, from, &headers)?;
            Ok((if response.is_redirect() { response } else { response.success()? }, zone))
        })
    }

    fn robots(&self, page: &Url, mut from: Zone) -> Result<Robots, FetchError> {
        let mut url = page.join("/robots.txt").map_err(FetchError::Url)?;
        for _ in 0..MOST_REDIRECTS {
            let (response, zone) = match self.request(&url, from, &[]) {
                Err(FetchError::Http(HttpError::Status { status: 400..=428 | 430..500, .. })) => break,
                answer => answer?,
            };
            if !response.is_redirect() {
                let mut text = std::fs::read(self.download(response)?)?;
                text.truncate(LARGEST_ROBOTS);
                return Ok(Robots::new(String::from_utf8_lossy(&text).into_owned()));
            }
            (url, from) = (redirect(&url, &response)?, zone);
        }
        Ok(Robots::default())
    }

    fn wait_for_turn(&self, site: &Site, delay: Duration) -> Result<(), FetchError> {
        let mut booked = site.booked.lock();
        let turn = booked.map_or_else(Instant::now, |last| Instant::now().max(last + delay));
        let is_far = turn.saturating_duration_since(Instant::now()).as_secs() >= self.patience.silent_seconds;
        if is_far && matches!(self.asker, Asker::Finder { .. }) {
            return Err(FetchError::Site(format!(
                "the site's robots.txt asks for {} s between pages",
                delay.as_secs()
            )));
        }
        *booked = Some(turn);
        drop(booked);
        while let Some(left) = turn.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            self.proceed()?;
            thread::sleep(left.min(Duration::from_millis(50)));
        }
        Ok(())
    }

    fn proceed(&self) -> Result<(), FetchError> {
        self.sink.proceed().map_err(|_| FetchError::Interrupted)
    }
}

/// Where a redirect leads.
pub(super) fn redirect(from: &Url, response: &Response) -> Result<Url, FetchError> {
    response
        .header("location")
        .and_then(|location| web_address(from, location))
        .ok_or(FetchError::Redirect("to no web address"))
}

/// A link as an absolute address. `None` if it leads to a file, a mailbox or anything else that is not on the web.
pub(super) fn web_address(base: &Url, link: &str) -> Option<Url> {
    base.join(link).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(|url| public_name(&url))
}
