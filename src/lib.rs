//! Hybrid search over your files, always in step with them.
//!
//! ```no_run
//! let index = ragstone::Index::open(".ragstone")?;
//! index.sync("./docs")?;
//! for hit in index.search("how do I rotate keys?").filter("ext = 'md'").limit(5).run()? {
//!     println!("{} {}", hit.location(), hit.text);
//! }
//! # Ok::<(), ragstone::Error>(())
//! ```
//!
//! [`Index::open`] uses the built-in loaders, stores and models. [`Index::options`] chooses among them, and takes a
//! [`Registry`] that also holds your own [`BaseLoader`], [`BaseStore`] or [`BaseEmbedder`].

use std::ops::Deref;
use std::path::Path;

#[cfg(feature = "agents")]
pub use ragstone_agents as agents;
#[cfg(feature = "audio")]
pub use ragstone_audio as audio;
#[cfg(feature = "chat")]
pub use ragstone_chat as chat;
pub use ragstone_embeddings as embeddings;
pub use ragstone_engine as engine;
pub use ragstone_engine::*;
#[cfg(feature = "llms")]
pub use ragstone_llms as llms;
pub use ragstone_loaders as loaders;
pub use ragstone_stores as stores;
#[cfg(feature = "web")]
pub use ragstone_web as web;

/// The choices made before an [`Index`] is opened.
pub type IndexOptions = engine::IndexOptions<Index>;

/// Every built-in loader, store and model provider.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    loaders::register(&mut registry);
    stores::register(&mut registry);
    embeddings::register(&mut registry);
    #[cfg(feature = "llms")]
    llms::register(&mut registry);
    #[cfg(feature = "chat")]
    chat::register(&mut registry);
    #[cfg(feature = "audio")]
    audio::register(&mut registry);
    #[cfg(feature = "web")]
    web::register(&mut registry);
    #[cfg(feature = "agents")]
    agents::register(&mut registry);
    registry
}

/// An [`engine::Index`], whose methods it has, that starts from the built-in providers.
#[derive(Clone, Debug)]
pub struct Index(engine::Index);

impl Index {
    /// Opens the index in `folder`, which the first write creates.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::options().open(folder)
    }

    /// Starts from the defaults of [`open`](Self::open), to choose a store, a model or settings.
    pub fn options() -> IndexOptions {
        IndexOptions::new(registry()).state_folder(user_folders::state())
    }
}

impl From<engine::Index> for Index {
    fn from(index: engine::Index) -> Self {
        Self(index)
    }
}

impl Deref for Index {
    type Target = engine::Index;

    fn deref(&self) -> &engine::Index {
        &self.0
    }
}
