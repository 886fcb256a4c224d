//! Why a tool or an agent gave no result.

use ragstone_chat::ChatError;
use ragstone_engine::BoxError;
use ragstone_support::variables::VariableError;

pub(crate) type Result<T, E = AgentError> = std::result::Result<T, E>;

/// What can go wrong with plugins, tools and runs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum AgentError {
    #[error(transparent)]
    Index(#[from] ragstone_engine::Error),
    #[error(transparent)]
    Chat(#[from] ChatError),
    #[error("the settings of the {family} `{id}` are wrong: {cause}")]
    Variable { family: &'static str, id: String, cause: VariableError },
    #[error("the plugin `{id}` cannot start: {cause}")]
    Plugin { id: String, cause: BoxError },
    #[error("there is no tool `{name}`; there are: {}", known.join(", "))]
    NoTool { name: String, known: Vec<String> },
    #[error("the arguments are wrong: {0}")]
    Arguments(String),
    #[error("{0}")]
    Tool(BoxError),
    #[error("an output processor failed, so the answer is withheld: {0}")]
    Processor(BoxError),
    #[error("the agent has no answer after {0} steps; raise `steps`, or narrow the task")]
    OutOfSteps(usize),
    #[error("the agent has no answer after {0} s; raise `seconds`, or narrow the task")]
    OutOfTime(f64),
}
