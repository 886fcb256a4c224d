//! The subcommands, one file each.

mod addons;
mod agent;
mod ask;
mod bench;
mod chat;
mod check;
mod collections;
mod compact;
mod completions;
mod copy;
mod embed;
mod eval;
mod export;
mod extract;
mod import;
mod index;
mod list;
mod loaders;
mod logs;
mod mcp;
mod models;
mod reembed;
mod remove;
mod search;
mod serve;
mod speak;
mod status;
mod tools;
mod transcribe;
mod web;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Index(index::Arguments),
    Search(search::Arguments),
    Ask(ask::Arguments),
    Chat(chat::Arguments),
    Agent(agent::Arguments),
    Tools(tools::Arguments),
    Web(web::Arguments),
    Serve(serve::Arguments),
    Mcp(mcp::Arguments),
    Logs(logs::Arguments),
    Models(models::Arguments),
    Status(status::Arguments),
    List(list::Arguments),
    Remove(remove::Arguments),
    Extract(extract::Arguments),
    Loaders(loaders::Arguments),
    Transcribe(transcribe::Arguments),
    Speak(speak::Arguments),
    Addons(addons::Arguments),
    Embed(embed::Arguments),
    Eval(eval::Arguments),
    Reembed(reembed::Arguments),
    Copy(copy::Arguments),
    Export(export::Arguments),
    Import(import::Arguments),
    Collections(collections::Arguments),
    Compact(compact::Arguments),
    Check(check::Arguments),
    Bench(bench::Arguments),
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self, context: &mut Context) -> Outcome {
        match self {
            Self::Index(arguments) => arguments.run(context),
            Self::Search(arguments) => arguments.run(context),
            Self::Ask(arguments) => arguments.run(context),
            Self::Chat(arguments) => arguments.run(context),
            Self::Agent(arguments) => arguments.run(context),
            Self::Tools(arguments) => arguments.run(context),
            Self::Web(arguments) => arguments.run(context),
            Self::Serve(arguments) => arguments.run(context),
            Self::Mcp(arguments) => arguments.run(context),
            Self::Logs(arguments) => arguments.run(context),
            Self::Models(arguments) => arguments.run(context),
            Self::Status(arguments) => arguments.run(context),
            Self::List(arguments) => arguments.run(context),
            Self::Remove(arguments) => arguments.run(context),
            Self::Extract(arguments) => arguments.run(context),
            Self::Loaders(arguments) => arguments.run(context),
            Self::Transcribe(arguments) => arguments.run(context),
            Self::Speak(arguments) => arguments.run(context),
            Self::Addons(arguments) => arguments.run(context),
            Self::Embed(arguments) => arguments.run(context),
            Self::Eval(arguments) => arguments.run(context),
            Self::Reembed(arguments) => arguments.run(context),
            Self::Copy(arguments) => arguments.run(context),
            Self::Export(arguments) => arguments.run(context),
            Self::Import(arguments) => arguments.run(context),
            Self::Collections(arguments) => arguments.run(context),
            Self::Compact(arguments) => arguments.run(context),
            Self::Check(arguments) => arguments.run(context),
            Self::Bench(arguments) => arguments.run(context),
            Self::Completions(arguments) => arguments.run(context),
        }
    }
}
