//! Language models for ragstone: [`BaseLLM`], with providers for hosted APIs and for models that run on this machine.
//!
//! ```no_run
//! use ragstone_llms::{Cancel, Delta, Message, Models, Request};
//!
//! let mut registry = ragstone_engine::Registry::default();
//! ragstone_llms::register(&mut registry);
//! let llm = Models::new(registry).open("ollama:llama3.2")?;
//! llm.generate(&Request::new([Message::user("Name a rock.")]), &Cancel::default(), &mut |delta| {
//!     if let Delta::Text(text) = delta {
//!         print!("{text}");
//!     }
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod llm;
mod local;
mod message;
mod models;
mod remote;
mod stream;

pub use error::LlmError;
pub use llm::{BaseLLM, Cancel, Delta, Finish, Limits, LlmRequest, Reason, Usage, guess_tokens};
pub use local::LocalLlmError;
pub use message::{Attachment, Message, Request, Role, ToolCall, ToolSpec};
pub use models::{ModelEntry, Models};
pub use stream::{Streamed, stream};

/// Registers this crate's providers.
pub fn register(registry: &mut ragstone_engine::Registry) {
    local::register(registry);
    remote::register(registry);
}
