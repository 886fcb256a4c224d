//! The tools by which a model keeps notes.

use std::sync::{Arc, OnceLock};

use ragstone_engine::BoxError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::memory::DEFAULT_MEMORY;
use crate::{AgentError, BaseMemory, Context, Plugin, Shared, Tool, configured, tool};

const LONGEST_KEY: usize = 100;
const KEYS_IN_PROMPT: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Notes {
    provider: Option<String>,
    #[serde(skip)]
    memory: OnceLock<Arc<dyn BaseMemory>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remember {
    /// A short name. A note of the same name is replaced.
    key: String,
    /// What to keep.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// The note's name. Without it, all names are listed.
    key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    /// The note's name.
    key: String,
}

impl Plugin for Notes {
    fn start(&self, Shared { index, .. }: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let memory =
            configured::build::<dyn BaseMemory>(index, self.provider.as_deref().unwrap_or(DEFAULT_MEMORY), index)?;
        let [written, read, deleted] = [(); 3].map(|()| Arc::clone(self.memory.get_or_init(|| Arc::clone(&memory))));
        let remember = move |Remember { key, text }, _: &Context| match key.len() {
            1..=LONGEST_KEY => written.write(&key, &text).map(|()| "Kept."),
            _ => Err(AgentError::Arguments(format!("`key` must have 1 to {LONGEST_KEY} bytes")).into()),
        };
        let recall = move |Recall { key }, _: &Context| match key {
            Some(key) => Ok(read.read(&key)?.ok_or("there is no such note")?),
            None => Ok(serde_json::to_string(&read.keys()?)?),
        };
        let forget = move |Forget { key }, _: &Context| {
            Ok(deleted.delete(&key)?.then_some("Forgotten.").ok_or("there is no such note")?)
        };
        Ok(vec![
            tool("remember", "Keep a note for later tasks.", remember),
            tool("recall", "Read a note that was kept earlier, or list them.", recall),
            tool("forget", "Delete a note.", forget),
        ])
    }

    fn prompt(&self) -> String {
        let keys = self.memory.get().and_then(|memory| memory.keys().ok()).unwrap_or_default();
        let some = serde_json::json!(keys[..keys.len().min(KEYS_IN_PROMPT)]);
        if keys.is_empty() { String::new() } else { format!("You have notes that you can recall, among them: {some}") }
    }
}
