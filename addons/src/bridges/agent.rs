//! An agent: the tool `step`.

use std::sync::Arc;

use ragstone_agents::{BaseAgent, Step};
use ragstone_engine::Provider;
use ragstone_llms::{Delta, Finish, LlmError, Message, Role};
use serde::Deserialize;

use super::llm::{Reply, conversation, failure};
use crate::addon::Addon;
use crate::mcp::{Program, Watch};

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseAgent> {
    super::provider::<dyn BaseAgent>(addon, |addon, options, ()| Ok(Arc::new(Agent(Program::new(addon, &options)))))
}

struct Agent(Program);

/// Leaves a step to the user's model.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Handover {
    /// Added to the system message.
    instructions: String,
    /// The only tools that the model may call.
    tools: Option<Vec<String>>,
}

impl BaseAgent for Agent {
    fn step(&self, step: &Step, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        let asked =
            self.0.turn(Watch::until(step.cancel)).and_then(|mut turn| turn.ask("step", conversation(step.request)));
        let mut reply: Reply = asked.map_err(failure)?;
        let Some(Handover { instructions, tools }) = reply.ask_model.take() else {
            return reply.deliver(step.request, sink);
        };
        let mut request = step.request.clone();
        request.tools.retain(|tool| tools.as_ref().is_none_or(|tools| tools.contains(&tool.name)));
        match request.messages.first_mut().filter(|first| first.role == Role::System) {
            _ if instructions.is_empty() => {}
            Some(system) => system.content.extend(["\n\n", &instructions]),
            None => request.messages.insert(0, Message::system(instructions)),
        }
        step.ask(&request, sink)
    }
}
