//! The store in Lance tables, in a folder or on S3. A collection is one table, and a commit is one version of it.

mod commit;
mod filter;
mod keyword;
mod nearest;
mod place;
mod runtime;
mod snapshot;
mod table;
mod upkeep;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::{BaseStore, Collections, ModelId, Problem, Result, Snapshot, StoreRequest, Writer};

use self::place::Place;
use self::snapshot::View;
use self::table::{Access, Table};
use crate::MemoryStore;
use crate::pending;
use crate::remote::{RemoteError, checked_name};

/// A collection in a folder of Lance tables, or under a prefix of a bucket. Nothing is opened before the first call.
pub struct LanceStore {
    place: Arc<Place>,
    latest: Mutex<Option<Arc<View>>>,
}

impl LanceStore {
    /// `url` is `lance:///FOLDER` or `s3://BUCKET/PREFIX`, and may add `?collection=NAME`.
    pub fn new(url: &str) -> Result<Self> {
        Ok(Self { place: Arc::new(Place::parse(url)?), latest: Mutex::default() })
    }

    /// The default collection of a folder, which the first commit creates.
    pub fn in_folder(folder: impl AsRef<Path>) -> Result<Self> {
        Self::new(&place::url_of_folder(folder.as_ref())?)
    }

    /// Named by its id alone, it is kept in the index's own folder.
    pub(crate) fn for_request(StoreRequest { folder, address }: &StoreRequest) -> Result<Self> {
        if address.contains("://") { Self::new(address) } else { Self::in_folder(folder) }
    }

    fn existing(&self, name: &str) -> Result<Table> {
        Table::open(&self.place, checked_name(name)?, Access::Write)?
            .ok_or_else(|| RemoteError::NoCollection(name.to_owned()).into())
    }
}

impl BaseStore for LanceStore {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        let table = Table::open(&self.place, self.place.collection(), Access::Read)?;
        let Some((model, table)) = table.and_then(|table| Some((table.model.clone()?, table))) else {
            return MemoryStore::new().snapshot();
        };
        // A view remembers what it has looked up.
        let mut latest = self.latest.lock();
        latest.take_if(|view| !view.table.is_same_version(&table));
        Ok(latest.get_or_insert_with(|| Arc::new(View::new(table, model))).clone())
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(pending::writer(self, model, false))
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        Ok(pending::writer(self, model, true))
    }

    fn compact(&self) -> Result<()> {
        upkeep::run(&self.place, upkeep::Extent::Whole)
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

impl Collections for LanceStore {
    fn list(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for name in self.place.table_names()?.into_iter().filter(|name| checked_name(name).is_ok()) {
            names.extend(Table::is_ours(&self.place, &name)?.then_some(name));
        }
        names.sort_unstable();
        Ok(names)
    }

    fn create(&self, name: &str) -> Result<()> {
        Table::open_or_create(&self.place, checked_name(name)?).map(drop)
    }

    fn empty(&self, name: &str) -> Result<()> {
        while !self.existing(name)?.empty()? {}
        Ok(())
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.existing(name)?;
        self.place.remove_table(name)
    }
}
