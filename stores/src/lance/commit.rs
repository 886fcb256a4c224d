//! Writes a commit's rows to new files, and then publishes them and the deletion of the old ones as one version.

use std::sync::{Arc, mpsc};

use arrow_array::builder::{
    ArrayBuilder, FixedSizeBinaryBuilder, Int64Builder, ListBuilder, StringBuilder, UInt32Builder,
};
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, SchemaRef};
use lance::dataset::transaction::{Operation, Transaction, UpdateMode};
use lance::dataset::{CommitBuilder, DeleteBuilder, InsertBuilder, WriteMode, WriteParams};
use lance_table::format::Fragment;
use lance_table::format::key_existence::{FilterType, KeyExistenceFilter};
use ragstone_engine::{BoxError, Chunk, ModelId, Result, SourceEntry};

use super::runtime::Running;
use super::table::{SOURCE_KEY, Table, among, schema, won};
use super::{LanceStore, keyword, upkeep};
use crate::arrow::Rows;
use crate::pending::{Backend, Changes};
use crate::remote::{Labeller, signed, source_id};
use crate::validate;

impl Backend for LanceStore {
    fn commit(&self, model: &ModelId, replaces_all: bool, changes: &mut Changes) -> Result<()> {
        let open = || Table::open_or_create(&self.place, self.place.collection());
        let mut table = open()?;
        loop {
            if replaces_all || table.model.is_none() {
                if table.overwrite(write_files(&table, WriteMode::Overwrite, model, changes)?)? {
                    return Ok(());
                }
                table = open()?;
                continue;
            }
            validate::model(table.model.as_ref(), model)?;
            let fragments = match write_files(&table, WriteMode::Append, model, changes)? {
                Operation::Append { fragments } => fragments,
                _ => return Err(self.place.failure("Lance did not append")),
            };
            // Each race has a winner, so the writers together always get on.
            let epoch = table.epoch().cloned();
            while table.epoch() == epoch.as_ref() {
                if publish(&table, fragments.clone(), changes.sources.keys().map(|name| source_id(name)).collect())? {
                    return Ok(());
                }
                table = open()?;
            }
        }
    }

    fn close(&self, _: &ModelId) -> Result<()> {
        upkeep::run(&self.place, upkeep::Extent::WhatIsDue)
    }
}

/// False if another writer has meanwhile written one of `sources`, or moved their rows.
fn publish(table: &Table, new_fragments: Vec<Fragment>, sources: Vec<i64>) -> Result<bool> {
    if sources.is_empty() {
        return Ok(true);
    }
    let dataset = Arc::clone(&table.dataset);
    table.place.run(async move {
        let filter = FilterType::ExactSet(sources.iter().map(|source| source.cast_unsigned()).collect());
        let keys = KeyExistenceFilter { field_ids: vec![dataset.schema().field_id(SOURCE_KEY)?], filter };
        let old =
            DeleteBuilder::from_expr(Arc::clone(&dataset), among(SOURCE_KEY, sources)).execute_uncommitted().await?;
        let Operation::Delete { updated_fragments, deleted_fragment_ids, .. } = old.transaction.operation else {
            return Err(BoxError::from("Lance did not delete"));
        };
        let update = Operation::Update {
            removed_fragment_ids: deleted_fragment_ids,
            updated_fragments,
            new_fragments,
            inserted_rows_filter: Some(keys),
            update_mode: Some(UpdateMode::RewriteRows),
            fields_modified: Vec::new(),
            compacted_sstables: Vec::new(),
            fields_for_preserving_frag_bitmap: Vec::new(),
            updated_fragment_offsets: None,
        };
        let transaction = Transaction::new(dataset.version_id(), update, None);
        let commit = old.affected_rows.into_iter().fold(CommitBuilder::new(dataset), CommitBuilder::with_affected_rows);
        Ok(won(commit.execute(transaction).await)?)
    })
}

/// Lance encodes one batch while the next is put together here.
fn write_files(table: &Table, mode: WriteMode, model: &ModelId, changes: &mut Changes) -> Result<Operation> {
    let (schema, dataset, (batches, queue)) =
        (Arc::new(schema(Some(model))?), Arc::clone(&table.dataset), mpsc::sync_channel(1));
    let reader = RecordBatchIterator::new(queue, Arc::clone(&schema));
    let writing = Running::start(async move {
        let parameters = WriteParams { mode, ..WriteParams::default() };
        InsertBuilder::new(dataset).with_params(&parameters).execute_uncommitted_stream(reader).await
    });
    let writing = writing.map_err(|error| table.place.failure(error))?;
    // The queue closes only when the writing has failed, which then says why.
    let fed = each_batch(&schema, model, changes, move |batch| drop(batches.send(batch)));
    let written = writing.wait().and_then(|written| Ok(written?)).map_err(|error| table.place.failure(error))?;
    fed.map(|()| written.operation)
}

fn each_batch(
    schema: &SchemaRef,
    model: &ModelId,
    changes: &mut Changes,
    send: impl Fn(Result<RecordBatch, ArrowError>),
) -> Result<()> {
    let (mut rows, mut lookups) = (Rows::new(model.dimension), Lookups::new());
    let flush = |rows: &mut Rows, lookups: &mut Lookups| {
        send(RecordBatch::try_new(Arc::clone(schema), [rows.finish(), lookups.finish()].concat()));
    };
    for (name, version) in changes.sources.iter().filter_map(|(name, version)| Some((name, version.as_ref()?))) {
        let source = SourceEntry {
            name: name.clone(),
            fingerprint: version.fingerprint.clone(),
            chunks: version.ids.len() as u64,
        };
        let (key, mut place) = (source_id(name), 0);
        let mut push = |chunk: Option<(&Chunk, &[f32])>| {
            rows.push(&source, place == 0, chunk);
            lookups.push(key, place, chunk.map(|(chunk, _)| chunk), model)?;
            place += 1;
            if rows.is_full() {
                flush(&mut rows, &mut lookups);
            }
            Ok(())
        };
        match version.ids.is_empty() {
            true => push(None)?,
            false => changes.each_chunk(version, |chunk, vector| -> Result<()> { push(Some((&chunk, vector))) })?,
        }
    }
    if !rows.is_empty() {
        flush(&mut rows, &mut lookups);
    }
    Ok(())
}

/// The columns that rows are found by.
struct Lookups {
    id: Int64Builder,
    source_key: Int64Builder,
    place: UInt32Builder,
    text_hash: FixedSizeBinaryBuilder,
    text_key: Int64Builder,
    labels: ListBuilder<Int64Builder>,
    terms: StringBuilder,
    language: UInt32Builder,
    labeller: Labeller,
}

impl Lookups {
    fn new() -> Self {
        let (id, source_key, place, text_key, labels, terms, language, labeller) = Default::default();
        let text_hash = FixedSizeBinaryBuilder::new(16);
        Self { id, source_key, place, text_hash, text_key, labels, terms, language, labeller }
    }

    fn push(&mut self, source_key: i64, place: u32, chunk: Option<&Chunk>, model: &ModelId) -> Result<()> {
        let hash = chunk.map(|chunk| chunk.text_hash(model));
        let (terms, language) = chunk.map(keyword::terms_of).unzip();
        self.id.append_option(chunk.map(|chunk| signed(chunk.id())));
        self.source_key.append_value(source_key);
        self.place.append_value(place);
        self.text_key.append_option(hash.as_ref().map(super::snapshot::text_key));
        if let Some(chunk) = chunk {
            self.labels.values().append_slice(bytemuck::cast_slice(self.labeller.of(&chunk.metadata)));
        }
        self.labels.append(true);
        self.terms.append_option(terms);
        self.language.append_option(language.flatten().map(u32::from));
        self.text_hash.append_value(hash.map_or([0; 16], |hash| hash.0)).map_err(ragstone_engine::Error::store)
    }

    /// In the order of the schema.
    fn finish(&mut self) -> Vec<arrow_array::ArrayRef> {
        let Self { id, source_key, place, text_hash, text_key, labels, terms, language, .. } = self;
        let columns: [&mut dyn ArrayBuilder; 8] = [id, source_key, place, text_hash, text_key, labels, terms, language];
        columns.map(ArrayBuilder::finish).into()
    }
}
