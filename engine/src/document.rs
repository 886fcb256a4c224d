//! What a loader gives: text, with what is known about it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Keys and values that can be filtered on and come back with each hit.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// A title or heading is copied into every chunk below it, so only this many bytes of it are kept as its name.
const LONGEST_NAME: usize = 400;

/// One document of a source: its body, or a record, attachment or archive member.
///
/// Build one piece by piece with the `push_` methods, or take a whole text and `mark_` its structure by byte offset.
/// Marks may come in any order, and one outside the text is ignored.
///
/// ```
/// # use ragstone_engine::Document;
/// let mut manual = Document::default().with_title("Pump manual");
/// manual.start_page(1).push_heading(1, "Priming").push_paragraph("Open the valve.");
/// assert_eq!(manual.text, "Priming\n\nOpen the valve.");
/// ```
///
/// A loader may give a long document in parts, as consecutive `Document`s with the same `key`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// Names the document within its source; empty for the body.
    pub key: String,
    /// The text to index. Every chunk is a slice of it. A blank line ends a paragraph.
    pub text: String,
    /// The document's own keys, such as front matter.
    pub metadata: Metadata,
    pub(crate) title: String,
    pub(crate) headings: Vec<Heading>,
    pub(crate) code: Vec<Range<usize>>,
    pub(crate) pages: Vec<(usize, u32)>,
    pub(crate) pages_are_slides: bool,
    pub(crate) lines: Vec<(usize, u32)>,
    pub(crate) sheet: Option<String>,
    pub(crate) rows: Vec<(usize, u32)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) times: Vec<(usize, [u32; 2])>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub range: Range<usize>,
    pub level: u8,
    pub name: String,
}

impl Document {
    /// A body of plain prose.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A body of source code, which is cut between top-level items.
    pub fn code(text: impl Into<String>) -> Self {
        let mut document = Self::new(text);
        document.mark_code(0..document.text.len());
        document
    }

    /// Names it within its source.
    #[must_use]
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { key: key.into(), ..self }
    }

    /// Gives it keys of its own.
    #[must_use]
    pub fn with_metadata(self, metadata: Metadata) -> Self {
        Self { metadata, ..self }
    }

    /// Gives it a title, which is embedded and searched with each of its chunks.
    #[must_use]
    pub fn with_title(self, title: &str) -> Self {
        Self { title: name(title), ..self }
    }

    /// Says that the text has the source's own lines, starting with line `first` (from 1).
    #[must_use]
    pub fn with_lines_from(mut self, first: u32) -> Self {
        self.mark_line(0, first);
        self
    }

    /// Says that the text is that of one sheet of a workbook.
    #[must_use]
    pub fn with_sheet(self, sheet: &str) -> Self {
        Self { sheet: Some(name(sheet)), ..self }
    }

    /// Its title; empty if it has none.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Appends a paragraph.
    pub fn push_paragraph(&mut self, text: &str) -> &mut Self {
        self.push(text);
        self
    }

    /// Appends a heading. Level 1 is the outermost.
    pub fn push_heading(&mut self, level: u8, text: &str) -> &mut Self {
        let range = self.push(text);
        self.mark_heading(range, level, text)
    }

    /// Appends a block of code, or a table: it stays whole if it can, and is otherwise cut between lines.
    pub fn push_code(&mut self, text: &str) -> &mut Self {
        let range = self.push(text);
        self.mark_code(range)
    }

    /// Says that what is appended next stands on page `number` (from 1). No chunk spans two pages.
    pub fn start_page(&mut self, number: u32) -> &mut Self {
        self.mark_page(self.text.len(), number)
    }

    /// Like [`start_page`](Self::start_page), for a presentation.
    pub fn start_slide(&mut self, number: u32) -> &mut Self {
        self.pages_are_slides = true;
        self.start_page(number)
    }

    /// Marks `range` as a heading called `text`. An empty range opens a section whose heading is not in the text,
    /// such as one that began in an earlier part.
    pub fn mark_heading(&mut self, range: Range<usize>, level: u8, text: &str) -> &mut Self {
        self.headings.push(Heading { range, level, name: name(text) });
        self
    }

    /// Marks `range` as what [`push_code`](Self::push_code) appends.
    pub fn mark_code(&mut self, range: Range<usize>) -> &mut Self {
        self.code.push(range);
        self
    }

    /// Says that page `number` starts at `offset`.
    pub fn mark_page(&mut self, offset: usize, number: u32) -> &mut Self {
        self.pages.push((offset, number));
        self
    }

    /// Says that the text at `offset` stands on line `number` of the source. Lines count on from there to the next mark.
    pub fn mark_line(&mut self, offset: usize, number: u32) -> &mut Self {
        self.lines.push((offset, number));
        self
    }

    /// Says that the line of text at `offset` is row `number` of a table.
    pub fn mark_row(&mut self, offset: usize, number: u32) -> &mut Self {
        self.rows.push((offset, number));
        self
    }

    /// Says that the text from `offset` to the next such mark is heard during these `seconds` of a recording.
    pub fn mark_time(&mut self, offset: usize, seconds: Range<f64>) -> &mut Self {
        self.times.push((offset, [seconds.start.floor() as u32, seconds.end.ceil() as u32]));
        self
    }

    fn push(&mut self, text: &str) -> Range<usize> {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push_str("\n\n");
        }
        let start = self.text.len();
        self.text.push_str(text);
        start..self.text.len()
    }
}

/// `text` on one line, and short.
fn name(text: &str) -> String {
    let text = text.trim_start();
    text[..text.floor_char_boundary(LONGEST_NAME)].split_whitespace().collect::<Vec<_>>().join(" ")
}
