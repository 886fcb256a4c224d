use std::sync::{Arc, Mutex};

use ragstone::chat::{Assistant, ChatError, Event, Flow, Passage, Template};
use ragstone::llms::{Cancel, ToolSpec};
use serde_json::json;

use super::{PUMPS, QUESTION, Scripted, assistant, indexed, sources};

const TURN: &str = "input context system_prompt tools request tool_call tool_result request reply end";

fn name(event: &Event) -> String {
    json!(event)["event"].as_str().unwrap().to_owned()
}

/// Gives the names of the events that have reached a new listener since it was last called.
fn heard(assistant: &mut Assistant) -> impl Fn() -> String + use<> {
    let names = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&names);
    assistant.listen(move |event: &mut Event| (kept.lock().unwrap().push(name(event)), Flow::Continue).1);
    move || std::mem::take(&mut *names.lock().unwrap()).join(" ")
}

#[test]
fn events_come_in_order_and_a_listener_can_change_each() {
    let (_project, index) = indexed(&PUMPS);
    let (mut assistant, llm) = assistant(&index, Scripted::new(999, &["call clok", "At noon [1]."]));
    assistant.listen(|event: &mut Event| {
        match event {
            Event::Input(question) => **question = question.replace("thing", "pump"),
            Event::Context(passages) => passages.insert(0, Passage::new("memo", "Service is at noon.")),
            Event::SystemPrompt(system) => **system = "Be brief.".to_owned(),
            Event::Tools(tools) => {
                tools.push(ToolSpec { name: "clock".into(), description: "Time".into(), parameters: json!({}) })
            }
            Event::Request(request) => request.max_tokens = Some(7),
            Event::ToolCall(call) => call.name = "clock".to_owned(),
            Event::ToolResult(call, result) => **result = Some(format!("{} says noon", call.name).into()),
            Event::Reply(answer) => answer.answer += " Bye.",
            _ => {}
        }
        Flow::Continue
    });
    let heard = heard(&mut assistant);
    let answer = assistant.ask("When is the thing serviced?").unwrap();
    assert_eq!(
        (heard(), &*answer.question, &*answer.answer, sources(&answer)),
        (TURN.to_owned(), QUESTION, "At noon [1]. Bye.", vec![(1, "memo")])
    );
    let last = llm.requests().pop().unwrap();
    assert_eq!((&*last.messages[0].content, &*last.tools[0].name, last.max_tokens), ("Be brief.", "clock", Some(7)));
    assert_eq!(llm.prompt(), "clock says noon");

    assistant.set_template(Template::default()).unwrap().set_llm(None).ask(QUESTION).unwrap();
    assert_eq!(heard(), "settings_changed models_changed input context reply end");
}

#[test]
fn a_listener_can_stop_later_ones_or_cancel_the_turn_at_any_event() {
    let (_project, index) = indexed(&PUMPS);
    for (target, flow) in
        TURN.split(' ').filter(|name| *name != "end").flat_map(|name| [(name, Flow::Handled), (name, Flow::Cancel)])
    {
        let (mut assistant, llm) = assistant(&index, Scripted::new(999, &["call clock", "Noon."]));
        assistant.listen(move |event: &mut Event| if name(event) == target { flow } else { Flow::Continue });
        let heard = heard(&mut assistant);
        let (outcome, names) = (assistant.ask(QUESTION), TURN.split(' '));
        if flow == Flow::Handled {
            assert_eq!(
                (outcome.is_ok(), heard()),
                (true, Vec::from_iter(names.filter(|name| *name != target)).join(" "))
            );
            assert_eq!(llm.prompt(), "error: there is no tool `clock`");
        } else {
            let before = Vec::from_iter(names.take_while(|name| *name != target));
            assert!(matches!(outcome, Err(ChatError::Cancelled)), "{outcome:?}");
            assert_eq!(llm.requests().len(), before.iter().filter(|name| **name == "request").count());
            assert_eq!(heard(), [&before[..], &["stop", "end"]].concat().join(" "));
        }
    }
}

#[test]
fn the_user_can_stop_a_reply_and_a_model_cannot_call_tools_for_ever() {
    let (_project, index) = indexed(&PUMPS);
    let mut assistant =
        assistant(&index, Scripted::new(999, &[&["A long reply that goes on."], &["call clock"; 8][..]].concat())).0;
    let (heard, cancel, mut pieces) = (heard(&mut assistant), Cancel::default(), 0);
    let outcome = assistant.reply(&[], QUESTION, &cancel, &mut |_| (pieces += 1, cancel.cancel()).1);
    assert!(matches!(outcome, Err(ChatError::Cancelled)) && pieces == 1, "{outcome:?}");
    assert_eq!(heard(), "input context system_prompt tools request stop end");
    assert!(
        matches!(assistant.ask(QUESTION), Err(ChatError::ToolRounds(8)))
            && heard().ends_with("tool_result request end")
    );
}
