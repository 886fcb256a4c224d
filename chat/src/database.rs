//! The SQLite files in which the user's state is kept.

use std::path::Path;

use ragstone_engine::{BoxError, Error};
use rusqlite::Connection;

/// Opens a file of this `format`, or makes one from `schema`, for its owner alone to read.
pub fn open_database(path: &Path, format: u32, schema: &str) -> Result<Connection, BoxError> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // Closing a file drops every lock that the process has on it, so one that exists is left to SQLite.
    drop(ragstone_support::files::private().create_new(true).open(path));
    let database = Connection::open(path)?;
    database.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")?;
    match database.query_row("PRAGMA user_version", [], |row| row.get(0))? {
        0 => database.execute_batch(&format!("BEGIN IMMEDIATE; {schema} PRAGMA user_version = {format}; COMMIT"))?,
        found if found == format => {}
        found => return Err(Error::NewerFormat { found, supported: format }.into()),
    }
    Ok(database)
}
