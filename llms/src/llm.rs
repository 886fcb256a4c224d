//! The trait of a language model.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ragstone_engine::{DownloadProgress, Family};
use serde::{Deserialize, Serialize};

use crate::{LlmError, ModelEntry, Request, ToolCall};

/// Writes the next message of a conversation.
pub trait BaseLLM: Send + Sync {
    /// What it can take.
    fn limits(&self) -> Limits;

    /// Gives `sink` the reply as it comes: text in pieces, and each tool call once it is whole.
    ///
    /// `Ok` means that the model ended the reply; one that breaks off is an error. Soon after `cancel` is set, it
    /// returns [`LlmError::Cancelled`]. A request that does not fit is [`LlmError::ContextFull`], and is never cut.
    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError>;

    /// How much of the context `text` takes. The default is a guess that is high for prose.
    fn count_tokens(&self, text: &str) -> usize {
        guess_tokens(text)
    }
}

/// What [`BaseLLM::count_tokens`] gives where the tokenizer is not known.
pub fn guess_tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(3) + (text.len() - ascii).div_ceil(2)
}

impl Family for dyn BaseLLM {
    const NAME: &'static str = "llm";
    type Request = LlmRequest;
}

/// What a provider of language models is asked for.
#[derive(Clone, Default)]
pub struct LlmRequest {
    /// The model, with whatever the user has set for it.
    pub entry: ModelEntry,
    /// Where to report a download.
    pub on_download: Option<DownloadProgress>,
}

/// What a model can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Limits {
    /// The most tokens in a request and its reply together.
    pub context: usize,
    /// The most tokens in a reply.
    pub output: usize,
    /// Whether it can call tools.
    pub tools: bool,
}

/// Asks work to stop, from any thread. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub Arc<AtomicBool>);

impl Cancel {
    /// Sets it.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// An error once it is set.
    pub fn check(&self) -> Result<(), LlmError> {
        if self.0.load(Ordering::SeqCst) { Err(LlmError::Cancelled) } else { Ok(()) }
    }
}

/// A piece of a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// More text, in whole characters.
    Text(String),
    /// A call of a tool.
    ToolCall(ToolCall),
}

/// How a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Finish {
    /// Why.
    pub reason: Reason,
    /// Zeros where the provider does not tell.
    pub usage: Usage,
}

/// Why a model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It had said all.
    #[default]
    Done,
    /// It waits for the results of its calls.
    ToolCalls,
    /// It reached the limit of the reply or of its context.
    Length,
    /// It or its provider declined.
    Refused,
}

/// The tokens that a call took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Usage {
    /// Of the request.
    pub input: u64,
    /// Of the reply.
    pub output: u64,
}
