//! A registry file: a list of add-ons, each with where it is and its digest.

use std::path::Path;

use serde::Deserialize;

use super::Source;
use crate::error::{AddonError, Result};
use crate::{manifest, tree};

#[derive(Deserialize)]
struct Catalog {
    addons: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    source: String,
    #[serde(rename = "ref")]
    reference: Option<String>,
    subfolder: Option<String>,
    sha256: Option<String>,
}

/// The entry called `id`, or the only one.
pub(super) fn entry(path: &Path, id: Option<&str>) -> Result<Source> {
    let wrong = |problem: String| AddonError::Source(format!("the registry file {} {problem}", path.display()));
    let Catalog { addons } = serde_json::from_str(&manifest::read_text(path)?)
        .map_err(|cause| wrong(format!("is neither a list of add-ons nor a ZIP file: {cause}")))?;
    let ids = addons.iter().map(|entry| entry.id.as_str()).collect::<Vec<_>>().join(", ");
    let mut named = addons.into_iter().filter(|entry| id.is_none_or(|id| id == entry.id));
    let (Some(Entry { id, source, reference, subfolder, sha256 }), None) = (named.next(), named.next()) else {
        return Err(wrong(format!("lists: {ids}; name one of them with `--id`")));
    };
    if !sha256.as_deref().is_some_and(tree::is_digest) {
        return Err(wrong(format!("states no `sha256` for `{id}`; `ragstone addons hash` gives it")));
    }
    let beside = path.with_file_name("").join(&source);
    let location = if super::remote::is_url(&source) { source } else { beside.to_string_lossy().into_owned() };
    Ok(Source { location, reference, subfolder, id: Some(id), sha256 })
}
