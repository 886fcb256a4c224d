//! An agent with all that it works with.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use ragstone_chat::Answer;
use ragstone_engine::Index;
use ragstone_llms::{BaseLLM, Cancel};
use serde::Serialize;

use crate::error::Result;
use crate::{BaseAgent, DEFAULT_AGENT, OutputProcessor, Resource, Toolbox, Tracer, configured, run};

/// Works on a task with tools until it has an answer, whose citations are checked against what the tools gave.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(crate) toolbox: Toolbox,
    pub(crate) provider: Arc<dyn BaseAgent>,
    pub(crate) llm: Option<Arc<dyn BaseLLM>>,
    pub(crate) limits: AgentLimits,
    pub(crate) tracers: Vec<Arc<dyn Tracer>>,
    pub(crate) processors: Vec<Arc<dyn OutputProcessor>>,
}

/// When a run is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentLimits {
    /// How often the agent decides, the answer included; 12 by default.
    pub steps: NonZeroUsize,
    /// How long it may take; five minutes by default.
    pub time: Duration,
}

impl Default for AgentLimits {
    fn default() -> Self {
        Self { steps: NonZeroUsize::MIN.saturating_add(11), time: Duration::from_secs(300) }
    }
}

/// What a run gives. Its serde form is what `ragstone agent --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// After the output processors.
    #[serde(flatten)]
    pub answer: Answer,
    /// How many calls of tools it took.
    pub calls: usize,
    /// The large results of those calls.
    pub resources: Vec<Resource>,
}

impl Agent {
    /// With the plugins, tracers and output processors that the index's settings list.
    pub fn new(index: &Index) -> Result<Self> {
        Self::with_toolbox(Toolbox::new(index)?)
    }

    /// Like [`new`](Self::new), with just these tools.
    pub fn with_toolbox(toolbox: Toolbox) -> Result<Self> {
        let index = toolbox.index();
        Ok(Self {
            provider: configured::build(index, DEFAULT_AGENT, &())?,
            tracers: configured::all(index)?,
            processors: configured::all(index)?,
            toolbox,
            llm: None,
            limits: AgentLimits::default(),
        })
    }

    /// The model that it asks.
    pub fn with_llm(self, llm: impl Into<Option<Arc<dyn BaseLLM>>>) -> Self {
        Self { llm: llm.into(), ..self }
    }

    /// Has the registered [`BaseAgent`] of this id decide.
    pub fn with_provider(self, id: &str) -> Result<Self> {
        Ok(Self { provider: configured::build(self.toolbox.index(), id, &())?, ..self })
    }

    /// Replaces its limits.
    pub fn with_limits(self, limits: AgentLimits) -> Self {
        Self { limits, ..self }
    }

    /// Adds a tracer.
    pub fn with_tracer(mut self, tracer: impl Tracer + 'static) -> Self {
        self.tracers.push(Arc::new(tracer));
        self
    }

    /// Adds an output processor after the others.
    pub fn with_processor(mut self, processor: impl OutputProcessor + 'static) -> Self {
        self.processors.push(Arc::new(processor));
        self
    }

    /// Works on `task` until it has an answer or meets a limit.
    pub fn run(&self, task: &str) -> Result<Outcome> {
        self.run_until(task, &Cancel::default())
    }

    /// Like [`run`](Self::run), and stops soon after `cancel` is set.
    pub fn run_until(&self, task: &str, cancel: &Cancel) -> Result<Outcome> {
        run::run(self, task, cancel)
    }
}
