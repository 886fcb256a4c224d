//! What a turn gives. Its serde form is what `ragstone ask --json` prints, and what the log keeps.

use ragstone_engine::Location;
use ragstone_llms::{Reason, Usage};
use serde::{Deserialize, Serialize};

/// One turn of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// What was asked.
    pub question: String,
    /// What was searched for. After a follow-up it holds words of earlier questions.
    pub query: String,
    /// The text, where `[2]` cites a passage and `[?]` stands for a number that no passage has.
    pub answer: String,
    /// Who wrote it.
    pub kind: Kind,
    /// What it rests on, by number. Each has been checked.
    pub citations: Vec<Citation>,
    /// Each sentence of a model's text, with what supports it.
    pub claims: Vec<Claim>,
    /// The numbers that the model cited and no passage has.
    pub invented_numbers: Vec<usize>,
    /// What the model quoted and no passage says.
    pub invented_quotes: Vec<String>,
    /// Why the model stopped.
    pub reason: Reason,
    /// Of all calls of the model.
    pub usage: Usage,
}

/// Where an answer's text comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A language model.
    Model,
    /// The best sentences of the sources.
    Quotes,
    /// It only says that nothing relevant was found.
    #[default]
    NothingFound,
}

/// Words of a passage that an answer rests on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Citation {
    /// The passage's, as the answer cites it.
    pub number: usize,
    /// The passage's source.
    pub source: String,
    /// Exactly as the passage has it.
    pub quote: String,
    /// Where the passage is, for people.
    pub location: String,
    /// The key of its document within the source; empty for the body.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// The position of the passage's first chunk, if it is from an index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<u32>,
    /// Where it stands in the source.
    #[serde(flatten)]
    pub place: Location,
    /// Whether the file has been edited or deleted since it was indexed.
    pub changed: bool,
}

/// A sentence of a model's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Claim {
    /// As the answer has it.
    pub text: String,
    /// The passages that support it.
    pub numbers: Vec<usize>,
    /// How that is known.
    pub verdict: Verdict,
}

/// How a [`Claim`] is supported. None of these proves that it is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It quotes words that a passage has.
    Quoted,
    /// It cites passages that have half of its words or more, and all of its numbers.
    Cited,
    /// It cites passages that do not. It may be a paraphrase, a sum, or wrong.
    Doubtful,
    /// It cites none, but one has most of its words and all of its numbers.
    Matched,
    /// It has an invented quote, or none of the above.
    Unsupported,
}
