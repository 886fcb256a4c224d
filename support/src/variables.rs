//! `${VAR}` in settings, so that a key can stay out of the settings file.

use serde_json::Value;

/// Why a setting cannot be expanded. No message quotes the setting, which may be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VariableError {
    /// The variable has no value and no default.
    #[error("the environment variable {0} is not set; set it, or give a default as in ${{{0}:-text}}")]
    Unset(String),
    /// A `${` starts no reference.
    #[error("`${{` must be followed by a variable's name and `}}`; write `$${{` for those two characters")]
    Malformed,
}

/// Expands every string within `value` from the environment.
pub fn expand_all(value: &mut Value) -> Result<(), VariableError> {
    match value {
        Value::String(text) => expand(text, from_environment).map(|expanded| *text = expanded),
        Value::Array(items) => items.iter_mut().try_for_each(expand_all),
        Value::Object(members) => members.values_mut().try_for_each(expand_all),
        _ => Ok(()),
    }
}

/// An environment variable's value, unless that is empty.
pub fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Replaces each `${NAME}` and `${NAME:-default}` with what `variable` gives, usually [`from_environment`].
///
/// `$${` stands for `${`, any other `$` for itself, and values are not expanded again.
pub fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, VariableError> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (reference, after) = after.split_once('}').ok_or(VariableError::Malformed)?;
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, text)| (name, Some(text)));
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(VariableError::Malformed);
        }
        let value = variable(name).or_else(|| default.map(str::to_owned));
        expanded.push_str(&value.ok_or_else(|| VariableError::Unset(name.to_owned()))?);
        rest = after;
    }
    Ok(expanded + rest)
}
