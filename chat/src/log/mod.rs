//! Conversations, kept in SQLite.

mod connector;

use std::path::{Path, PathBuf};

use ragstone_engine::{BoxError, user_folders};
use ragstone_llms::Attachment;
use rusqlite::{Connection, Params, Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

pub(crate) use self::connector::register;
use crate::error::{ChatError, Result};
use crate::{Answer, Content, Fragment, open_database};

const FORMAT: u32 = 1;

/// A file of conversations. Several processes may use it at once.
pub struct ChatLog {
    database: Connection,
    path: PathBuf,
}

/// A conversation, as it is listed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its number.
    pub id: i64,
    /// Of its last turn, in RFC 3339.
    pub time: String,
    /// How many it has.
    pub turns: i64,
    /// Its first.
    pub question: String,
    /// Of its last turn.
    #[serde(flatten)]
    pub setup: Setup,
}

/// What a turn was answered with, so that the conversation can go on in the same way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    /// The folder of the index.
    pub index: String,
    /// The id of the model.
    pub llm: Option<String>,
    /// The filters of its search.
    pub filters: Vec<String>,
    /// The absolute path or the URL that its search kept to.
    pub within: Option<String>,
}

impl ChatLog {
    /// Where the user's own log is.
    pub fn usual_path() -> Option<PathBuf> {
        Some(user_folders::state()?.join("chats.sqlite"))
    }

    /// Creates the file if need be, for its owner alone to read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let database = open_database(&path, FORMAT, include_str!("schema.sql"));
        Ok(Self { database: database.map_err(|cause| ChatError::Log { path: path.clone(), cause })?, path })
    }

    /// Adds a turn to a conversation, or to a new one, and gives its id. A fragment is stored once, however often it is used.
    pub fn add(
        &mut self,
        conversation: Option<i64>,
        setup: &Setup,
        fragments: &[Fragment],
        answer: &Answer,
    ) -> Result<i64> {
        let mut write = || -> Result<i64, BoxError> {
            let changes = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // One that is deleted while it goes on keeps only what follows.
            changes.execute("INSERT OR IGNORE INTO conversations VALUES (?)", [conversation])?;
            let (id, now) =
                (conversation.unwrap_or(changes.last_insert_rowid()), format!("{:.0}", jiff::Timestamp::now()));
            changes.execute(
                "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?)",
                params![id, now, serde_json::to_string(setup)?, serde_json::to_string(answer)?],
            )?;
            for Fragment { name, content } in fragments {
                let (kind, bytes) = match content {
                    Content::Text(text) => (None, text.as_bytes()),
                    Content::Attachment(Attachment { media_type, bytes }) => (Some(media_type), &bytes[..]),
                };
                let hash = format!("{}{}", blake3::hash(bytes), kind.map_or("", String::as_str));
                changes.execute("INSERT OR IGNORE INTO fragments VALUES (?, ?, ?)", params![hash, kind, bytes])?;
                changes.execute("INSERT OR IGNORE INTO fragment_uses VALUES (?, ?, ?)", params![id, hash, name])?;
            }
            Ok(changes.commit().map(|()| id)?)
        };
        write().map_err(|cause| self.failure(cause))
    }

    /// All conversations, the one with the latest turn first.
    pub fn list(&self) -> Result<Vec<Summary>> {
        let sql = "SELECT conversation, last.time, count, first.answer ->> 'question', last.setup
            FROM (SELECT conversation, min(id) AS first_id, max(id) AS last_id, count(*) AS count FROM turns GROUP BY 1)
            JOIN (SELECT id, answer FROM turns) AS first ON first.id = first_id
            JOIN (SELECT id, time, setup FROM turns) AS last ON last.id = last_id ORDER BY last_id DESC";
        self.rows(sql, [], |row| {
            let (id, time, turns, question, setup): (_, _, _, _, String) = row.try_into()?;
            Ok(Summary { id, time, turns, question, setup: serde_json::from_str(&setup)? })
        })
    }

    /// The turns of a conversation, in order.
    pub fn turns(&self, id: i64) -> Result<Vec<Answer>> {
        let sql = "SELECT answer FROM turns WHERE conversation = ? ORDER BY id";
        let turns = self.rows(sql, [id], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))?;
        if turns.is_empty() { Err(ChatError::NoConversation(id)) } else { Ok(turns) }
    }

    /// The fragments of a conversation, as they were then.
    pub fn fragments(&self, id: i64) -> Result<Vec<Fragment>> {
        let sql = "SELECT name, media_type, content FROM fragment_uses JOIN fragments USING (hash)
            WHERE conversation = ? ORDER BY fragment_uses.rowid";
        self.rows(sql, [id], |row| {
            Ok(match row.try_into()? {
                (name, Some(media_type), bytes) => {
                    Fragment { name, content: Content::Attachment(Attachment { media_type, bytes }) }
                }
                (name, None, bytes) => Fragment { name, content: Content::Text(String::from_utf8(bytes)?) },
            })
        })
    }

    /// Deletes conversations and the fragments that only they used, and overwrites their bytes. With an unknown id, none.
    pub fn delete(&mut self, ids: &[i64]) -> Result<()> {
        ids.iter().try_for_each(|&id| self.turns(id).map(drop))?;
        let mut write = || -> rusqlite::Result<()> {
            let changes = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            ids.iter().try_for_each(|id| changes.execute("DELETE FROM conversations WHERE id = ?", [id]).map(drop))?;
            changes.execute("DELETE FROM fragments WHERE hash NOT IN (SELECT hash FROM fragment_uses)", [])?;
            changes.commit()
        };
        write().map_err(|cause| self.failure(cause))
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl Fn(&Row) -> Result<T, BoxError>,
    ) -> Result<Vec<T>> {
        let query = || self.database.prepare(sql)?.query_and_then(parameters, read)?.collect::<Result<_, BoxError>>();
        query().map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: impl Into<BoxError>) -> ChatError {
        ChatError::Log { path: self.path.clone(), cause: cause.into() }
    }
}
