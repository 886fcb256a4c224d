//! The title, author and date that a file states of itself.

use ragstone_engine::Document;
use ragstone_support::text::one_line;

use crate::decode::composed;

/// What programs put in the title field when the writer has left it alone.
const PLACEHOLDERS: [&str; 7] =
    ["untitled", "title", "document", "powerpoint presentation", "presentation", "slide 1", "word document"];

#[derive(Clone, Default)]
pub(crate) struct Properties {
    pub title: Option<String>,
    pub author: Option<String>,
    /// As ISO 8601, where the format has a fixed form.
    pub date: Option<String>,
}

impl Properties {
    /// Adds them as metadata, and makes the title the context of every chunk.
    pub fn describe(&self, document: Document) -> Document {
        let title = self.title.as_deref().unwrap_or_default().trim();
        let is_placeholder = PLACEHOLDERS.iter().any(|placeholder| title.eq_ignore_ascii_case(placeholder));
        self.as_metadata(if title.is_empty() || is_placeholder {
            document
        } else {
            document.with_title(&composed(title))
        })
    }

    /// Adds them as metadata alone.
    pub fn as_metadata(&self, mut document: Document) -> Document {
        for (key, value) in [("title", &self.title), ("author", &self.author), ("date", &self.date)] {
            let value = value.as_deref().unwrap_or_default().trim_matches('\0');
            // Metadata is copied to every chunk.
            let line = one_line(&value[..value.floor_char_boundary(400)]);
            if !line.is_empty() {
                document.metadata.insert(key.to_owned(), composed(&line).into());
            }
        }
        document
    }
}
