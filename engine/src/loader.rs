//! The trait that turns bytes into documents.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Document, DownloadProgress, Family, Metadata, ProviderSettings, Registry, Result};

/// Reads one file format.
///
/// Its provider claims lower-case extensions without the dot; the one that claims `*` gets all other files.
pub trait BaseLoader: Send + Sync {
    /// Streams the documents of `input` into `sink`. `name` is the source's name, for its extension only.
    ///
    /// An error, or a panic, fails this source alone: what was given to `sink` is discarded and the source keeps its
    /// old chunks. An error from `sink` must be returned as it is.
    fn load(&self, name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()>;

    /// Change this when the same bytes would now give other documents, and the next sync reads its files again.
    fn version(&self) -> u32 {
        1
    }

    /// Whether its [`version`](Self::version) changes with every setting that matters, so that no other has files read again.
    fn version_covers_settings(&self) -> bool {
        false
    }

    /// Whether it calls [`DocumentSink::member`]. Its files are then read again when any loader changes.
    fn has_members(&self) -> bool {
        false
    }

    /// Whether to read a file of this many bytes in a worker process, in a program that has called
    /// [`isolate_loaders`](crate::isolate_loaders).
    fn is_isolated(&self, _bytes: u64) -> bool {
        true
    }

    /// Whether to give it one file at a time, because it keeps every core busy by itself or holds a large model.
    fn is_serial(&self) -> bool {
        false
    }

    /// What is added to the name of a file to name a second that holds some of its content, such as the log of a database.
    fn companion_suffix(&self) -> Option<&'static str> {
        None
    }

    /// For a loader that works through other providers, such as a transcriber: the loader to use in its place with
    /// those of an index. It is called for every sync, so it loads no model.
    fn with_providers(
        &self,
        _registry: &Registry,
        _settings: &ProviderSettings,
        _on_download: Option<&DownloadProgress>,
    ) -> Option<Arc<dyn BaseLoader>> {
        None
    }
}

impl Family for dyn BaseLoader {
    const NAME: &'static str = "loader";
    type Request = ();
}

/// The bytes of a source.
pub trait Input: Read + Seek {}

impl<T: Read + Seek> Input for T {}

/// Receives what a loader finds.
pub trait DocumentSink {
    /// Takes the next document.
    fn document(&mut self, document: Document) -> Result<()>;

    /// Reports that the source, or a part of it, gives no text: "binary file", "page 2 has no text".
    fn skip(&mut self, reason: String);

    /// Reports that a part of the source is damaged. The rest is indexed, and every sync lists the source as failed.
    fn fail(&mut self, reason: String) {
        self.skip(reason);
    }

    /// Reads a file inside this one with the loader that claims it. Its error goes to [`fail`](Self::fail).
    fn member(&mut self, member: &Member, _input: &mut dyn Input) -> Result<()> {
        self.skip(format!("{}: files within files are not read here", member.name));
        Ok(())
    }

    /// Announces that `bytes` more will be unpacked. It fails once the source has grown past its limit.
    fn expand(&mut self, _bytes: u64) -> Result<()> {
        Ok(())
    }

    /// Where the input lies, if it is a whole file on disk, for a parser or program that takes only paths.
    fn path(&self) -> Option<PathBuf> {
        None
    }
}

/// A file inside a source: an archive's member, or an attachment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Member {
    /// Picks its loader.
    pub name: String,
    /// Goes before the keys of its documents. If it is empty, the member is the source itself in another form, and
    /// its failure is the source's.
    pub key: String,
    /// Keys for those of its documents that lack them.
    pub metadata: Metadata,
}

impl Member {
    /// One of several, known by its name.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { key: name.clone(), name, ..Self::default() }
    }

    /// The source itself, unpacked or found to be of another format than its name says.
    pub fn itself(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// In lower case and without the dot; empty if there is none.
pub(crate) fn extension(name: &str) -> String {
    Path::new(name).extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default()
}
