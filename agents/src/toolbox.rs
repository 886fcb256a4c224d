//! The plugins that are enabled, and their tools by name.

use std::any::Any;
use std::sync::Arc;

use ragstone_engine::{Index, ProviderSettings, caught};
use ragstone_llms::ToolSpec;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{AgentError, Result};
use crate::{Context, Plugin, Shared, Tool, ToolReply, configured, plugins};

/// What the providers of models allow.
const LONGEST_NAME: usize = 64;

/// Tools, with the plugins that they came from. Clones share the state of those that are enabled.
#[derive(Clone)]
pub struct Toolbox {
    shared: Shared,
    plugins: Vec<(String, Arc<dyn Plugin>)>,
    tools: Vec<(Listed, Arc<dyn Tool>)>,
}

/// A tool as it is listed. Its serde form is what `ragstone tools --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Listed {
    /// If another tool had its name first, its plugin's id stands before the name.
    #[serde(flatten)]
    pub spec: ToolSpec,
    /// Its plugin's id; empty for one that was [added](Toolbox::add) alone.
    pub plugin: String,
    /// Its plugin's version.
    pub version: String,
    /// Whether it is kept from models.
    pub hidden: bool,
}

impl Toolbox {
    /// With nothing in it.
    pub fn empty(index: &Index) -> Self {
        Self { shared: Shared { index: index.clone(), others: Vec::new() }, plugins: Vec::new(), tools: Vec::new() }
    }

    /// With the [configured](Self::configured_ids) plugins.
    pub fn new(index: &Index) -> Result<Self> {
        let mut toolbox = Self::empty(index);
        Self::configured_ids(index.provider_settings())?.iter().try_for_each(|id| toolbox.enable(id).map(drop))?;
        Ok(toolbox)
    }

    /// `index`, `skills`, and each plugin that the settings list, unless they say `enabled = false`.
    pub fn configured_ids(settings: &ProviderSettings) -> Result<Vec<String>> {
        configured::enabled::<dyn Plugin>(settings, &plugins::USUAL)
    }

    /// Lets the plugins that are enabled after this find `value`, by its name or its type.
    pub fn share<T: Any + Send + Sync>(&mut self, name: &str, value: Arc<T>) -> &mut Self {
        self.shared.others.push((name.to_owned(), value));
        self
    }

    /// Builds the registered plugin of this id from its settings, and starts it, unless it is enabled already.
    pub fn enable(&mut self, id: &str) -> Result<&mut Self> {
        if self.plugins.iter().all(|(other, _)| other != id) {
            let plugin = configured::build::<dyn Plugin>(&self.shared.index, id, &())?;
            for tool in plugin.start(&self.shared).map_err(|cause| AgentError::Plugin { id: id.to_owned(), cause })? {
                self.insert(tool, id, plugin.version(), plugin.is_hidden());
            }
            self.plugins.push((id.to_owned(), plugin));
        }
        Ok(self)
    }

    /// Drops a plugin and its tools.
    pub fn disable(&mut self, id: &str) -> &mut Self {
        self.plugins.retain(|(other, _)| other != id);
        self.tools.retain(|(listed, _)| listed.plugin != id);
        self
    }

    /// Adds a tool that has no plugin.
    pub fn add(&mut self, tool: Arc<dyn Tool>) -> &mut Self {
        self.insert(tool, "", String::new(), false);
        self
    }

    /// Every tool, hidden ones too.
    pub fn tools(&self) -> impl Iterator<Item = &Listed> {
        self.tools.iter().map(|(listed, _)| listed)
    }

    /// Calls a tool, on this thread. Null counts as no arguments.
    pub fn call(&self, name: &str, arguments: Value, context: &Context) -> Result<ToolReply> {
        let known = || self.tools().map(|listed| listed.spec.name.clone()).collect();
        let found = self.tools.iter().find(|(listed, _)| listed.spec.name == name);
        let (_, tool) = found.ok_or_else(|| AgentError::NoTool { name: name.to_owned(), known: known() })?;
        let arguments = match arguments {
            Value::Null => json!({}),
            Value::Object(_) => arguments,
            _ => return Err(AgentError::Arguments("they must be a JSON object".to_owned())),
        };
        let called = caught(|| tool.call(arguments, context));
        called.unwrap_or_else(|_| Err("the tool crashed".into())).map_err(|cause| match cause.downcast() {
            Ok(own) => *own,
            Err(cause) => AgentError::Tool(cause),
        })
    }

    /// The index that its plugins were given.
    pub fn index(&self) -> &Index {
        &self.shared.index
    }

    pub(crate) fn plugins(&self) -> impl Iterator<Item = &Arc<dyn Plugin>> {
        self.plugins.iter().map(|(_, plugin)| plugin)
    }

    /// What a model may call.
    pub(crate) fn visible(&self) -> Self {
        Self { tools: self.tools.iter().filter(|(listed, _)| !listed.hidden).cloned().collect(), ..self.clone() }
    }

    fn insert(&mut self, tool: Arc<dyn Tool>, plugin: &str, version: String, hidden: bool) {
        let mut spec = tool.spec();
        let numbered = (2..).map(|number| format!("{number}_{}", spec.name));
        let names = [spec.name.clone(), format!("{plugin}_{}", spec.name)].into_iter().chain(numbered);
        let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let mut names = names.map(|name| name.chars().map(allowed).take(LONGEST_NAME).collect::<String>());
        let name = names.find(|name| !name.is_empty() && self.tools().all(|other| other.spec.name != *name));
        spec.name = name.unwrap_or_default();
        self.tools.push((Listed { spec, plugin: plugin.to_owned(), version, hidden }, tool));
    }
}
