//! Brings what a connector fetches into the pipeline, and removes what an address no longer leads to.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use parking_lot::Mutex;

use super::cutter::{self, Content};
use super::feed::{Change, Ending, Feed};
use super::load::{self, Loaders, Options};
use super::memo::{Digest, Memo, Remote};
use super::run::{Commits, Run};
use super::{Notice, Source, SyncReport};
use crate::{
    BaseConnector, Error, Filter, FoundPages, Index, Provider, Resource, ResourceSink, Result, Settings, Snapshot,
    SourceEntry, caught,
};

/// The root of pages that no one named.
const FOUND: &str = "found";

impl Index {
    /// Makes the index hold what `url` leads to now: a page, a site, a sitemap, a feed or a repository.
    ///
    /// If `url` itself cannot be had, that is an error. After any other failure, only what is known to be gone is removed.
    pub fn sync_url(&self, url: &str) -> Result<SyncReport> {
        self.sync_address(&Address::new(self, url)?, |connector, sink| connector.fetch(url, sink))
    }

    /// Makes the index hold these pages in the place of those of the last such call. Each that cannot be had is reported.
    pub fn sync_found(&self, pages: &FoundPages) -> Result<SyncReport> {
        let address = Address::of_scheme(self, "https".to_owned(), FOUND.to_owned())?;
        self.sync_address(&address, |connector, sink| connector.fetch_found(pages, sink))
    }

    fn sync_address(
        &self,
        address: &Address,
        fetch: impl FnOnce(&dyn BaseConnector, &dyn ResourceSink) -> Result<()> + Send,
    ) -> Result<SyncReport> {
        if !self.config().shard.holds(&address.root) {
            return Ok(SyncReport::default());
        }
        let (run, mut writer) = match Run::begin(self, Commits::AsItGoes) {
            Err(Error::Interrupted) => return Ok(SyncReport { interrupted: true, ..SyncReport::default() }),
            begun => begun?,
        };
        let held = address.held(&*run.before)?;
        // A run that was cut short leaves two sets of options, and either will do.
        let remembered = held.first().and_then(|(_, memo)| memo.remote.as_ref()?.roots.get(&address.root));
        let remembered = remembered.cloned().unwrap_or_default();
        let connector = address.options.build(address.provider, &remembered)?;
        let options = address.options.to_remember(address.provider, &remembered);

        let (loaders, notes) = (Loaders::new(self), Mutex::default());
        let mut report = run.write(&mut *writer, std::iter::empty(), SyncReport::default(), |feed| {
            let intake = Intake { feed, loaders: &loaders, root: &address.root, options, notes: &notes };
            caught(|| fetch(&*connector, &intake))
                .unwrap_or_else(|panic| Err(Error::fetch(format!("the connector panicked: {panic}"))))?;
            held.into_iter().try_for_each(|(entry, memo)| intake.let_go_if_unseen(&entry, memo))
        })?;
        if !report.interrupted {
            run.close(writer)?;
        }
        report.merge(std::mem::take(&mut notes.lock().report));
        Ok(report.sorted())
    }

    /// The spelling under which `url` is remembered, which holds no password.
    pub fn url_name(&self, url: &str) -> Result<String> {
        Ok(Address::new(self, url)?.root)
    }

    /// The sources that a sync of `url` has brought in.
    pub fn sources_from(&self, url: &str) -> Result<Vec<Source>> {
        Ok(Address::new(self, url)?.held(&*self.snapshot()?)?.into_iter().map(|(entry, _)| entry.into()).collect())
    }

    pub(crate) fn filter_under_url(&self, url: &str) -> Result<Filter> {
        Ok(Filter::key("path").is_in(self.sources_from(url)?.into_iter().map(|source| source.source)))
    }
}

/// A URL that the user named.
struct Address<'a> {
    provider: &'a Provider<dyn BaseConnector>,
    options: Options<'a>,
    root: String,
}

impl<'a> Address<'a> {
    fn new(index: &'a Index, url: &str) -> Result<Self> {
        let scheme = url.trim().split_once("://").unwrap_or_default().0.to_lowercase();
        let address = Self::of_scheme(index, scheme, String::new())?;
        let root = address.options.build::<dyn BaseConnector>(address.provider, &Settings::new())?.root(url)?;
        Ok(Self { root, ..address })
    }

    fn of_scheme(index: &'a Index, scheme: String, root: String) -> Result<Self> {
        let provider = index.registry().claimant(&scheme).ok_or_else(|| Error::UnknownProvider {
            family: "URL scheme",
            id: scheme,
            known: index.registry().providers::<dyn BaseConnector>().flat_map(Provider::claims).cloned().collect(),
        })?;
        let options = Options { settings: index.provider_settings(), given: index.given_options() };
        Ok(Self { provider, options, root })
    }

    /// The sources that it led to at its last sync.
    fn held(&self, snapshot: &dyn Snapshot) -> Result<Vec<(SourceEntry, Memo)>> {
        let mut held = Vec::new();
        for scheme in self.provider.claims() {
            for entry in snapshot.sources(&format!("{scheme}://"))? {
                let entry = entry?;
                let memo = Memo::read(&entry.fingerprint);
                if memo.remote.as_ref().is_some_and(|remote| remote.roots.contains_key(&self.root)) {
                    held.push((entry, memo));
                }
            }
        }
        Ok(held)
    }
}

/// What never enters the pipeline.
#[derive(Default)]
struct Notes {
    seen: HashSet<String>,
    /// Those that are known to exist no more.
    gone: HashSet<String>,
    /// Whether a resource that failed may lead to others.
    is_incomplete: bool,
    report: SyncReport,
}

struct Intake<'a> {
    feed: &'a Feed<'a>,
    loaders: &'a Loaders<'a>,
    root: &'a str,
    /// The connector's, to remember.
    options: Settings,
    notes: &'a Mutex<Notes>,
}

impl Intake<'_> {
    /// What the index knows of a source, and whether it has text.
    fn known(&self, name: &str) -> Result<(Memo, bool)> {
        let entry = self.feed.run.before.source(name)?;
        Ok(entry.map(|entry| (Memo::read(&entry.fingerprint), entry.chunks > 0)).unwrap_or_default())
    }

    fn roots(&self, old: &Memo) -> BTreeMap<String, Settings> {
        let mut roots = old.remote.as_ref().map(|remote| remote.roots.clone()).unwrap_or_default();
        roots.insert(self.root.to_owned(), self.options.clone());
        roots
    }

    /// Keeps a source's chunks. They are written again only if what is known of it has changed.
    fn keep(&self, name: &str, old: Memo, remote: Remote, change: Change) -> Result<()> {
        if old.remote.as_deref() == Some(&remote) {
            let report = &mut self.notes.lock().report;
            report.unchanged += u64::from(matches!(change, Change::Unchanged));
            report.name_parts(name, old);
            return Ok(());
        }
        let mut out = self.feed.source(name, 0);
        cutter::copy(self.feed.run, name, &remote.modified, &mut out)?;
        out.end(Ending::Done(Memo { remote: Some(Box::new(remote)), ..old }, change))
    }

    fn let_go_if_unseen(&self, entry: &SourceEntry, memo: Memo) -> Result<()> {
        let notes = self.notes.lock();
        if notes.seen.contains(&entry.name) || (notes.is_incomplete && !notes.gone.contains(&entry.name)) {
            return Ok(());
        }
        drop(notes);
        let mut remote = *memo.remote.clone().unwrap_or_default();
        remote.roots.remove(self.root);
        if !remote.roots.is_empty() {
            return self.keep(&entry.name, memo, remote, Change::Uncounted);
        }
        self.feed.source(&entry.name, 0).end(Ending::Gone(if entry.chunks > 0 {
            Change::Removed
        } else {
            Change::Uncounted
        }))
    }

    /// False if the connector has told of `name` before.
    fn first_sight(&self, name: &str) -> Result<bool> {
        if !name.contains("://") || crate::document_id(name).is_some() {
            return Err(Error::fetch(format!("the connector named a resource `{name}`, which is not a URL")));
        }
        Ok(self.notes.lock().seen.insert(name.to_owned()))
    }
}

fn kept(had_text: bool) -> Change {
    if had_text { Change::Unchanged } else { Change::Uncounted }
}

impl ResourceSink for Intake<'_> {
    fn note(&self, name: &str) -> Result<Option<String>> {
        let (old, _) = self.known(name)?;
        let Some(remote) = old.remote else { return Ok(None) };
        let recipe = self.loaders.pick(&remote.file_name, &old.options)?.recipe(Default::default);
        Ok((old.recipe == Some(recipe)).then_some(remote.note))
    }

    fn unchanged(&self, name: &str) -> Result<()> {
        let (old, had_text) = self.known(name)?;
        let remote = Remote { roots: self.roots(&old), ..*old.remote.clone().unwrap_or_default() };
        if self.first_sight(name)? { self.keep(name, old, remote, kept(had_text)) } else { Ok(()) }
    }

    fn fetched(&self, resource: Resource, path: &Path) -> Result<()> {
        let Resource { name, file_name, note, modified } = resource;
        if !self.first_sight(&name)? {
            return Ok(());
        }
        let (old, had_text) = self.known(&name)?;
        let (file, picked) = (load::open(path)?, self.loaders.pick(&file_name, &old.options)?);
        let content = Some(Digest::of_content(&file).map_err(Error::io("read", path))?);
        let recipe = Some(picked.recipe(Default::default));

        let same_content = old.remote.as_ref().filter(|_| old.content == content);
        let stated =
            modified.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok()).map(|time| time.to_string());
        let modified = stated.or(same_content.map(|remote| remote.modified.clone()));
        let modified = modified.unwrap_or_else(|| format!("{:.0}", jiff::Timestamp::now()));
        let remote = Remote { roots: self.roots(&old), file_name, note, modified };
        if old.recipe == recipe && same_content.is_some_and(|old| old.file_name == remote.file_name) {
            return self.keep(&name, old, remote, kept(had_text));
        }

        let mut out = self.feed.source(&name, 0);
        let input =
            Content { source: &name, file_name: &remote.file_name, modified: &remote.modified, path, file: &file };
        let loaded = cutter::cut(self.feed.run, self.loaders, &picked, &input, &mut out)?;
        let memo = loaded.map(|memo| Memo { content, recipe, remote: Some(Box::new(remote)), ..memo });
        let ending = out.ending(memo, had_text);
        out.end(ending)
    }

    fn failed(&self, name: &str, reason: String) {
        let mut notes = self.notes.lock();
        notes.is_incomplete = true;
        notes.report.failed.push(Notice::new(name, reason));
    }

    fn skipped(&self, name: &str, reason: String) {
        let mut notes = self.notes.lock();
        notes.gone.insert(name.to_owned());
        notes.report.skipped.push(Notice::new(name, reason));
    }

    fn proceed(&self) -> Result<()> {
        if self.feed.run.index.is_stopped() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
