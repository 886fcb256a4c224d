//! The `ragstone` command, as a library, so that a launcher can run it with providers of its own:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let registry = ragstone::registry(); // and register yours
//!     ragstone_cli::run(registry)
//! }
//! ```

mod added;
mod asking;
mod commands;
mod context;
mod failure;
mod interrupt;
mod output;
mod progress;
mod ranking;
mod reading;
mod scope;
mod settings;
mod snippet;
mod sync;
mod terminal;
mod tooling;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

pub use clap;
use clap::{CommandFactory, FromArgMatches, Parser};
use ragstone::Registry;

pub use crate::added::{Call, Subcommand};
use crate::commands::Command;
use crate::context::Context;
use crate::failure::Outcome;
use crate::settings::UserSettings;

/// Hybrid search over your files, always in step with them
#[derive(Parser)]
#[command(name = "ragstone", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct GlobalArguments {
    /// The index's folder [default: the nearest .ragstone upward, else a new one here]
    #[arg(long, global = true, env = "RAGSTONE_INDEX", hide_env_values = true, value_name = "DIR")]
    index: Option<PathBuf>,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Where local models run: cpu, or in a build with those features cuda or metal
    #[arg(long, global = true, value_name = "NAME")]
    device: Option<String>,
}

/// Runs the command line of this process with the providers of `registry`.
///
/// The status is 0, 1 if any work failed, 2 for a wrong call, or 130 after Ctrl-C.
pub fn run(mut registry: Registry) -> ExitCode {
    let broken_addons = ragstone_addons::register(&mut registry);
    ragstone::isolate_loaders(&registry);
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        // A parser's panic may quote the file that caused it.
        std::panic::set_hook(Box::new(|panic| output::note(panic)));
    }
    match execute(registry, &broken_addons) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}

/// The definition of the command line, from which its reference is generated.
pub fn command() -> clap::Command {
    Arguments::command()
}

fn execute(registry: Registry, broken_addons: &[String]) -> Outcome {
    let matches = added::define(command(), &registry)?.get_matches();
    let global = GlobalArguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // That command mends both: the settings may name an add-on that is still to be installed.
    let settings = if matches.subcommand_name() == Some("addons") {
        UserSettings::default()
    } else {
        broken_addons.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
        UserSettings::read(&registry)?
    };
    let mut context = Context::new(global, registry, settings);
    let outcome = added::run(&matches, &context)
        .unwrap_or_else(|| Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).run(&mut context));
    context.progress.clear();
    outcome.and(context.out.flush())
}
