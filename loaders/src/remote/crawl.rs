//! Walks from one address to those that it leads to, nearest first, so that a limit always keeps the same pages.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use ragstone_engine::{Resource, ResourceSink, Result};
use ragstone_support::http::{HttpError, Resolver, Response, Zone};
use url::Url;

use super::fetch::{Asker, Fetcher, MOST_REDIRECTS, redirect};
use super::page::{self, Kind, Note};
use super::{FetchError, WebSettings, public_name};

/// Fewer than a browser opens to one site.
const CONNECTIONS: usize = 4;
/// A link to one of these is not followed.
const MEDIA: [&str; 22] = [
    "avi", "css", "dmg", "exe", "flac", "gif", "ico", "iso", "jpeg", "jpg", "js", "m4a", "mkv", "mov", "mp3", "mp4",
    "ogg", "png", "svg", "wav", "webm", "webp",
];

/// An address to fetch.
struct Target {
    url: Url,
    /// Where it was found.
    zone: Zone,
    /// How many more links may be followed from it.
    depth: u32,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// By the user.
    Named,
    /// In a sitemap, a feed or the results of a search, which may lead to any site.
    Listed,
    /// From a page, and so bound to that page's site.
    Linked,
}

struct Crawl<'a> {
    fetcher: Fetcher<'a>,
    sink: &'a dyn ResourceSink,
}

pub(super) fn run(
    start: &Url,
    settings: &WebSettings,
    resolver: Arc<dyn Resolver>,
    sink: &dyn ResourceSink,
) -> Result<()> {
    let crawl = Crawl { fetcher: Fetcher::new(Asker::User(start), resolver, sink), sink };
    let name = public_name(start);
    let mut seen = HashSet::from([name.clone()]);
    let mut level = vec![Target { url: name.clone(), zone: Zone::Private, depth: settings.depth, role: Role::Named }];
    let (mut left, mut passed_over) = (settings.max_pages, 0);
    while !level.is_empty() {
        let mut next = Vec::new();
        for visit in crawl.visit_all(&level)? {
            left = left.saturating_sub(usize::from(visit.counts));
            seen.extend(visit.arrived_at);
            next.extend(visit.targets);
        }
        next.retain(|target| seen.insert(target.url.clone()));
        passed_over += next.len().saturating_sub(left);
        next.truncate(left);
        level = next;
    }
    if passed_over > 0 {
        let limit = settings.max_pages;
        sink.skipped(
            name.as_str(),
            format!("{passed_over} more addresses were left out at the limit of {limit}; raise `--max-pages`"),
        );
    }
    Ok(())
}

/// Fetches pages that the user did not name, and nothing that they lead to.
pub(super) fn found(urls: &[String], fetcher: Fetcher, sink: &dyn ResourceSink) -> Result<()> {
    let mut targets = Vec::new();
    for given in urls {
        match Url::parse(given).ok().and_then(|url| super::fetch::web_address(&url, given)) {
            Some(url) => targets.push(Target { url, zone: Zone::Public, depth: 0, role: Role::Listed }),
            None => sink.skipped(given, HttpError::Url.to_string()),
        }
    }
    let lists = Crawl { fetcher, sink }.visit_all(&targets)?.into_iter().filter(|visit| visit.is_sitemap);
    lists.filter_map(|visit| visit.arrived_at).for_each(|url| sink.skipped(url.as_str(), "it is a sitemap".to_owned()));
    Ok(())
}

#[derive(Default)]
struct Visit {
    /// After any redirects.
    arrived_at: Option<Url>,
    targets: Vec<Target>,
    /// Toward the limit. The sitemap that the user named does not.
    counts: bool,
    is_sitemap: bool,
}

impl Crawl<'_> {
    fn visit_all(&self, targets: &[Target]) -> Result<Vec<Visit>> {
        let (next, visits) = (AtomicUsize::new(0), Vec::from_iter(targets.iter().map(|_| OnceLock::new())));
        let work = || {
            while let Some((target, slot)) =
                Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|at| targets.get(at).zip(visits.get(at)))
            {
                if slot.get_or_init(|| self.visit_or_report(target)).is_err() {
                    next.store(targets.len(), Ordering::Relaxed);
                }
            }
        };
        thread::scope(|scope| (0..CONNECTIONS.min(targets.len())).for_each(|_| _ = scope.spawn(work)));
        visits.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn visit_or_report(&self, target: &Target) -> Result<Visit> {
        match self.visit(target)? {
            Ok(visit) => return Ok(visit),
            Err(error) if target.role == Role::Named || matches!(error, FetchError::Interrupted) => {
                return Err(error.at(target.url.as_str()));
            }
            // A link to a page for members would otherwise fail every sync, and so keep all that is gone.
            Err(error)
                if error.is_final()
                    || (error.is_refusal()
                        && target.role == Role::Linked
                        && self.sink.note(target.url.as_str())?.is_none()) =>
            {
                self.sink.skipped(target.url.as_str(), error.to_string())
            }
            Err(error) => self.sink.failed(target.url.as_str(), error.to_string()),
        }
        Ok(Visit { counts: true, ..Visit::default() })
    }

    /// The inner error is the address's own; the outer one ends the sync.
    fn visit(&self, target: &Target) -> Result<Result<Visit, FetchError>> {
        let (mut url, mut zone) = (target.url.clone(), target.zone);
        for _ in 0..=MOST_REDIRECTS {
            let known = self.sink.note(url.as_str())?.and_then(|note| serde_json::from_str::<Note>(&note).ok());
            let known = known.filter(|note| note.is_enough(target.depth > 0));
            let response;
            (response, zone) =
                match self.fetcher.get(&url, zone, &known.as_ref().map(Note::conditions).unwrap_or_default()) {
                    Ok(answer) => answer,
                    Err(error) => return Ok(Err(error)),
                };
            let note = match known {
                Some(known) if response.status() == 304 => self.sink.unchanged(url.as_str()).map(|()| Ok(known))?,
                _ if !response.is_redirect() => self.take(&url, response, target.depth > 0)?,
                _ => match redirect(&url, &response) {
                    Ok(next) if target.role == Role::Linked && !page::is_same_site(&url, &next) => {
                        Err(FetchError::Redirect("to another site"))
                    }
                    Ok(next) => {
                        url = next;
                        continue;
                    }
                    Err(error) => Err(error),
                },
            };
            return Ok(note.map(|note| onward(target, url, zone, note)));
        }
        Ok(Err(FetchError::Redirect("in a loop")))
    }

    fn take(&self, url: &Url, response: Response, wants_links: bool) -> Result<Result<Note, FetchError>> {
        let header = |name| response.header(name).map(str::to_owned);
        let (etag, last_modified, stated_type) = (header("etag"), header("last-modified"), header("content-type"));
        let stated_name = header("content-disposition");
        let modified = response.date("last-modified").map(|time| time.as_second());
        // A page can change again within the second that it states.
        let last_modified = last_modified.filter(|_| modified < response.date("date").map(|now| now.as_second()));
        let examined = self.fetcher.download(response).and_then(|body| {
            let file_name = page::file_name(url, stated_type.as_deref(), stated_name.as_deref(), body.path())?;
            Ok((page::examine(url, &file_name, body.path(), wants_links)?, file_name, body))
        });
        let ((kind, links), file_name, body) = match examined {
            Ok(examined) => examined,
            Err(error) => return Ok(Err(error)),
        };
        let note = Note { etag, last_modified, kind, links };
        if kind != Kind::Sitemap {
            let mut resource = Resource::new(url.as_str(), file_name);
            (resource.note, resource.modified) = (serde_json::to_string(&note).unwrap_or_default(), modified);
            self.sink.fetched(resource, body.path())?;
        }
        Ok(Ok(note))
    }
}

fn onward(from: &Target, url: Url, zone: Zone, note: Note) -> Visit {
    let step = match (note.kind, from.role) {
        (Kind::Html, _) => from.depth.checked_sub(1).map(|depth| (depth, Role::Linked)),
        (Kind::Sitemap, Role::Named | Role::Listed) | (Kind::Feed, Role::Named) => Some((from.depth, Role::Listed)),
        _ => None,
    };
    let mut targets = Vec::new();
    if let Some((depth, role)) = step {
        let links = note.links.iter().flatten().filter_map(|link| super::fetch::web_address(&url, link));
        let is_media = |link: &Url| {
            link.path().rsplit_once('.').is_some_and(|(_, end)| MEDIA.contains(&end.to_lowercase().as_str()))
        };
        // The links of an unchanged page come from the index, which a stranger may have made.
        let is_followed = |link: &Url| role == Role::Listed || (page::is_same_site(&url, link) && !is_media(link));
        targets.extend(links.filter(is_followed).map(|url| Target { url, zone, depth, role }));
    }
    let is_sitemap = note.kind == Kind::Sitemap;
    Visit { arrived_at: Some(url), targets, counts: !is_sitemap || from.role != Role::Named, is_sitemap }
}
