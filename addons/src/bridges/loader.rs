//! A loader: the tool `load`.

use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{BaseLoader, Document, DocumentSink, Error, Input, Metadata, Provider, Result};
use ragstone_support::files;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::addon::Addon;
use crate::mcp::{Options, Program, Watch};

/// What each further answer counts as at least, so that an endless chain of empty ones reaches the file's limit.
const ANSWER_BYTES: u64 = 4096;

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseLoader> {
    // A worker builds its loaders for each file, and a program is slow to start.
    let last: Mutex<Option<(Options, Arc<Loader>)>> = Mutex::default();
    super::provider::<dyn BaseLoader>(addon, move |addon, options, ()| {
        let mut last = last.lock();
        last.take_if(|(other, _)| *other != options);
        Ok(last.get_or_insert_with(|| (options.clone(), Arc::new(Loader(Program::new(addon, &options))))).1.clone())
    })
}

struct Loader(Program);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Loaded {
    documents: Vec<Written>,
    #[serde(default)]
    skipped: Vec<String>,
    #[serde(default)]
    failed: Vec<String>,
    /// Where to go on, in a file that one answer cannot hold.
    next: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    key: String,
    title: String,
    sheet: Option<String>,
    metadata: Metadata,
    text: String,
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Part {
    text: String,
    heading: Option<u8>,
    code: bool,
    line: Option<NonZeroU32>,
    page: Option<NonZeroU32>,
    slide: Option<NonZeroU32>,
    row: Option<NonZeroU32>,
    seconds: Option<[f64; 2]>,
}

impl BaseLoader for Loader {
    fn load(&self, name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()> {
        let copy;
        let path = match sink.path().and_then(|path| super::spelled(&path).ok()) {
            Some(path) => path,
            None => {
                copy = files::copy_of(name, input).map_err(Error::io("make a copy of", name))?;
                super::spelled(&copy).map_err(Error::load)?
            }
        };
        let (mut turn, mut arguments) = (self.0.turn(Watch::default()).map_err(Error::load)?, json!({ "path": path }));
        loop {
            let Loaded { documents, skipped, failed, next } =
                turn.ask("load", arguments.clone()).map_err(Error::load)?;
            skipped.into_iter().for_each(|reason| sink.skip(reason));
            failed.into_iter().for_each(|reason| sink.fail(reason));
            for document in documents.into_iter().map(Written::into_document) {
                sink.expand(document.text.len() as u64)?;
                sink.document(document)?;
            }
            let Some(next) = next else { return Ok(()) };
            if arguments["cursor"] == next {
                return Err(Error::load(self.0.wrong_answer("load", "`next` is the cursor that it was given")));
            }
            sink.expand(ANSWER_BYTES)?;
            arguments["cursor"] = next.into();
        }
    }

    fn version(&self) -> u32 {
        let digest = Sha256::digest(self.0.recipe());
        u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
    }

    fn version_covers_settings(&self) -> bool {
        true
    }
}

impl Written {
    fn into_document(self) -> Document {
        let mut document =
            Document::new(self.text).with_key(self.key).with_title(&self.title).with_metadata(self.metadata);
        if let Some(sheet) = &self.sheet {
            document = document.with_sheet(sheet);
        }
        for Part { text, heading, code, line, page, slide, row, seconds } in self.parts {
            page.into_iter().for_each(|page| _ = document.start_page(page.get()));
            slide.into_iter().for_each(|slide| _ = document.start_slide(slide.get()));
            match heading {
                Some(level) => document.push_heading(level, &text),
                None if code => document.push_code(&text),
                None => document.push_paragraph(&text),
            };
            let start = document.text.len() - text.len();
            line.into_iter().for_each(|line| _ = document.mark_line(start, line.get()));
            row.into_iter().for_each(|row| _ = document.mark_row(start, row.get()));
            seconds.into_iter().for_each(|[from, to]| _ = document.mark_time(start, from..to.max(from)));
        }
        document
    }
}
