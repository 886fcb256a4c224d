//! Records: JSON objects and rows, each a document under its own id.

mod json;
mod sqlite;

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;

use ragstone_engine::{Document, DocumentSink, Metadata, Setting, SettingKind};
use serde::Deserialize;
use serde_json::Value;

pub use self::json::JsonLoader;
pub use self::sqlite::{SqliteLoader, SqliteSettings};
use crate::LoadError;
use crate::decode::tidied;

/// Unless they are named, fields are metadata only up to this length and number, since every chunk carries them.
const LONGEST_VALUE: usize = 200;
const MOST_FIELDS: usize = 64;
/// The most names that an error lists.
const MOST_NAMED: usize = 50;

pub(crate) const SETTINGS: [Setting; 3] = [
    Setting::new(
        "id_field",
        SettingKind::Remembered,
        "The field that identifies a record [default: id, else its number]",
    ),
    Setting::new("text_fields", SettingKind::Remembered, "The fields to search [default: all]"),
    Setting::new("metadata_fields", SettingKind::Remembered, "The fields to filter on [default: all short ones]"),
];

/// Which fields of a record are what. Dots reach into objects: `author.name`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordSettings {
    /// The field that identifies a record. Unset, it is `id` or `_id` where there is one, and else the record's number.
    pub id_field: Option<String>,
    /// The fields to search, in order. With none, all fields are, each with its name.
    pub text_fields: Vec<String>,
    /// The fields to filter on. With none, all short fields are.
    pub metadata_fields: Vec<String>,
}

impl RecordSettings {
    pub(crate) fn names_fields(&self) -> bool {
        self.names().next().is_some()
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.id_field.iter().chain(&self.text_fields).chain(&self.metadata_fields)
    }
}

/// One value of a record.
pub(crate) struct Field {
    /// With those of the objects around it, between dots.
    name: String,
    text: String,
    /// Whether `text` is a number or a boolean.
    is_literal: bool,
    /// Whether it is in a list.
    is_listed: bool,
    line: Option<u32>,
}

impl Field {
    /// For a format without types. A value is a number only if nothing is lost by that, so "007" stays text.
    pub fn guessed(name: String, text: String, line: Option<u32>, has_decimal_commas: bool) -> Self {
        let spelt = || text.replacen(',', ".", has_decimal_commas.into()).to_lowercase();
        let is_literal = text.len() < 16 && matches!(spelt().parse(), Ok(Value::Number(_) | Value::Bool(_)));
        Self { name, text, is_literal, is_listed: false, line }
    }

    /// Whether it is the field called `name`, or inside it.
    fn is_at(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    fn value(&self) -> Value {
        self.is_literal
            .then(|| self.text.replace(',', ".").to_lowercase().parse().ok())
            .flatten()
            .unwrap_or_else(|| tidied(&self.text).into())
    }
}

/// Turns the records of one file into documents.
pub(crate) struct Records<'a> {
    settings: &'a RecordSettings,
    count: u64,
    /// The number of the record that has each id, if the user has named the field.
    ids: HashMap<String, u64>,
    /// How many records have asked for each key, by its hash.
    key_uses: HashMap<u64, u64>,
    /// The named fields that no record has had yet, and while there are any, the fields that there are.
    unseen: Vec<&'a String>,
    seen: BTreeSet<String>,
}

impl<'a> Records<'a> {
    pub fn new(settings: &'a RecordSettings) -> Self {
        let (ids, key_uses, seen) = Default::default();
        Self { settings, count: 0, ids, key_uses, unseen: settings.names().collect(), seen }
    }

    /// The document of the next record, whose key is `own_key` unless a field is named for that. One without text is
    /// reported to `sink` instead.
    pub fn document(
        &mut self,
        fields: Vec<Field>,
        own_key: Option<String>,
        sink: &mut dyn DocumentSink,
    ) -> Result<Option<Document>, LoadError> {
        self.count += 1;
        self.unseen.retain(|name| !fields.iter().any(|field| field.is_at(name)));
        if !self.unseen.is_empty() && self.seen.len() < MOST_NAMED {
            self.seen.extend(fields.iter().take(MOST_NAMED).map(|field| field.name.clone()));
        }
        let text_of = |name: &str| fields.iter().find(|field| field.name == name).map(|field| field.text.clone());
        let key = match &self.settings.id_field {
            Some(field) => self.checked_id(field, text_of(field))?,
            None => {
                own_key.or_else(|| text_of("id")).or_else(|| text_of("_id")).unwrap_or_else(|| self.count.to_string())
            }
        };
        let named = &self.settings.text_fields;
        let document = match named.is_empty() {
            true => write(fields.iter(), true),
            false => write(named.iter().flat_map(|name| fields.iter().filter(|field| field.is_at(name))), false),
        };
        if document.text.trim().is_empty() {
            sink.skip(format!("record {key} has no text"));
            return Ok(None);
        }
        let title = text_of("title").filter(|_| named.is_empty() || named.iter().any(|name| name == "title"));
        let key = self.unused(key[..key.floor_char_boundary(2 * LONGEST_VALUE)].to_owned());
        Ok(Some(document.with_key(key).with_title(&title.unwrap_or_default()).with_metadata(self.metadata(&fields))))
    }

    /// Fails if a field was named that no record has.
    pub fn finish(&self) -> Result<(), LoadError> {
        self.unseen.first().filter(|_| self.count > 0).map_or(Ok(()), |name| Err(self.no_field(name)))
    }

    fn no_field(&self, name: &str) -> LoadError {
        LoadError::NoField { name: name.to_owned(), known: self.seen.iter().cloned().collect() }
    }

    fn checked_id(&mut self, field: &str, id: Option<String>) -> Result<String, LoadError> {
        match id {
            None if self.count == 1 => Err(self.no_field(field)),
            None => Err(LoadError::NoId { number: self.count, field: field.to_owned() }),
            Some(id) => match self.ids.insert(id.clone(), self.count) {
                Some(first) => Err(LoadError::SameId { first, second: self.count, id }),
                None => Ok(id),
            },
        }
    }

    /// `key`, or `key#2` and so on if it is taken: records under one key would be one document.
    fn unused(&mut self, mut key: String) -> String {
        loop {
            let uses = self.key_uses.entry(self.key_uses.hasher().hash_one(&key)).or_default();
            *uses += 1;
            if *uses == 1 {
                return key;
            }
            key = format!("{key}#{uses}");
        }
    }

    fn metadata(&self, fields: &[Field]) -> Metadata {
        let RecordSettings { text_fields, metadata_fields, .. } = self.settings;
        let among = |names: &[String], field: &Field| names.iter().any(|name| field.is_at(name));
        let is_short = |field: &Field| field.text.len() <= LONGEST_VALUE;
        let chosen: Vec<&Field> = match metadata_fields.is_empty() {
            true => {
                fields.iter().filter(|field| is_short(field) && !among(text_fields, field)).take(MOST_FIELDS).collect()
            }
            false => fields.iter().filter(|field| among(metadata_fields, field)).collect(),
        };
        let mut metadata = Metadata::new();
        for field in chosen {
            let blank = || if field.is_listed { Value::Array(Vec::new()) } else { Value::Null };
            match metadata.entry(&field.name).or_insert_with(blank) {
                Value::Array(list) => list.push(field.value()),
                slot => *slot = field.value(),
            }
        }
        metadata
    }
}

/// With names, a field is a line and a list of values stays on one. Without, each is a paragraph.
fn write<'f>(fields: impl Iterator<Item = &'f Field>, with_names: bool) -> Document {
    let (mut document, mut last) = (Document::default(), None);
    for field in fields {
        let goes_on = last.replace(&field.name) == Some(&field.name) && field.text.len() <= LONGEST_VALUE;
        if !document.text.is_empty() {
            // A blank line lets a long record be cut between its fields.
            document.text.push_str(if goes_on {
                ", "
            } else if with_names && field.text.len() <= LONGEST_VALUE {
                "\n"
            } else {
                "\n\n"
            });
        }
        let mut start = document.text.len();
        if with_names && !goes_on && !field.name.is_empty() {
            document.text.extend([&tidied(&field.name), ": "]);
        }
        for part in tidied(&field.text).split_inclusive('\n') {
            field.line.into_iter().for_each(|line| _ = document.mark_line(start, line));
            document.text.push_str(part);
            start = document.text.len();
        }
    }
    document
}
