//! A segment's inverted index: one tantivy segment, whose document numbers are the row numbers.

use std::sync::{Arc, LazyLock};

use ragstone_engine::{Error, Result, caught};
use tantivy::directory::{FileHandle, OwnedBytes};
use tantivy::fastfield::AliveBitSet;
use tantivy::index::SegmentId;
use tantivy::indexer::merge_filtered_segments;
use tantivy::schema::{Field, Schema};
use tantivy::{Index, IndexSettings, SegmentReader};

use super::Segment;
use super::section::Section;
use super::text_builder::Batch;
use super::text_directory::TextDirectory;
use crate::filtering;
use crate::keyword::KeywordFields;
use crate::local::folder::Folder;
use crate::vector_index::RowSet;

/// The extensions of the files of a tantivy segment, in the order that they are stored.
pub(super) const FILES: [&str; 6] = ["fieldnorm", "term", "idx", "pos", "fast", "store"];

pub(in crate::local) struct Fields {
    schema: Schema,
    pub(in crate::local) keyword: KeywordFields,
    pub(in crate::local) metadata: Field,
}

pub(in crate::local) static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let (keyword, metadata) = (KeywordFields::add_to(&mut schema), filtering::add_field(&mut schema));
    Fields { schema: schema.build(), keyword, metadata }
});

fn settings() -> IndexSettings {
    IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() }
}

pub(super) fn index(directory: TextDirectory) -> tantivy::Result<Index> {
    Index::create(directory, FIELDS.schema.clone(), settings())
}

/// Runs code that has tantivy read `segments`. A failure, a panic included, is put down to any damage that they have.
pub(in crate::local) fn guarded<T>(segments: &[Segment], read: impl FnOnce() -> Result<T>) -> Result<T> {
    let panicked = |_| Err(Error::store("the keyword index cannot be read; run `ragstone check --repair`"));
    caught(read)
        .unwrap_or_else(panicked)
        .map_err(|error| segments.iter().find_map(|segment| segment.chunks.verify().err()).unwrap_or(error))
}

/// The files of one tantivy segment, stored or spooled.
#[derive(Clone)]
pub(super) struct Text {
    /// In the order of [`FILES`].
    pub(super) files: Arc<[Arc<dyn FileHandle>]>,
    rows: u32,
}

impl Text {
    pub(super) fn stored(sections: &[Section], rows: u32) -> Self {
        Self { files: sections.iter().map(|section| Arc::new(section.clone()) as _).collect(), rows }
    }

    pub(super) fn written(directory: &TextDirectory, rows: u32) -> tantivy::Result<Self> {
        Ok(Self { files: directory.files()?, rows })
    }

    fn segment(&self) -> tantivy::Result<tantivy::Segment> {
        let index = index(TextDirectory::holding(&self.files))?;
        Ok(index.segment(index.new_segment_meta(SegmentId::generate_random(), self.rows)))
    }

    fn alive(&self, live: &RowSet) -> AliveBitSet {
        AliveBitSet::open(OwnedBytes::new([&self.rows.to_le_bytes(), bytemuck::cast_slice(live.words())].concat()))
    }

    pub(super) fn reader(&self, live: Option<&RowSet>) -> Result<SegmentReader> {
        let alive = live.map(|live| self.alive(live));
        self.segment()
            .and_then(|segment| SegmentReader::open_with_custom_alive_set(&segment, alive))
            .map_err(Error::store)
    }

    /// The live rows of each text, one text after the other.
    pub(super) fn merge(folder: &Folder, texts: &[(&Self, Option<&RowSet>)]) -> tantivy::Result<Self> {
        let (mut segments, mut alive, mut rows) = (Vec::new(), Vec::new(), 0u32);
        for (text, live) in texts {
            let count = live.map_or(text.rows, |live| live.count() as u32);
            if count > 0 {
                segments.push(text.segment()?);
                alive.push(live.map(|live| text.alive(live)));
                rows = rows.saturating_add(count);
            }
        }
        if segments.is_empty() {
            return Batch::new(folder)?.finish();
        }
        let directory = TextDirectory::empty(folder);
        merge_filtered_segments(&segments, settings(), alive, directory.clone())?;
        Self::written(&directory, rows)
    }
}
