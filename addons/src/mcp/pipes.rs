//! MCP on a program's standard input and output.
//!
//! rmcp's own transport passes over in silence what it cannot read, and hands each notification to a task of its own.
//! This one tells the caller of both, in the order that the program wrote them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::mpsc::SyncSender;
use std::thread;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, JsonRpcMessage, JsonRpcNotification, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::mpsc;

use super::session::Event;

pub(super) const LONGEST_MESSAGE: usize = 64 << 20;
const QUEUE: usize = 4;

pub(super) struct Pipes {
    input: ChildStdin,
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
}

impl Pipes {
    pub fn new(input: ChildStdin, output: ChildStdout, events: SyncSender<Event>) -> io::Result<Self> {
        let (forward, messages) = mpsc::channel(QUEUE);
        thread::Builder::new().spawn(move || read(output, &forward, &events))?;
        Ok(Self { input, messages })
    }
}

/// Ends with the output, or when nobody listens any more.
fn read(output: ChildStdout, forward: &mpsc::Sender<ServerJsonRpcMessage>, events: &SyncSender<Event>) -> Option<()> {
    let mut output = BufReader::with_capacity(64 << 10, output);
    loop {
        let mut line = Vec::new();
        match output.by_ref().take(LONGEST_MESSAGE as u64 + 1).read_until(b'\n', &mut line).ok()? {
            0 => return None,
            length if length > LONGEST_MESSAGE => return events.send(Event::TooLong).ok(),
            _ => {}
        }
        match serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
            Ok(JsonRpcMessage::Notification(JsonRpcNotification {
                notification: ServerNotification::ProgressNotification(progress),
                ..
            })) => events.send(Event::Progress(progress.params.message.unwrap_or_default())).ok()?,
            // Logs, and news of changed lists.
            Ok(JsonRpcMessage::Notification(_)) => {}
            Ok(message) => forward.blocking_send(message).ok()?,
            Err(_) => events.send(Event::Noise(String::from_utf8_lossy(&line).into_owned())).ok()?,
        }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    /// This blocks a runtime that serves no other program. If this one does not read, its caller's time-out ends it.
    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let line = serde_json::to_string(&message).map_err(io::Error::from);
        std::future::ready(line.and_then(|line| self.input.write_all((line + "\n").as_bytes())))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
