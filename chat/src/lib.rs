//! Answers from an index with citations that are checked, and conversations.
//!
//! ```no_run
//! # fn ask(index: &ragstone_engine::Index) -> Result<(), ragstone_chat::ChatError> {
//! let answer = ragstone_chat::Assistant::new(index).ask("How do I rotate keys?")?;
//! for citation in &answer.citations {
//!     println!("[{}] {}: {}", citation.number, citation.location, citation.quote);
//! }
//! # Ok(())
//! # }
//! ```

mod answer;
mod assistant;
mod database;
mod error;
mod events;
mod excerpts;
mod follow_up;
mod fragment;
mod log;
mod markers;
mod passage;
mod prompt;
mod quotes;
mod relevance;
mod template;
mod text;
mod thoughts;
mod tool_rounds;
mod verify;

pub use answer::{Answer, Citation, Claim, Kind, Verdict};
pub use assistant::Assistant;
pub use database::open_database;
pub use error::ChatError;
pub use events::{Event, EventBus, EventLog, Flow, Listener};
pub use fragment::{Content, Fragment, FragmentLoader};
pub use log::{ChatLog, Setup, Summary};
pub use passage::Passage;
pub use template::{Template, TemplateLoader};
pub use tool_rounds::ToolReply;

/// Registers this crate's providers.
pub fn register(registry: &mut ragstone_engine::Registry) {
    fragment::register(registry);
    log::register(registry);
    template::register(registry);
}
