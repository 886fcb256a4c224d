//! Answers, as server-sent events.

use std::sync::Arc;

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use ragstone_chat::Answer;
use ragstone_engine::Mode;
use ragstone_llms::Cancel;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::search::filtered;
use super::within;
use crate::refusal::Refusal;
use crate::state::State;

const MOST_CHUNKS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AskRequest {
    #[schemars(length(min = 1))]
    question: String,
    /// How many chunks to look at; 8 by default.
    #[schemars(range(min = 1, max = MOST_CHUNKS))]
    k: Option<usize>,
    /// Searches only what passes.
    filter: Option<String>,
    mode: Option<Mode>,
    /// The earlier turns of a conversation, oldest first. An answer as it was sent is one.
    history: Option<Vec<Turn>>,
}

#[derive(Deserialize, JsonSchema)]
struct Turn {
    question: String,
    answer: String,
    /// What was searched for; by default the question.
    query: Option<String>,
}

/// Any number of `text` events, and then one `answer` or one `error`. The `data` of each is JSON.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "event", content = "data", rename_all = "lowercase")]
#[schemars(rename = "AskEvent", transform = data_as_text)]
pub(super) enum Event {
    /// The next piece of the answer.
    Text { text: String },
    /// The whole of it, with its citations.
    Answer(Box<Answer>),
    /// It broke off.
    Error(Refusal),
}

/// An event's data is a text that holds the JSON.
fn data_as_text(schema: &mut Schema) {
    for event in schema.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
        let data = &mut event["properties"]["data"];
        *data = json!({ "type": "string", "contentMediaType": "application/json", "contentSchema": data });
    }
}

/// Stops the model when the client has gone.
struct Listening(Cancel);

impl Drop for Listening {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) async fn ask(state: Arc<State>, request: AskRequest) -> Result<Response, Refusal> {
    let AskRequest { question, k, filter, mode, history } = request;
    let k = within("k", k.unwrap_or(8), 1..=MOST_CHUNKS)?;
    drop(filtered(state.index.search(&question), filter.as_deref()).checked()?);
    let turn = Arc::clone(&state.answers).try_acquire_owned().map_err(|_| Refusal::busy("answers"))?;
    let history = Vec::from_iter(history.into_iter().flatten().map(|turn| {
        let mut earlier = Answer::default();
        earlier.query = turn.query.unwrap_or_else(|| turn.question.clone());
        (earlier.question, earlier.answer) = (turn.question, turn.answer);
        earlier
    }));
    let (mut assistant, cancel) = (state.assistant.clone(), Cancel::default());
    assistant.set_search(move |search| filtered(search, filter.as_deref()).limit(k).mode(mode.unwrap_or_default()));

    // A reply is short, so a slow reader need not hold up the model.
    let ((sender, mut events), listening) = (mpsc::unbounded_channel(), Listening(cancel.clone()));
    tokio::task::spawn_blocking(move || {
        let mut on_text = |text: &str| _ = sender.send(Event::Text { text: text.to_owned() });
        let answer = assistant.reply(&history, &question, &cancel, &mut on_text);
        drop(turn);
        _ = sender.send(answer.map_or_else(|error| Event::Error(error.into()), |answer| Event::Answer(answer.into())));
    });
    // A failure before the first word still gets a status of its own.
    let first = match events.recv().await.ok_or_else(|| Refusal::internal("the request crashed"))? {
        Event::Error(refusal) => return Err(refusal),
        first => first,
    };
    let stream = tokio_stream::once(first).chain(UnboundedReceiverStream::new(events)).map(move |event| {
        let (_held, event) = (&listening, serde_json::to_value(event).map_err(axum::Error::new)?);
        sse::Event::default().event(event["event"].as_str().unwrap_or_default()).json_data(&event["data"])
    });
    Ok(Sse::new(stream).keep_alive(KeepAlive::default()).into_response())
}
