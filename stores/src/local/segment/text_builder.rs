//! Builds a segment's inverted index in bounded memory, on several cores.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use ragstone_engine::{Chunk, Metadata};
use tantivy::TantivyDocument;
use tantivy::indexer::{AddOperation, SegmentWriter};

use super::text::{self, FIELDS, Text};
use super::text_directory::TextDirectory;
use crate::local::folder::Folder;
use crate::{filtering, keyword};

/// tantivy sizes its table of terms by this. The table grows, and a small one keeps small commits quick.
const FIRST_TABLE_BUDGET: usize = 1 << 20;
/// Postings seldom take more than this many times the size of their records.
const POSTINGS_GROWTH: usize = 4;
/// The memory of a decoded chunk, besides its texts.
const CHUNK_OVERHEAD: usize = 256;
/// One thread merges the batches, so more of them at once would cost memory and save little time.
const MOST_AT_ONCE: usize = 4;

/// Indexes any number of chunks: it gathers a part for each core, and indexes the parts side by side.
pub(super) struct TextBuilder {
    folder: Folder,
    /// The parts that are full, and the one that is not.
    full: Vec<Vec<Chunk>>,
    open: Vec<Chunk>,
    open_bytes: usize,
    spooled: Vec<Text>,
}

impl TextBuilder {
    pub(super) fn new(folder: &Folder) -> Self {
        Self { folder: folder.clone(), full: Vec::new(), open: Vec::new(), open_bytes: 0, spooled: Vec::new() }
    }

    /// Takes the chunk of a record of `bytes`.
    pub(super) fn add(&mut self, chunk: Chunk, bytes: usize) -> tantivy::Result<()> {
        self.open.push(chunk);
        self.open_bytes += bytes + CHUNK_OVERHEAD;
        if self.open_bytes * POSTINGS_GROWTH >= self.folder.limits.postings {
            self.end_part();
            if self.full.len() >= rayon::current_num_threads().min(MOST_AT_ONCE) {
                self.spool()?;
            }
        }
        Ok(())
    }

    /// How many batches of postings it has written out.
    pub(super) fn batches(&self) -> usize {
        self.spooled.len()
    }

    fn end_part(&mut self) {
        self.full.push(std::mem::take(&mut self.open));
        self.open_bytes = 0;
    }

    /// On threads of its own, since rayon's may all be waiting for this writer.
    fn spool(&mut self) -> tantivy::Result<()> {
        let (folder, last) = (&self.folder, self.full.pop().unwrap_or_default());
        thread::scope(|scope| {
            let start = |part| thread::Builder::new().spawn_scoped(scope, move || index_part(folder, part));
            let threads = self.full.drain(..).map(start).collect::<Result<Vec<_>, _>>()?;
            let last = index_part(folder, last);
            for thread in threads {
                self.spooled.extend(thread.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            last.map(|texts| self.spooled.extend(texts))
        })
    }

    pub(super) fn finish(mut self) -> tantivy::Result<Text> {
        self.end_part();
        self.spool()?;
        match self.spooled.as_slice() {
            [only] => Ok(only.clone()),
            several => Text::merge(&self.folder, &several.iter().map(|text| (text, None)).collect::<Vec<_>>()),
        }
    }
}

/// One batch for the chunks, or more if their postings fill its memory.
fn index_part(folder: &Folder, chunks: Vec<Chunk>) -> tantivy::Result<Vec<Text>> {
    let (mut texts, mut chunks) = (Vec::new(), chunks.into_iter());
    // The chunks of a document share their metadata, and so its terms.
    let (mut metadata, mut terms) = (Arc::<Metadata>::default(), Vec::new());
    while chunks.len() > 0 {
        let mut batch = Batch::new(folder)?;
        for chunk in chunks.by_ref() {
            if !Arc::ptr_eq(&metadata, &chunk.metadata) {
                (metadata, terms) = (chunk.metadata.clone(), filtering::terms(&chunk.metadata));
            }
            let mut document = TantivyDocument::new();
            FIELDS.keyword.fill(&mut document, &chunk);
            terms.iter().for_each(|term| document.add_bytes(FIELDS.metadata, term));
            batch.writer.add_document(AddOperation { opstamp: 0, document })?;
            if batch.memory() > folder.limits.postings {
                break;
            }
        }
        texts.push(batch.finish()?);
    }
    Ok(texts)
}

/// Postings in memory.
pub(super) struct Batch {
    directory: TextDirectory,
    writer: SegmentWriter,
    /// What tantivy counts before any document: megabytes of arenas, mostly for kinds of fields that are not used.
    empty_memory: usize,
}

impl Batch {
    pub(super) fn new(folder: &Folder) -> tantivy::Result<Self> {
        let directory = TextDirectory::empty(folder);
        let index = text::index(directory.clone())?;
        keyword::register_tokenizers(&index);
        let writer = SegmentWriter::for_segment(FIRST_TABLE_BUDGET, index.new_segment())?;
        Ok(Self { directory, empty_memory: writer.mem_usage(), writer })
    }

    /// What the documents take, with the number that tantivy keeps for each and does not count.
    fn memory(&self) -> usize {
        self.writer.mem_usage().saturating_sub(self.empty_memory) + self.writer.max_doc() as usize * size_of::<u64>()
    }

    pub(super) fn finish(self) -> tantivy::Result<Text> {
        let rows = self.writer.max_doc();
        self.writer.finalize()?;
        Text::written(&self.directory, rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LocalStore;
    use crate::conformance::data::random_chunks;

    #[test]
    fn postings_are_spooled_when_they_fill_their_memory_and_keep_their_rows() {
        let path = tempfile::tempdir().unwrap();
        let mut folder = LocalStore::new(path.path()).folder;
        for (limit, batches) in [(folder.limits.postings, 0..1), (20_000, 2..100), (160, 90..101)] {
            folder.limits.postings = limit;
            let mut builder = TextBuilder::new(&folder);
            for (row, chunk) in random_chunks(&mut fastrand::Rng::with_seed(1), "a", 0..100).into_iter().enumerate() {
                let chunk = Chunk { text: "word ".repeat(row % 30 + 1), context: String::new(), ..chunk };
                builder.add(chunk, 100).unwrap();
            }
            assert!(batches.contains(&builder.batches()), "{} batches", builder.batches());
            let reader = builder.finish().unwrap().reader(None).unwrap();
            let lengths = reader.get_fieldnorms_reader(reader.schema().get_field("words").unwrap()).unwrap();
            let lengths = Vec::from_iter((0..reader.num_docs()).map(|row| lengths.fieldnorm(row)));
            assert_eq!(lengths, Vec::from_iter((0..100).map(|row| row % 30 + 1)));
        }
    }
}
