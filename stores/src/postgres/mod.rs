//! The store in PostgreSQL, with pgvector. A collection is a schema, and a commit is one transaction.

mod commit;
mod connection;
mod filter;
mod keyword;
mod nearest;
mod schema;
mod snapshot;

use std::sync::Arc;

use ragstone_engine::{BaseStore, Collections, ModelId, Problem, Result, Snapshot, Writer};

use self::connection::Server;
use self::schema::Schema;
use self::snapshot::View;
use crate::pending;
use crate::remote::{Address, RemoteError};

/// A collection in a PostgreSQL database. Nothing connects before the first call.
pub struct PostgresStore {
    server: Arc<Server>,
    schema: Schema,
}

impl PostgresStore {
    /// `url` is as libpq takes it, and may add `collection=NAME`.
    pub fn new(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self { schema: Schema::of(&address.collection)?, server: Arc::new(Server::new(address)?) })
    }

    fn existing(&self, name: &str) -> Result<Schema> {
        let is_there = self.list()?.iter().any(|other| other == name);
        if is_there { Schema::of(name) } else { Err(RemoteError::NoCollection(name.to_owned()).into()) }
    }
}

impl BaseStore for PostgresStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        View::open(&self.server, &self.schema)
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(pending::writer(self, model, false))
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(pending::writer(self, model, true))
    }

    fn compact(&self) -> Result<()> {
        let Some(model) = self.snapshot()?.model() else { return Ok(()) };
        self.server.execute(&self.schema.vacuum())?;
        pending::Backend::close(self, &model)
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

impl Collections for PostgresStore {
    fn list(&self) -> Result<Vec<String>> {
        let rows = self.server.run(|client| client.query(Schema::LIST, &[]))?;
        Ok(rows.iter().filter_map(|row| row.try_get(0).ok()).collect())
    }

    fn create(&self, name: &str) -> Result<()> {
        self.server.execute(&Schema::of(name)?.create())
    }

    fn empty(&self, name: &str) -> Result<()> {
        self.server.execute(&self.existing(name)?.empty())
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.server.execute(&self.existing(name)?.drop())
    }
}
