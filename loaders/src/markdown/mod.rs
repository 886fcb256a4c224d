//! Markdown. The text is the file's own, so that a hit can be found in it again.

mod front_matter;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ragstone_engine::{BaseLoader, Document, DocumentSink, Input, Result};

use crate::whole::{Limit, deliver};

const LIMIT: Limit = Limit { format: "Markdown", mib: 64 };
/// Up to this size, the hand-over to a worker costs more than the reading, and even a quadratic case ends soon.
const SMALL_BYTES: u64 = 16 << 10;

/// Reads Markdown, with YAML or TOML front matter as metadata.
#[derive(Clone, Copy, Debug, Default)]
pub struct MarkdownLoader;

impl BaseLoader for MarkdownLoader {
    fn load(&self, _name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()> {
        let document = LIMIT.read_text(input)?.map(|text| read(text, sink));
        deliver(document, sink)
    }

    fn is_isolated(&self, bytes: u64) -> bool {
        bytes > SMALL_BYTES
    }
}

fn read(mut text: String, sink: &mut dyn DocumentSink) -> Document {
    let (mut document, body_start) = match front_matter::read(&text) {
        Some((end, Ok(metadata))) => {
            let lines = text.drain(..end).as_str().lines().count();
            let title = metadata.iter().find(|(key, _)| key.eq_ignore_ascii_case("title"));
            let document = Document::new(text).with_title(title.and_then(|(_, title)| title.as_str()).unwrap_or(""));
            (document.with_metadata(metadata).with_lines_from(lines as u32 + 1), 0)
        }
        Some((end, Err(cause))) => {
            sink.skip(format!(
                "the front matter is indexed as text and gives no keys, because it is not valid {cause}"
            ));
            (Document::new(text).with_lines_from(1), end)
        }
        None => (Document::new(text).with_lines_from(1), 0),
    };
    mark_structure(&mut document, body_start);
    document
}

/// Marks the headings, code and tables of the text from `body_start` on.
pub(crate) fn mark_structure(document: &mut Document, body_start: usize) {
    let text = std::mem::take(&mut document.text);
    let options = Options::ENABLE_TABLES | Options::ENABLE_HEADING_ATTRIBUTES | Options::ENABLE_STRIKETHROUGH;
    let mut name = None::<String>;
    let mut depth = 0;
    for (event, range) in Parser::new_ext(&text[body_start..], options).into_offset_iter() {
        let range = body_start + range.start..body_start + range.end;
        match (event, &mut name) {
            (Event::Start(Tag::BlockQuote(_) | Tag::Item), _) => depth += 1,
            (Event::End(TagEnd::BlockQuote(_) | TagEnd::Item), _) => depth -= 1,
            (Event::Start(Tag::CodeBlock(_) | Tag::Table(_)), _) => _ = document.mark_code(range),
            // A heading inside a quotation or a list does not head what follows that.
            (Event::Start(Tag::Heading { .. }), None) if depth == 0 => name = Some(String::new()),
            (Event::Text(words) | Event::Code(words), Some(name)) => name.push_str(&words),
            (Event::SoftBreak | Event::HardBreak, Some(name)) => name.push(' '),
            (Event::End(TagEnd::Heading(level)), Some(words)) => {
                document.mark_heading(range, level as u8, words);
                name = None;
            }
            _ => {}
        }
    }
    document.text = text;
}
