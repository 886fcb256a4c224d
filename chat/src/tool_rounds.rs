//! Calls a model until it calls no tool.

use std::mem;

use ragstone_llms::{BaseLLM, Cancel, Delta, Message, Request, Role};
use serde::Serialize;

use crate::error::{ChatError, Result};
use crate::markers::Marked;
use crate::prompt::{block, tokens_of};
use crate::thoughts::Thoughts;
use crate::{Answer, Event, Kind, Passage};

const LAST_CALL: &str = "\n\n(No more tools can be called. Answer now.)";
const LEFT_OUT: &str = "(left out to make room)";
const CUT: &str = "\n(cut to fit)";

/// What a tool gives back. A text alone converts to one.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ToolReply {
    /// What the model may cite. They are numbered after those that it has been given.
    pub passages: Vec<Passage>,
    /// What follows them.
    pub text: String,
}

impl<T: Into<String>> From<T> for ToolReply {
    fn from(text: T) -> Self {
        Self { passages: Vec::new(), text: text.into() }
    }
}

impl ToolReply {
    /// As a model reads it. A passage has its place in `known` as its number, and is added if it is new.
    pub fn render(self, known: &mut Vec<Passage>) -> String {
        let mut parts = Vec::new();
        for passage in self.passages {
            let at = known.iter().position(|other| *other == passage).unwrap_or(known.len());
            parts.push(block(at + 1, &passage, true));
            known.extend((at == known.len()).then_some(passage));
        }
        parts.extend(Some(self.text).filter(|text| !text.is_empty()));
        parts.join("\n")
    }
}

pub(crate) struct Rounds<'a> {
    pub llm: &'a dyn BaseLLM,
    pub most: usize,
    /// The tokens that a request may have.
    pub budget: usize,
    pub cancel: &'a Cancel,
    pub emit: &'a dyn Fn(Event) -> Result<()>,
}

impl Rounds<'_> {
    /// Gives the last reply. What the model says before a call is streamed, but is no part of the answer.
    pub fn run(
        &self,
        mut request: Request,
        passages: &mut Vec<Passage>,
        answer: &mut Answer,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Marked> {
        let mut show = |text: &str| Some(text).filter(|text| !text.is_empty()).into_iter().for_each(&mut *on_text);
        for left in (0..self.most).rev() {
            let (mut sent, mut calls) = (request.clone(), Vec::new());
            (self.emit)(Event::Request(&mut sent))?;
            let (mut thoughts, mut marked) = (Thoughts::default(), Marked::default());
            let finish = self.llm.generate(&sent, self.cancel, &mut |delta| match delta {
                Delta::Text(text) => show(marked.push(&thoughts.skip(&text), passages)),
                Delta::ToolCall(call) => calls.push(call),
            })?;
            show(marked.finish());
            (answer.kind, answer.reason) = (Kind::Model, finish.reason);
            answer.usage.input = answer.usage.input.saturating_add(finish.usage.input);
            answer.usage.output = answer.usage.output.saturating_add(finish.usage.output);
            if calls.is_empty() {
                return Ok(marked);
            } else if left == 0 {
                break;
            }
            let mut results = Vec::new();
            for call in &mut calls {
                let mut reply = None;
                (self.emit)(Event::ToolCall(call)).and_then(|()| (self.emit)(Event::ToolResult(call, &mut reply)))?;
                let reply = reply.unwrap_or_else(|| format!("error: there is no tool `{}`", call.name).into());
                results.push(Message::tool_result(call, reply.render(passages)));
            }
            show(if marked.text.is_empty() { "" } else { "\n\n" });
            let said = Message::assistant(mem::take(&mut marked.text), calls);
            request.messages.extend([said].into_iter().chain(results));
            self.make_room(&mut request);
            request.messages.last_mut().filter(|_| left == 1).into_iter().for_each(|last| last.content += LAST_CALL);
        }
        Err(ChatError::ToolRounds(self.most))
    }

    /// The oldest results go first, and the last one that has to is only cut.
    fn make_room(&self, request: &mut Request) {
        let mut excess = (tokens_of(self.llm, request) + self.llm.count_tokens(LAST_CALL)).saturating_sub(self.budget);
        for Message { content, .. } in request.messages.iter_mut().filter(|message| message.role == Role::Tool) {
            let size = self.llm.count_tokens(content);
            let kept = size.saturating_sub(excess + self.llm.count_tokens(CUT));
            match kept {
                _ if excess == 0 => break,
                0 => *content = LEFT_OUT.to_owned(),
                _ => content.replace_range(content.floor_char_boundary(content.len() * kept / size).., CUT),
            }
            excess = excess.saturating_sub(size.saturating_sub(self.llm.count_tokens(content)));
        }
    }
}
