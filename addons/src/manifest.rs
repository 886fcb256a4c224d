//! `manifest.json`: what an add-on says of itself.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::Path;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{AddonError, Result};
use crate::tree;

pub(crate) const FILE: &str = "manifest.json";
const FORMAT: u64 = 1;
const LONGEST_TEXT: u64 = 4 << 20;

/// An add-on's `manifest.json`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    manifest_version: u64,
    /// The id of its provider.
    pub id: String,
    /// What it adds.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// For people.
    pub name: String,
    /// What it does, in a line.
    #[serde(default)]
    pub description: String,
    /// Its own version.
    pub version: Version,
    /// The oldest ragstone that it works with.
    pub min_app_version: Option<Version>,
    /// Who made it.
    #[serde(default)]
    pub author: String,
    /// Where to reach them.
    #[serde(default)]
    pub contact: String,
    pub(crate) entry_point: Words,
    #[serde(default)]
    pub(crate) dependencies: Vec<Dependency>,
    #[serde(default)]
    pub(crate) setup: Vec<Vec<String>>,
    /// The paths that its set-up or its runs make, which are neither installed nor hashed.
    #[serde(default)]
    pub(crate) generated: Vec<String>,
    pub(crate) sha256: Option<String>,
    /// What each of its own settings does.
    #[serde(default)]
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) timeout_seconds: Option<NonZeroU64>,
    #[serde(default)]
    pub(crate) extensions: Vec<String>,
    #[serde(default)]
    pub(crate) schemes: Vec<String>,
    pub(crate) base: Option<Base>,
    pub(crate) language: Option<String>,
}

/// The type of an add-on. The last three are for the search page, and are no programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the manual says what each offers")]
pub enum Kind {
    Plugin,
    Llm,
    VectorStore,
    Loader,
    Embedder,
    AudioInput,
    AudioOutput,
    Web,
    Agent,
    Theme,
    Locale,
    Tool,
}

impl Kind {
    pub(crate) fn is_code(self) -> bool {
        !matches!(self, Self::Theme | Self::Locale | Self::Tool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Base {
    Light,
    Dark,
}

/// A file, or a program and its arguments. No shell reads them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "it must be a file's name, or a list of a program and its arguments")]
pub(crate) enum Words {
    File(String),
    Command(Vec<String>),
}

/// Something that the machine must have before the add-on is set up.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dependency {
    pub name: String,
    /// Succeeds if it is there. Without one, `name` must be a program on the PATH.
    #[serde(default)]
    pub check: Vec<String>,
    pub hint: Option<String>,
}

impl Manifest {
    /// The manifest in `folder`, as it is written.
    pub(crate) fn written(folder: &Path) -> Result<Value> {
        let path = folder.join(FILE);
        if !path.is_file() {
            return Err(AddonError::NoManifest(folder.display().to_string()));
        }
        serde_json::from_str(&read_text(&path)?).map_err(|cause| AddonError::Manifest(cause.to_string()))
    }

    pub(crate) fn parse(written: &Value) -> Result<Self> {
        // A newer manifest may have fields that would otherwise be reported as mistakes.
        if let Some(format) = written["manifest_version"].as_u64().filter(|format| *format > FORMAT) {
            return Err(AddonError::TooNew { needed: format!("manifest version {format}"), found: FORMAT.to_string() });
        }
        let own = env!("CARGO_PKG_VERSION");
        let least = written["min_app_version"].as_str().and_then(|least| Version::parse(least).ok());
        if let Some(least) = least.filter(|least| Version::parse(own).is_ok_and(|own| own < *least)) {
            return Err(AddonError::TooNew { needed: format!("version {least}"), found: own.to_owned() });
        }
        let manifest: Self =
            serde_path_to_error::deserialize(written).map_err(|cause| AddonError::Manifest(cause.to_string()))?;
        match manifest.mistake() {
            Some(mistake) => Err(AddonError::Manifest(mistake.to_owned())),
            None => Ok(manifest),
        }
    }

    fn mistake(&self) -> Option<&'static str> {
        let is_claim = |claim: &String| !claim.is_empty() && claim.bytes().all(|byte| is_plain(byte) || byte == b'+');
        let is_file =
            matches!(&self.entry_point, Words::File(file) if tree::parts(file).is_ok_and(|parts| !parts.is_empty()));
        let is_command = matches!(&self.entry_point, Words::Command(words) if !words.is_empty());
        let runs_nothing = self.setup.is_empty() && self.dependencies.is_empty() && self.generated.is_empty();
        let is_generated = |path: &String| tree::parts(path).is_ok_and(|parts| !parts.is_empty() && parts != [FILE]);
        let rules = [
            (self.manifest_version == FORMAT, "`manifest_version` must be 1"),
            (is_id(&self.id), "`id` must be 2 to 64 lower-case letters, digits, `-` and `_`, and start with a letter"),
            (!self.name.trim().is_empty(), "`name` is empty"),
            (is_file || is_command, "`entry_point` must be a file inside the add-on, or a list that names a program"),
            (
                self.kind.is_code() || (is_file && runs_nothing),
                "this type runs no program, and its `entry_point` is a file",
            ),
            (self.setup.iter().all(|step| !step.is_empty()), "a step of `setup` is empty"),
            (self.generated.iter().all(is_generated), "`generated` must list paths inside the add-on"),
            (self.sha256.as_deref().is_none_or(tree::is_digest), "`sha256` must be 64 hexadecimal digits"),
            (
                (self.kind == Kind::Loader) != self.extensions.is_empty(),
                "a loader, and no other type, has `extensions`",
            ),
            (self.kind == Kind::VectorStore || self.schemes.is_empty(), "only a store has `schemes`"),
            (self.extensions.iter().all(is_claim), "`extensions` must be in lower case, with no dot"),
            (self.schemes.iter().all(is_claim), "`schemes` must be in lower case, with no colon"),
            ((self.kind == Kind::Theme) == self.base.is_some(), "a theme, and no other type, has a `base`"),
            ((self.kind == Kind::Locale) == self.language.is_some(), "a locale, and no other type, has a `language`"),
            (
                self.language.as_deref().is_none_or(|tag| is_id(&tag.to_lowercase())),
                "`language` must be a tag such as \"de\"",
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, mistake)| mistake)
    }

    /// The program and its arguments; for an interface add-on, its file.
    pub(crate) fn command(&self) -> Vec<String> {
        match &self.entry_point {
            Words::File(file) => vec![format!("./{file}")],
            Words::Command(words) => words.clone(),
        }
    }
}

/// An id names a folder on every system, and stands before a colon, where a single letter would be a drive.
pub(crate) fn is_id(text: &str) -> bool {
    (2..=64).contains(&text.len()) && text.starts_with(|c: char| c.is_ascii_lowercase()) && text.bytes().all(is_plain)
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-' || byte == b'_'
}

/// A short file in UTF-8, without the byte order mark that some editors write.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let file = File::open(path)?;
        if file.metadata()?.len() > LONGEST_TEXT {
            return Err(io::Error::other(format!("it is over the limit of {} MiB", LONGEST_TEXT >> 20)));
        }
        io::read_to_string(file.take(LONGEST_TEXT))
    };
    Ok(read().map_err(AddonError::io("read", path))?.trim_start_matches('\u{feff}').to_owned())
}
