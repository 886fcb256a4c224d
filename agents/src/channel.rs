//! Calls that are sent, and need not be waited for.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use ragstone_chat::ChatError;
use serde_json::Value;

use crate::error::{AgentError, Result};
use crate::{Context, ToolReply, Toolbox};

const GLANCE: Duration = Duration::from_millis(20);

type Call = (String, Value, Sender<Result<ToolReply>>);

/// Sends calls to a thread that makes them in turn. The thread ends when the last clone is dropped and all are made.
#[derive(Clone)]
pub struct Channel {
    calls: Sender<Call>,
    context: Context,
}

/// The reply to a call that was sent. If this is dropped, the call is still made.
pub struct Pending {
    reply: Receiver<Result<ToolReply>>,
    context: Context,
}

impl Toolbox {
    /// A channel to the tools that it has now. Once `context` is cancelled, no further call is made.
    pub fn channel(&self, context: Context) -> Channel {
        let ((calls, received), toolbox, own) = (mpsc::channel::<Call>(), self.clone(), context.clone());
        thread::spawn(move || {
            for (name, arguments, reply) in received.into_iter().take_while(|_| own.cancel.check().is_ok()) {
                _ = reply.send(toolbox.call(&name, arguments, &own));
            }
        });
        Channel { calls, context }
    }
}

impl Channel {
    /// Returns at once.
    pub fn send(&self, name: &str, arguments: Value) -> Pending {
        let (sender, reply) = mpsc::channel();
        // A call that cannot be sent takes its sender along, which `wait` notices.
        _ = self.calls.send((name.to_owned(), arguments, sender));
        Pending { reply, context: self.context.clone() }
    }
}

impl Pending {
    /// It gives up once the context is cancelled, even if the tool does not.
    pub fn wait(self) -> Result<ToolReply> {
        loop {
            match self.reply.recv_timeout(GLANCE) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Timeout) if self.context.cancel.check().is_ok() => {}
                Err(_) => return Err(AgentError::Chat(ChatError::Cancelled)),
            }
        }
    }
}
