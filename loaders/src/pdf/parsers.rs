//! Reads a PDF with pdf_oxide, and gives pdf-extract the files and pages that it fails on.

use std::fmt::Display;

use pdf_oxide::converters::ConversionOptions;
use pdf_oxide::{PdfDocument, ReadingOrder};
use ragstone_engine::{Input, caught, still_working};
use rayon::prelude::*;

use super::objects::{self, Node};
use super::outline::Bookmark;
use super::{LIMIT, cleanup, direction, lines};
use crate::LoadError;
use crate::properties::Properties;

/// A file states its own number of pages, and a damaged one may state any.
const MOST_PAGES: usize = 100_000;
/// A scanner, a fax or a court may stamp this many bytes of text on its picture of a page.
const LONGEST_STAMP: usize = 600;

pub(super) struct Page {
    /// Or why it could not be read.
    pub text: Result<String, String>,
    /// Its text was read with a stand-in for a font that the file lacks.
    pub lacks_font: bool,
    pub may_be_scan: bool,
}

#[derive(Default)]
pub(super) struct Pdf {
    /// At least one.
    pub pages: Vec<Page>,
    pub bookmarks: Vec<Bookmark>,
    pub properties: Properties,
    /// Which of the passwords opened it.
    pub password: Option<usize>,
}

impl Pdf {
    pub fn read(input: &mut dyn Input, passwords: &[String]) -> Result<Self, LoadError> {
        let bytes = LIMIT.read_bytes(input)?;
        let mut pdf = match guarded(|| Ok::<_, String>(Self::read_first(bytes, passwords))).map_err(damaged).flatten() {
            Err(first @ LoadError::Damaged { .. }) => {
                let Ok(file) = open_second(&LIMIT.read_bytes(input)?) else { return Err(first) };
                let count = checked(file.get_pages().len()).map_err(|_| first)?;
                return Ok(Self {
                    pages: (0..count).map(|index| second_page(&file, index)).collect(),
                    ..Self::default()
                });
            }
            other => other?,
        };

        if pdf.pages.iter().any(|page| page.text.is_err())
            && let Ok(file) = open_second(&LIMIT.read_bytes(input)?)
        {
            for (index, page) in pdf.pages.iter_mut().enumerate().filter(|(_, page)| page.text.is_err()) {
                if let Some(text) = second_page(&file, index).text.ok().filter(|text| !text.is_empty()) {
                    page.text = Ok(text);
                }
            }
        }
        Ok(pdf)
    }

    fn read_first(bytes: Vec<u8>, passwords: &[String]) -> Result<Self, LoadError> {
        let file = PdfDocument::from_bytes(bytes).map_err(damaged)?;
        let opens = |password: &String| file.authenticate(password.as_bytes()).unwrap_or(false);
        let password = match file.is_authenticated() {
            true => None,
            false if passwords.is_empty() => return Err(LoadError::Password),
            false => Some(passwords.iter().position(opens).ok_or(LoadError::WrongPassword)?),
        };
        let count = checked(file.page_count().map_err(damaged)?)?;
        let (pages, bookmarks) = rayon::join(
            || (0..count).into_par_iter().with_max_len(1).map(|index| page(&file, index)).collect(),
            || guarded(|| objects::bookmarks(&file)).unwrap_or_default(),
        );
        Ok(Self { pages, bookmarks, properties: objects::properties(&file), password })
    }
}

fn damaged(cause: impl ToString) -> LoadError {
    LoadError::damaged("a PDF")(cause)
}

fn checked(page_count: usize) -> Result<usize, LoadError> {
    match page_count {
        0 => Err(damaged("no pages were found")),
        1..=MOST_PAGES => Ok(page_count),
        _ => Err(LoadError::TooManyPages { limit: MOST_PAGES }),
    }
}

fn page(file: &PdfDocument, index: usize) -> Page {
    still_working();
    let node = Node::page(file, index);
    let is = |test: fn(&Node) -> bool| node.as_ref().is_some_and(test);
    let text =
        guarded(|| text(file, index, is(|page| page.has_annotations_with_text()))).map(|text| cleanup::clean(&text));
    let may_be_scan = match text.as_ref().map(String::len) {
        Ok(0) => file.get_page_content_data(index).is_ok_and(|drawn| !drawn.trim_ascii().is_empty()),
        Ok(..LONGEST_STAMP) => is(|page| page.is_filled_by_picture()),
        _ => false,
    };
    Page { text, lacks_font: is(|page| page.lacks_font()), may_be_scan }
}

/// The parser's own layout reads each page three times, so it gets only those that are not plain lines of text.
fn text(file: &PdfDocument, index: usize, has_annotations: bool) -> pdf_oxide::Result<String> {
    let mut spans = file.extract_spans_with_reading_order(index, ReadingOrder::TopToBottom)?;
    spans.sort_by_key(|span| span.sequence);
    if let Some(text) = direction::vertical(&spans) {
        return Ok(text);
    }
    if !has_annotations && lines::are_plain(&spans) {
        let by_layout = || {
            file.extract_spans_with_reading_order(index, ReadingOrder::ColumnAware)
                .map(|spans| lines::as_ordered(&spans))
        };
        return lines::as_drawn(&spans).map_or_else(by_layout, Ok);
    }
    // Finding tables takes a third of the time, and their rows come out as lines without it.
    let text = file.extract_text_with_options(
        index,
        &ConversionOptions { extract_tables: false, ..ConversionOptions::default() },
    )?;
    if direction::is_backwards(&text) {
        return Ok(direction::right_to_left(file.extract_chars(index)?));
    }
    Ok(cleanup::restore_hyphens(text, &file.extract_spans(index)?))
}

fn open_second(bytes: &[u8]) -> Result<pdf_extract::Document, String> {
    guarded(|| pdf_extract::Document::load_mem(bytes))
}

fn second_page(file: &pdf_extract::Document, index: usize) -> Page {
    still_working();
    let mut text = String::new();
    let read = guarded(|| {
        pdf_extract::output_doc_page(file, &mut pdf_extract::PlainTextOutput::new(&mut text), index as u32 + 1)
    });
    let text = read.map(|()| cleanup::clean(&text));
    Page { may_be_scan: text.as_ref().is_ok_and(String::is_empty), lacks_font: false, text }
}

/// Runs a parser, and makes its panic an error.
fn guarded<T, E: Display>(parse: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    caught(parse).map_err(|message| format!("the parser gave up: {message}"))?.map_err(|cause| cause.to_string())
}
