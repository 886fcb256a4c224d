//! `ragstone serve`

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use ragstone::Index;
use ragstone_addons::{Interface, Part};
use ragstone_server::{Locale, Options, Panel, Server, Theme};
use serde_json::json;

use crate::asking::open_llm;
use crate::context::{Context, IndexChoice};
use crate::failure::{Failure, Outcome};
use crate::output::note;
use crate::reading::ReadingChoice;
use crate::{interrupt, watch};

/// Serve the index over HTTP: a search page, an API and MCP
///
/// Only this machine can connect, unless you give both an address and a token. Ctrl-C or SIGTERM lets requests finish.
#[derive(clap::Args)]
pub struct Arguments {
    /// The port; 0 takes any that is free
    #[arg(long, default_value_t = Options::default().address.port(), value_name = "N")]
    port: u16,
    /// The IP address to listen at
    #[arg(long, default_value_t = Options::default().address.ip(), value_name = "ADDRESS", value_parser = address)]
    host: IpAddr,
    /// What each request must bring as `Authorization: Bearer TOKEN`. Other users can see a flag, so prefer the variable
    #[arg(long, env = "RAGSTONE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A name that a proxy serves it under
    #[arg(long = "allow-host", value_name = "NAME", value_parser = host_name)]
    hosts: Vec<String>,
    /// Let requests add and remove documents
    #[arg(long)]
    write: bool,
    /// Let requests use the default reranker, which is fetched if need be
    #[arg(long)]
    rerank: bool,
    /// Keep the index in step with these files and folders [default: those that you have indexed]
    #[arg(long, value_name = "PATH", num_args = 0..)]
    watch: Option<Vec<PathBuf>>,
    /// The model that answers, or none for quotes [default: default_llm in your settings, else none]
    #[arg(long, value_name = "ID")]
    llm: Option<String>,
    /// Refuse a longer body with 413
    #[arg(long, default_value_t = Options::default().most_body_bytes, value_name = "BYTES")]
    max_body: usize,
    /// Refuse requests beyond so many in flight with 503
    #[arg(long, default_value = "256", value_name = "N")]
    max_requests: NonZeroUsize,
    #[command(flatten)]
    choice: IndexChoice,
    #[command(flatten)]
    reading: ReadingChoice,
}

fn address(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { Ok(Options::default().address.ip()) } else { text.trim_matches(['[', ']']).parse() }
}

/// People paste the address of the page.
fn host_name(text: &str) -> Result<String, &'static str> {
    let name = text.split_once("://").map_or(text, |(_, rest)| rest).split(['/', ':']).next().unwrap_or_default();
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    is_name.then(|| name.to_owned()).ok_or("write one name, as in search.example.com")
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        // Ctrl-C stops the watch, and must not stop a write that a request has begun.
        let served: Index =
            context.options(&self.choice).stop_when(Arc::default()).on_event(|_| {}).open(context.folder()?)?;
        let index = self.reading.apply(context.open(&self.choice)?)?;
        let wrong = |message: &str| Err(Failure::Usage(message.to_owned()));
        match &self.watch {
            Some(_) if self.choice.store.as_deref() == Some("memory") => {
                return wrong("--watch needs a store that lasts");
            }
            // Never a guess: a folder that the user has not indexed must not be served.
            Some(paths) if paths.is_empty() && index.roots()?.is_empty() => {
                return wrong("you have indexed no file or folder here; say what to watch, as in --watch docs");
            }
            None if !self.write => drop(served.existing_snapshot()?),
            _ => {}
        }
        let server = Server::bind(&served, self.options(context)?)?;
        context.progress.clear();
        interrupt::defer_always();
        let url = format!("http://{}", server.address());
        if context.json {
            context.out.json(&json!({ "url": url }))
        } else {
            context.out.line(format_args!("serving at {url}"))
        }?;
        context.out.flush()?;

        let stop = interrupt::flag();
        let Some(paths) = &self.watch else { return Ok(server.run_until(&stop)?) };
        thread::scope(|scope| {
            let serving = scope.spawn(|| (server.run_until(&stop), stop.store(true, Ordering::SeqCst)).0);
            let watched = watch::watch(context, &index, paths, |_, report| {
                note(crate::sync::summary(report));
                Ok(())
            });
            stop.store(true, Ordering::SeqCst);
            watched.and(Ok(serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
        })
    }

    fn options(&self, context: &Context) -> Outcome<Options> {
        let mut options = Options::default();
        (options.address, options.may_write, options.may_rerank) =
            ((self.host, self.port).into(), self.write, self.rerank);
        (options.token, options.hosts) =
            (self.token.as_deref().map(|token| token.trim().to_owned()), self.hosts.clone());
        (options.most_body_bytes, options.most_requests) = (self.max_body, self.max_requests.get());
        options.llm = open_llm(context, self.llm.as_deref().or(context.default_llm.as_deref()))?;
        for Interface { id, name, part } in ragstone_addons::interface() {
            match part {
                Part::Theme { dark, css } => options.themes.push(Theme { id, name, dark, css }),
                Part::Locale { language, strings } => options.locales.push(Locale { id, name, language, strings }),
                Part::Panel { html } => options.panels.push(Panel { id, name, html }),
            }
        }
        Ok(options)
    }
}
