//! The trait of an agent: what decides each step of a run.

use std::sync::Arc;

use ragstone_engine::{Family, Provider, Registry};
use ragstone_llms::{BaseLLM, Cancel, Delta, Finish, Limits, LlmError, Request};

/// The id of the agent that leaves each step to the model.
pub const DEFAULT_AGENT: &str = "tool-calling";
/// Of an agent that has no model.
const OWN_LIMITS: Limits = Limits { context: 1 << 17, output: 1 << 12, tools: true };

/// Decides what comes next. The calls, the limits, the tracing and the check of citations are done for it.
pub trait BaseAgent: Send + Sync {
    /// Gives `sink` the tools to call, whose results the next step sees, or else the text of the answer.
    ///
    /// The contract is that of [`BaseLLM::generate`].
    fn step(&self, step: &Step, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError>;
}

impl Family for dyn BaseAgent {
    const NAME: &'static str = "agent";
    type Request = ();
}

/// What an agent has to go on.
#[non_exhaustive]
pub struct Step<'a> {
    /// The instructions, the task, each call and result so far, and the tools.
    pub request: &'a Request,
    /// Set when the user stops the run or its time is up.
    pub cancel: &'a Cancel,
    llm: Option<&'a dyn BaseLLM>,
}

impl<'a> Step<'a> {
    /// With the user's model, if they have named one.
    pub fn new(request: &'a Request, cancel: &'a Cancel, llm: Option<&'a dyn BaseLLM>) -> Self {
        Self { request, cancel, llm }
    }

    /// Asks the user's model, with this step's request or any other.
    pub fn ask(&self, request: &Request, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        let none = || LlmError::Other("this agent needs a language model; name one with --llm".into());
        match self.llm.ok_or_else(none)? {
            llm if !request.tools.is_empty() && !llm.limits().tools => Err(LlmError::Unsupported("tools")),
            llm => llm.generate(request, self.cancel, sink),
        }
    }
}

struct ToolCalling;

impl BaseAgent for ToolCalling {
    fn step(&self, step: &Step, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        step.ask(step.request, sink)
    }
}

/// An agent in the place of a model, so that a run is a turn like any other.
pub(crate) struct Decider {
    pub agent: Arc<dyn BaseAgent>,
    pub llm: Option<Arc<dyn BaseLLM>>,
}

impl BaseLLM for Decider {
    fn limits(&self) -> Limits {
        self.llm.as_ref().map_or(OWN_LIMITS, |llm| Limits { tools: true, ..llm.limits() })
    }

    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        self.agent.step(&Step::new(request, cancel, self.llm.as_deref()), sink)
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.llm.as_ref().map_or_else(|| ragstone_llms::guess_tokens(text), |llm| llm.count_tokens(text))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.register(Provider::<dyn BaseAgent>::plain(DEFAULT_AGENT, |()| Ok(Arc::new(ToolCalling))));
}
