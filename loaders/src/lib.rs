//! The file formats, sites and repositories that ragstone reads.

mod archive;
mod decode;
mod epub;
mod error;
mod feed;
mod html;
mod layout;
mod mail;
mod markdown;
mod media_type;
mod notebook;
mod ocr;
mod office;
mod package;
mod pdf;
mod program;
mod properties;
mod records;
mod remote;
mod tables;
mod text;
mod whole;
mod xml;

use std::sync::Arc;

use ragstone_engine::{BaseLoader, Provider, Registry};
pub use ragstone_support::http::{Resolver, SystemResolver, Zone};
use serde::de::DeserializeOwned;

use archive::ArchiveLoader;
use epub::EpubLoader;
pub use error::LoadError;
use html::HtmlLoader;
use mail::MailLoader;
use markdown::MarkdownLoader;
use notebook::NotebookLoader;
use ocr::ImageLoader;
use office::{MicrosoftLoader, OpenDocumentLoader, RtfLoader};
pub use pdf::{PdfLoader, PdfSettings};
use records::{JsonLoader, SqliteLoader, SqliteSettings};
pub use remote::{FetchError, web_connector};
use tables::{CsvLoader, WorkbookLoader};
pub use text::TextLoader;
use xml::XmlLoader;

/// Registers this crate's providers.
pub fn register(registry: &mut Registry) {
    let loaders = [
        plain("text", "*", TextLoader),
        plain("markdown", "md markdown mdown mkd mdx qmd rmd", MarkdownLoader),
        plain("html", "html htm xhtml shtml", HtmlLoader),
        plain("xml", "xml nxml rss atom", XmlLoader),
        configured("pdf", "pdf", PdfLoader::new).taking([PdfSettings::PASSWORDS]).taking(ocr::SETTINGS),
        plain("office", "docx docm dotx doc pptx pptm ppsx ppt", MicrosoftLoader),
        plain("opendocument", "odt ott odp", OpenDocumentLoader),
        plain("rtf", "rtf", RtfLoader),
        plain("epub", "epub", EpubLoader),
        plain("notebook", "ipynb", NotebookLoader),
        plain("mail", "eml mbox mht mhtml", MailLoader),
        plain("workbook", "xlsx xlsm xlsb xls ods", WorkbookLoader),
        configured("csv", "csv tsv", CsvLoader).taking(records::SETTINGS),
        configured("json", "json jsonl ndjson", JsonLoader).taking(records::SETTINGS),
        configured("sqlite", "sqlite sqlite3 db db3", SqliteLoader)
            .taking([SqliteSettings::QUERY])
            .taking(records::SETTINGS),
        plain("archive", "zip tar gz tgz", ArchiveLoader),
        configured("image", "png jpg jpeg tif tiff bmp gif webp", |settings| ImageLoader::new(&settings))
            .taking(ocr::SETTINGS),
    ];
    for loader in loaders {
        registry.register(loader);
    }
    registry.register(web_connector(Arc::new(SystemResolver)));
}

fn plain(id: &str, extensions: &str, loader: impl BaseLoader + 'static) -> Provider<dyn BaseLoader> {
    let loader: Arc<dyn BaseLoader> = Arc::new(loader);
    Provider::plain(id, move |()| Ok(loader.clone())).claiming(extensions.split(' '))
}

fn configured<S: DeserializeOwned + 'static, L: BaseLoader + 'static>(
    id: &str,
    extensions: &str,
    new: fn(S) -> L,
) -> Provider<dyn BaseLoader> {
    Provider::<dyn BaseLoader>::new(id, move |settings, ()| Ok(Arc::new(new(settings)))).claiming(extensions.split(' '))
}
