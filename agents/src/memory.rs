//! What an agent keeps from one run to the next.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_chat::open_database;
use ragstone_engine::{BoxError, Error, Family, Index, Provider, Registry, user_folders};
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;

pub(crate) const DEFAULT_MEMORY: &str = "sqlite";
const FORMAT: u32 = 1;
const SCHEMA: &str =
    "CREATE TABLE IF NOT EXISTS notes (scope TEXT, key TEXT, text TEXT NOT NULL, PRIMARY KEY (scope, key));";

/// Keeps texts by key. Its provider is told the index, whose notes no other index's agent should see.
pub trait BaseMemory: Send + Sync {
    /// All keys, sorted.
    fn keys(&self) -> Result<Vec<String>, BoxError>;

    /// The text of a key.
    fn read(&self, key: &str) -> Result<Option<String>, BoxError>;

    /// Sets the text of a key, durably.
    fn write(&self, key: &str, text: &str) -> Result<(), BoxError>;

    /// Removes a key, and tells whether it was there.
    fn delete(&self, key: &str) -> Result<bool, BoxError>;
}

impl Family for dyn BaseMemory {
    const NAME: &'static str = "memory";
    type Request = Index;
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    path: Option<PathBuf>,
    scope: Option<String>,
}

struct Sqlite {
    database: Mutex<Connection>,
    scope: String,
}

impl Sqlite {
    fn open(Settings { path, scope }: Settings, index: &Index) -> Result<Self, Error> {
        let path = path.or_else(|| Some(user_folders::state()?.join("memory.sqlite")));
        let path = path
            .ok_or_else(|| Error::store("there is no home folder to keep notes in; set `path` in [memory.sqlite]"))?;
        let database = open_database(&path, FORMAT, SCHEMA);
        let database = database.map_err(|cause| Error::store(format!("cannot use {}: {cause}", path.display())))?;
        Ok(Self {
            database: Mutex::new(database),
            scope: scope.unwrap_or_else(|| index.folder().to_string_lossy().into_owned()),
        })
    }

    fn with<T>(&self, work: impl FnOnce(&Connection, &str) -> rusqlite::Result<T>) -> Result<T, BoxError> {
        Ok(work(&self.database.lock(), &self.scope)?)
    }
}

impl BaseMemory for Sqlite {
    fn keys(&self) -> Result<Vec<String>, BoxError> {
        let sql = "SELECT key FROM notes WHERE scope = ? ORDER BY key";
        self.with(|database, scope| database.prepare(sql)?.query_map([scope], |row| row.get(0))?.collect())
    }

    fn read(&self, key: &str) -> Result<Option<String>, BoxError> {
        let sql = "SELECT text FROM notes WHERE scope = ? AND key = ?";
        self.with(|database, scope| database.query_row(sql, [scope, key], |row| row.get(0)).optional())
    }

    fn write(&self, key: &str, text: &str) -> Result<(), BoxError> {
        self.with(|database, scope| {
            database.execute("REPLACE INTO notes VALUES (?, ?, ?)", [scope, key, text]).map(drop)
        })
    }

    fn delete(&self, key: &str) -> Result<bool, BoxError> {
        self.with(|database, scope| {
            Ok(database.execute("DELETE FROM notes WHERE scope = ? AND key = ?", [scope, key])? > 0)
        })
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let build = |settings, index: &Index| Ok(Arc::new(Sqlite::open(settings, index)?) as _);
    registry.register(Provider::<dyn BaseMemory>::new(DEFAULT_MEMORY, build));
}
