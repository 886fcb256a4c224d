//! `ragstone mcp`

use crate::context::{Context, IndexChoice};
use crate::failure::Outcome;

/// Serve the index to an assistant, over the Model Context Protocol on standard input and output
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: IndexChoice,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        Ok(ragstone_server::serve_stdio(&*context.open(&self.choice)?)?)
    }
}
