//! Finds a transcriber or a speaker by the name that a user gives.

use std::sync::Arc;

use ragstone_engine::{DownloadProgress, Family, ModelRequest, Provider, ProviderSettings, Registry, Result};

/// Makes a transcriber or a speaker with its settings. `name` is a provider's id, `provider:model`, or the Hugging Face
/// id or folder of a Whisper model.
pub fn open<T: Family<Request = ModelRequest> + ?Sized>(
    registry: &Registry,
    settings: &ProviderSettings,
    name: &str,
    on_download: Option<DownloadProgress>,
) -> Result<Arc<T>> {
    let (provider, model) = resolve::<T>(registry, name)?;
    settings.build(provider, &ModelRequest { on_download, ..ModelRequest::new(model) })
}

/// The provider and the model's name, which may be empty.
pub(crate) fn resolve<'a, 'n, T: Family + ?Sized>(
    registry: &'a Registry,
    name: &'n str,
) -> Result<(&'a Provider<T>, &'n str)> {
    let (id, model) = name.split_once(':').unwrap_or((name, ""));
    // A single letter before a colon is a drive.
    let is_path = id.contains(['/', '\\']) || id.starts_with('.') || id.len() == 1;
    if is_path { registry.resolve(name) } else { Ok((registry.get(id)?, model)) }
}

/// The model that was asked for, or else that of the provider's settings, or else its `usual` one.
pub(crate) fn model(request: &ModelRequest, set: Option<String>, usual: &str) -> String {
    Some(request.name.clone()).filter(|name| !name.is_empty()).or(set).unwrap_or_else(|| usual.to_owned())
}
