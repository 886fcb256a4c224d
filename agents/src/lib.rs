//! Tools, the plugins that offer them, and agents that call them.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # fn work(index: &ragstone_engine::Index, llm: Arc<dyn ragstone_llms::BaseLLM>) -> Result<(), ragstone_agents::AgentError> {
//! let outcome = ragstone_agents::Agent::new(index)?.with_llm(llm).run("Who maintains the pump of hall 2?")?;
//! println!("{}", outcome.answer.answer);
//! # Ok(())
//! # }
//! ```

mod agent;
mod auth;
mod channel;
mod configured;
mod context;
mod error;
mod memory;
mod plugin;
mod plugins;
mod processor;
mod run;
mod skills;
mod step;
mod tool;
mod toolbox;
mod trace;

pub use agent::{Agent, AgentLimits, Outcome};
pub use auth::{Auth, AuthProvider};
pub use channel::{Channel, Pending};
pub use context::{Context, Resource, Resources};
pub use error::AgentError;
pub use memory::BaseMemory;
pub use plugin::{Plugin, Shared};
pub use processor::OutputProcessor;
pub use ragstone_chat::ToolReply;
pub use schemars;
pub use skills::{Skill, SkillLoader};
pub use step::{BaseAgent, DEFAULT_AGENT, Step};
pub use tool::{Tool, tool};
pub use toolbox::{Listed, Toolbox};
pub use trace::{Trace, Tracer};

/// Registers this crate's providers.
pub fn register(registry: &mut ragstone_engine::Registry) {
    auth::register(registry);
    memory::register(registry);
    plugins::register(registry);
    processor::register(registry);
    skills::register(registry);
    step::register(registry);
    trace::register(registry);
}
