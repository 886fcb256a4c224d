//! The settings of providers, by family and id.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Family, Provider, Result, Settings};

/// Each provider's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProviderSettings(BTreeMap<String, BTreeMap<String, Settings>>);

impl ProviderSettings {
    /// Sets those of one provider.
    pub fn set<T: Family + ?Sized>(&mut self, id: &str, settings: Settings) {
        self.0.entry(T::NAME.to_owned()).or_default().insert(id.to_owned(), settings);
    }

    /// Those of one provider; empty if none were given.
    pub fn get<T: Family + ?Sized>(&self, id: &str) -> Settings {
        self.0.get(T::NAME).and_then(|family| family.get(id)).cloned().unwrap_or_default()
    }

    /// The ids of the providers of one kind that have been given settings, even empty ones.
    pub fn listed<T: Family + ?Sized>(&self) -> impl Iterator<Item = &str> {
        self.0.get(T::NAME).into_iter().flat_map(BTreeMap::keys).map(String::as_str)
    }

    /// Makes an instance of `provider` with its settings.
    pub fn build<T: Family + ?Sized>(&self, provider: &Provider<T>, request: &T::Request) -> Result<Arc<T>> {
        provider.build(&self.get::<T>(provider.id()), request)
    }
}
