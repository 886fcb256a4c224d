//! A language model: the tool `generate`, and `describe` and `models` if it has them.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ragstone_engine::{Error, Provider};
use ragstone_llms::{BaseLLM, Cancel, Delta, Finish, Limits, LlmError, Reason, Request, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::addon::Addon;
use crate::error::{AddonError, Problem};
use crate::mcp::{Program, Watch};

const USUAL: Limits = Limits { context: 8192, output: 2048, tools: false };

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn BaseLLM> {
    let provider = super::provider::<dyn BaseLLM>(addon, |addon, options, request| {
        let (entry, program) = (&request.entry, Program::new(addon, &options));
        let fail = |cause: ragstone_engine::BoxError| Error::model(format!("{}:{}", entry.provider, entry.name), cause);
        if entry.endpoint.is_some() || entry.key.is_some() {
            return Err(fail(
                "an add-on gets no `endpoint` or `key` from a model's entry; use its own settings".into(),
            ));
        }
        let described = program.ask_if_offered("describe", json!({ "model": entry.name }));
        let Described { context, output, tools } = described.map_err(|cause| fail(cause.into()))?.unwrap_or_default();
        let own = Limits { context: context.unwrap_or(USUAL.context), output: output.unwrap_or(USUAL.output), tools };
        Ok(Arc::new(Llm { program, name: entry.name.clone(), limits: entry.limits(own) }))
    });
    super::discovering(provider, addon)
}

struct Llm {
    program: Program,
    name: String,
    limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Described {
    context: Option<usize>,
    output: Option<usize>,
    tools: bool,
}

/// What a model or an agent answers.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Reply {
    text: String,
    tool_calls: Vec<Call>,
    reason: Option<Reason>,
    usage: Usage,
    context_full: bool,
    /// An agent's alone.
    pub ask_model: Option<super::agent::Handover>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    id: Option<String>,
    name: String,
    /// An object, or the text of one.
    arguments: Value,
}

impl BaseLLM for Llm {
    fn limits(&self) -> Limits {
        self.limits
    }

    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        if !request.tools.is_empty() && !self.limits.tools {
            return Err(LlmError::Unsupported("tools"));
        }
        let mut arguments = conversation(request);
        arguments["model"] = self.name.as_str().into();
        arguments["max_tokens"] = request.max_tokens.unwrap_or(usize::MAX).min(self.limits.output).into();
        arguments["temperature"] = request.temperature.into();
        let mut streamed = String::new();
        let mut progress = |piece: String| {
            streamed.push_str(&piece);
            if !piece.is_empty() {
                sink(Delta::Text(piece));
            }
        };
        let watch = Watch { cancel: Some(cancel), progress: Some(&mut progress) };
        let mut reply: Reply =
            self.program.turn(watch).and_then(|mut turn| turn.ask("generate", arguments)).map_err(failure)?;
        let wrong = || {
            failure(self.program.wrong_answer("generate", "`text` does not start with the messages of its progress"))
        };
        reply.text = reply.text.strip_prefix(&streamed).ok_or_else(wrong)?.to_owned();
        reply.deliver(request, sink)
    }
}

impl Reply {
    pub fn deliver(self, request: &Request, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        if self.context_full {
            return Err(LlmError::ContextFull("as its add-on says".to_owned()));
        }
        let reason = self.reason.unwrap_or(if self.tool_calls.is_empty() { Reason::Done } else { Reason::ToolCalls });
        if !self.text.is_empty() {
            sink(Delta::Text(self.text));
        }
        for (number, Call { id, name, arguments }) in self.tool_calls.into_iter().enumerate() {
            let id = id.unwrap_or_else(|| format!("call_{}_{number}", request.messages.len()));
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            sink(Delta::ToolCall(ToolCall { id, name, arguments, ..ToolCall::default() }));
        }
        Ok(Finish { reason, usage: self.usage })
    }
}

/// The arguments `messages` and `tools`.
pub(super) fn conversation(request: &Request) -> Value {
    let mut messages = json!(request.messages);
    for (number, message) in request.messages.iter().enumerate() {
        for (place, attachment) in message.attachments.iter().enumerate() {
            messages[number]["attachments"][place]["data"] = BASE64_STANDARD.encode(&attachment.bytes).into();
        }
    }
    json!({ "messages": messages, "tools": request.tools })
}

pub(super) fn failure(cause: AddonError) -> LlmError {
    match cause {
        AddonError::In { problem: Problem::Cancelled, .. } => LlmError::Cancelled,
        cause => LlmError::Other(cause.into()),
    }
}
