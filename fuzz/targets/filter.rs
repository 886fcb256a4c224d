//! A filter is refused with a message, or else prints as one that means the same.

#![no_main]

use ragstone_engine::Filter;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let filter = match Filter::parse(text) {
        Ok(filter) => filter,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let printed = Filter::parse(&filter.to_string()).unwrap_or_else(|error| panic!("{filter}: {error}"));
    for value in [json!("a/b.md"), json!(["", 2, true]), json!(-0.5), json!("2025-01-31T09:30:00Z"), json!({ "b": 1 })]
    {
        let metadata = [("a".to_owned(), value)].into_iter().collect();
        assert_eq!(printed.matches(&metadata), filter.matches(&metadata), "{filter}");
    }
    _ = filter.check_keys(&["a".to_owned(), "path".to_owned()]).map_err(|error| error.to_string());
});
