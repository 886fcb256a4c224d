//! Fits passages and history into a model's context.

use ragstone_llms::{Attachment, BaseLLM, Message, Request, ToolSpec};
use ragstone_support::text::one_line;
use rayon::prelude::*;

use crate::error::{ChatError, Result};
use crate::markers::Marked;
use crate::text::sentence_spans;
use crate::{Answer, Passage, Template};

/// What a chat template adds to each message, and about what an image takes.
const MESSAGE_TOKENS: usize = 8;
const IMAGE_TOKENS: usize = 1000;

/// All that a request is made of but the passages.
pub(crate) struct Draft<'a> {
    pub llm: &'a dyn BaseLLM,
    pub template: &'a Template,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub history: &'a [Answer],
    pub question: &'a str,
    pub attachments: Vec<Attachment>,
}

impl Draft<'_> {
    /// A request of at most `budget` tokens, with how many it has. `passages` keeps those that it holds.
    ///
    /// The latest turns get up to a third of the room, and the best passages the rest.
    pub fn fit(&self, passages: &mut Vec<Passage>, budget: usize) -> Result<(Request, usize)> {
        let count = |text: &str| self.llm.count_tokens(text) + MESSAGE_TOKENS;
        let too_long = || ChatError::TooLong(self.llm.limits().context);
        let tools = tokens_of_tools(self.llm, &self.tools);
        let sizes: Vec<_> = passages.par_iter().map(|passage| count(&block(0, passage, false))).collect();
        let given: usize =
            passages.iter().zip(&sizes).filter(|(passage, _)| passage.is_given).map(|(_, size)| size).sum();
        let fixed = count(&self.system) + count(&self.template.prompt(self.question, "")?) + tools + given;
        let mut room = budget.checked_sub(fixed + IMAGE_TOKENS * self.attachments.len()).ok_or_else(too_long)?;

        let (mut earlier, floor) = (Vec::new(), room - room / 3);
        for turn in self.history.iter().rev() {
            let answer = Marked::stripped(&turn.answer);
            let Some(left) = room.checked_sub(count(&turn.question) + count(&answer)).filter(|left| *left >= floor)
            else {
                break;
            };
            earlier.extend([Message::assistant(answer, Vec::new()), Message::user(&turn.question)]);
            room = left;
        }

        let (had_any, mut has_found, mut sizes) = (!passages.is_empty(), false, sizes.into_iter());
        passages.retain_mut(|passage| {
            let mut tokens = sizes.next().filter(|_| !passage.is_given).unwrap_or(0);
            // The best passage is worth having in part.
            while tokens > room && !has_found && !passage.text.is_empty() {
                let most = passage.text.len() * room / tokens;
                let end = sentence_spans(&passage.text).into_iter().map(|span| span.end).rfind(|end| *end <= most);
                passage.text.truncate(end.unwrap_or(passage.text.floor_char_boundary(most)));
                tokens = count(&block(0, passage, false));
            }
            let fits = tokens <= room && !passage.text.is_empty();
            (room, has_found) = (if fits { room - tokens } else { room }, has_found || !passage.is_given);
            fits
        });
        if had_any && passages.is_empty() {
            return Err(too_long());
        }

        let sources =
            Vec::from_iter((1..).zip(&*passages).map(|(number, passage)| block(number, passage, false))).join("\n");
        let mut asked = Message::user(self.template.prompt(self.question, &sources)?);
        asked.attachments.clone_from(&self.attachments);
        let system = (!self.system.is_empty()).then(|| Message::system(&self.system));
        let mut request = Request::new(system.into_iter().chain(earlier.into_iter().rev()).chain([asked]));
        request.tools.clone_from(&self.tools);
        Ok((request, budget - room))
    }
}

/// About how much of the context a request takes.
pub(crate) fn tokens_of(llm: &dyn BaseLLM, request: &Request) -> usize {
    let messages = request.messages.iter().map(|message| {
        let calls = message.tool_calls.iter().map(|call| llm.count_tokens(&call.arguments) + MESSAGE_TOKENS);
        llm.count_tokens(&message.content) + calls.sum::<usize>() + IMAGE_TOKENS * message.attachments.len()
    });
    tokens_of_tools(llm, &request.tools) + messages.map(|tokens| tokens + MESSAGE_TOKENS).sum::<usize>()
}

fn tokens_of_tools(llm: &dyn BaseLLM, tools: &[ToolSpec]) -> usize {
    tools.iter().map(|tool| llm.count_tokens(&serde_json::to_string(tool).unwrap_or_default()) + MESSAGE_TOKENS).sum()
}

/// A passage cannot close its own block, nor spell the tokens that a server reads as the start of a message.
///
/// A model that has tools is also told the address by which it can read on.
pub(crate) fn block(number: usize, passage: &Passage, with_address: bool) -> String {
    const TAGS: [&str; 10] =
        ["<source", "</source", "<|", "<｜", "<start_of_turn", "<end_of_turn", "<s>", "</s>", "[INST]", "[/INST]"];
    let data = |text: &str| {
        TAGS.iter().fold(text.to_owned(), |text, tag| text.replace(tag, &format!("{} {}", &tag[..1], &tag[1..])))
    };
    let attribute = |name: &str, value: &str| match value {
        "" => String::new(),
        value => format!(" {name}=\"{}\"", data(&one_line(value)).replace('"', "'")),
    };
    let (from, under) = (attribute("from", &passage.location), attribute("under", &passage.place.heading.join(" / ")));
    let mut address = String::new();
    if let Some(position) = passage.position.filter(|_| with_address) {
        // These must come back exactly, so they are JSON strings.
        let exact = |text: &str| serde_json::Value::from(text).to_string().replace('<', "\\u003c");
        let document = Some(&passage.document).filter(|key| !key.is_empty());
        let document = document.map(|key| format!(" document={}", exact(key))).unwrap_or_default();
        address = format!(" source={}{document} position=\"{position}\"", exact(&passage.source));
    }
    format!("<source id=\"{number}\"{from}{under}{address}>\n{}\n</source>", data(&passage.text))
}
