//! Runs a loader, and the loaders of the files inside its file, within limits on nesting and expansion.

use std::io::SeekFrom;
use std::mem;
use std::path::{Path, PathBuf};

use super::{Loaders, Picked, still_working};
use crate::{Document, DocumentSink, Error, Input, Member, Metadata, Result, Settings, caught};

const DEEPEST: usize = 10;
/// A file may unpack to this many bytes, and [`EXPANSION`] times its size more. Logs shrink to about a fiftieth.
const FREE_BYTES: u64 = 64 << 20;
const EXPANSION: u64 = 200;
/// What each member counts for, so that empty ones are limited too.
const MEMBER_BYTES: u64 = 512;

pub(super) struct Members<'a> {
    loaders: &'a Loaders<'a>,
    options: &'a Settings,
    out: &'a mut dyn DocumentSink,
    place: Place<'a>,
    limit: u64,
    unpacked: u64,
    /// Ends the whole source, even if a loader swallows it.
    fatal: Option<Error>,
}

/// Of the file that is being read.
#[derive(Default)]
struct Place<'a> {
    path: Option<&'a Path>,
    depth: usize,
    key: String,
    metadata: Metadata,
}

impl Members<'_> {
    pub fn load(
        loaders: &Loaders,
        picked: &Picked,
        name: &str,
        path: Option<&Path>,
        input: &mut dyn Input,
        out: &mut dyn DocumentSink,
    ) -> Result<()> {
        let size = input.seek(SeekFrom::End(0)).map_err(Error::io("read", name))?;
        let (place, limit) =
            (Place { path, ..Place::default() }, size.saturating_mul(EXPANSION).saturating_add(FREE_BYTES));
        let mut members = Members { loaders, options: &picked.options, out, place, limit, unpacked: 0, fatal: None };
        let loaded = members.run(picked, name, input);
        members.fatal.map_or(loaded, Err)
    }

    fn run(&mut self, picked: &Picked, name: &str, input: &mut dyn Input) -> Result<()> {
        let Some(loader) = &picked.loader else {
            self.skip("no loader reads this kind of file".to_owned());
            return Ok(());
        };
        input.rewind().map_err(Error::io("read", name))?;
        caught(|| loader.load(name, input, self))
            .unwrap_or_else(|panic| Err(Error::load(format!("its loader panicked: {panic}"))))
    }

    /// Keeps the first error. The one that the loader gets only stops it.
    fn end_on(&mut self, outcome: Result<()>) -> Result<()> {
        still_working();
        self.fatal = self.fatal.take().or(outcome.err());
        if self.fatal.is_some() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl DocumentSink for Members<'_> {
    fn document(&mut self, mut document: Document) -> Result<()> {
        self.end_on(Ok(()))?;
        document.key = joined(&self.place.key, "#", mem::take(&mut document.key));
        for (key, value) in &self.place.metadata {
            document.metadata.entry(key).or_insert_with(|| value.clone());
        }
        let taken = self.out.document(document);
        self.end_on(taken)
    }

    fn skip(&mut self, reason: String) {
        self.out.skip(joined(&self.place.key, ": ", reason));
    }

    fn fail(&mut self, reason: String) {
        self.out.fail(joined(&self.place.key, ": ", reason));
    }

    fn member(&mut self, member: &Member, input: &mut dyn Input) -> Result<()> {
        self.expand(MEMBER_BYTES)?;
        self.end_on(if self.place.depth < DEEPEST { Ok(()) } else { Err(Error::Nesting { limit: DEEPEST }) })?;
        let picked = self.loaders.pick(&member.name, self.options)?;
        let key = joined(&self.place.key, "#", member.key.clone());
        let metadata = self.place.metadata.clone().into_iter().chain(member.metadata.clone()).collect();
        let inner = Place { path: None, depth: self.place.depth + 1, key, metadata };
        let outer = mem::replace(&mut self.place, inner);
        let loaded = match self.run(&picked, &member.name, input) {
            Err(error) if self.fatal.is_none() && !member.key.is_empty() => {
                self.fail(error.to_string());
                Ok(())
            }
            loaded => loaded,
        };
        self.place = outer;
        loaded
    }

    fn expand(&mut self, bytes: u64) -> Result<()> {
        self.unpacked = self.unpacked.saturating_add(bytes);
        self.end_on(if self.unpacked <= self.limit {
            Ok(())
        } else {
            Err(Error::Expansion { limit_mib: self.limit >> 20 })
        })
    }

    fn path(&self) -> Option<PathBuf> {
        self.place.path.map(Path::to_owned)
    }
}

fn joined(outer: &str, separator: &str, inner: String) -> String {
    match (outer.is_empty(), inner.is_empty()) {
        (true, _) => inner,
        (false, true) => outer.to_owned(),
        (false, false) => [outer, separator, &inner].concat(),
    }
}
