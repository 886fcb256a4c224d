//! Lays segments out as paragraphs, each marked with its time.

use std::mem;

use ragstone_engine::Document;

use crate::Segment;
use crate::recording::Tags;

/// A pause of this many seconds starts a paragraph, and so does a sentence after this many bytes.
const PAUSE_SECONDS: f64 = 1.5;
const PARAGRAPH_BYTES: usize = 400;
/// A long transcript is passed on in parts of about this many bytes, so that it is embedded meanwhile.
const PART_BYTES: usize = 16 << 10;

pub(super) struct Transcript {
    /// With the title and metadata, and no text.
    blank: Document,
    pub part: Document,
    /// Where the last paragraph starts.
    paragraph: usize,
    /// The second at which the last segment ends.
    end: f64,
}

impl Transcript {
    pub fn new(tags: &Tags) -> Self {
        let stated =
            [("title", &tags.title), ("author", &tags.artist)].into_iter().filter(|(_, value)| !value.is_empty());
        let metadata = stated.map(|(key, value)| (key.to_owned(), value.as_str().into())).collect();
        let blank = Document::default().with_title(&tags.title).with_metadata(metadata);
        Self { part: blank.clone(), blank, paragraph: 0, end: 0.0 }
    }

    /// Gives the part before `segment`, if that is full.
    pub fn push(&mut self, segment: &Segment) -> Option<Document> {
        let text = &self.part.text;
        let rounds = if text.ends_with(['.', '?', '!', '。', '？', '！']) { 1 } else { 2 };
        let breaks =
            segment.start - self.end >= PAUSE_SECONDS || text.len() - self.paragraph > rounds * PARAGRAPH_BYTES;
        let full = (breaks && text.len() > PART_BYTES).then(|| mem::replace(&mut self.part, self.blank.clone()));
        if !self.part.text.is_empty() {
            self.part.text += if breaks { "\n\n" } else { " " };
        }
        let offset = self.part.text.len();
        self.part.mark_time(offset, segment.start..segment.end).text += segment.text.trim();
        (self.paragraph, self.end) = (if breaks { offset } else { self.paragraph }, segment.end);
        full
    }
}
