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
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<String>,
    /// Let requests add and remove documents
    #[arg(long)]
    write: bool,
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
}

fn address(text: &str) -> Result<IpAddr, std::net::AddrParseError> {
    if text == "localhost" { Ok(Options::default().address.ip()) } else { text.trim_matches(['[', ']']).parse() }
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        // Ctrl-C stops the watch, and must not stop a write that a request has begun.
        let served: Index =
            context.options(&self.choice).stop_when(Arc::default()).on_event(|_| {}).open(context.folder()?)?;
        let watched = self.watch.as_deref().map(|given| roots(&served, given)).transpose()?;
        if watched.is_some() && self.choice.store.as_deref() == Some("memory") {
            return Err(Failure::Usage("--watch needs a store that lasts; leave out --store memory".to_owned()));
        } else if watched.is_none() && !self.write {
            served.existing_snapshot()?;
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
        let Some(paths) = watched else { return Ok(server.run_until(&stop)?) };
        let index = context.open(&self.choice)?;
        thread::scope(|scope| {
            let serving = scope.spawn(|| (server.run_until(&stop), stop.store(true, Ordering::SeqCst)).0);
            let watched = watch::watch(context, &index, &paths, |_, report| Ok(note(crate::sync::summary(report))));
            stop.store(true, Ordering::SeqCst);
            watched.and(Ok(serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
        })
    }

    fn options(&self, context: &Context) -> Outcome<Options> {
        let mut options = Options::default();
        (options.address, options.may_write) = ((self.host, self.port).into(), self.write);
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

/// Never a guess: a folder that the user has not indexed must not be served.
fn roots(index: &Index, given: &[PathBuf]) -> Outcome<Vec<PathBuf>> {
    if !given.is_empty() {
        return Ok(given.to_vec());
    }
    let (there, missing): (Vec<_>, Vec<_>) = index.roots()?.into_iter().partition(|root| root.exists());
    missing.iter().for_each(|root| note(format_args!("{} is missing, so it is not watched", root.display())));
    let none =
        || Failure::Usage("you have indexed no file or folder here; say what to watch, as in --watch docs".to_owned());
    Some(there).filter(|there| !there.is_empty()).ok_or_else(none)
}
