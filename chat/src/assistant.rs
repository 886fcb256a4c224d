//! One turn: find passages, have them answered, and check the answer.

use std::sync::Arc;

use ragstone_engine::{BaseEmbedder, Hit, Index, Search};
use ragstone_llms::{BaseLLM, Cancel, LlmError, Reason};

use crate::error::{ChatError, Result};
use crate::prompt::Draft;
use crate::relevance::Relevance;
use crate::tool_rounds::Rounds;
use crate::{
    Answer, Content, Event, EventBus, Flow, Fragment, Kind, Listener, Passage, Template, follow_up, quotes, verify,
};

const CHUNKS: usize = 8;
const MOST_TOOL_ROUNDS: usize = 8;
/// A server whose context is smaller than was thought is asked again with half as much, this many times.
const MOST_HALVINGS: usize = 3;
const NOTHING_FOUND: &str = "Nothing in the index is relevant to this question.";

type Narrow = Arc<dyn for<'a> Fn(Search<'a>) -> Search<'a> + Send + Sync>;

/// Answers questions from an index. Without a model it answers with quotes.
#[derive(Clone)]
pub struct Assistant {
    index: Index,
    llm: Option<Arc<dyn BaseLLM>>,
    template: Template,
    fragments: Vec<Fragment>,
    narrow: Narrow,
    events: EventBus,
    relevance: Arc<Relevance>,
    model_judges: bool,
    searches: bool,
    most_rounds: usize,
}

impl Assistant {
    /// With no model and the default template.
    pub fn new(index: &Index) -> Self {
        let (llm, template, fragments, events, relevance, model_judges) = Default::default();
        Self {
            index: index.clone(),
            llm,
            template,
            fragments,
            narrow: Arc::new(|search| search),
            events,
            relevance,
            model_judges,
            searches: true,
            most_rounds: MOST_TOOL_ROUNDS,
        }
    }

    /// Adds a listener after the others.
    pub fn listen(&mut self, listener: impl Listener + 'static) -> &mut Self {
        self.events.listen(listener);
        self
    }

    /// The model that writes the answers.
    pub fn set_llm(&mut self, llm: impl Into<Option<Arc<dyn BaseLLM>>>) -> &mut Self {
        self.llm = llm.into();
        self.changed(Event::ModelsChanged)
    }

    /// The words round the question and the passages.
    pub fn set_template(&mut self, template: Template) -> Result<&mut Self> {
        self.template = template.check().map(|()| template)?;
        Ok(self.changed(Event::SettingsChanged))
    }

    /// Adds to what is given with every question.
    pub fn add_fragments(&mut self, fragments: impl IntoIterator<Item = Fragment>) -> &mut Self {
        for fragment in fragments {
            self.fragments.extend((!self.fragments.contains(&fragment)).then_some(fragment));
        }
        self.changed(Event::SettingsChanged)
    }

    /// Changes each search, which starts as one for eight chunks: `|search| search.filter("ext = 'md'").rerank()`.
    pub fn set_search(
        &mut self,
        narrow: impl for<'a> Fn(Search<'a>) -> Search<'a> + Send + Sync + 'static,
    ) -> &mut Self {
        self.narrow = Arc::new(narrow);
        self.changed(Event::SettingsChanged)
    }

    /// Gives a model the best hits even where none seems relevant. "Who is the author?" shares nothing with a document.
    pub fn let_model_judge(&mut self) -> &mut Self {
        self.model_judges = true;
        self.changed(Event::SettingsChanged)
    }

    /// Makes no search of its own, and asks the model at most `steps` times a turn: the tools that it is given do the finding.
    pub fn leave_search_to_tools(&mut self, steps: usize) -> &mut Self {
        (self.searches, self.most_rounds) = (false, steps);
        self.changed(Event::SettingsChanged)
    }

    /// What is given with every question.
    pub fn fragments(&self) -> &[Fragment] {
        &self.fragments
    }

    /// Answers a question that stands alone.
    pub fn ask(&self, question: &str) -> Result<Answer> {
        self.reply(&[], question, &Cancel::default(), &mut |_| {})
    }

    /// Answers the next question of a conversation, and gives `on_text` the answer as it is written.
    pub fn reply(
        &self,
        history: &[Answer],
        question: &str,
        cancel: &Cancel,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Answer> {
        let answer = Turn { assistant: self, history, cancel }.run(question.to_owned(), on_text);
        if matches!(answer, Err(ChatError::Cancelled)) {
            self.events.emit(Event::Stop);
        }
        self.events.emit(Event::End);
        answer
    }

    fn changed(&mut self, event: Event) -> &mut Self {
        self.events.emit(event);
        self
    }
}

struct Turn<'a> {
    assistant: &'a Assistant,
    history: &'a [Answer],
    cancel: &'a Cancel,
}

impl Turn<'_> {
    fn emit(&self, event: Event) -> Result<()> {
        self.cancel.check()?;
        if self.assistant.events.emit(event) == Flow::Cancel { Err(ChatError::Cancelled) } else { Ok(()) }
    }

    fn run(&self, mut question: String, on_text: &mut dyn FnMut(&str)) -> Result<Answer> {
        let Assistant { index, llm, template, fragments, .. } = self.assistant;
        self.emit(Event::Input(&mut question))?;
        let (mut passages, mut attachments) = (Vec::new(), Vec::new());
        for Fragment { name, content } in fragments {
            match content {
                Content::Text(text) => passages.push(Passage::new(name, text)),
                Content::Attachment(attachment) => attachments.push(attachment.clone()),
            }
        }
        let mut answer = Answer { query: question.clone(), question: question.clone(), ..Answer::default() };
        // Fragments can be asked about without any index.
        let has_index = self.assistant.searches && (fragments.is_empty() || index.snapshot()?.model().is_some());
        let embedder = if has_index { index.embedder_of(&*index.existing_snapshot()?)? } else { None };
        if has_index {
            passages.extend(Passage::merge(self.retrieve(&mut answer.query, embedder.as_deref())?));
        }
        self.emit(Event::Context(&mut passages))?;

        if let Some(llm) = llm.as_deref() {
            let (history, system, tools) = (self.history, template.system()?, Vec::new());
            let mut draft = Draft { llm, template, system, tools, history, question: &question, attachments };
            self.emit(Event::SystemPrompt(&mut draft.system))?;
            self.emit(Event::Tools(&mut draft.tools))?;
            let has_nothing = passages.is_empty() && draft.attachments.is_empty() && draft.tools.is_empty();
            if !(has_nothing && self.assistant.searches) {
                self.generate(&draft, &mut passages, &mut answer, on_text)?;
            }
        } else if !attachments.is_empty() {
            return Err(ChatError::NeedsLlm);
        } else if !passages.is_empty() {
            quotes::quote(&passages, embedder.as_deref(), &mut answer)?;
        }
        match answer.kind {
            Kind::Model => {}
            Kind::Quotes => on_text(&answer.answer),
            Kind::NothingFound => on_text((answer.answer = NOTHING_FOUND.to_owned(), NOTHING_FOUND).1),
        }
        for citation in answer.citations.iter_mut().filter(|citation| !passages[citation.number - 1].is_given) {
            citation.changed = index.has_changed(&citation.source)?;
        }
        self.emit(Event::Reply(&mut answer)).map(|()| answer)
    }

    /// `query` is the question, and becomes what it was widened to if it is a follow-up.
    fn retrieve(&self, query: &mut String, embedder: Option<&dyn BaseEmbedder>) -> Result<Vec<Hit>> {
        let Assistant { index, llm, narrow, relevance, model_judges, .. } = self.assistant;
        let relevant = |query: &str| -> Result<Vec<Hit>> {
            let hits = narrow(index.search(query).limit(CHUNKS)).explain().run()?;
            Ok(if (*model_judges && llm.is_some()) || relevance.holds(query, &hits, embedder)? {
                hits
            } else {
                Vec::new()
            })
        };
        let own = relevant(query)?;
        let Some(widened) = follow_up::widened(self.history, query, own.is_empty()) else { return Ok(own) };
        *query = widened;
        let hits = relevant(query)?;
        let most = hits.len().max(own.len());
        Ok(follow_up::interleaved(hits, own).into_iter().take(most).collect())
    }

    fn generate(
        &self,
        draft: &Draft,
        passages: &mut Vec<Passage>,
        answer: &mut Answer,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let (limits, most) = (draft.llm.limits(), self.assistant.most_rounds);
        let (mut budget, mut refusal, mut halvings) = (limits.context.saturating_sub(limits.output), None, 0);
        let marked = loop {
            let (request, tokens) = draft.fit(passages, budget).map_err(|error| refusal.take().unwrap_or(error))?;
            let rounds = Rounds { llm: draft.llm, most, budget, cancel: self.cancel, emit: &|event| self.emit(event) };
            match rounds.run(request, passages, answer, on_text) {
                // Once the model has been heard, tools may have run.
                Err(error @ ChatError::Llm(LlmError::ContextFull(_)))
                    if answer.kind != Kind::Model && halvings < MOST_HALVINGS =>
                {
                    (budget, refusal, halvings) = (tokens / 2, Some(error), halvings + 1);
                }
                marked => break marked?,
            }
        };
        if marked.text.trim().is_empty() && answer.reason != Reason::Refused {
            return Err(ChatError::EmptyReply);
        }
        verify::verify(marked, passages, answer);
        Ok(())
    }
}
