//! Calls the tools of an add-on's program, which is started at the first call and again after any that ended it.

mod client;
mod launch;
mod pipes;
mod session;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::launch::Launch;
pub(crate) use self::launch::{COMMON, Options};
use self::session::Session;
pub(crate) use self::session::{Offer, Watch};
use crate::addon::Addon;
use crate::error::{AddonError, Problem, Result};
use crate::manifest::Kind;

const TICK: Duration = Duration::from_millis(20);

/// An add-on with its settings. A process takes one call at a time, so that its end costs no other.
pub(crate) struct Program {
    pub addon: Arc<Addon>,
    /// A variable that is not set fails only the calls, since all loaders are built to read any archive.
    launch: Result<Launch, Problem>,
    /// A place for each process that may run, and is not in a call.
    free: Mutex<Vec<Option<Session>>>,
    freed: Condvar,
}

/// Calls with no others between them, to one process. After a failure, the next goes to a new one.
pub(crate) struct Turn<'a> {
    program: &'a Program,
    launch: &'a Launch,
    session: Option<Session>,
    watch: Watch<'a>,
}

impl Program {
    pub fn new(addon: Arc<Addon>, options: &Options) -> Self {
        // Any other type may hold a model or a state.
        let processes = match addon.manifest.kind {
            Kind::Loader => std::thread::available_parallelism().map_or(1, usize::from),
            _ => 1,
        };
        let free = Mutex::new((0..processes).map(|_| None).collect());
        Self { launch: options.launch(&addon), addon, free, freed: Condvar::new() }
    }

    /// All that its answers may depend on.
    pub fn recipe(&self) -> String {
        let given = |launch: &Launch| {
            launch.without_credentials(&serde_json::json!([launch.words, launch.variables]).to_string())
        };
        format!("{} {}", self.addon.sha256(), self.launch.as_ref().map(given).unwrap_or_default())
    }

    pub fn turn<'a>(&'a self, watch: Watch<'a>) -> Result<Turn<'a>> {
        let launch = self.launch.as_ref().map_err(|problem| self.fail(problem.clone()))?;
        let mut free = self.free.lock();
        loop {
            watch.check().map_err(|problem| self.fail(problem))?;
            if let Some(session) = free.pop() {
                drop(free);
                let session = session.and_then(|mut session| session.is_sound().then_some(session));
                return Ok(Turn { program: self, launch, session, watch });
            }
            self.freed.wait_for(&mut free, TICK);
        }
    }

    /// A turn of one call.
    pub fn ask<R: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<R> {
        self.turn(Watch::default())?.ask(tool, arguments)
    }

    /// Like [`ask`](Self::ask), for a tool that it need not have.
    pub fn ask_if_offered<R: DeserializeOwned>(&self, tool: &str, arguments: Value) -> Result<Option<R>> {
        let mut turn = self.turn(Watch::default())?;
        turn.has(tool)?.then(|| turn.ask(tool, arguments)).transpose()
    }

    pub fn has(&self, tool: &str) -> Result<bool> {
        self.turn(Watch::default())?.has(tool)
    }

    pub fn fail(&self, problem: Problem) -> AddonError {
        match &self.launch {
            Ok(launch) => launch.presentable(problem),
            Err(_) => problem,
        }
        .of(&self.addon.manifest.id)
    }

    pub fn wrong_answer(&self, tool: &str, cause: impl ToString) -> AddonError {
        self.fail(Problem::Answer { tool: tool.to_owned(), cause: cause.to_string() })
    }
}

impl Turn<'_> {
    pub fn offer(&mut self) -> Result<&Offer> {
        let session = match self.session.take() {
            Some(session) => session,
            None => Session::start(&self.program.addon, self.launch, &mut self.watch)
                .map_err(|problem| self.program.fail(problem))?,
        };
        Ok(&self.session.insert(session).offer)
    }

    pub fn has(&mut self, tool: &str) -> Result<bool> {
        Ok(self.offer()?.tools.iter().any(|offered| offered.name == tool))
    }

    /// The result of a tool, unless it is an error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<CallToolResult> {
        let is_offered = self.has(tool)?;
        let Some(mut session) = self.session.take_if(|_| is_offered) else {
            return Err(self.program.fail(Problem::NoTool(tool.to_owned())));
        };
        let arguments = if let Value::Object(arguments) = arguments { arguments } else { Default::default() };
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result =
            session.call(call, self.launch.timeout_seconds, &mut self.watch).and_then(|result| match result.is_error {
                Some(true) => Err(Problem::Refused(text(&result))),
                _ => Ok(result),
            });
        self.session = matches!(result, Ok(_) | Err(Problem::Refused(_))).then_some(session);
        result.map_err(|problem| self.program.fail(problem))
    }

    /// The result of a well-known tool: its structured content, or else its text read as JSON.
    pub fn ask<R: DeserializeOwned>(&mut self, tool: &str, arguments: Value) -> Result<R> {
        let mut result = self.call(tool, arguments)?;
        match result.structured_content.take() {
            Some(answer) => {
                serde_path_to_error::deserialize(answer).map_err(|cause| self.program.wrong_answer(tool, cause))
            }
            None => serde_json::from_str(&text(&result)).map_err(|cause| self.program.wrong_answer(tool, cause)),
        }
    }

    /// Ends the process, and with it whatever the calls so far have begun.
    pub fn abandon(mut self) {
        self.session.take().iter_mut().for_each(Session::end);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // Those that run are taken first.
        let mut free = self.program.free.lock();
        let place = if self.session.is_some() { free.len() } else { 0 };
        free.insert(place, self.session.take());
        self.program.freed.notify_one();
    }
}

fn text(result: &CallToolResult) -> String {
    result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect::<Vec<_>>().join("\n")
}
