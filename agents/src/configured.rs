//! Builds the providers that the user's settings list.

use std::sync::Arc;

use ragstone_engine::{Error, Family, Index, ProviderSettings};
use ragstone_support::variables::expand_all;
use serde::Deserialize;
use serde_json::Value;

use crate::error::{AgentError, Result};

/// The setting by which a listed provider is turned off. The provider never sees it.
const ENABLED: &str = "enabled";

/// With its settings, in which `${VAR}` is expanded.
pub(crate) fn build<T: Family + ?Sized>(index: &Index, id: &str, request: &T::Request) -> Result<Arc<T>> {
    let mut settings = index.provider_settings().get::<T>(id);
    settings.remove(ENABLED);
    let expanded = settings.values_mut().try_for_each(expand_all);
    expanded.map_err(|cause| AgentError::Variable { family: T::NAME, id: id.to_owned(), cause })?;
    Ok(index.registry().get::<T>(id)?.build(&settings, request)?)
}

/// The ids of the `usual` providers and of those that are listed, but for any that is turned off.
pub(crate) fn enabled<T: Family + ?Sized>(settings: &ProviderSettings, usual: &[&str]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for id in usual.iter().copied().chain(settings.listed::<T>().filter(|id| !usual.contains(id))) {
        let is_on = bool::deserialize(settings.get::<T>(id).remove(ENABLED).unwrap_or(Value::Bool(true)));
        let is_on = is_on.map_err(|cause| Error::Settings { family: T::NAME, id: id.to_owned(), cause })?;
        ids.extend(is_on.then(|| id.to_owned()));
    }
    Ok(ids)
}

/// Every provider of a kind that is listed and not turned off.
pub(crate) fn all<T: Family<Request = ()> + ?Sized>(index: &Index) -> Result<Vec<Arc<T>>> {
    enabled::<T>(index.provider_settings(), &[])?.iter().map(|id| build(index, id, &())).collect()
}
