//! The YAML or TOML block at the top of a Markdown file.

use ragstone_engine::Metadata;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

/// Aliases may make YAML this many times as large as it is written, with each node counted as [`NODE_BYTES`].
const MOST_GROWTH: usize = 16;
const NODE_BYTES: usize = 4;

/// If `text` has front matter: where that ends, and its keys or what is wrong with it.
pub(super) fn read(text: &str) -> Option<(usize, Result<Metadata, String>)> {
    let (opening, rest) = text.trim_start().split_once('\n')?;
    let is_yaml = match opening.trim_end() {
        "---" => true,
        "+++" => false,
        _ => return None,
    };
    let closes = |line: &str| line.trim_end() == opening.trim_end() || (is_yaml && line.trim_end() == "...");
    let length = rest.split_inclusive('\n').take_while(|line| !closes(line)).map(str::len).sum();
    let (block, after) = rest.split_at(length);
    let end = text.len() - after.len() + after.split_inclusive('\n').next()?.len();

    match if is_yaml { yaml(block) } else { toml(block) } {
        Ok(Value::Object(keys)) => Some((end, Ok(keys))),
        _ if block.trim().is_empty() => Some((end, Ok(Metadata::new()))),
        Err(cause) if !is_yaml || starts_with_key(block) => Some((end, Err(cause))),
        // Prose between two rules.
        _ => None,
    }
}

fn starts_with_key(block: &str) -> bool {
    block.split_once(':').is_some_and(|(key, _)| !key.contains(char::is_whitespace))
}

fn yaml(block: &str) -> Result<Value, String> {
    let most = block.len().saturating_mul(MOST_GROWTH);
    // `no` is Norwegian and `007` is a code, as in YAML 1.2 and in what people mean.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        // A short hash such as 3e10234 looks like a number, and must not cost the other keys.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_total_scalar_bytes: most, max_nodes: most / NODE_BYTES },
    };
    serde_saphyr::from_str_with_options(&with_long_ids_quoted(block), options).map_err(|cause| format!("YAML: {cause}"))
}

/// JSON has no number for them, and one such would cost all the keys.
fn with_long_ids_quoted(block: &str) -> String {
    let quoted = |line: &str| {
        let (key, id) = line.trim_end().rsplit_once(": ")?;
        (id.parse::<u128>().is_ok() && id.parse::<u64>().is_err()).then(|| format!("{key}: '{id}'\n"))
    };
    block.split_inclusive('\n').map(|line| quoted(line).unwrap_or_else(|| line.to_owned())).collect()
}

fn toml(block: &str) -> Result<Value, String> {
    block.parse::<toml::Table>().map(|table| json(table.into())).map_err(|cause| format!("TOML: {}", cause.message()))
}

/// Dates become text, as they are from YAML. The parser bounds the nesting.
fn json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, json(value))).collect(),
    }
}
