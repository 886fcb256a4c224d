//! What a program and its workers say to each other: one JSON value a line.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::iter;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::LoaderLimits;
use crate::{Document, ProviderSettings, Settings};

/// Set in a worker's environment.
pub(super) const WORKER_VARIABLE: &str = "RAGSTONE_LOADER_WORKER";
/// A worker's exit status when it has stopped itself at a limit.
pub(super) const OUT_OF_TIME: i32 = 81;
pub(super) const OUT_OF_MEMORY: i32 = 82;
/// Starts a message, which sets it apart from whatever a parser prints. JSON never holds it unescaped.
const MARK: u8 = 0x1e;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub name: String,
    pub path: OsString,
    pub settings: ProviderSettings,
    pub given: Settings,
    pub remembered: Settings,
    /// For this file, its size allowed for.
    pub limits: LoaderLimits,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Document(Box<Document>),
    Skip(String),
    Fail(String),
    /// A file of a model, the bytes fetched so far, and its size.
    Download(String, u64, Option<u64>),
    Done {
        error: Option<String>,
        /// It has kept so much memory that the next file would be judged for it.
        is_spent: bool,
    },
}

pub(super) fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = vec![MARK];
    serde_json::to_writer(&mut line, message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}

/// Ends with the input, or at a message that is cut short.
pub(super) fn receive<T: DeserializeOwned>(mut from: impl BufRead) -> impl Iterator<Item = T> {
    iter::from_fn(move || {
        let mut line = Vec::new();
        from.skip_until(MARK).and_then(|_| from.read_until(b'\n', &mut line)).ok()?;
        serde_json::from_slice(&line).ok()
    })
}
