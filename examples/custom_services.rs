//! A search engine, an auth provider, a skill loader and a memory of your own, behind the built-in tools.
//!
//! `cargo run --features agents --example custom_services`

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ragstone::agents::{Auth, AuthProvider, BaseMemory, Context, Plugin, Skill, SkillLoader, Toolbox};
use ragstone::web::{BaseWebSearch, WebError, WebResult};
use ragstone::{BoxError, Index, Provider, Settings};
use serde_json::json;

const MANUALS: &str = "https://manuals.example/";

fn manuals(query: &str, limit: usize, offset: usize) -> Result<Vec<WebResult>, WebError> {
    let found = ["pump", "valve"].into_iter().filter(|part| query.contains(part)).skip(offset).take(limit);
    Ok(found.map(|part| WebResult { url: format!("{MANUALS}{part}"), ..WebResult::default() }).collect())
}

fn sign_in(url: &str) -> Result<Vec<(String, String)>, BoxError> {
    Ok(Vec::from_iter(url.starts_with(MANUALS).then(|| ("x-team".to_owned(), "maintenance".to_owned()))))
}

struct HouseRules;

impl SkillLoader for HouseRules {
    fn list(&self) -> Result<Vec<Skill>, BoxError> {
        Ok(vec![Skill { name: "report".to_owned(), description: "How to write a report".to_owned() }])
    }

    fn read(&self, name: &str, _file: Option<&str>) -> Result<String, BoxError> {
        Ok((name == "report").then_some("Lead with the fault.").ok_or("there is no such skill")?.to_owned())
    }
}

#[derive(Default)]
struct Scratchpad(Mutex<BTreeMap<String, String>>);

impl Scratchpad {
    fn notes(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl BaseMemory for Scratchpad {
    fn keys(&self) -> Result<Vec<String>, BoxError> {
        Ok(self.notes().keys().cloned().collect())
    }

    fn read(&self, key: &str) -> Result<Option<String>, BoxError> {
        Ok(self.notes().get(key).cloned())
    }

    fn write(&self, key: &str, text: &str) -> Result<(), BoxError> {
        self.notes().insert(key.to_owned(), text.to_owned());
        Ok(())
    }

    fn delete(&self, key: &str) -> Result<bool, BoxError> {
        Ok(self.notes().remove(key).is_some())
    }
}

fn results() -> Result<Vec<String>, BoxError> {
    let mut registry = ragstone::registry();
    registry.register(Provider::<dyn BaseWebSearch>::plain("mine", |()| Ok(Arc::new(manuals))));
    registry.register(Provider::<dyn AuthProvider>::plain("mine", |()| Ok(Arc::new(sign_in))));
    registry.register(Provider::<dyn SkillLoader>::plain("mine", |_| Ok(Arc::new(HouseRules))));
    registry.register(Provider::<dyn BaseMemory>::plain("mine", |_| Ok(Arc::new(Scratchpad::default()))));
    // What the settings list is on.
    let mut options = Index::options().registry(registry).settings::<dyn AuthProvider>("mine", Settings::new());
    for plugin in ["web", "skills", "memory"] {
        options = options.settings::<dyn Plugin>(plugin, Settings::from_iter([("provider".to_owned(), json!("mine"))]));
    }
    let index = options.store("memory").open(".ragstone")?;
    let toolbox = Toolbox::new(&index)?;
    let call = |name, arguments| toolbox.call(name, arguments, &Context::default()).map(|reply| reply.text);
    call("remember", json!({ "key": "crew", "text": "The night crew has the key." }))?;
    Ok(vec![
        call("web_search", json!({ "query": "pump seals" }))?,
        format!("{:?}", Auth::new(&index)?.headers("https://manuals.example/pump")?),
        call("use_skill", json!({ "name": "report" }))?,
        call("recall", json!({ "key": "crew" }))?,
    ])
}

fn main() -> Result<(), BoxError> {
    println!("{}", results()?.join("\n"));
    Ok(())
}

#[test]
fn the_built_in_tools_use_them() -> Result<(), BoxError> {
    let results = results()?;
    assert!(results[0].contains("https://manuals.example/pump") && results[1].contains("maintenance"), "{results:?}");
    assert_eq!(results[2..], ["Lead with the fault.", "The night crew has the key."]);
    Ok(())
}
