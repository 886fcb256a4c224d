//! Subcommands that a launcher adds.

use clap::ArgMatches;
use ragstone::llms::Models;
use ragstone::{BoxError, Family, Index, Registry, Settings};

use crate::context::{Context, IndexChoice};
use crate::failure::{Failure, Outcome};

/// A subcommand of your own, named by its provider's id. It takes the place of a built-in of the same name.
pub trait Subcommand: Send + Sync {
    /// Gives the bare `command` its help and its arguments.
    fn define(&self, command: clap::Command) -> clap::Command;

    /// An error is shown to the user, and the status is then 1.
    fn run(&self, call: &Call) -> Result<(), BoxError>;
}

impl Family for dyn Subcommand {
    const NAME: &'static str = "subcommand";
    type Request = ();
}

/// What a [`Subcommand`] is run with.
#[non_exhaustive]
pub struct Call<'a> {
    /// Its own arguments.
    pub arguments: &'a ArgMatches,
    /// The one that the call names, with the user's settings. It need not exist.
    pub index: Index,
    /// The user's language models.
    pub models: &'a Models,
    /// Whether `--json` was given.
    pub json: bool,
}

pub fn define(mut command: clap::Command, registry: &Registry) -> Outcome<clap::Command> {
    for provider in registry.providers::<dyn Subcommand>() {
        let added = provider.build(&Settings::new(), &())?.define(clap::Command::new(provider.id().to_owned()));
        command = match command.find_subcommand(provider.id()) {
            Some(_) => command.mut_subcommand(provider.id(), |_| added),
            None => command.subcommand(added),
        };
    }
    Ok(command)
}

/// `None` if the call is for a built-in.
pub fn run(matches: &ArgMatches, context: &Context) -> Option<Outcome> {
    let (name, arguments) = matches.subcommand()?;
    let provider = context.models.registry.get::<dyn Subcommand>(name).ok()?;
    Some(context.open(&IndexChoice::default()).and_then(|index| {
        let call = Call { arguments, index, models: &context.models, json: context.json };
        provider.build(&Settings::new(), &())?.run(&call).map_err(|error| Failure::Failed(error.to_string()))
    }))
}
