//! The whole command, with one more subcommand. Loaders, stores, models and plugins are added in the same way.
//!
//! `cargo run -p ragstone-cli --example launcher -- largest`

use std::process::ExitCode;
use std::sync::Arc;

use ragstone::{BoxError, Provider};
use ragstone_cli::{Call, Subcommand, clap};

struct Largest;

impl Subcommand for Largest {
    fn define(&self, command: clap::Command) -> clap::Command {
        command.about("Name the source with the most chunks")
    }

    fn run(&self, call: &Call) -> Result<(), BoxError> {
        let largest = call.index.sources()?.into_iter().max_by_key(|source| source.chunks);
        println!("{}", largest.ok_or("the index is empty")?.source);
        Ok(())
    }
}

fn main() -> ExitCode {
    let mut registry = ragstone::registry();
    registry.register(Provider::<dyn Subcommand>::plain("largest", |()| Ok(Arc::new(Largest))));
    ragstone_cli::run(registry)
}
