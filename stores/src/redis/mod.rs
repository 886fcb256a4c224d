//! The store in Redis 8 or a Redis Cluster, searched by vector alone.
//!
//! Sources are spread over [`SHARDS`] hash tags, each with one vector set. The cluster places and replicates those.

mod commit;
mod connection;
mod filter;
mod keys;
mod snapshot;

use std::sync::Arc;

use ragstone_engine::{BaseStore, Collections, ModelId, Problem, Result, Snapshot, Writer};
use redis::cmd;

use self::connection::Server;
use self::keys::{COLLECTIONS, Keys, Part, SHARDS};
use self::snapshot::View;
use crate::pending;
use crate::remote::{Address, RemoteError};

/// A collection in a Redis server or cluster. Nothing connects before the first call.
pub struct RedisStore {
    server: Arc<Server>,
    keys: Keys,
}

impl RedisStore {
    /// `url` is `redis://HOST:PORT`, or `redis+cluster://` with one or more of those. It may add `?collection=NAME`.
    pub fn new(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self { keys: Keys::of(&address.collection)?, server: Arc::new(Server::new(address)?) })
    }
}

impl BaseStore for RedisStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        View::open(&self.server, &self.keys)
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(pending::writer(self, model, false))
    }

    fn check(&self) -> Result<Vec<Problem>> {
        crate::remote::check(self)
    }

    fn repair(&self) -> Result<Vec<Problem>> {
        crate::remote::repair(self)
    }

    fn collections(&self) -> Option<&dyn Collections> {
        Some(self)
    }
}

impl Collections for RedisStore {
    fn list(&self) -> Result<Vec<String>> {
        self.server.one(cmd("ZRANGE").arg(COLLECTIONS).arg(0).arg(-1))
    }

    fn create(&self, name: &str) -> Result<()> {
        self.server.one(cmd("ZADD").arg(COLLECTIONS).arg(0).arg(Keys::of(name)?.collection()))
    }

    fn empty(&self, name: &str) -> Result<()> {
        let keys = Keys::of(name)?;
        if !self.list()?.iter().any(|other| other == name) {
            return Err(RemoteError::NoCollection(name.to_owned()).into());
        }
        let unlink = |shard| cmd("UNLINK").arg(&Part::ALL.map(|part| keys.of_part(shard, part))).clone();
        self.server.each::<()>(&Vec::from_iter((0..SHARDS).map(unlink)))?;
        self.server.one(cmd("DEL").arg(keys.head()))
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.empty(name)?;
        self.server.one(cmd("ZREM").arg(COLLECTIONS).arg(name))
    }
}
