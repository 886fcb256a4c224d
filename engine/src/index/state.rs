//! What this user has named for an index. It is kept outside the index, which may have come from anyone.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{Error, ModelId, Result, Settings};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// Each under the name that the user gave it.
    pub models: Vec<ModelId>,
    /// The URL of a remote store.
    pub store: Option<String>,
    /// The files and folders that it is kept in step with, named as sources are, with their options.
    pub roots: BTreeMap<String, Settings>,
}

impl State {
    /// A file that is missing or unreadable only means that the user must name things again.
    pub fn read(folder: &Path, index_id: &str) -> Self {
        let bytes = fs::read(file(folder, index_id)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn write(&self, folder: &Path, index_id: &str) -> Result<()> {
        let path = file(folder, index_id);
        let write = || {
            fs::create_dir_all(folder.join(INDEXES))?;
            // A temporary file is for its owner alone, as it must be: a store's URL may hold a password.
            let mut draft = NamedTempFile::new_in(folder.join(INDEXES))?;
            draft.write_all(&serde_json::to_vec_pretty(self)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&path).map(drop)?)
        };
        write().map_err(Error::io("write", &path))
    }
}

const INDEXES: &str = "indexes";

fn file(folder: &Path, index_id: &str) -> PathBuf {
    folder.join(INDEXES).join(format!("{index_id}.json"))
}
