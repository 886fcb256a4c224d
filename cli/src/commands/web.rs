//! `ragstone web`

use std::num::NonZeroUsize;

use console::style;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::note;
use crate::terminal::safe_line;

/// Search the web
#[derive(clap::Args)]
pub struct Arguments {
    /// What to search for
    #[arg(required = true, value_name = "QUERY")]
    query: Vec<String>,
    /// wikipedia, searxng, brave or an add-on [default: default_web in your settings, else wikipedia]
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// How many results to show
    #[arg(short = 'k', long, default_value = "10", value_name = "N")]
    limit: NonZeroUsize,
    /// Skip this many results
    #[arg(long, default_value_t = 0, value_name = "N")]
    offset: usize,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let results =
            context.web(self.provider.as_deref())?.search(&self.query.join(" "), self.limit.get(), self.offset)?;
        if results.is_empty() && !context.json {
            note("nothing was found");
        }
        results.iter().try_for_each(|result| match context.json {
            true => context.out.json(result),
            false => context.out.line(format_args!(
                "{}  {}\n    {}\n",
                style(safe_line(&result.url)).cyan().bold(),
                style(safe_line(&result.title)).green(),
                safe_line(&result.snippet)
            )),
        })
    }
}
