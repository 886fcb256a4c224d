//! Why a question got no answer.

use std::path::PathBuf;

use ragstone_engine::BoxError;
use ragstone_llms::LlmError;

pub(crate) type Result<T, E = ChatError> = std::result::Result<T, E>;

/// What can go wrong in a turn, or with its templates, fragments and log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum ChatError {
    #[error(transparent)]
    Index(#[from] ragstone_engine::Error),
    #[error(transparent)]
    Llm(LlmError),
    #[error("cancelled")]
    Cancelled,
    #[error(
        "the question and its fragments leave no room in the model's context of {0} tokens; shorten them, or raise `context`"
    )]
    TooLong(usize),
    #[error("the model still called tools after {0} steps")]
    ToolRounds(usize),
    #[error("the model gave an empty reply; ask again, or raise its `output` if it thinks at length first")]
    EmptyReply,
    #[error("an image needs a model to look at it; name one with --llm")]
    NeedsLlm,
    #[error("the template `{name}` cannot be used: {cause}")]
    Template { name: String, cause: BoxError },
    #[error("the fragment `{name}` cannot be used: {cause}")]
    Fragment { name: String, cause: BoxError },
    #[error("cannot use the log {}: {cause}", path.display())]
    Log { path: PathBuf, cause: BoxError },
    #[error("there is no conversation {0}; `ragstone logs` lists them")]
    NoConversation(i64),
}

impl From<LlmError> for ChatError {
    fn from(error: LlmError) -> Self {
        if matches!(error, LlmError::Cancelled) { Self::Cancelled } else { Self::Llm(error) }
    }
}
