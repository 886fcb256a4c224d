//! A program that does not outlive its handle, nor do the programs that it starts.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How much of the end of its standard error is kept, for a message.
const LAST_BYTES: usize = 4096;
const LAST_LINES: usize = 3;
const POLL: Duration = Duration::from_millis(2);
/// What it said last may still be in the pipe.
const DRAIN: Duration = Duration::from_millis(200);

pub(crate) struct Process {
    pub child: Child,
    guard: Option<Child>,
    said: Arc<Mutex<Vec<u8>>>,
    listener: Option<JoinHandle<()>>,
}

impl Process {
    /// Starts it, with all its standard error going to `log`.
    pub fn start(mut command: Command, mut log: impl Write + Send + 'static) -> io::Result<Self> {
        let mut guard = guard(&mut command)?;
        let child = command.stderr(Stdio::piped()).spawn().inspect_err(|_| _ = guard.as_mut().map(Child::wait))?;
        let mut process = Self { child, guard, said: Arc::default(), listener: None };
        let (mut errors, said) = (process.child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?, process.said.clone());
        process.listener = Some(thread::Builder::new().spawn(move || {
            let mut block = [0; LAST_BYTES];
            while let Ok(length @ 1..) = errors.read(&mut block) {
                drop(log.write_all(&block[..length]));
                let mut said = said.lock();
                said.extend(&block[..length]);
                let old = said.len().saturating_sub(LAST_BYTES);
                said.drain(..old);
            }
        })?);
        Ok(process)
    }

    /// Its status, if it ends by itself in time.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        within(limit, || self.child.try_wait().ok().flatten())
    }

    /// Ends it, and gives `outcome` with the last lines of its standard error.
    pub fn last_words(&mut self, outcome: impl ToString) -> String {
        self.end();
        within(DRAIN, || self.listener.as_ref().filter(|listener| listener.is_finished()).map(drop));
        let said = self.said.lock();
        let said = String::from_utf8_lossy(&said);
        let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        match &lines[lines.len().saturating_sub(LAST_LINES)..] {
            [] => outcome.to_string(),
            last => format!("{}: {}", outcome.to_string(), last.join(" ")),
        }
    }

    pub fn end(&mut self) {
        // Waiting for the guard closes its input first.
        drop((self.guard.as_mut().map(Child::wait), self.child.kill(), self.child.wait()));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Puts `command` in a process group with a shell that kills the group at the end of its input. That end comes however
/// this process ends, even by `SIGKILL`.
#[cfg(unix)]
fn guard(command: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;

    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear().process_group(0);
    let guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command.process_group(guard.id().cast_signed());
    Ok(Some(guard))
}

#[cfg(not(unix))]
fn guard(_command: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

fn within<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        match look() {
            None if started.elapsed() < limit => thread::sleep(POLL.max(started.elapsed() / 50)),
            found => return found,
        }
    }
}
