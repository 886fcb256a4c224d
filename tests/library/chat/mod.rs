//! Answers and conversations, with a model that says what it is told to.

mod citations;
mod context;
mod events;
mod extensions;
mod log;
mod quotes;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use ragstone::Index;
use ragstone::chat::{Answer, Assistant};
use ragstone::llms::{BaseLLM, Cancel, Delta, Finish, Limits, LlmError, Request, ToolCall};

use crate::project::Project;

const QUESTION: &str = "When is the pump serviced?";
/// A search for "pump" ranks them in this order.
pub const PUMPS: [(&str, &str); 3] = [
    ("a.md", "The pump is serviced every 90 days. Each pump has a pump log."),
    ("b.md", "A pump is serviced by the night crew. They call `args[9]` the range [1, 9]."),
    ("c.md", "The spare pump stands in the north shed, under a green tarpaulin."),
];

/// A token is a word. A reply of "call NAME ARGUMENTS" calls that tool, and one of "full" finds the context full.
pub struct Scripted {
    context: usize,
    replies: Mutex<VecDeque<String>>,
    requests: Mutex<Vec<Request>>,
    seed: u64,
}

impl Scripted {
    pub fn new(context: usize, replies: &[&str]) -> Self {
        Self {
            context,
            replies: Mutex::new(replies.iter().map(ToString::to_string).collect()),
            requests: Mutex::default(),
            seed: 0,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The last message of the last request.
    pub fn prompt(&self) -> String {
        self.requests().pop().unwrap().messages.pop().unwrap().content
    }
}

impl BaseLLM for Scripted {
    fn limits(&self) -> Limits {
        Limits { context: self.context, output: 20, tools: true }
    }

    fn count_tokens(&self, text: &str) -> usize {
        text.split_whitespace().count()
    }

    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        self.requests.lock().unwrap().push(request.clone());
        let (reply, mut random) =
            (self.replies.lock().unwrap().pop_front().unwrap(), fastrand::Rng::with_seed(self.seed));
        match reply.strip_prefix("call ") {
            _ if reply == "full" => return Err(LlmError::ContextFull("full".to_owned())),
            Some(call) => {
                let (name, arguments) = call.split_once(' ').unwrap_or((call, ""));
                let [id, name, arguments] = ["1", name, arguments].map(String::from);
                sink(Delta::ToolCall(ToolCall { id, name, arguments, ..ToolCall::default() }))
            }
            None => {
                for piece in Vec::from_iter(reply.chars()).split_inclusive(|_| random.bool()) {
                    cancel.check()?;
                    sink(Delta::Text(piece.iter().collect()));
                }
            }
        }
        Ok(Finish::default())
    }
}

/// Searched by keyword alone.
pub fn indexed(files: &[(&str, &str)]) -> (Project, Index) {
    let project = Project::new();
    files.iter().for_each(|(name, text)| _ = project.write(name, text));
    let index = project.open_with(project.options().model("none"));
    index.sync(project.path("")).unwrap();
    (project, index)
}

fn assistant(index: &Index, llm: Scripted) -> (Assistant, Arc<Scripted>) {
    let (mut assistant, llm) = (Assistant::new(index), Arc::new(llm));
    assistant.set_llm(llm.clone() as Arc<dyn BaseLLM>);
    (assistant, llm)
}

fn sources(answer: &Answer) -> Vec<(usize, &str)> {
    answer.citations.iter().map(|citation| (citation.number, citation.source.as_str())).collect()
}
