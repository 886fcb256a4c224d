//! rmcp's client, on a thread and a runtime of its own, so that callers need no runtime and may be inside any.

use std::io;
use std::sync::mpsc::SyncSender;
use std::thread;

use rmcp::model::{CallToolRequestParams, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::ClientInitializeError;
use rmcp::{ClientLifecycleMode, ClientServiceExt};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::pipes::Pipes;
use super::session::{Event, Offer};

const MOST_PAGES: usize = 100;

/// How a conversation opens. Old servers may crash at the new way, and new ones only decline the old.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Greeting {
    Initialize,
    Discover,
}

/// Each call that is sent gives one [`Event::Answer`]. Dropping the sender closes the program's input.
pub(super) fn start(
    pipes: Pipes,
    greeting: Greeting,
    events: SyncSender<Event>,
) -> io::Result<UnboundedSender<CallToolRequestParams>> {
    let (calls, queue) = mpsc::unbounded_channel();
    thread::Builder::new().name("ragstone-addon".to_owned()).spawn(move || {
        let last = match tokio::runtime::Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => runtime.block_on(serve(pipes, greeting, queue, &events)).err(),
            Err(cause) => Some(Event::Declined(cause.to_string())),
        };
        drop(last.map(|event| events.send(event)));
    })?;
    Ok(calls)
}

async fn serve(
    pipes: Pipes,
    greeting: Greeting,
    mut calls: UnboundedReceiver<CallToolRequestParams>,
    events: &SyncSender<Event>,
) -> Result<(), Event> {
    let config = ClientConfig::new(Default::default(), Implementation::new("ragstone", env!("CARGO_PKG_VERSION")));
    let (version, mode) = match greeting {
        Greeting::Initialize => (ProtocolVersion::LATEST_WITH_INITIALIZE, ClientLifecycleMode::Initialize),
        Greeting::Discover => (
            ProtocolVersion::LATEST,
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
        ),
    };
    let client = config.with_protocol_version(version).serve_with_lifecycle(pipes, mode).await;
    let client = client.map_err(|error| match error {
        ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. } => Event::Ended,
        error => Event::Declined(error.to_string()),
    })?;
    let about = client.peer_info();
    let tools = match about.as_ref().is_some_and(|about| about.capabilities.tools.is_some()) {
        true => client.list_all_tools_with_max_pages(MOST_PAGES).await.map_err(Event::from)?.items,
        false => Vec::new(),
    };
    let instructions = about.and_then(|about| about.instructions.clone()).unwrap_or_default();
    drop(events.send(Event::Ready(Offer { tools, instructions })));
    while let Some(call) = calls.recv().await {
        drop(events.send(client.peer().call_tool(call).await.map(Box::new).map_or_else(Event::from, Event::Answer)));
    }
    Ok(())
}
