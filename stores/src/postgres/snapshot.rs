//! A snapshot is a transaction at `REPEATABLE READ`, and holds one connection for as long as it lives.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use postgres::error::SqlState;
use postgres::{Row, SimpleQueryMessage};
use ragstone_engine::{
    BaseStore, BoxError, ChunkId, Effort, Fetched, Filter, Fingerprint, KeywordQuery, ModelId, Result, Scored,
    Snapshot, SourceEntry, SourceStream, Stats, TextHash, Vectors,
};

use super::connection::{Connection, Parameter, Server};
use super::keyword::Keywords;
use super::nearest::Embedding;
use super::schema::{HEAD, Schema};
use crate::remote::{Fact, RemoteError, check_format, paged, signed, source_id, unsigned};
use crate::{MemoryStore, validate};

/// Sources are read this many at a time.
const PAGE: usize = 2000;

pub(super) struct View {
    server: Arc<Server>,
    /// `None` only while it is dropped.
    connection: Mutex<Option<Connection>>,
    model: ModelId,
    generation: u64,
    pub schema: Schema,
    pub stats: Stats,
    /// Of all chunks.
    pub words: u64,
    pub has_graph: bool,
}

impl View {
    pub fn open(server: &Arc<Server>, schema: &Schema) -> Result<Arc<dyn Snapshot>> {
        let begin = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
            SELECT json_build_array(format, model::json, generation, sources, chunks, words,
                to_regclass('{schema}.chunks_hnsw_' || (model::json ->> 'dimension')) IS NOT NULL) FROM {schema}.ragstone"
        );
        let (connection, state) = server.lease(|client| match client.simple_query(&begin) {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
            answer => Ok(answer?.iter().find_map(|message| match message {
                SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
                _ => None,
            })),
        })?;
        let mut view = Self {
            server: Arc::clone(server),
            connection: Mutex::new(Some(connection)),
            model: ModelId::none(),
            generation: 0,
            schema: schema.clone(),
            stats: Stats::default(),
            words: 0,
            has_graph: false,
        };
        let state = state.map(|state| serde_json::from_str::<(u32, Option<ModelId>, i64, u64, u64, u64, bool)>(&state));
        let Some((format, Some(model), generation, sources, chunks, words, has_graph)) =
            state.transpose().map_err(RemoteError::Record)?
        else {
            return MemoryStore::new().snapshot();
        };
        check_format(format)?;
        (view.model, view.generation, view.words, view.has_graph) =
            (model, generation.cast_unsigned(), words, has_graph);
        view.stats = Stats { sources, chunks, ..Stats::default() };
        Ok(Arc::new(view))
    }

    /// What `read` makes of each row.
    pub fn query<T>(
        &self,
        sql: &str,
        parameters: &[Parameter],
        read: impl Fn(&Row) -> Result<T, postgres::Error>,
    ) -> Result<Vec<T>> {
        let rows = self.on_connection(|connection| connection.query(sql, parameters))?;
        rows.iter().map(read).collect::<Result<_, _>>().map_err(|error| self.server.failure(&error))
    }

    pub fn set_search_width(&self, width: usize) -> Result<()> {
        self.on_connection(|connection| match connection.search_width.replace(width) == Some(width) {
            true => Ok(()),
            false => connection.with(|client| client.batch_execute(&format!("SET LOCAL hnsw.ef_search = {width}"))),
        })
    }

    fn on_connection<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, BoxError>) -> Result<T> {
        let mut connection = self.connection.lock();
        connection
            .as_mut()
            .ok_or_else(|| "the connection is closed".into())
            .and_then(work)
            .map_err(|error| self.server.failure(&*error))
    }

    fn entries(&self, condition: &str, parameters: &[Parameter]) -> Result<Vec<SourceEntry>> {
        let sql = format!("SELECT name, fingerprint, chunks FROM {}.sources WHERE {condition}", self.schema);
        self.query(&sql, parameters, |row| {
            let text = |column| row.try_get(column).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
            Ok(SourceEntry {
                name: text(0)?,
                fingerprint: Fingerprint(text(1)?),
                chunks: row.try_get::<_, i64>(2)?.cast_unsigned(),
            })
        })
    }

    fn ids(&self, rest: &str, parameter: i64) -> Result<Vec<ChunkId>> {
        self.query(&format!("SELECT id FROM {}.chunks {rest}", self.schema), &[&parameter], |row| {
            row.try_get(0).map(unsigned)
        })
    }

    fn by_id<T>(
        &self,
        columns: &str,
        ids: &[ChunkId],
        read: impl Fn(&Row) -> Result<T, postgres::Error>,
    ) -> Result<HashMap<ChunkId, T>> {
        let sql = format!("SELECT id, {columns} FROM {}.chunks WHERE id = ANY($1)", self.schema);
        let ids: Vec<i64> = ids.iter().copied().map(signed).collect();
        Ok(self.query(&sql, &[&ids], |row| Ok((unsigned(row.try_get(0)?), read(row)?)))?.into_iter().collect())
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.get_mut().take() else { return };
        connection.search_width = None;
        if connection.with(|client| client.batch_execute("ROLLBACK")).is_ok() {
            self.server.pool.give_back(connection);
        }
    }
}

fn vector_in(row: &Row, column: usize) -> Result<Option<Vec<f32>>, postgres::Error> {
    Ok(row.try_get::<_, Option<Embedding>>(column)?.map(|embedding| embedding.0))
}

impl Snapshot for View {
    fn model(&self) -> Option<ModelId> {
        Some(self.model.clone())
    }

    fn generation(&self) -> Option<u64> {
        Some(self.generation)
    }

    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>> {
        let (mut from, to) = (Some(prefix.as_bytes().to_vec()), [prefix.as_bytes(), &[0xFF]].concat());
        let page = format!(
            "substr(name, 1, {HEAD}) BETWEEN substr($1::bytea, 1, {HEAD}) AND $2 AND name >= $1 AND name < $2
            ORDER BY substr(name, 1, {HEAD}), name LIMIT {PAGE}"
        );
        Ok(paged(move || {
            let entries = self.entries(&page, &[&from.take()?, &to]);
            from = entries
                .as_ref()
                .ok()
                .and_then(|entries| entries.get(PAGE - 1))
                .map(|last| [last.name.as_bytes(), &[0]].concat());
            Some(entries)
        }))
    }

    fn source(&self, name: &str) -> Result<Option<SourceEntry>> {
        Ok(self.entries("id = $1", &[&source_id(name)])?.pop())
    }

    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>> {
        self.ids("WHERE source = $1 ORDER BY place", source_id(source))
    }

    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        self.ids("ORDER BY id LIMIT $1", count.try_into().unwrap_or(i64::MAX))
    }

    fn stats(&self) -> Result<Stats> {
        Ok(self.stats)
    }

    fn nearest(&self, query: &[f32], k: usize, filter: Option<&Filter>, effort: Effort) -> Result<Vec<Scored>> {
        if validate::query(Some(&self.model), query)? { self.search(query, k, filter, effort) } else { Ok(Vec::new()) }
    }

    fn keyword(&self, query: &str) -> Result<Option<Box<dyn KeywordQuery + '_>>> {
        Ok(Some(Box::new(Keywords::new(self, query)?)))
    }

    fn highlights(&self, query: &str, text: &str) -> Vec<Range<usize>> {
        crate::keyword::matching_spans(query, text)
    }

    fn fetch(&self, ids: &[ChunkId], with_vectors: bool) -> Result<Vec<Option<Fetched>>> {
        let columns = if with_vectors { "record, embedding" } else { "record, NULL::vector" };
        let rows = self.by_id(columns, ids, |row| Ok((row.try_get::<_, Vec<u8>>(1)?, vector_in(row, 2)?)))?;
        let fetched = |(record, vector): &(Vec<u8>, Option<Vec<f32>>)| {
            Ok(Fetched { chunk: serde_json::from_slice(record).map_err(RemoteError::Record)?, vector: vector.clone() })
        };
        ids.iter().map(|id| rows.get(id).map(fetched).transpose()).collect()
    }

    fn vectors(&self, ids: &[ChunkId]) -> Result<Vectors> {
        let (rows, absent) = (self.by_id("embedding", ids, |row| vector_in(row, 1))?, vec![0.0; self.model.dimension]);
        let values = ids.iter().flat_map(|id| rows.get(id).and_then(Option::as_ref).unwrap_or(&absent));
        Vectors::from_flat(absent.len(), values.copied().collect())
    }

    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        let sql = format!(
            "SELECT (SELECT embedding FROM {}.chunks WHERE text_hash = wanted LIMIT 1)
            FROM unnest($1::bytea[]) WITH ORDINALITY AS each (wanted, place) ORDER BY place",
            self.schema
        );
        self.query(&sql, &[&Vec::from_iter(hashes.iter().map(|hash| &hash.0[..]))], |row| vector_in(row, 0))
    }

    /// Hops from key to key in the index, and reads the first fact of each.
    fn keys(&self) -> Result<Option<Vec<String>>> {
        let first = |after: &str| {
            format!(
                "(SELECT key, value FROM {}.facts WHERE {after} ORDER BY key, substr(value, 1, {HEAD}) LIMIT 1)",
                self.schema
            )
        };
        let sql = format!(
            "WITH RECURSIVE seen AS ({} UNION ALL SELECT next.* FROM seen, LATERAL {} AS next) SELECT value FROM seen",
            first("true"),
            first("key > seen.key")
        );
        let mut keys =
            self.query(&sql, &[], |row| Ok(Fact::key_name(row.try_get(0)?).unwrap_or_default().to_owned()))?;
        keys.sort_unstable();
        Ok(Some(keys))
    }
}
