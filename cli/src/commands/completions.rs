//! `ragstone completions`

use clap_complete::Shell;

use crate::added;
use crate::context::Context;
use crate::failure::Outcome;

/// Print a script that completes this command in a shell
#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read it
    shell: Shell,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut added::define(crate::command(), &context.models.registry)?,
            "ragstone",
            &mut script,
        );
        context.out.now(String::from_utf8_lossy(&script))
    }
}
