//! The trait that fetches sources from an address.

use std::path::Path;

use crate::{BoxError, Error, Family, Result};

/// Fetches what a URL stands for: a page, a site, a repository. Its provider claims URL schemes.
pub trait BaseConnector: Send + Sync {
    /// The one spelling of `url` under which it is remembered, without any password.
    fn root(&self, url: &str) -> Result<String>;

    /// Tells `sink` of each resource that `url` now leads to, once. Their names start with a scheme that it claims.
    ///
    /// Those of the last sync that are not told of are removed, unless this or any resource fails.
    /// An error from `sink` must be returned as it is.
    fn fetch(&self, url: &str, sink: &dyn ResourceSink) -> Result<()>;

    /// Tells `sink` of pages that the user did not name, so it may reach no private address, and follows no link.
    fn fetch_found(&self, _pages: &FoundPages, _sink: &dyn ResourceSink) -> Result<()> {
        Err(Error::fetch("the connector for https fetches only what the user names"))
    }
}

/// The names and values of the headers to send to a URL.
pub type Headers<'a> = &'a (dyn Fn(&str) -> Result<Vec<(String, String)>, BoxError> + Sync);

/// Pages that a search engine or a model has named.
#[derive(Clone, Copy)]
pub struct FoundPages<'a> {
    /// Their addresses.
    pub urls: &'a [String],
    /// It is asked again at each redirect.
    pub headers: Headers<'a>,
}

impl Family for dyn BaseConnector {
    const NAME: &'static str = "connector";
    type Request = ();
}

/// Receives what a connector finds, from any thread.
pub trait ResourceSink: Sync {
    /// The [`Resource::note`] that the index has for `name`, if what it holds is good while the resource is unchanged.
    fn note(&self, name: &str) -> Result<Option<String>>;

    /// Keeps a resource that its [`note`](Self::note) shows to be unchanged.
    fn unchanged(&self, name: &str) -> Result<()>;

    /// Takes a resource whose bytes are in the file at `content`, which is read before this returns.
    fn fetched(&self, resource: Resource, content: &Path) -> Result<()>;

    /// Reports a resource that could not be had this time. It keeps its chunks.
    fn failed(&self, name: &str, reason: String);

    /// Reports a resource that is gone or may not be had. Its chunks are removed, unless it is also told of otherwise.
    fn skipped(&self, name: &str, reason: String);

    /// [`Error::Interrupted`](crate::Error::Interrupted) once the sync is to stop. Ask while waiting.
    fn proceed(&self) -> Result<()>;
}

/// What a connector knows of one resource.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Resource {
    /// The name of its source.
    pub name: String,
    /// A file name whose extension picks its loader.
    pub file_name: String,
    /// What the connector wants back at the next sync, such as an ETag.
    pub note: String,
    /// When it last changed, in seconds since 1970. If that is unknown, the time of the fetch stands in.
    pub modified: Option<i64>,
}

impl Resource {
    /// A resource with no note and no known time.
    pub fn new(name: impl Into<String>, file_name: impl Into<String>) -> Self {
        Self { name: name.into(), file_name: file_name.into(), ..Self::default() }
    }
}
