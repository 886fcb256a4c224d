//! Tells the model which skills there are, and lets it read one.

use std::sync::{Arc, OnceLock};

use ragstone_engine::BoxError;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::skills::DEFAULT_LOADER;
use crate::{Context, Plugin, Shared, SkillLoader, Tool, configured, tool};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Skills {
    provider: Option<String>,
    #[serde(skip)]
    prompt: OnceLock<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Use {
    /// The skill's name.
    name: String,
    /// A file that its instructions refer to, to read in their place.
    file: Option<String>,
}

impl Plugin for Skills {
    fn start(&self, Shared { index, .. }: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let loader =
            configured::build::<dyn SkillLoader>(index, self.provider.as_deref().unwrap_or(DEFAULT_LOADER), index)?;
        let lines =
            String::from_iter(loader.list()?.iter().map(|skill| format!("\n- {}: {}", skill.name, skill.description)));
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        self.prompt.get_or_init(|| {
            format!("Where one of the user's skills fits the task, read it with use_skill and follow it:{lines}")
        });
        let read =
            move |Use { name, file }, _: &Context| loader.read(&name, file.as_deref().filter(|file| !file.is_empty()));
        Ok(vec![tool("use_skill", "Read the instructions of a skill.", read)])
    }

    fn prompt(&self) -> String {
        self.prompt.get().cloned().unwrap_or_default()
    }
}
