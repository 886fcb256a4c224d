//! Tables. Each row is a line in which every value stands with the name of its column.

mod delimited;
mod header;
mod workbook;

use std::mem;

use ragstone_engine::{Document, Result};
use ragstone_support::text::one_line;

pub use self::delimited::CsvLoader;
use self::header::{Headed, Header};
pub use self::workbook::WorkbookLoader;
use crate::decode::tidied;

/// A long table is given in parts of about this many bytes.
const PART: usize = 256 << 10;

/// A row that is not empty.
struct Row {
    /// From 1.
    number: u32,
    /// The line of a text file that it starts on.
    line: Option<u32>,
    /// Those that are not empty, each with its column from 0, in order.
    cells: Vec<(u32, String)>,
}

impl Row {
    /// Adds a cell, unless it is blank.
    fn push(&mut self, column: u32, text: &str) {
        let text = tidied(text);
        let text = text.trim();
        if !text.is_empty() {
            self.cells.push((column, text.to_owned()));
        }
    }
}

/// Gives `take` the text of a table in parts, each a copy of `blank` with rows added.
fn write(
    rows: impl Iterator<Item = Result<Row>>,
    blank: &Document,
    mut take: impl FnMut(Document) -> Result<()>,
) -> Result<()> {
    let (mut rows, mut part, mut title) = (Headed::new(rows), blank.clone(), None);
    let mut finish = |mut part: Document, title: &Option<String>| {
        // A sheet's name often says nothing, so what stands above its header is context too.
        if let Some(title) = title {
            part.mark_heading(0..0, 2, title);
        }
        part.mark_code(0..part.text.len());
        if part.text.is_empty() { Ok(()) } else { take(part) }
    };
    while let Some((row, header)) = rows.next()? {
        if let (None, [(_, text)]) = (header, row.cells.as_slice()) {
            title.get_or_insert_with(|| text.clone());
        }
        let start = part.text.len();
        part.mark_row(start, row.number);
        if let Some(line) = row.line {
            part.mark_line(start, line);
        }
        write_row(&row, header, &mut part.text);
        // Where a part ends depends on the row alone, so that a row more or less does not move every later end.
        let is_end = || xxhash_rust::xxh3::xxh3_64(&part.text.as_bytes()[start..]).is_multiple_of(1024);
        if part.text.len() > 4 * PART || (part.text.len() > PART && is_end()) {
            finish(mem::replace(&mut part, blank.clone()), &title)?;
        }
    }
    finish(part, &title)
}

fn write_row(row: &Row, header: Option<&Header>, text: &mut String) {
    for (place, (column, cell)) in row.cells.iter().enumerate() {
        if place > 0 {
            text.push_str(" | ");
        }
        let header = header.filter(|header| row.cells.len() > 1 || !header.may_be_caption(*column));
        text.extend(header.and_then(|header| header.name(*column)).into_iter().flat_map(|name| [name, ": "]));
        push_on_one_line(text, cell);
    }
    text.push('\n');
}

fn push_on_one_line(text: &mut String, cell: &str) {
    if memchr::memchr2(b'\n', b'\t', cell.as_bytes()).is_none() {
        return text.push_str(cell);
    }
    text.push_str(&one_line(cell));
}
