//! What is done to an answer before anyone sees it.

use std::sync::Arc;

use ragstone_chat::Answer;
use ragstone_engine::{BoxError, Family, Provider, Registry};
use serde::Deserialize;

use crate::error::{AgentError, Result};

/// Changes an agent's answer, once its citations are checked. A function is one.
pub trait OutputProcessor: Send + Sync {
    /// After an error the answer is not shown at all.
    fn process(&self, answer: &mut Answer) -> Result<(), BoxError>;
}

impl<F: Fn(&mut Answer) -> Result<(), BoxError> + Send + Sync> OutputProcessor for F {
    fn process(&self, answer: &mut Answer) -> Result<(), BoxError> {
        self(answer)
    }
}

impl Family for dyn OutputProcessor {
    const NAME: &'static str = "processor";
    type Request = ();
}

pub(crate) fn process(processors: &[Arc<dyn OutputProcessor>], mut answer: Answer) -> Result<Answer> {
    processors.iter().try_for_each(|processor| processor.process(&mut answer)).map_err(AgentError::Processor)?;
    Ok(answer)
}

pub(crate) fn redact<'a>(text: &mut String, secrets: impl IntoIterator<Item = &'a str>) {
    *text = ragstone_support::text::without_secrets(text, secrets, "[redacted]");
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Redact {
    texts: Vec<String>,
}

impl OutputProcessor for Redact {
    fn process(&self, answer: &mut Answer) -> Result<(), BoxError> {
        let Answer { answer, citations, claims, invented_quotes, .. } = answer;
        let cited = citations.iter_mut().flat_map(|cited| cited.place.heading.iter_mut().chain([&mut cited.quote]));
        for text in cited.chain(claims.iter_mut().map(|claim| &mut claim.text)).chain(invented_quotes).chain([answer]) {
            redact(text, self.texts.iter().map(String::as_str));
        }
        Ok(())
    }
}

pub(crate) fn register(registry: &mut Registry) {
    registry.register(Provider::<dyn OutputProcessor>::new("redact", |redact: Redact, ()| Ok(Arc::new(redact))));
}
