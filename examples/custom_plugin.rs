//! A plugin with a tool that keeps state, an agent that needs no model, a tracer and an output processor.
//!
//! `cargo run --features agents --example custom_plugin`

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use ragstone::agents::schemars::{self, JsonSchema};
use ragstone::agents::{
    Agent, BaseAgent, Context, OutputProcessor, Plugin, Shared, Step, Tool, Toolbox, Trace, Tracer, tool,
};
use ragstone::chat::Answer;
use ragstone::llms::{Delta, Finish, LlmError, Role, ToolCall};
use ragstone::{BoxError, Index, Provider, Settings};
use serde::Deserialize;

/// Its fields are its settings: `[plugin.tickets]`.
#[derive(Deserialize)]
struct Tickets {
    first: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Open {
    /// What is wrong, in a line.
    title: String,
}

impl Plugin for Tickets {
    fn start(&self, _: &Shared) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        let next = AtomicU32::new(self.first.unwrap_or(1));
        let open =
            move |Open { title }, _: &Context| Ok(format!("ticket {}: {title}", next.fetch_add(1, Ordering::SeqCst)));
        Ok(vec![tool("open_ticket", "Open a ticket for the maintenance crew.", open)])
    }
}

/// Opens a ticket for the task, and reports the result. `step.ask` would leave a step to the user's model.
struct Clerk;

impl BaseAgent for Clerk {
    fn step(&self, step: &Step, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        let Some(last) = step.request.messages.last() else { return Ok(Finish::default()) };
        let arguments = serde_json::json!({ "title": last.content }).to_string();
        sink(match last.role {
            Role::Tool => Delta::Text(last.content.clone()),
            _ => Delta::ToolCall(ToolCall { name: "open_ticket".to_owned(), arguments, ..ToolCall::default() }),
        });
        Ok(Finish::default())
    }
}

fn sign(answer: &mut Answer) -> Result<(), BoxError> {
    answer.answer += " (automatic)";
    Ok(())
}

fn clerk() -> Result<Agent, BoxError> {
    let mut registry = ragstone::registry();
    registry.register(Provider::<dyn Plugin>::new("tickets", |tickets: Tickets, ()| Ok(Arc::new(tickets))));
    registry.register(Provider::<dyn BaseAgent>::plain("clerk", |()| Ok(Arc::new(Clerk))));
    let show = |run: &str, trace: &Trace| eprintln!("{run} {trace:?}");
    registry.register(Provider::<dyn Tracer>::plain("show", move |()| Ok(Arc::new(show))));
    registry.register(Provider::<dyn OutputProcessor>::plain("sign", |()| Ok(Arc::new(sign))));

    // The command reads these from the user's file: `[tracer.show]` and `[processor.sign]`.
    let options = Index::options().registry(registry).store("memory");
    let options = options.settings::<dyn Tracer>("show", Settings::new());
    let index = options.settings::<dyn OutputProcessor>("sign", Settings::new()).open(".ragstone")?;
    let mut toolbox = Toolbox::empty(&index);
    toolbox.enable("tickets")?;
    Ok(Agent::with_toolbox(toolbox)?.with_provider("clerk")?)
}

fn main() -> Result<(), BoxError> {
    println!("{}", clerk()?.run("the pump leaks")?.answer.answer);
    Ok(())
}

#[test]
fn each_run_opens_the_next_ticket() -> Result<(), BoxError> {
    let clerk = clerk()?;
    assert_eq!(clerk.run("the pump leaks")?.answer.answer, "ticket 1: the pump leaks (automatic)");
    assert_eq!(clerk.run("so does the roof")?.answer.answer, "ticket 2: so does the roof (automatic)");
    Ok(())
}
