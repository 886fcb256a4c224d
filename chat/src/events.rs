//! What happens round a turn, told to listeners that may change it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use ragstone_engine::Error;
use ragstone_llms::{Request, ToolCall, ToolSpec};
use serde::Serialize;

use crate::{Answer, Passage, ToolReply};

/// A turn has these in the order of their variants, up to `End`. A listener may change what it is lent.
#[derive(Debug, Serialize)]
#[serde(tag = "event", content = "payload", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event<'a> {
    /// The question.
    Input(&'a mut String),
    /// What was found for it, best first, after any fragments.
    Context(&'a mut Vec<Passage>),
    /// The model's instructions. This and the next four need a model.
    SystemPrompt(&'a mut String),
    /// What the model may call: nothing, unless a listener adds to it.
    Tools(&'a mut Vec<ToolSpec>),
    /// The last look before each request.
    Request(&'a mut Request),
    /// The model calls a tool.
    ToolCall(&'a mut ToolCall),
    /// What goes back for that call: the listener that offered the tool sets it. Another `Request` follows the last.
    ToolResult(&'a ToolCall, &'a mut Option<ToolReply>),
    /// The checked answer, whose text has been streamed by now.
    Reply(&'a mut Answer),
    /// The turn is cancelled, by the user or by a listener.
    Stop,
    /// The turn is over, however it went.
    End,
    /// The template, the fragments or the search have been set.
    SettingsChanged,
    /// The model has been set.
    ModelsChanged,
}

/// What a listener wants to happen next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The next listener hears the event.
    Continue,
    /// No later listener hears this event, and the turn goes on.
    Handled,
    /// No later listener hears this event, and the turn ends.
    Cancel,
}

/// Hears events. A closure is one.
pub trait Listener: Send + Sync {
    /// Called on the thread of the turn.
    fn hear(&self, event: &mut Event) -> Flow;
}

impl<F: Fn(&mut Event) -> Flow + Send + Sync> Listener for F {
    fn hear(&self, event: &mut Event) -> Flow {
        self(event)
    }
}

/// Listeners, which hear each event in the order that they were added.
#[derive(Clone, Default)]
pub struct EventBus(Vec<Arc<dyn Listener>>);

impl EventBus {
    /// Adds one after the others.
    pub fn listen(&mut self, listener: impl Listener + 'static) {
        self.0.push(Arc::new(listener));
    }

    /// Tells them, and gives the word of the last that heard it.
    pub fn emit(&self, mut event: Event) -> Flow {
        self.hear(&mut event)
    }
}

impl Listener for EventBus {
    fn hear(&self, event: &mut Event) -> Flow {
        self.0
            .iter()
            .map(|listener| listener.hear(event))
            .find(|flow| *flow != Flow::Continue)
            .unwrap_or(Flow::Continue)
    }
}

/// A listener that writes each event as a line of JSON.
pub struct EventLog<W>(Mutex<W>);

impl<W: Write + Send> EventLog<W> {
    /// A line that cannot be written is lost, and the turn goes on.
    pub fn new(out: W) -> Self {
        Self(Mutex::new(out))
    }

    /// Writes a line.
    pub fn write(&self, event: &impl Serialize) {
        let line = serde_json::to_string(event).unwrap_or_default() + "\n";
        _ = self.0.lock().write_all(line.as_bytes());
    }
}

impl EventLog<File> {
    /// Adds to a file. A new one is for its owner alone to read, since it holds passages.
    pub fn append_to(path: &Path) -> Result<Self, Error> {
        let file = ragstone_support::files::private().create(true).append(true).open(path);
        file.map(Self::new).map_err(Error::io("write", path))
    }
}

impl<W: Write + Send> Listener for EventLog<W> {
    fn hear(&self, event: &mut Event) -> Flow {
        self.write(event);
        Flow::Continue
    }
}
