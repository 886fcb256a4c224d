//! One run of an add-on's program, and the limits on what it may do while a caller waits.

use std::io::{self, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use ragstone_llms::Cancel;
use ragstone_support::files;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use tokio::sync::mpsc::UnboundedSender;

use super::client::{self, Greeting};
use super::launch::Launch;
use super::pipes::{LONGEST_MESSAGE, Pipes};
use crate::addon::Addon;
use crate::error::Problem;
use crate::process::Process;

const TICK: Duration = Duration::from_millis(20);
/// For a program to end by itself, once its input or its output is closed.
const GRACE: Duration = Duration::from_secs(1);
/// Progress puts a time-out off, but to no more than this many times its length.
const MOST_TIMEOUTS: u64 = 60;
/// Stray lines in one call. A banner or a forgotten `print` does no harm.
const MOST_NOISE: usize = 1000;
const QUEUE: usize = 4;

pub(super) enum Event {
    Ready(Offer),
    Answer(Box<CallToolResult>),
    /// An error of the protocol, after which the program is still sound.
    Declined(String),
    Progress(String),
    Noise(String),
    TooLong,
    Ended,
}

impl From<ServiceError> for Event {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => Self::Ended,
            ServiceError::McpError(error) => Self::Declined(error.message.into_owned()),
            error => Self::Declined(format!("its answer is not a tool's result: {error}")),
        }
    }
}

/// What a program says that it can do.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    pub tools: Vec<Tool>,
    pub instructions: String,
}

/// What a caller does while it waits.
#[derive(Default)]
pub(crate) struct Watch<'a> {
    pub cancel: Option<&'a Cancel>,
    /// Takes the message of each notification of progress.
    pub progress: Option<&'a mut dyn FnMut(String)>,
}

impl<'a> Watch<'a> {
    pub fn until(cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), progress: None }
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        // In a worker process, the add-on's own time-out is the one that counts.
        ragstone_engine::still_working();
        self.cancel.map_or(Ok(()), |cancel| cancel.check().or(Err(Problem::Cancelled)))
    }
}

pub(super) struct Session {
    pub offer: Offer,
    calls: Option<UnboundedSender<CallToolRequestParams>>,
    events: Receiver<Event>,
    process: Process,
}

impl Session {
    pub fn start(addon: &Addon, launch: &Launch, watch: &mut Watch) -> Result<Self, Problem> {
        addon.check()?;
        let mut greet = |greeting| {
            let mut session =
                Self::spawn(addon, launch, greeting).map_err(|cause| Problem::Start(cause.to_string()))?;
            match session.wait(launch.start_seconds, "start_seconds", watch)? {
                Event::Ready(offer) => session.offer = offer,
                _ => return Err(Problem::Refused("it answered before it was asked".to_owned())),
            }
            Ok(session)
        };
        greet(Greeting::Initialize).or_else(|first| match first {
            Problem::Refused(_) => greet(Greeting::Discover).or(Err(first)),
            _ => Err(first),
        })
    }

    fn spawn(addon: &Addon, launch: &Launch, greeting: Greeting) -> io::Result<Self> {
        let mut command = addon.command(&launch.words, &launch.variables)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let log: Box<dyn Write + Send> = match &launch.log {
            Some(path) => {
                let file = files::private().create(true).append(true).open(path);
                Box::new(
                    file.map_err(|cause| io::Error::other(format!("its `log`, {path}, cannot be written: {cause}")))?,
                )
            }
            None => Box::new(io::sink()),
        };
        let (mut process, (tell, events)) = (Process::start(command, log)?, mpsc::sync_channel(QUEUE));
        let (input, output) =
            process.child.stdin.take().zip(process.child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let calls = client::start(Pipes::new(input, output, tell.clone())?, greeting, tell)?;
        Ok(Self { offer: Offer::default(), calls: Some(calls), events, process })
    }

    /// Whether it can take a call. What it has printed since the last one is dropped.
    pub fn is_sound(&mut self) -> bool {
        let mut since = self.events.try_iter().take(MOST_NOISE);
        since.all(|event| matches!(event, Event::Noise(_) | Event::Progress(_)))
            && self.process.wait(Duration::ZERO).is_none()
    }

    /// After any problem but [`Problem::Refused`], the program has been ended.
    pub fn call(
        &mut self,
        call: CallToolRequestParams,
        seconds: u64,
        watch: &mut Watch,
    ) -> Result<CallToolResult, Problem> {
        // A client that is gone shows in the events.
        if let Some(calls) = &self.calls {
            drop(calls.send(call));
        }
        match self.wait(seconds, "timeout_seconds", watch)? {
            Event::Answer(result) => Ok(*result),
            _ => Err(Problem::Refused("its answer is not a tool's result".to_owned())),
        }
    }

    pub fn end(&mut self) {
        self.process.end();
    }

    fn wait(&mut self, seconds: u64, setting: &'static str, watch: &mut Watch) -> Result<Event, Problem> {
        let outcome = self.listen(seconds, setting, watch);
        if outcome.as_ref().is_err_and(|problem| !matches!(problem, Problem::Refused(_))) {
            self.end();
        }
        outcome
    }

    fn listen(&mut self, seconds: u64, setting: &'static str, watch: &mut Watch) -> Result<Event, Problem> {
        let (started, mut heard) = (Instant::now(), Instant::now());
        let (mut bytes, mut noise, mut first_noise) = (0, 0, None);
        loop {
            watch.check()?;
            match self.events.recv_timeout(TICK) {
                Ok(Event::Progress(message)) => {
                    (heard, bytes) = (Instant::now(), bytes + message.len());
                    watch.progress.iter_mut().for_each(|progress| progress(message.clone()));
                }
                Ok(Event::Noise(line)) => {
                    (noise, bytes) = (noise + 1, bytes + line.len());
                    let rubbish = Problem::Rubbish(line.trim().to_owned());
                    let is_spoilt_answer =
                        line.contains("\"jsonrpc\"") && (line.contains("\"result\"") || line.contains("\"error\""));
                    if is_spoilt_answer || noise > MOST_NOISE {
                        return Err(rubbish);
                    }
                    first_noise.get_or_insert(rubbish);
                }
                Ok(Event::TooLong) => bytes = usize::MAX,
                Ok(Event::Declined(reason)) => return Err(Problem::Refused(reason)),
                Ok(Event::Ended) | Err(RecvTimeoutError::Disconnected) => return Err(self.crash()),
                Ok(event) => return Ok(event),
                // A child of its own may hold its output open.
                Err(_) if self.process.wait(Duration::ZERO).is_some_and(|status| !status.success()) => {
                    return Err(self.crash());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if bytes > LONGEST_MESSAGE {
                return Err(Problem::TooLong { limit_mib: LONGEST_MESSAGE >> 20 });
            }
            let total = started.elapsed().as_secs();
            if heard.elapsed().as_secs() >= seconds || total / MOST_TIMEOUTS >= seconds {
                return Err(first_noise.unwrap_or(Problem::Hung { seconds: total, setting }));
            }
        }
    }

    fn crash(&mut self) -> Problem {
        let status =
            self.process.wait(GRACE).map_or_else(|| "it closed its output".to_owned(), |status| status.to_string());
        Problem::Crashed(self.process.last_words(status))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.calls = None;
        self.process.wait(GRACE);
    }
}
