//! The options and the output that `ask` and `chat` share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use console::style;
use ragstone::Index;
use ragstone::chat::{Answer, Assistant, EventLog, Fragment, Kind, Template, Verdict};
use ragstone::llms::{BaseLLM, Cancel, Reason};

use crate::context::{Context, IndexChoice};
use crate::failure::Outcome;
use crate::interrupt;
use crate::output::Output;
use crate::ranking::RankingChoice;
use crate::reading::ReadingChoice;
use crate::scope::Scope;
use crate::terminal::{safe, safe_line};

/// The name that asks for quotes in place of a model's answer.
pub const NO_LLM: &str = "none";

#[derive(clap::Args)]
pub struct AskingChoice {
    /// The model that answers: an id or alias from your settings, PROVIDER:NAME, a Hugging Face id, a folder, a GGUF
    /// file, or none for quotes [default: default_llm in your settings, else none]
    #[arg(long, value_name = "ID")]
    pub llm: Option<String>,
    /// How many chunks to look at
    #[arg(short = 'k', long, default_value = "8", value_name = "N")]
    limit: NonZeroUsize,
    /// Give the model this too, whole: a file, an image, source:NAME or PREFIX:ARGUMENT
    #[arg(short, long = "fragment", value_name = "FRAGMENT")]
    fragments: Vec<String>,
    /// One of your templates, a TOML file, or PREFIX:NAME
    #[arg(short, long, value_name = "NAME")]
    template: Option<String>,
    /// A value for a variable of the template
    #[arg(long = "set", value_name = "NAME=VALUE", requires = "template", value_parser = pair)]
    variables: Vec<(String, String)>,
    /// Add each event of a turn to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    choice: IndexChoice,
    #[command(flatten)]
    ranking: RankingChoice,
    #[command(flatten)]
    reading: ReadingChoice,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write NAME=VALUE")
}

impl AskingChoice {
    pub fn open(&self, context: &Context) -> Outcome<Index> {
        self.reading.apply(context.open(&self.choice)?)
    }

    /// An index that lasts as long as the command.
    pub fn open_scratch(&self, context: &Context) -> Outcome<Index> {
        self.reading.apply(context.options(&self.choice).store("memory").open(context.folder()?)?)
    }

    /// Also brings `--in` in step, last, since a wrong call must not cost a sync. The outcome is that of the sync.
    pub fn assistant(self, context: &Context, index: &Index, llm: Option<&str>) -> Outcome<(Assistant, Outcome)> {
        let mut assistant = Assistant::new(index);
        if let Some(name) = &self.template {
            let mut template = Template::load(name, index.registry(), index.provider_settings())?;
            template.variables.extend(self.variables);
            assistant.set_template(template)?;
        }
        for name in &self.fragments {
            assistant.add_fragments(Fragment::load(name, index)?);
        }
        let (scope, ranking, limit) = (self.scope.clone(), self.ranking, self.limit.get());
        drop(ranking.apply(scope.filtered(index.search("?"))).checked()?);
        assistant.set_search(move |search| ranking.apply(scope.narrowed(search)).limit(limit));
        if self.scope.names_a_place() {
            assistant.let_model_judge();
        }
        assistant.set_llm(open_llm(context, llm)?);
        if let Some(path) = &self.events {
            assistant.listen(EventLog::append_to(path)?);
        }
        Ok((assistant, self.scope.sync(context, index)?))
    }
}

pub fn open_llm(context: &Context, id: Option<&str>) -> Outcome<Option<Arc<dyn BaseLLM>>> {
    let llm = id.filter(|id| *id != NO_LLM).map(|id| context.models.open(id)).transpose();
    context.progress.clear();
    Ok(llm?)
}

/// Runs a turn, and prints its answer as it comes. Ctrl-C cancels it, and so does a reader who has gone.
pub fn answer(context: &mut Context, assistant: &Assistant, history: &[Answer], question: &str) -> Outcome<Answer> {
    let (cancel, mut printed, mut has_begun) = (Cancel(interrupt::flag()), Ok(()), false);
    interrupt::defer(true);
    let answer = assistant.reply(history, question, &cancel, &mut |text| {
        context.progress.clear();
        if !context.json && printed.is_ok() {
            (printed, has_begun) = (context.out.now(safe(text)), true);
            printed.is_err().then(|| cancel.cancel());
        }
    });
    interrupt::defer(false);
    interrupt::forget();
    printed?;
    if has_begun {
        context.out.now("\n")?;
    }
    let answer = answer?;
    if context.json { context.out.json(&answer) } else { show_support(&mut context.out, &answer) }?;
    context.out.flush().map(|()| answer)
}

/// What follows an answer's text: its sources, and whatever did not stand the checks.
pub fn show_support(out: &mut Output, answer: &Answer) -> Outcome {
    let one_line = |text: &str| safe_line(&ragstone_support::text::one_line(text)).into_owned();
    if !answer.citations.is_empty() {
        out.line("")?;
    }
    for same in answer.citations.chunk_by(|a, b| a.number == b.number) {
        let (first, heading) = (&same[0], one_line(&same[0].place.heading.join(" > ")));
        let mut line = format!("[{}] {}", first.number, style(safe_line(&first.location)).cyan().bold());
        line.extend((!heading.is_empty()).then(|| format!("  {}", style(heading).green())));
        line.extend(first.changed.then(|| format!("  {}", style("(changed since it was indexed)").yellow())));
        out.line(line)?;
        for citation in same.iter().filter(|_| answer.kind == Kind::Model) {
            out.line(format_args!("    {}", style(format_args!("“{}”", one_line(&citation.quote))).dim()))?;
        }
    }
    let numbers = Vec::from_iter(answer.invented_numbers.iter().map(ToString::to_string)).join(", ");
    let mut flags = Vec::from_iter(answer.claims.iter().filter_map(|claim| match claim.verdict {
        Verdict::Unsupported => Some(format!("unsupported: {}", one_line(&claim.text))),
        Verdict::Doubtful => Some(format!("not in the words of its source: {}", one_line(&claim.text))),
        Verdict::Quoted | Verdict::Cited | Verdict::Matched => None,
    }));
    flags.extend(answer.invented_quotes.iter().map(|quote| format!("invented quote: “{}”", one_line(quote))));
    flags.extend(
        (!numbers.is_empty()).then(|| format!("invented citation, shown as [?]: no source has the number {numbers}")),
    );
    flags.extend(match answer.reason {
        Reason::Length => Some("cut short: the model reached its `output` limit".to_owned()),
        Reason::Refused => Some("cut short: the model or its provider declined".to_owned()),
        Reason::Done | Reason::ToolCalls => None,
    });
    if !flags.is_empty() {
        out.line("")?;
    }
    flags.iter().try_for_each(|flag| out.line(style(flag).yellow()))
}
