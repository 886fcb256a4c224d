//! How the user's settings reach an add-on's program.

use std::cell::RefCell;
use std::num::NonZeroU64;

use ragstone_engine::Settings;
use ragstone_support::text::without_secrets;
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
/// A setting or a variable whose name has one of these words is kept out of messages.
const SECRET_WORDS: [&str; 5] = ["key", "apikey", "token", "secret", "password"];
/// A digest leaves out fewer, since a `sort_key` or a `pad_token` changes the answers. It takes these as whole names or endings.
const CREDENTIALS: [&str; 8] =
    ["api_key", "apikey", "access_key", "secret_key", "access_token", "auth_token", "secret", "password"];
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
    /// Each with the name that it has.
    secrets: Vec<(String, String)>,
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
        expand(&mut all, None, addon, &mut secrets)?;
        secrets.retain(|(_, secret)| secret.len() >= SHORTEST_SECRET);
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

fn expand(
    value: &mut Value,
    secret: Option<&str>,
    addon: &Addon,
    secrets: &mut Vec<(String, String)>,
) -> Result<(), Problem> {
    match value {
        Value::String(text) => {
            // The agents' crate has done it for its own providers, and a value is not expanded twice.
            if !matches!(addon.manifest.kind, Kind::Plugin | Kind::Agent) {
                let found = RefCell::new(&mut *secrets);
                let note = |name: &str, value: &String| {
                    found.borrow_mut().extend(names_secret(name).then(|| (name.to_owned(), value.clone())))
                };
                *text = variables::expand(text, |name| addon.variable(name).inspect(|value| note(name, value)))?;
            }
            secrets.extend(secret.map(|name| (name.to_owned(), text.clone())));
            secrets.extend(
                Url::parse(text).ok().and_then(|url| Some(("password".to_owned(), url.password()?.to_owned()))),
            );
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, secret, addon, secrets)),
        Value::Object(members) => members.iter_mut().try_for_each(|(name, member)| {
            expand(member, secret.or(names_secret(name).then_some(name)), addon, secrets)
        }),
        _ => Ok(()),
    }
}

fn names_secret(name: &str) -> bool {
    name.to_lowercase().split(['_', '-']).any(|word| SECRET_WORDS.contains(&word))
}

impl Launch {
    /// `text` without what is surely a credential, which may change while the answers stay the same.
    pub fn without_credentials(&self, text: &str) -> String {
        self.without(text, |name| {
            let (is_variable, name) = (!name.contains(char::is_lowercase), name.to_lowercase().replace('-', "_"));
            is_variable || ["key", "token"].contains(&&*name) || CREDENTIALS.iter().any(|end| name.ends_with(end))
        })
    }

    fn without(&self, text: &str, is_meant: impl Fn(&str) -> bool) -> String {
        let secrets = self.secrets.iter().filter(|(name, _)| is_meant(name));
        without_secrets(text, secrets.map(|(_, secret)| secret.as_str()), "[key]")
    }

    /// `problem` with the program's own words kept short, and without any key that they quote.
    pub fn presentable(&self, mut problem: Problem) -> Problem {
        use Problem::{Answer, Crashed, Refused, Rubbish};

        if let Crashed(text) | Rubbish(text) | Refused(text) | Answer { cause: text, .. } = &mut problem {
            *text = self.without(text, |_| true);
            if text.len() > 2 * QUOTED_END {
                let [head, tail] = [QUOTED_END, text.len() - QUOTED_END].map(|at| text.floor_char_boundary(at));
                text.replace_range(head..tail, " ... ");
            }
        }
        problem
    }
}
