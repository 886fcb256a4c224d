//! `ragstone mcp`

use crate::context::{Context, IndexChoice};
use crate::failure::Outcome;
use crate::output::note;

/// Serve the index to an assistant, over the Model Context Protocol on standard input and output
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: IndexChoice,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let index = context.open(&self.choice)?;
        // A client shows no more than "failed" for a server that ends, while a tool's error reaches the user.
        index.existing_snapshot().err().into_iter().for_each(note);
        Ok(ragstone_server::serve_stdio(&index)?)
    }
}
