//! A snapshot is one version of the table, with what has been looked up in it so far.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int64Type, UInt32Type, UInt64Type};
use lance::dataset::scanner::Scanner;
use lance::dataset::{ProjectionRequest, ROW_ID};
use lance::deps::datafusion::prelude::{Expr, ident, lit};
use parking_lot::Mutex;
use ragstone_engine::filter::for_each_value;
use ragstone_engine::{
    ChunkId, Effort, Error, Fetched, Filter, KeywordQuery, ModelId, Result, Scored, Snapshot, SourceEntry,
    SourceStream, Stats, TextHash, Vectors,
};

use super::filter::Passing;
use super::keyword::Keywords;
use super::table::{ID, LANGUAGE, PLACE, SOURCE_KEY, TEXT_HASH, TEXT_KEY, Table, VECTOR, among, choosing, numbers};
use crate::arrow::Columns;
use crate::remote::{RemoteError, signed, source_id, unsigned};
use crate::{get_or_try_init, validate};

const CHUNK_COLUMNS: [&str; 9] =
    ["source", "document", "position", "text", "context", "location", "metadata", "supplied", "checksum"];
const MOST_KNOWN_ROWS: usize = 100_000;
const MOST_KNOWN_FILTERS: usize = 16;

pub(super) struct View {
    pub table: Table,
    model: ModelId,
    /// Sorted.
    sources: OnceLock<Vec<SourceEntry>>,
    languages: OnceLock<String>,
    keys: OnceLock<Vec<String>>,
    has_graphs: OnceLock<bool>,
    /// The rows of the latest hits, which a search asks for again.
    rows: Mutex<HashMap<ChunkId, u64>>,
    filters: Mutex<Vec<(Filter, Arc<Passing>)>>,
}

pub(super) fn text_key(hash: &TextHash) -> i64 {
    u128::from_le_bytes(hash.0) as i64
}

impl View {
    pub fn new(table: Table, model: ModelId) -> Self {
        let (sources, languages, keys, has_graphs, rows, filters) = Default::default();
        Self { table, model, sources, languages, keys, has_graphs, rows, filters }
    }

    /// The chunks, and the sources that have none.
    pub fn row_count(&self) -> usize {
        self.table.dataset.iter_fragments().filter_map(|fragment| fragment.num_rows()).sum()
    }

    pub fn has_graphs(&self) -> Result<bool> {
        get_or_try_init(&self.has_graphs, || self.table.has_index(VECTOR)).copied()
    }

    /// The tags of the chunks' languages, the most common first.
    pub fn languages(&self) -> Result<&String> {
        get_or_try_init(&self.languages, || {
            let counts = self.table.fold(
                &[LANGUAGE],
                |all| Ok(all),
                HashMap::<u32, u64>::new(),
                |counts, batch| {
                    let tags = batch.column(0).as_primitive_opt::<UInt32Type>().into_iter().flatten().flatten();
                    tags.for_each(|tag| *counts.entry(tag).or_default() += 1);
                    Ok(())
                },
            )?;
            let ordered = BTreeSet::from_iter(counts.into_iter().map(|(tag, count)| (Reverse(count), tag)));
            Ok(ordered.into_iter().filter_map(|(_, tag)| char::from_u32(tag)).collect())
        })
    }

    pub fn passing(&self, filter: &Filter) -> Result<Arc<Passing>> {
        if let Some((_, passing)) = self.filters.lock().iter().find(|(known, _)| known == filter) {
            return Ok(Arc::clone(passing));
        }
        let passing = Passing::find(&self.table, filter)?;
        let mut filters = self.filters.lock();
        filters.truncate(MOST_KNOWN_FILTERS - 1);
        filters.insert(0, (filter.clone(), Arc::clone(&passing)));
        Ok(passing)
    }

    /// The hits of one of Lance's searches, in no order.
    pub fn scored(
        &self,
        column: &str,
        score: impl Fn(f32) -> f32,
        search: impl FnOnce(&mut Scanner) -> lance::Result<&mut Scanner> + Send + 'static,
    ) -> Result<Vec<Scored>> {
        let mut hits = Vec::new();
        for batch in self.table.scan(&[ID], |scanner| search(scanner.with_row_id()))? {
            let found = self.remember(&batch)?.into_iter().zip(numbers::<Float32Type>(&batch, column)?);
            hits.extend(found.map(|((id, _), value)| Scored { id, score: score(*value) }));
        }
        Ok(hits)
    }

    /// The best `k` of an exact search of `most` rows. Lance cuts a tie anywhere, so it is asked for more until it cuts none.
    pub fn settled(&self, k: usize, most: usize, best: impl Fn(usize) -> Result<Vec<Scored>>) -> Result<Vec<Scored>> {
        let mut count = k.saturating_add(8).min(most);
        while k > 0 && count > 0 {
            let mut hits = best(count)?;
            hits.sort_unstable_by(Scored::rank);
            if hits.len() < count || count == most || hits[k - 1].score > hits[count - 1].score {
                hits.truncate(k);
                return Ok(hits);
            }
            count = count.saturating_mul(8).min(most);
        }
        Ok(Vec::new())
    }

    pub fn rows_of(&self, ids: &[ChunkId]) -> Result<Vec<Option<u64>>> {
        let known = self.rows.lock();
        let rows = Vec::from_iter(ids.iter().map(|id| known.get(id).copied()));
        drop(known);
        let unknown =
            BTreeSet::from_iter(ids.iter().zip(&rows).filter(|(_, row)| row.is_none()).map(|(id, _)| signed(*id)));
        let found =
            HashMap::<_, _>::from_iter(if unknown.is_empty() { Vec::new() } else { self.find(among(ID, unknown))? });
        Ok(ids.iter().zip(rows).map(|(id, row)| row.or(found.get(id).copied())).collect())
    }

    /// The ids and rows of the chunks that meet a condition.
    fn find(&self, condition: Expr) -> Result<Vec<(ChunkId, u64)>> {
        let batches = self.table.scan(&[ID], choosing(condition))?;
        Ok(batches.iter().map(|batch| self.remember(batch)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn remember(&self, batch: &arrow_array::RecordBatch) -> Result<Vec<(ChunkId, u64)>> {
        let ids = numbers::<Int64Type>(batch, ID)?.iter().copied().map(unsigned);
        let found = Vec::from_iter(ids.zip(numbers::<UInt64Type>(batch, ROW_ID)?.iter().copied()));
        let mut known = self.rows.lock();
        if known.len() > MOST_KNOWN_ROWS {
            known.clear();
        }
        known.extend(found.iter().copied());
        Ok(found)
    }

    /// What `read` makes of each of `rows`, in order.
    fn take<T>(
        &self,
        rows: &[Option<u64>],
        columns: &[&str],
        read: impl Fn(&Columns, usize) -> Result<Option<T>>,
    ) -> Result<Vec<Option<T>>> {
        let sorted = Vec::from_iter(BTreeSet::from_iter(rows.iter().flatten().copied()));
        let (dataset, wanted) = (Arc::clone(&self.table.dataset), sorted.clone());
        if sorted.is_empty() || columns.is_empty() {
            return Ok(rows.iter().map(|_| None).collect());
        }
        let projection = dataset.schema().project(columns).map_err(|error| self.table.place.failure(error))?;
        let taken = async move { dataset.take_rows(&wanted, ProjectionRequest::from_schema(projection)).await };
        let columns = Columns::of(&self.table.place.run(taken)?)?;
        let place =
            |row: &Option<u64>| sorted.binary_search(row.as_ref()?).ok().filter(|_| columns.len() == sorted.len());
        rows.iter().map(|row| place(row).map_or(Ok(None), |place| read(&columns, place))).collect()
    }

    fn vectors_in(&self, rows: &[Option<u64>]) -> Result<Vec<Option<Vec<f32>>>> {
        self.take(rows, self.vector_column(), |columns, row| Ok(columns.vector(row)))
    }

    fn vector_column(&self) -> &[&'static str] {
        if self.model.dimension > 0 { &[VECTOR] } else { &[] }
    }

    fn read_keys(&self) -> Result<Vec<String>> {
        let keys = self.table.fold(
            &["metadata"],
            |all| Ok(all),
            BTreeSet::new(),
            |keys, batch| {
                let mut distinct =
                    Vec::from_iter(batch.column(0).as_string_opt::<i32>().into_iter().flatten().flatten());
                distinct.dedup();
                for json in distinct {
                    for_each_value(&serde_json::from_str(json).map_err(RemoteError::Record)?, |key, _| {
                        keys.extend((!keys.contains(key)).then(|| key.to_owned()));
                    });
                }
                Ok(())
            },
        )?;
        Ok(keys.into_iter().collect())
    }

    fn catalog(&self) -> Result<&[SourceEntry]> {
        let read = || {
            let (wanted, first_rows) = (["source", "fingerprint", "chunks"], choosing(ident("chunks").is_not_null()));
            let mut sources = self.table.fold(&wanted, first_rows, Vec::new(), |sources, batch| {
                let columns = Columns::of(&batch)?;
                let entry = |row| {
                    let (fingerprint, chunks) = columns.head(row)?;
                    Some(SourceEntry { name: columns.source(row)?.to_owned(), fingerprint, chunks })
                };
                sources.extend((0..columns.len()).filter_map(entry));
                Ok(())
            })?;
            sources.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            Ok(sources)
        };
        get_or_try_init(&self.sources, read).map(Vec::as_slice)
    }
}

impl Snapshot for View {
    fn model(&self) -> Option<ModelId> {
        Some(self.model.clone())
    }

    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>> {
        let all = self.catalog()?;
        let from = &all[all.partition_point(|entry| entry.name.as_str() < prefix)..];
        Ok(Box::new(from[..from.partition_point(|entry| entry.name.starts_with(prefix))].iter().cloned().map(Ok)))
    }

    fn stats(&self) -> Result<Stats> {
        let all = self.catalog()?;
        Ok(Stats { sources: all.len() as u64, chunks: all.iter().map(|entry| entry.chunks).sum(), ..Stats::default() })
    }

    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>> {
        if self.source(source)?.is_none_or(|entry| entry.chunks == 0) {
            return Ok(Vec::new());
        }
        let mut placed = Vec::new();
        for batch in self.table.scan(&[ID, PLACE], choosing(among(SOURCE_KEY, [source_id(source)])))? {
            placed.extend(numbers::<UInt32Type>(&batch, PLACE)?.iter().copied().zip(self.remember(&batch)?));
        }
        placed.sort_unstable();
        Ok(placed.into_iter().map(|(_, (id, _))| id).collect())
    }

    /// Ids are spread evenly, so the lowest lie below a bound that the number of rows gives.
    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        let mut bound = (u64::MAX / self.row_count().max(1) as u64)
            .saturating_mul((count as u64).saturating_add(count as u64 / 4 + 16));
        loop {
            let found = self.find(ident(ID).lt_eq(lit(signed(ChunkId(bound)))))?;
            if found.len() >= count || bound == u64::MAX {
                return Ok(BTreeSet::from_iter(found.into_iter().map(|(id, _)| id)).into_iter().take(count).collect());
            }
            bound = bound.saturating_mul(4);
        }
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
        let columns = [&CHUNK_COLUMNS[..], if with_vectors { self.vector_column() } else { &[] }].concat();
        self.take(&self.rows_of(ids)?, &columns, |columns, row| match columns.is_intact(row, with_vectors) {
            true => Ok(columns.chunk(row)?),
            false => Err(Error::Damaged {
                path: self.table.dataset.uri().into(),
                problem: "a row does not match its checksum".to_owned(),
            }),
        })
    }

    fn vectors(&self, ids: &[ChunkId]) -> Result<Vectors> {
        let (found, absent) = (self.vectors_in(&self.rows_of(ids)?)?, vec![0.0; self.model.dimension]);
        Vectors::from_flat(
            absent.len(),
            found.iter().flat_map(|vector| vector.as_ref().unwrap_or(&absent)).copied().collect(),
        )
    }

    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        let alike = choosing(among(TEXT_KEY, BTreeSet::from_iter(hashes.iter().map(text_key))));
        let rows = self.table.fold(&[TEXT_HASH], alike, HashMap::new(), |rows, batch| {
            let hashes = batch.column(0).as_fixed_size_binary_opt().into_iter().flatten();
            let found = hashes.zip(numbers::<UInt64Type>(&batch, ROW_ID)?);
            rows.extend(found.filter_map(|(hash, row)| Some((TextHash(hash?.try_into().ok()?), *row))));
            Ok(())
        })?;
        self.vectors_in(&Vec::from_iter(hashes.iter().map(|hash| rows.get(hash).copied())))
    }

    fn keys(&self) -> Result<Option<Vec<String>>> {
        get_or_try_init(&self.keys, || self.read_keys()).cloned().map(Some)
    }
}
