//! What a run tells of itself.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use ragstone_chat::EventLog;
use ragstone_engine::{Family, Provider, Registry};
use serde::{Deserialize, Serialize};

use crate::ToolReply;

/// A run has one start, a result for each call, and one end.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Trace<'a> {
    Start { task: &'a str },
    Call { tool: &'a str, arguments: &'a str },
    Result { tool: &'a str, reply: &'a ToolReply, failed: bool, seconds: f64 },
    End { answer: Option<&'a str>, error: Option<&'a str>, seconds: f64 },
}

/// Watches runs, and cannot change them. A function is one.
pub trait Tracer: Send + Sync {
    /// `run` is the same for all traces of a run, and differs from that of any other.
    fn trace(&self, run: &str, trace: &Trace);
}

impl<F: Fn(&str, &Trace) + Send + Sync> Tracer for F {
    fn trace(&self, run: &str, trace: &Trace) {
        self(run, trace);
    }
}

impl Family for dyn Tracer {
    const NAME: &'static str = "tracer";
    type Request = ();
}

impl Tracer for EventLog<File> {
    fn trace(&self, run: &str, trace: &Trace) {
        #[derive(Serialize)]
        struct Line<'a> {
            time: String,
            run: &'a str,
            #[serde(flatten)]
            trace: &'a Trace<'a>,
        }

        self.write(&Line { time: format!("{:.3}", jiff::Timestamp::now()), run, trace });
    }
}

/// Logs are kept and shipped more freely than documents, so no result and no answer is in them.
fn to_tracing(run: &str, trace: &Trace) {
    match trace {
        Trace::Start { task } => tracing::info!(run, task, "start"),
        Trace::Call { tool, arguments } => tracing::info!(run, tool, arguments, "call"),
        Trace::Result { tool, failed, seconds, .. } => tracing::info!(run, tool, failed, seconds, "result"),
        Trace::End { error, seconds, .. } => tracing::info!(run, error, seconds, "end"),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonLines {
    path: PathBuf,
}

pub(crate) fn register(registry: &mut Registry) {
    type Tracers = Provider<dyn Tracer>;
    registry.register(Tracers::plain("tracing", |()| Ok(Arc::new(to_tracing))));
    registry.register(Tracers::new("jsonl", |JsonLines { path }, ()| Ok(Arc::new(EventLog::append_to(&path)?))));
}
