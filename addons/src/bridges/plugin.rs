//! A plugin: whatever tools an MCP server has.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ragstone_agents::{Context, Plugin, Shared, Tool, ToolReply};
use ragstone_engine::{BoxError, Provider};
use ragstone_llms::ToolSpec;
use rmcp::model::{ContentBlock, ResourceContents};
use serde_json::Value;

use crate::addon::Addon;
use crate::mcp::{Offer, Program, Watch};

pub(super) fn provider(addon: &Arc<Addon>) -> Provider<dyn Plugin> {
    super::provider::<dyn Plugin>(addon, |addon, options, ()| {
        Ok(Arc::new(Server { program: Arc::new(Program::new(addon, &options)), instructions: OnceLock::new() }))
    })
}

struct Server {
    program: Arc<Program>,
    instructions: OnceLock<String>,
}

struct Offered {
    program: Arc<Program>,
    spec: ToolSpec,
}

impl Plugin for Server {
    fn start(&self, _shared: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        // Registering it gave the warning, and an agent can do without it.
        if self.program.addon.glance().is_err() {
            return Ok(Vec::new());
        }
        let Offer { tools, instructions } = self.program.turn(Watch::default())?.offer()?.clone();
        self.instructions.get_or_init(|| instructions);
        let offered = |tool: rmcp::model::Tool| -> Arc<dyn Tool> {
            let mut schema = Arc::unwrap_or_clone(tool.input_schema);
            // Some providers of models refuse a `$schema`, and some an object without `properties`.
            schema.remove("$schema");
            schema.entry("properties").or_insert(Value::Object(Default::default()));
            let description = tool.description.map(String::from).or(tool.title).unwrap_or_default();
            let spec = ToolSpec { name: tool.name.into(), description, parameters: schema.into() };
            Arc::new(Offered { program: Arc::clone(&self.program), spec })
        };
        Ok(tools.into_iter().map(offered).collect())
    }

    fn version(&self) -> String {
        self.program.addon.manifest.version.to_string()
    }

    fn prompt(&self) -> String {
        self.instructions.get().cloned().unwrap_or_default()
    }
}

impl Tool for Offered {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call(&self, arguments: Value, context: &Context) -> Result<ToolReply, BoxError> {
        let result = self.program.turn(Watch::until(&context.cancel))?.call(&self.spec.name, arguments)?;
        let keep = |media_type: &str, data: &str| -> Result<String, BoxError> {
            let bytes =
                BASE64_STANDARD.decode(data).map_err(|cause| self.program.wrong_answer(&self.spec.name, cause))?;
            Ok(format!("({media_type}, stored as {})", context.resources.add(&self.spec.name, media_type, bytes)?))
        };
        let shown = |block| match block {
            ContentBlock::Text(block) => Ok(block.text),
            ContentBlock::Image(image) => keep(&image.mime_type, &image.data),
            ContentBlock::Audio(audio) => keep(&audio.mime_type, &audio.data),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => Ok(text),
                ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                    keep(mime_type.as_deref().unwrap_or("application/octet-stream"), &blob)
                }
                other => Ok(serde_json::to_string(&other)?),
            },
            other => Ok(serde_json::to_string(&other)?),
        };
        Ok(match result.structured_content {
            Some(structured) if result.content.is_empty() => structured.to_string().into(),
            _ => result.content.into_iter().map(shown).collect::<Result<Vec<_>, _>>()?.join("\n").into(),
        })
    }
}
