//! `ragstone tools`

use std::path::PathBuf;

use console::style;
use ragstone::agents::{self, Listed};
use serde_json::Value;

use super::agent::save_all;
use crate::context::Context;
use crate::failure::Outcome;
use crate::terminal::{safe, safe_line};
use crate::tooling::ToolChoice;

/// List the tools that an agent has, or call one
#[derive(clap::Args)]
pub struct Arguments {
    /// The tool to call
    name: Option<String>,
    /// Its arguments, as a JSON object
    #[arg(default_value = "{}", value_name = "JSON", value_parser = |text: &str| text.parse::<Value>())]
    arguments: Value,
    /// Save its large results in this folder
    #[arg(long, value_name = "DIR", requires = "name")]
    save: Option<PathBuf>,
    #[command(flatten)]
    tools: ToolChoice,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let toolbox = self.tools.toolbox(context)?;
        let Some(name) = &self.name else { return toolbox.tools().try_for_each(|tool| list(context, tool)) };
        let call = agents::Context::default();
        let reply = toolbox.call(name, self.arguments, &call)?;
        context.progress.clear();
        if context.json { context.out.json(&reply) } else { context.out.line(safe(&reply.render(&mut Vec::new()))) }?;
        save_all(&call.resources.all(), self.save.as_deref())
    }
}

fn list(context: &mut Context, tool: &Listed) -> Outcome {
    if context.json {
        return context.out.json(tool);
    }
    let parameters = tool.spec.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let call = format!("{}({})", tool.spec.name, Vec::from_iter(parameters.map(String::as_str)).join(", "));
    let from = format!("{} {}{}", tool.plugin, tool.version, if tool.hidden { ", hidden" } else { "" });
    context.out.line(format_args!("{}  {}", style(safe_line(&call)).cyan().bold(), style(safe_line(&from)).dim()))?;
    context.out.line(format_args!("    {}", safe_line(tool.spec.description.trim().lines().next().unwrap_or_default())))
}
