//! Tools, plugins and agents, with a model that says what it is told to.

mod plugins;
mod runs;
mod search_engines;
mod web;

use std::sync::Arc;

use ragstone::agents::{Agent, Context, Toolbox};
use ragstone::llms::BaseLLM;
use ragstone::{Family, IndexOptions};
use serde_json::Value;

use crate::chat::Scripted;

fn agent(toolbox: Toolbox, replies: &[&str]) -> (Agent, Arc<Scripted>) {
    let llm = Arc::new(Scripted::new(99_999, replies));
    (Agent::with_toolbox(toolbox).unwrap().with_llm(llm.clone() as Arc<dyn BaseLLM>), llm)
}

fn with<T: Family + ?Sized>(options: IndexOptions, id: &str, settings: Value) -> IndexOptions {
    options.settings::<T>(id, serde_json::from_value(settings).unwrap())
}

/// What a model would read, or the error.
fn call(toolbox: &Toolbox, name: &str, arguments: Value) -> String {
    let called = toolbox.call(name, arguments, &Context::default());
    called.map_or_else(|error| format!("error: {error}"), |reply| reply.render(&mut Vec::new()))
}
