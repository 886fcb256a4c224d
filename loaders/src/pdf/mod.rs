//! PDF, page by page.

mod cleanup;
mod direction;
mod lines;
mod objects;
mod outline;
mod parsers;

use std::path::PathBuf;

use ragstone_engine::{BaseLoader, Document, DocumentSink, Input, Result, Setting, SettingKind};
use rayon::prelude::*;
use serde::Deserialize;

use self::parsers::Pdf;
use crate::ocr::{Ocr, OcrSettings};
use crate::whole::{Limit, OnDisk};
use crate::{LoadError, program};

const LIMIT: Limit = Limit { format: "PDF", mib: 512 };

/// How PDFs are opened, and their scanned pages read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PdfSettings {
    /// Tried in turn on a file that needs one.
    pub passwords: Vec<String>,
    /// `false` turns it off.
    pub ocr: Option<bool>,
    /// Tesseract's names of languages, joined by `+`.
    pub ocr_languages: Option<String>,
}

impl PdfSettings {
    pub(crate) const PASSWORDS: Setting =
        Setting::new("passwords", SettingKind::Secret, "Tried in turn on a file that needs one");
}

/// Reads the text of a PDF, with its pages, and its bookmarks as headings.
#[derive(Clone)]
pub struct PdfLoader {
    passwords: Vec<String>,
    /// With pdftoppm, which draws a page for it.
    ocr: Result<(Ocr, PathBuf), &'static str>,
}

impl PdfLoader {
    /// A loader that, without tesseract and poppler, reports each scanned page and what to install.
    pub fn new(PdfSettings { passwords, ocr, ocr_languages }: PdfSettings) -> Self {
        let with_renderer =
            |ocr| Ok((ocr, program::find("pdftoppm").ok_or("to read scans, install poppler (Debian: poppler-utils)")?));
        Self { passwords, ocr: Ocr::new(&OcrSettings { ocr, ocr_languages }).and_then(with_renderer) }
    }

    fn read_scans(&self, pdf: &mut Pdf, input: &mut dyn Input, sink: &dyn DocumentSink) -> Result<(), LoadError> {
        let (Ok((ocr, pdftoppm)), true) = (&self.ocr, pdf.pages.iter().any(|page| page.may_be_scan)) else {
            return Ok(());
        };
        let file = OnDisk::new(input, sink)?;
        let password = pdf.password.map(|place| self.passwords[place].as_str());
        pdf.pages.par_iter_mut().enumerate().filter(|(_, page)| page.may_be_scan).try_for_each(|(index, page)| {
            let seen = ocr.read_page(pdftoppm, file.path(), index as u32 + 1, password)?;
            // A page's own text is exact, and gives way only if it is a mere stamp on the scan.
            if 4 * seen.len() > 5 * page.text.as_ref().map_or(0, String::len) {
                page.text = Ok(cleanup::clean(&seen));
            }
            page.may_be_scan = false;
            Ok(())
        })
    }

    /// Names the pages that gave no text, or not all of theirs.
    fn report(&self, pdf: &Pdf, sink: &mut dyn DocumentSink) {
        let mut name = |is_named: &dyn Fn(&parsers::Page) -> bool, one: &str, several: &str, what: &str| {
            let numbers: Vec<u32> =
                (1..).zip(&pdf.pages).filter(|(_, page)| is_named(page)).map(|(number, _)| number).collect();
            if !numbers.is_empty() {
                sink.skip(format!(
                    "{} {} {what}",
                    name_pages(&numbers),
                    if numbers.len() == 1 { one } else { several }
                ));
            }
        };
        let cause = pdf.pages.iter().find_map(|page| page.text.as_ref().err()).cloned().unwrap_or_default();
        name(&|page| page.text.is_err(), "could", "could", &format!("not be read: {cause}"));
        name(
            &|page| page.lacks_font,
            "uses",
            "use",
            "a font that is missing from the file, so text there may be wrong or left out",
        );
        let remedy = self.ocr.as_ref().err().map(|remedy| format!("; {remedy}")).unwrap_or_default();
        let is_blank = |page: &parsers::Page| page.text.as_ref().is_ok_and(String::is_empty);
        name(&is_blank, "has", "have", &format!("no text{remedy}"));
        name(&|page| page.may_be_scan && !is_blank(page), "has", "have", &format!("a picture and little text{remedy}"));
    }
}

impl BaseLoader for PdfLoader {
    fn load(&self, _name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()> {
        let mut pdf = Pdf::read(input, &self.passwords)?;
        cleanup::decide_hyphens(pdf.pages.iter_mut().filter_map(|page| page.text.as_mut().ok()).collect());
        self.read_scans(&mut pdf, input, sink)?;
        let (mut document, mut ranges) = (Document::default(), Vec::new());
        for (number, page) in (1..).zip(&pdf.pages) {
            let text = page.text.as_deref().unwrap_or_default();
            document.start_page(number).push_paragraph(text);
            ranges.push(document.text.len() - text.len()..document.text.len());
        }
        if let Some(cause) =
            pdf.pages.iter().find_map(|page| page.text.as_ref().err()).filter(|_| document.text.is_empty())
        {
            return Err(LoadError::damaged("a PDF")(cause).into());
        }
        self.report(&pdf, sink);
        if document.text.is_empty() {
            return Ok(());
        }

        outline::mark(&mut document, &pdf.bookmarks, &ranges);
        // The title field often holds a file name, so it is context only if the first page agrees.
        let title = outline::letters(pdf.properties.title.as_deref().unwrap_or_default());
        let agrees = !title.is_empty() && outline::letters(&document.text[ranges[0].clone()]).contains(&title);
        sink.document(if agrees { pdf.properties.describe(document) } else { pdf.properties.as_metadata(document) })
    }

    /// Installing tesseract changes what a file gives.
    fn version(&self) -> u32 {
        1 + u32::from(self.ocr.is_ok())
    }
}

/// "page 2", or "pages 1-3, 7".
fn name_pages(numbers: &[u32]) -> String {
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("page{} {}", if numbers.len() == 1 { "" } else { "s" }, runs.collect::<Vec<_>>().join(", "))
}
