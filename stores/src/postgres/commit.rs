//! Writes a commit as one transaction. Writers of different sources wait for each other only at its very end.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufWriter, Write};
use std::sync::Arc;

use postgres::{Client, Transaction};
use ragstone_engine::{BaseStore, BoxError, Error, Metadata, ModelId, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::nearest::{LEAST_INDEXED_CHUNKS, encode_vector};
use super::schema::{MOST_INDEXED_DIMENSIONS, Schema};
use super::{PostgresStore, keyword};
use crate::pending::{Backend, Changes};
use crate::remote::{check_format, facts, signed, source_id};
use crate::validate;

impl Backend for PostgresStore {
    fn commit(&self, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()> {
        let (mut connection, ()) = self.server.lease(|client| client.batch_execute(&self.schema.create()))?;
        let written = connection.with(|client| write(client, &self.schema, model, replaces_all, changes));
        written.map_err(|error| {
            error.downcast::<Error>().map_or_else(|error| self.server.failure(&*error), |error| *error)
        })?;
        self.server.pool.give_back(connection);
        Ok(())
    }

    /// Building the graph at the end of the first run is many times faster than adding each row to it.
    fn close(&self, model: &ModelId) -> Result<()> {
        let name = format!("{}.{}", self.schema, Schema::graph_name(model.dimension));
        let is_missing =
            self.server.run(|client| client.query_one("SELECT to_regclass($1) IS NULL", &[&name])?.try_get(0))?;
        let chunks = self.snapshot()?.stats()?.chunks;
        match is_missing && chunks >= LEAST_INDEXED_CHUNKS && (1..=MOST_INDEXED_DIMENSIONS).contains(&model.dimension) {
            true => self.server.execute(&self.schema.create_graph(model.dimension, chunks)),
            false => Ok(()),
        }
    }
}

/// What a commit adds to the counts of its collection.
#[derive(Default)]
struct Growth {
    sources: i64,
    chunks: i64,
    words: i64,
    languages: BTreeMap<i32, i64>,
}

fn write(
    client: &mut Client,
    schema: &Schema,
    model: &ModelId,
    replaces_all: bool,
    changes: &mut Changes,
) -> Result<(), BoxError> {
    let mut transaction =
        client.build_transaction().isolation_level(postgres::IsolationLevel::ReadCommitted).start()?;
    if replaces_all {
        transaction.batch_execute(&schema.empty())?;
    }
    // Taken before the model is read, so that no change of model can come between.
    transaction.batch_execute(&format!("LOCK {schema}.sources IN ROW EXCLUSIVE MODE"))?;
    let check = |row: postgres::Row| -> Result<(), BoxError> {
        check_format(row.try_get::<_, i32>(0)?.cast_unsigned())?;
        let stored: Option<ModelId> = row.try_get::<_, Option<&str>>(1)?.map(serde_json::from_str).transpose()?;
        Ok(validate::model(stored.as_ref(), model)?)
    };
    check(transaction.query_one(&format!("SELECT format, model FROM {schema}.ragstone"), &[])?)?;

    let mut growth = replace_sources(&mut transaction, schema, changes)?;
    copy_rows(&mut transaction, schema, model, changes, &mut growth)?;
    let Growth { sources, chunks, words, languages } = growth;
    let update = format!(
        "UPDATE {schema}.ragstone SET model = coalesce(model, $1), generation = $2,
        sources = sources + $3, chunks = chunks + $4, words = words + $5 RETURNING format, model"
    );
    check(
        transaction
            .query_one(&update, &[&serde_json::to_string(model)?, &fastrand::i64(..), &sources, &chunks, &words])?,
    )?;
    let (tags, counts): (Vec<i32>, Vec<i64>) = languages.into_iter().unzip();
    let add = format!(
        "INSERT INTO {schema}.languages SELECT * FROM unnest($1::int[], $2::bigint[])
        ON CONFLICT (tag) DO UPDATE SET chunks = languages.chunks + excluded.chunks"
    );
    transaction.execute(&add, &[&tags, &counts])?;
    Ok(transaction.commit()?)
}

/// Writes the catalog and deletes the old rows. A source's row is locked first, and in the order of names, so two writers
/// of the same sources take turns and cannot deadlock.
fn replace_sources(transaction: &mut Transaction, schema: &Schema, changes: &Changes) -> Result<Growth, BoxError> {
    let (mut growth, all) = (Growth::default(), Vec::from_iter(changes.sources));
    for batch in all.chunks(2000) {
        let ids: Vec<i64> = batch.iter().map(|(name, _)| source_id(name)).collect();
        let names: Vec<&[u8]> = batch.iter().map(|(name, _)| name.as_bytes()).collect();
        let versions = || batch.iter().map(|(_, version)| version.as_ref());
        let fingerprints: Vec<&[u8]> =
            versions().map(|version| version.map_or(&[][..], |version| version.fingerprint.0.as_bytes())).collect();
        let counts: Vec<i64> =
            versions().map(|version| version.map_or(-1, |version| version.ids.len() as i64)).collect();
        // A row that was inserted, and not updated, has no `xmax`.
        let upsert = format!(
            "WITH written AS (
                INSERT INTO {schema}.sources SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::bigint[])
                ON CONFLICT (id) DO UPDATE SET fingerprint = excluded.fingerprint, chunks = excluded.chunks RETURNING id, xmax = 0 AS is_new)
            SELECT coalesce(array_agg(id) FILTER (WHERE NOT is_new), '{{}}') FROM written"
        );
        let known: Vec<i64> = transaction.query_one(&upsert, &[&ids, &names, &fingerprints, &counts])?.try_get(0)?;
        let removed: Vec<i64> = ids.iter().zip(&counts).filter(|(_, count)| **count < 0).map(|(id, _)| *id).collect();
        growth.sources += ids.len() as i64 - known.len() as i64 - removed.len() as i64;
        let delete = format!(
            "WITH old_sources AS (DELETE FROM {schema}.sources WHERE id = ANY($2)),
                old_facts AS (DELETE FROM {schema}.facts WHERE source = ANY($1)),
                old AS (DELETE FROM {schema}.chunks WHERE source = ANY($1) RETURNING words)
            SELECT count(*), coalesce(sum(words), 0) FROM old"
        );
        let old = transaction.query_one(&delete, &[&known, &removed])?;
        growth.chunks -= old.try_get::<_, i64>(0)?;
        growth.words -= old.try_get::<_, i64>(1)?;
    }
    Ok(growth)
}

fn copy_rows(
    transaction: &mut Transaction,
    schema: &Schema,
    model: &ModelId,
    changes: &mut Changes,
    growth: &mut Growth,
) -> Result<(), BoxError> {
    // A connection takes one copy at a time, so the facts wait in a file.
    let mut fact_rows = Rows::new(tempfile::SpooledTempFile::new(8 << 20))?;
    let mut chunk_rows = Rows::new(transaction.copy_in(&format!("COPY {schema}.chunks FROM STDIN (FORMAT binary)"))?)?;
    for (name, version) in changes.sources.iter().filter_map(|(name, version)| Some((name, version.as_ref()?))) {
        let (source, mut place, mut described) = (source_id(name), 0_i32, HashSet::new());
        let mut last: Option<(Arc<Metadata>, i64)> = None;
        changes.each_chunk(version, |chunk, vector| -> Result<(), BoxError> {
            let description = match last.as_ref().filter(|(metadata, _)| *metadata == chunk.metadata) {
                Some(&(_, description)) => description,
                None => xxh3_64_with_seed(&serde_json::to_vec(&chunk.metadata)?, source.cast_unsigned()).cast_signed(),
            };
            last = Some((Arc::clone(&chunk.metadata), description));
            let (source, description_bytes) = (source.to_be_bytes(), description.to_be_bytes());
            for fact in described.insert(description).then(|| facts(&chunk.metadata)).into_iter().flatten() {
                let text = fact.text().map(super::filter::without_nul);
                let (key, text) = (fact.key.to_be_bytes(), text.as_ref().map(String::as_bytes));
                fact_rows.push(&[Some(&source), Some(&description_bytes), Some(&key), Some(&fact.value), text])?;
            }
            let terms = keyword::Terms::of(&chunk);
            growth.chunks += 1;
            growth.words += i64::from(terms.words);
            terms
                .language
                .into_iter()
                .for_each(|tag| *growth.languages.entry(u32::from(tag).cast_signed()).or_default() += 1);
            place += 1;
            chunk_rows.push(&[
                Some(&signed(chunk.id()).to_be_bytes()),
                Some(&source),
                Some(&place.to_be_bytes()),
                Some(&description_bytes),
                Some(&terms.words.to_be_bytes()),
                Some(&(vector.len() as i32).to_be_bytes()),
                Some(&chunk.text_hash(model).0),
                (!vector.is_empty()).then(|| encode_vector(vector)).as_deref(),
                terms.encoded.as_deref(),
                Some(&serde_json::to_vec(&chunk)?),
            ])
        })?;
    }
    chunk_rows.finish()?.finish()?;

    let mut fact_rows = fact_rows.finish()?;
    let mut copy = transaction.copy_in(&format!("COPY {schema}.facts FROM STDIN (FORMAT binary)"))?;
    std::io::Seek::rewind(&mut fact_rows)?;
    std::io::copy(&mut fact_rows, &mut copy)?;
    copy.finish()?;
    Ok(())
}

/// Rows in the binary form of `COPY`.
struct Rows<W: Write>(BufWriter<W>);

impl<W: Write> Rows<W> {
    fn new(out: W) -> Result<Self, BoxError> {
        let mut out = BufWriter::with_capacity(256 << 10, out);
        out.write_all(b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0")?;
        Ok(Self(out))
    }

    fn push(&mut self, fields: &[Option<&[u8]>]) -> Result<(), BoxError> {
        self.0.write_all(&(fields.len() as i16).to_be_bytes())?;
        for field in fields {
            self.0.write_all(&field.map_or(Ok(-1), |bytes| i32::try_from(bytes.len()))?.to_be_bytes())?;
            self.0.write_all(field.unwrap_or_default())?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<W, BoxError> {
        self.0.write_all(&(-1_i16).to_be_bytes())?;
        Ok(self.0.into_inner().map_err(std::io::IntoInnerError::into_error)?)
    }
}
