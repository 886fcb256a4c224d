//! `ragstone ask`

use ragstone::agents::{Auth, AuthProvider};
use ragstone::chat::{Event, Flow};
use ragstone::web::Web;
use ragstone::{Error, Index, SyncReport};

use crate::asking::{AskingChoice, answer};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::interrupt;
use crate::sync::note_left_out;

/// Answer a question from the index, with citations that are checked
#[derive(clap::Args)]
pub struct Arguments {
    /// What you want to know
    #[arg(required = true, value_name = "QUESTION")]
    question: Vec<String>,
    /// Answer from the web, and not from the index [default provider: default_web in your settings, else wikipedia]
    #[arg(long, value_name = "PROVIDER", num_args = 0..=1, require_equals = true, conflicts_with_all = ["within", "store"])]
    web: Option<Option<String>>,
    /// How many of the web's results to read
    #[arg(long, default_value_t = 5, value_name = "N", requires = "web", value_parser = clap::value_parser!(u8).range(1..=50))]
    pages: u8,
    #[command(flatten)]
    asking: AskingChoice,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let question = Some(self.question.join(" ")).filter(|text| !text.trim().is_empty()).ok_or(Error::EmptyQuery)?;
        let web = self.web.map(|provider| context.web(provider.as_deref())).transpose()?;
        let index = if web.is_some() { self.asking.open_scratch(context) } else { self.asking.open(context) }?;
        let llm = self.asking.llm.clone().or(context.default_llm.clone());
        let (mut assistant, synced) = self.asking.assistant(context, &index, llm.as_deref())?;
        if let Some(web) = web {
            let auth = Auth::new(&index)?;
            read_web(context, &web, &auth, &question, self.pages.into(), &index)?;
            assistant.listen(move |event: &mut Event| {
                if let Event::Context(passages) = event {
                    passages.iter_mut().for_each(|passage| auth.hide_in_passage(passage));
                }
                Flow::Continue
            });
        }
        answer(context, &assistant, &[], &question).and(synced)
    }
}

/// Some pages always refuse a program, so it fails only if none can be read.
fn read_web(context: &Context, web: &Web, auth: &Auth, question: &str, pages: usize, scratch: &Index) -> Outcome {
    let report = web.read(question, pages, scratch, &|url| auth.headers(url));
    interrupt::defer(false);
    context.progress.clear();
    let mut report = report?;
    report
        .failed
        .iter_mut()
        .chain(&mut report.skipped)
        .flat_map(|notice| [&mut notice.source, &mut notice.reason])
        .for_each(|text| auth.hide_in(text));
    note_left_out(&report);
    match report {
        SyncReport { interrupted: true, .. } => Err(Failure::Cancelled),
        SyncReport { added: 1.., .. } => Ok(()),
        report if report.failed.is_empty() && report.skipped.is_empty() => {
            Err(Failure::Failed("the web search found nothing; try other words".to_owned()))
        }
        _ => Err(Failure::Failed("none of the pages that the search found could be read".to_owned())),
    }
}
