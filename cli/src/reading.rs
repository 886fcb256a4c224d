//! The options that say how sources are read.

use ragstone::{Index, Settings};
use serde_json::{Value, json};

use crate::failure::Outcome;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading (each source remembers these, but for the password)")]
pub struct ReadingChoice {
    /// The field that identifies a record of JSON, CSV or SQLite
    #[arg(long, value_name = "FIELD")]
    id_field: Option<String>,
    /// A field of a record to search; repeat it for several [default: all]
    #[arg(long, value_name = "FIELD")]
    text_field: Vec<String>,
    /// A field of a record to filter on; repeat it for several [default: all short ones]
    #[arg(long, value_name = "FIELD")]
    metadata_field: Vec<String>,
    /// A SELECT whose rows are the records of an SQLite database [default: every table]
    #[arg(long = "query", value_name = "SQL")]
    sql: Option<String>,
    /// A password to try on PDFs that need one
    #[arg(long, env = "RAGSTONE_PASSWORD", hide_env_values = true)]
    password: Vec<String>,
    /// The languages of scans, by tesseract's names, such as eng+deu [default: eng]
    #[arg(long, value_name = "LIST")]
    ocr_languages: Option<String>,
    /// Also transcribe videos, and recordings that are tagged as music
    #[arg(long)]
    transcribe_all: bool,
    /// The language of recordings, such as de [default: detected]
    #[arg(long, value_name = "CODE")]
    speech_language: Option<String>,
    /// How many links to follow from a web page, within its site [default: 0]
    #[arg(long, value_name = "N")]
    depth: Option<u32>,
    /// The most addresses to fetch for one URL [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_pages: Option<u64>,
}

impl ReadingChoice {
    pub fn apply(&self, index: Index) -> Outcome<Index> {
        let all = [
            ("id_field", json!(self.id_field)),
            ("text_fields", json!(self.text_field)),
            ("metadata_fields", json!(self.metadata_field)),
            ("query", json!(self.sql)),
            ("passwords", json!(self.password)),
            ("ocr_languages", json!(self.ocr_languages)),
            ("transcribe_all", json!(self.transcribe_all.then_some(true))),
            ("speech_language", json!(self.speech_language)),
            ("depth", json!(self.depth)),
            ("max_pages", json!(self.max_pages)),
        ];
        let is_given = |value: &Value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty());
        let given: Settings = all
            .into_iter()
            .filter(|(_, value)| is_given(value))
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        Ok(index.with_options(given)?.into())
    }
}
