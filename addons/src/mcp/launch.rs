//! How the user's settings reach an add-on's program.

use std::cell::RefCell;
use std::num::NonZeroU64;

use ragstone_engine::Settings;
use ragstone_support::variables;
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::addon::{Addon, Variables};
use crate::error::Problem;
use crate::manifest::Kind;

const USUAL_SECONDS: u64 = 60;
/// A message quotes this many bytes from each end of what a program has said.
const QUOTED_END: usize = 400;
/// A setting or a variable whose name has one of these words is kept out of messages and digests.
const SECRET_WORDS: [&str; 5] = ["key", "apikey", "token", "secret", "password"];
/// Hiding a shorter one would garble ordinary words.
const SHORTEST_SECRET: usize = 6;

/// The settings that every add-on takes, and what they do.
pub(crate) const COMMON: [(&str, &str); 5] = [
    ("args", "More arguments for its program"),
    ("env", "A table of environment variables for its program"),
    ("log", "A file that its standard error is appended to"),
    ("start_seconds", "How long it may take to start"),
    ("timeout_seconds", "How long a call may go without an answer or progress"),
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    args: Vec<String>,
    env: Variables,
    log: Option<String>,
    start_seconds: Option<NonZeroU64>,
    timeout_seconds: Option<NonZeroU64>,
    #[serde(flatten)]
    own: Settings,
}

/// [`Options`] with every `${VAR}` replaced.
pub(super) struct Launch {
    pub words: Vec<String>,
    pub variables: Variables,
    pub log: Option<String>,
    pub start_seconds: u64,
    pub timeout_seconds: u64,
    secrets: Vec<String>,
}

impl Options {
    pub fn read(addon: &Addon, settings: &Settings) -> serde_json::Result<Self> {
        let known: Vec<_> =
            addon.manifest.settings.keys().map(String::as_str).chain(COMMON.map(|(name, _)| name)).collect();
        match settings.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(Error::custom(format!("it has no setting `{name}`; there are: {}", known.join(", ")))),
            None => serde_path_to_error::deserialize(settings).map_err(Error::custom),
        }
    }

    /// Sets a variable to a text in which nothing is replaced.
    pub fn with_variable(mut self, name: &str, text: &str) -> Self {
        self.env.insert(name.to_owned(), text.replace("${", "$${"));
        self
    }

    pub(super) fn launch(&self, addon: &Addon) -> Result<Launch, Problem> {
        let (mut all, mut secrets) = (serde_json::json!(self), Vec::new());
        expand(&mut all, false, addon, &mut secrets)?;
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        let Self { args, mut env, log, start_seconds, timeout_seconds, own } =
            Self::deserialize(all).map_err(|cause| Problem::Variable(cause.to_string()))?;
        let mut own = Value::Object(own);
        own.sort_all_objects();
        env.insert("RAGSTONE_SETTINGS".to_owned(), own.to_string());
        let seconds = |set: Option<NonZeroU64>| set.map_or(USUAL_SECONDS, NonZeroU64::get);
        Ok(Launch {
            words: [addon.manifest.command(), args].concat(),
            variables: env,
            log,
            start_seconds: seconds(start_seconds),
            timeout_seconds: seconds(timeout_seconds.or(addon.manifest.timeout_seconds)),
            secrets,
        })
    }
}

fn expand(value: &mut Value, is_secret: bool, addon: &Addon, secrets: &mut Vec<String>) -> Result<(), Problem> {
    match value {
        Value::String(text) => {
            // The agents' crate has done it for its own providers, and a value is not expanded twice.
            if !matches!(addon.manifest.kind, Kind::Plugin | Kind::Agent) {
                let found = RefCell::new(&mut *secrets);
                let note =
                    |name: &str, value: &String| found.borrow_mut().extend(names_secret(name).then(|| value.clone()));
                *text = variables::expand(text, |name| addon.variable(name).inspect(|value| note(name, value)))?;
            }
            secrets.extend(is_secret.then(|| text.clone()));
            secrets.extend(Url::parse(text).ok().and_then(|url| url.password().map(str::to_owned)));
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, is_secret, addon, secrets)),
        Value::Object(members) => members
            .iter_mut()
            .try_for_each(|(name, member)| expand(member, is_secret || names_secret(name), addon, secrets)),
        _ => Ok(()),
    }
}

fn names_secret(name: &str) -> bool {
    name.to_lowercase().split(['_', '-']).any(|word| SECRET_WORDS.contains(&word))
}

impl Launch {
    pub fn without_secrets(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"))
    }

    /// `problem` with the program's own words kept short, and without any key that they quote.
    pub fn presentable(&self, mut problem: Problem) -> Problem {
        use Problem::{Answer, Crashed, Refused, Rubbish};

        if let Crashed(text) | Rubbish(text) | Refused(text) | Answer { cause: text, .. } = &mut problem {
            *text = self.without_secrets(text);
            if text.len() > 2 * QUOTED_END {
                let [head, tail] = [QUOTED_END, text.len() - QUOTED_END].map(|at| text.floor_char_boundary(at));
                text.replace_range(head..tail, " ... ");
            }
        }
        problem
    }
}
