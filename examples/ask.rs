//! A language model of your own, and a listener that offers it a tool.
//!
//! `cargo run --features chat --example ask -- FOLDER QUESTION`

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use ragstone::chat::{Answer, Assistant, Event, Flow};
use ragstone::llms::{BaseLLM, Cancel, Delta, Finish, Limits, LlmError, Models, Request, Role, ToolCall, ToolSpec};
use ragstone::{Index, Provider};

/// Calls the first tool that it is offered, and repeats the result.
struct Parrot;

impl BaseLLM for Parrot {
    fn limits(&self) -> Limits {
        Limits { context: 8192, output: 256, tools: true }
    }

    fn generate(&self, request: &Request, cancel: &Cancel, sink: &mut dyn FnMut(Delta)) -> Result<Finish, LlmError> {
        cancel.check()?;
        sink(match (request.messages.last(), request.tools.first()) {
            (Some(last), _) if last.role == Role::Tool => Delta::Text(format!("{} [1].", last.content)),
            (_, Some(tool)) => Delta::ToolCall(ToolCall { name: tool.name.clone(), ..ToolCall::default() }),
            _ => Delta::Text("I have no tool.".to_owned()),
        });
        Ok(Finish::default())
    }
}

fn system_tool(event: &mut Event) -> Flow {
    match event {
        Event::Tools(tools) => tools.push(ToolSpec {
            name: "system".to_owned(),
            description: "Names the user's operating system".to_owned(),
            parameters: serde_json::json!({ "type": "object" }),
        }),
        Event::ToolResult(call, result) if call.name == "system" => **result = Some(std::env::consts::OS.into()),
        _ => {}
    }
    Flow::Continue
}

fn ask(folder: &Path, question: &str) -> Result<Answer, Box<dyn Error>> {
    let mut registry = ragstone::registry();
    registry.register(Provider::<dyn BaseLLM>::plain("parrot", |_| Ok(Arc::new(Parrot))));
    let index = Index::options().store("memory").model("none").open(folder.join(".ragstone"))?;
    index.sync(folder)?;
    Ok(Assistant::new(&index).set_llm(Models::new(registry).open("parrot")?).listen(system_tool).ask(question)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, question] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give FOLDER QUESTION".into());
    };
    let answer = ask(folder.as_ref(), question)?;
    println!("{}", answer.answer);
    answer.citations.iter().for_each(|citation| println!("[{}] {}", citation.number, citation.location));
    Ok(())
}

#[test]
fn the_model_gets_the_result_of_the_tool() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("install.md"), "The installer depends on the system.")?;
    let answer = ask(folder.path(), "Which installer?")?;
    assert_eq!((answer.answer, &*answer.citations[0].source), (format!("{} [1].", std::env::consts::OS), "install.md"));
    Ok(())
}
