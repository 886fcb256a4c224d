//! The code of the README and the manual, in one program. A test checks that each of their lines is in an example.
//!
//! It works in the current folder, which must have a folder `docs` and a file `parts.jsonl`.

#![allow(unused_variables, reason = "the manual leaves it to the reader what to do with a result")]

use std::sync::Arc;

use ragstone::llms::BaseLLM;
use ragstone::{BoxError, Index};

#[rustfmt::skip]
fn main() -> Result<(), BoxError> {
    let registry = ragstone::registry();
    ragstone::isolate_loaders(&registry);

    let index = ragstone::Index::open(".ragstone")?;
    index.sync("./docs")?;
    let report = index.sync("./docs")?;
    for notice in &report.failed {
        eprintln!("{}: {}", notice.source, notice.reason);
    }
    for hit in index.search("how do I rotate keys?").limit(5).run()? {
        println!("{} {}", hit.location(), hit.text);
    }
    for hit in index.search("how do I rotate keys?").filter("ext = 'md'").limit(5).run()? {
        println!("{} {}", hit.location(), hit.text);
    }

    let options = serde_json::from_str(r#"{"id_field": "sku", "text_fields": ["name", "about"]}"#)?;
    index.with_options(options)?.sync("parts.jsonl")?;

    use ragstone::Record;
    let my_vector = vec![1.0; 384];
    index.add([
        Record::new("ticket-41", "The pump leaks at the seal.").with_title("Leak").with("team", "ops"),
        Record::new("ticket-42", "Rotate keys monthly.").with_vector(my_vector),
    ])?;
    let record = index.get("ticket-41")?;
    index.remove(["ticket-42"])?;

    use ragstone::Filter;
    let folder = "drafts";
    let filter = Filter::key("ext")
        .is_in(["md", "txt"])
        .and(Filter::key("year").ge(2024))
        .and(!Filter::key("path").under(folder));

    let index = ragstone::Index::options()
        .model("intfloat/e5-small-v2")
        .on_event(|event| println!("{event:?}"))
        .open(".ragstone")?;

    if std::env::args().any(|argument| argument == "--ollama") { with_a_model(Index::open(".ragstone")?) } else { Ok(()) }
}

#[rustfmt::skip]
fn with_a_model(index: Index) -> Result<(), BoxError> {
    let mut assistant = ragstone::chat::Assistant::new(&index);
    assistant.set_llm(ragstone::llms::Models::new(ragstone::registry()).open("ollama:llama3.2")?);
    let answer = assistant.ask("How do I rotate keys?")?;

    use ragstone::agents::schemars::{self, JsonSchema};
    use ragstone::agents::{Agent, Context, Toolbox, tool};
    #[derive(serde::Deserialize, JsonSchema)]
    struct Stock {
        /// The part's number.
        part: String,
    }
    let llm: Arc<dyn BaseLLM> = ragstone::llms::Models::new(ragstone::registry()).open("ollama:qwen3")?;
    let mut toolbox = Toolbox::new(&index)?;
    toolbox.add(tool("stock", "Count a part in stock.", |Stock { part }, _: &Context| Ok(format!("{part}: 4"))));
    let outcome = Agent::with_toolbox(toolbox)?.with_llm(llm).run("Can we repair the pump today?")?;
    Ok(())
}
