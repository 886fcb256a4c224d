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
//! # Indexing
//!
//! [`Index::open`] creates nothing and loads no model, and [`Index::options`] chooses the model and the store. An
//! [`Index`] has all the methods of [`engine::Index`], is cheap to clone, and can be shared between threads. Every call
//! blocks, and is safe inside an async runtime.
//!
//! [`sync`](engine::Index::sync) reads only what has changed, and removes what is gone. It succeeds even if some files
//! fail, so look at [`SyncReport::failed`]. Documents that are not files are [`Record`]s, under ids of your own:
//!
//! ```
//! use ragstone::{Index, Record};
//!
//! let index = Index::options().store("memory").model("none").open(".ragstone")?;
//! index.add([Record::new("41", "The pump leaks.").with("team", "ops"), Record::new("42", "Order a pump.")])?;
//! let hits = index.search("pump").filter("team = 'ops'").run()?;
//! assert_eq!(ragstone::document_id(&hits[0].source), Some("41"));
//! # Ok::<(), ragstone::Error>(())
//! ```
//!
//! # Searching
//!
//! A [`Search`] goes by meaning and by keyword at once, and takes a [`Filter`] or its text. Each [`Hit`] says where it is.
//!
//! # Extending
//!
//! [`registry()`] has the built-ins. Register a [`Provider`] of your own [`BaseLoader`], [`BaseConnector`], [`BaseStore`],
//! [`BaseEmbedder`] or [`BaseReranker`] in it, and give it to [`IndexOptions`]. A program that reads files from strangers
//! should call [`isolate_loaders`] first.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `llms` | Language models, local and remote |
//! | `chat` | Answers with checked citations, and conversations |
//! | `agents`, `web` | Tools, plugins and agents; web search |
//! | `audio` | Speech to text, text to speech, and a loader of recordings |
//! | `lance`, `postgres`, `redis`, `arrow` | Stores on servers; export and import |
//! | `cuda`, `metal` | Embedding on a GPU |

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
