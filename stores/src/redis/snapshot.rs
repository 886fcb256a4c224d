//! Reads the collection as it is at each call: Redis has no snapshots.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{
    BaseStore, Chunk, ChunkId, Effort, Fetched, Filter, Fingerprint, Metadata, ModelId, Result, Scored, Snapshot,
    SourceEntry, SourceStream, Stats, TextHash,
};
use redis::{Cmd, FromRedisValue, cmd};
use serde::Deserialize;

use super::commit::read_head;
use super::connection::Server;
use super::filter;
use super::keys::{Keys, Part, SHARDS, id_of, shard_of};
use crate::remote::{RemoteError, paged};
use crate::{MemoryStore, validate};

/// The width of each shard's search at the default effort.
const WIDTH: f32 = 48.0;
/// Redis takes no more, and sets aside memory for as many hits as are asked for.
const WIDEST: usize = 1_000_000;
const PAGE: usize = 1000;
const MEMBER_BYTES: usize = 24;

type Bytes = Vec<u8>;

pub(super) struct View {
    server: Arc<Server>,
    keys: Keys,
    model: ModelId,
    /// The shards of the latest hits, so that fetching those need not ask all.
    found_in: Mutex<HashMap<ChunkId, usize>>,
}

impl View {
    pub fn open(server: &Arc<Server>, keys: &Keys) -> Result<Arc<dyn Snapshot>> {
        let Some(head) = server.one::<Option<Bytes>>(cmd("GET").arg(keys.head()))? else {
            return MemoryStore::new().snapshot();
        };
        Ok(Arc::new(Self {
            server: Arc::clone(server),
            keys: keys.clone(),
            model: read_head(&head)?,
            found_in: Mutex::default(),
        }))
    }

    fn command(&self, name: &str, shard: usize, part: Part) -> Cmd {
        let mut command = cmd(name);
        command.arg(self.keys.of_part(shard, part));
        command
    }

    /// Each shard's answer to the same command.
    fn everywhere<T: FromRedisValue>(
        &self,
        name: &str,
        part: Part,
        arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<Vec<T>> {
        let commands = (0..SHARDS).map(|shard| {
            let mut command = self.command(name, shard, part);
            arguments(&mut command);
            command
        });
        self.server.each(&commands.collect::<Vec<_>>())
    }

    /// The values of fields of a hash, each of which is looked for in some shards.
    fn values(&self, part: Part, wanted: &[(&[u8], Range<usize>)]) -> Result<Vec<Option<Bytes>>> {
        let places_in = |shard| Vec::from_iter((0..wanted.len()).filter(|&place| wanted[place].1.contains(&shard)));
        let asked: Vec<_> =
            (0..SHARDS).map(|shard| (shard, places_in(shard))).filter(|(_, places)| !places.is_empty()).collect();
        let command = |(shard, places): &(usize, Vec<usize>)| {
            self.command("HMGET", *shard, part).arg(Vec::from_iter(places.iter().map(|&place| wanted[place].0))).clone()
        };
        let answers: Vec<Vec<Option<Bytes>>> = self.server.each(&Vec::from_iter(asked.iter().map(command)))?;
        let mut values = vec![None; wanted.len()];
        for (&place, value) in asked.iter().zip(answers).flat_map(|((_, places), answer)| places.iter().zip(answer)) {
            values[place] = value.or(values[place].take());
        }
        Ok(values)
    }

    fn of_sources(&self, part: Part, names: &[String]) -> Result<Vec<Option<Bytes>>> {
        self.values(
            part,
            &Vec::from_iter(names.iter().map(|name| (name.as_bytes(), shard_of(name)..shard_of(name) + 1))),
        )
    }

    fn of_chunks(&self, part: Part, ids: &[ChunkId]) -> Result<Vec<Option<Bytes>>> {
        let found_in = self.found_in.lock();
        let fields = Vec::from_iter(
            ids.iter().map(|id| (id.0.to_be_bytes(), found_in.get(id).map_or(0..SHARDS, |&shard| shard..shard + 1))),
        );
        drop(found_in);
        self.values(part, &Vec::from_iter(fields.iter().map(|(id, shards)| (&id[..], shards.clone()))))
    }

    fn entries(&self, names: &[String]) -> Result<Vec<SourceEntry>> {
        let entry = |(name, value): (&String, Option<Bytes>)| {
            let value = String::from_utf8(value?).ok()?;
            let (chunks, fingerprint) = value.split_once(' ')?;
            Some(SourceEntry {
                name: name.clone(),
                fingerprint: Fingerprint(fingerprint.to_owned()),
                chunks: chunks.parse().ok()?,
            })
        };
        Ok(names.iter().zip(self.of_sources(Part::Sources, names)?).filter_map(entry).collect())
    }

    /// Each shard's best, by its graph or, with no `width`, exactly.
    fn similar(
        &self,
        query: &[f32],
        k: usize,
        expression: Option<&str>,
        width: Option<usize>,
    ) -> Result<Vec<(Scored, usize)>> {
        let vector: Bytes = query.iter().flat_map(|value| value.to_le_bytes()).collect();
        let answers: Vec<Vec<(Bytes, f32)>> = self.everywhere("VSIM", Part::Graph, |command| {
            command
                .arg("FP32")
                .arg(&vector)
                .arg("WITHSCORES")
                .arg("COUNT")
                .arg(k)
                .arg(expression.map(|expression| ("FILTER", expression)));
            match (width, expression) {
                (None, _) => command.arg("TRUTH"),
                // A walk under a filter goes on until it has found enough that pass.
                (Some(width), Some(_)) => command.arg("EF").arg(width).arg("FILTER-EF").arg(WIDEST),
                // It takes less time than starting a thread for it would.
                (Some(width), None) => command.arg("EF").arg(width).arg("NOTHREAD"),
            }
        })?;
        // Redis scales a cosine to lie between 0 and 1.
        let length = query.iter().map(|value| value * value).sum::<f32>().sqrt();
        let hit =
            |shard, (id, score): (Bytes, f32)| (Scored { id: id_of(&id), score: length * (2.0 * score - 1.0) }, shard);
        Ok(answers
            .into_iter()
            .enumerate()
            .flat_map(|(shard, hits)| hits.into_iter().map(move |each| hit(shard, each)))
            .collect())
    }

    /// Reads the metadata of every chunk, and the vectors of those that pass.
    fn scan(&self, query: &[f32], k: usize, filter: &Filter) -> Result<Vec<(Scored, usize)>> {
        #[derive(Deserialize)]
        struct Described {
            metadata: Metadata,
        }

        let (mut hits, mut cursors) = (Vec::new(), Vec::from_iter((0..SHARDS).map(|shard| (shard, 0_u64))));
        while !cursors.is_empty() {
            let page = |&(shard, cursor): &(usize, u64)| {
                self.command("HSCAN", shard, Part::Chunks).arg(cursor).arg("COUNT").arg(PAGE).clone()
            };
            let pages: Vec<(u64, Vec<(Bytes, Bytes)>)> = self.server.each(&Vec::from_iter(cursors.iter().map(page)))?;
            let mut passing = Vec::new();
            for ((shard, cursor), (next, records)) in cursors.iter_mut().zip(&pages) {
                *cursor = *next;
                for (id, record) in records {
                    let Described { metadata } = serde_json::from_slice(record).map_err(RemoteError::Record)?;
                    passing.extend(filter.matches(&metadata).then(|| (&id[..], *shard..*shard + 1)));
                }
            }
            for ((id, shards), vector) in passing.iter().zip(self.values(Part::Vectors, &passing)?) {
                let score = |vector: Bytes| floats(&vector).iter().zip(query).map(|(a, b)| a * b).sum();
                hits.extend(vector.map(|vector| (Scored { id: id_of(id), score: score(vector) }, shards.start)));
            }
            keep_best(&mut hits, k);
            cursors.retain(|&(_, cursor)| cursor != 0);
        }
        Ok(hits)
    }
}

/// A scan may give a chunk twice.
fn keep_best(hits: &mut Vec<(Scored, usize)>, k: usize) {
    hits.sort_unstable_by(|a, b| a.0.rank(&b.0));
    hits.dedup_by_key(|(hit, _)| hit.id);
    hits.truncate(k);
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect()
}

impl Snapshot for View {
    fn model(&self) -> Option<ModelId> {
        Some(self.model.clone())
    }

    fn sources(&self, prefix: &str) -> Result<SourceStream<'_>> {
        let bounds = ([b"[", prefix.as_bytes()].concat(), [b"(", prefix.as_bytes(), &[0xFF]].concat());
        let mut names =
            self.everywhere::<Vec<String>>("ZRANGEBYLEX", Part::Names, |command| command.arg(&bounds))?.concat();
        names.sort_unstable();
        let mut names = names.into_iter();
        Ok(paged(move || {
            Some(Vec::from_iter(names.by_ref().take(PAGE)))
                .filter(|page| !page.is_empty())
                .map(|page| self.entries(&page))
        }))
    }

    fn source(&self, name: &str) -> Result<Option<SourceEntry>> {
        Ok(self.entries(&[name.to_owned()])?.pop())
    }

    fn chunks(&self, source: &str) -> Result<Vec<ChunkId>> {
        let members = self.of_sources(Part::Members, &[source.to_owned()])?.pop().flatten().unwrap_or_default();
        Ok(members.chunks(MEMBER_BYTES).map(id_of).collect())
    }

    fn sample(&self, count: usize) -> Result<Vec<ChunkId>> {
        let ids = self.everywhere::<Vec<Bytes>>("HKEYS", Part::Chunks, |command| command)?;
        Ok(BTreeSet::from_iter(ids.iter().flatten().map(|id| id_of(id))).into_iter().take(count).collect())
    }

    fn stats(&self) -> Result<Stats> {
        let count = |part| {
            Ok::<_, ragstone_engine::Error>(self.everywhere::<u64>("HLEN", part, |command| command)?.iter().sum())
        };
        Ok(Stats { sources: count(Part::Sources)?, chunks: count(Part::Chunks)?, ..Stats::default() })
    }

    fn nearest(&self, query: &[f32], k: usize, filter: Option<&Filter>, effort: Effort) -> Result<Vec<Scored>> {
        if !validate::query(Some(&self.model), query)? || k == 0 {
            return Ok(Vec::new());
        }
        let k = if k > PAGE { k.min(self.stats()?.chunks as usize).max(1) } else { k };
        let mut hits = match filter.map(|filter| filter::expression(filter).ok_or(filter)).transpose() {
            Err(filter) => self.scan(query, k, filter)?,
            Ok(expression) => match self.similar(
                query,
                k,
                expression.as_deref(),
                Some(((WIDTH * effort.0) as usize).clamp(1, WIDEST)),
            )? {
                // A graph can hold nodes that no walk reaches.
                hits if hits.len() <= k => self.similar(query, k, expression.as_deref(), None)?,
                hits => hits,
            },
        };
        keep_best(&mut hits, k);
        *self.found_in.lock() = hits.iter().map(|(hit, shard)| (hit.id, *shard)).collect();
        Ok(hits.into_iter().map(|(hit, _)| hit).collect())
    }

    fn highlights(&self, query: &str, text: &str) -> Vec<Range<usize>> {
        crate::keyword::matching_spans(query, text)
    }

    fn fetch(&self, ids: &[ChunkId], with_vectors: bool) -> Result<Vec<Option<Fetched>>> {
        let mut vectors = if with_vectors { self.of_chunks(Part::Vectors, ids)? } else { Vec::new() }.into_iter();
        let fetched = |record: Option<Bytes>| {
            let vector = vectors.next().flatten().map(|vector| floats(&vector));
            let chunk = record
                .map(|record| serde_json::from_slice::<Chunk>(&record))
                .transpose()
                .map_err(RemoteError::Record)?;
            Ok(chunk.map(|chunk| Fetched { chunk, vector }))
        };
        self.of_chunks(Part::Chunks, ids)?.into_iter().map(fetched).collect()
    }

    /// Each shard looks its own chunks up in one script, so that no vector is of a chunk that has since changed.
    fn vectors_by_hash(&self, hashes: &[TextHash]) -> Result<Vec<Option<Vec<f32>>>> {
        const SCRIPT: &str = "local found = {}
            for place, hash in ipairs(ARGV) do
                local member = redis.call('ZRANGEBYLEX', KEYS[1], '[' .. hash, '+', 'LIMIT', 0, 1)[1]
                if member and member:sub(1, #hash) == hash then
                    found[#found + 1] = place - 1
                    found[#found + 1] = redis.call('HGET', KEYS[2], member:sub(-8))
                end
            end
            return found";
        let wanted = Vec::from_iter(hashes.iter().map(|hash| &hash.0[..]));
        let script = |shard| {
            cmd("EVAL")
                .arg(SCRIPT)
                .arg(2)
                .arg(&[Part::Texts, Part::Vectors].map(|part| self.keys.of_part(shard, part)))
                .arg(&wanted)
                .clone()
        };
        let found: HashMap<usize, Bytes> = self
            .server
            .each::<Vec<(usize, Bytes)>>(&Vec::from_iter((0..SHARDS).map(script)))?
            .into_iter()
            .flatten()
            .collect();
        Ok((0..hashes.len()).map(|place| found.get(&place).map(|vector| floats(vector))).collect())
    }

    fn keys(&self) -> Result<Option<Vec<String>>> {
        let keys = self.everywhere::<Vec<String>>("HKEYS", Part::KeyUses, |command| command)?.concat();
        let keys: BTreeSet<String> =
            keys.iter().map(|key| serde_json::from_str(key)).collect::<Result<_, _>>().map_err(RemoteError::Record)?;
        Ok(Some(keys.into_iter().collect()))
    }
}
