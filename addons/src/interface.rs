//! Add-ons for the search page. They are files, and no programs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::{AddonError, Result};
use crate::manifest::{Base, Kind, Manifest, read_text};

/// An installed theme, locale or panel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// The add-on's id.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// What it holds.
    pub part: Part,
}

/// The content of an [`Interface`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A look.
    Theme {
        /// Whether it is laid over the dark base, and not the light one.
        dark: bool,
        /// Its style sheet.
        css: String,
    },
    /// A translation.
    Locale {
        /// A tag such as `de` or `pt-BR`.
        language: String,
        /// The page's strings, by key.
        strings: BTreeMap<String, String>,
    },
    /// A tool.
    Panel {
        /// A page that needs no other file.
        html: String,
    },
}

impl Part {
    /// That of the add-on in `folder`; `None` if it is a program.
    pub(crate) fn read(manifest: &Manifest, folder: &Path) -> Result<Option<Self>> {
        let file = manifest.command().concat();
        let text = || match folder.join(&file) {
            path if path.is_file() => read_text(&path),
            _ => Err(AddonError::Manifest(format!("its `entry_point`, {file}, is not there"))),
        };
        Ok(Some(match manifest.kind {
            Kind::Theme => Self::Theme { dark: manifest.base == Some(Base::Dark), css: text()? },
            Kind::Tool => Self::Panel { html: text()? },
            Kind::Locale => Self::Locale {
                language: manifest.language.clone().unwrap_or_default(),
                strings: serde_json::from_str(&text()?)
                    .map_err(|cause| AddonError::Source(format!("{file} must be a JSON table of strings: {cause}")))?,
            },
            _ => return Ok(None),
        }))
    }
}
