use serde_json::{Value, json};

use crate::load;

#[test]
fn front_matter_is_metadata_and_lines_are_the_files_own() {
    let yaml = "---\ntitle: Pumps\ntags: [a, b]\ndate: 2025-01-31\nlang: no\nrank: 3\n---\n";
    let toml = "+++\ntitle = 'Pumps'\ntags = ['a', 'b']\ndate = 2025-01-31\nlang = 'no'\nrank = 3\n+++\n";
    for front_matter in [yaml, toml] {
        let loaded = load("a.md", format!("{front_matter}\nOpen the valve.\n"));
        let expected = json!({"title": "Pumps", "tags": ["a", "b"], "date": "2025-01-31", "lang": "no", "rank": 3});
        assert_eq!(Value::Object(loaded.documents[0].metadata.clone()), expected);
        assert_eq!(loaded.places(), ["9-9 "]);
        assert_eq!(loaded.chunks()[0].indexed_text(), "Pumps\nOpen the valve.");
    }
}

#[test]
fn what_only_looks_like_front_matter_stays_text() {
    for text in ["---\n\nSome prose.\n\n---\nMore.", "---\nkey: never closed\n"] {
        let loaded = load("a.md", text);
        assert_eq!((loaded.text().as_str(), loaded.skipped.len()), (text, 0));
    }
}

#[test]
fn broken_front_matter_is_reported_and_loses_nothing() {
    let text = "---\ntitle: [unclosed\n---\nBody.";
    let loaded = load("a.md", text);
    assert_eq!((loaded.text().as_str(), loaded.places()), (text, vec!["1-4 ".to_owned()]));
    assert!(loaded.skipped[0].contains("not valid YAML"));
}

#[test]
fn deep_front_matter_is_reported() {
    for text in ["---\na: NESTED\n---\nBody.", "+++\na = NESTED\n+++\nBody."] {
        let loaded = load("a.md", text.replace("NESTED", &("[".repeat(50_000) + &"]".repeat(50_000))));
        assert!(loaded.skipped[0].contains("not valid") && loaded.skipped[0].len() < 400);
    }
}

#[test]
fn aliases_that_multiply_are_reported() {
    for (leaf, depth) in [(1, 12), (1, 5), (8000, 12), (8000, 3)] {
        let levels =
            (1..depth).map(|level| format!("k{level}: &k{level} [{}]\n", format!("*k{},", level - 1).repeat(9)));
        let loaded =
            load("a.md", format!("---\nk0: &k0 {}\n{}---\nBody.", "x".repeat(leaf), String::from_iter(levels)));
        assert!(loaded.skipped[0].contains("not valid") && loaded.text().ends_with("Body."));
    }
}

#[test]
fn ordinary_aliases_are_read() {
    let loaded = load("a.md", "---\nauthor: &who [Ada, Grace]\neditor: *who\n---\nBody.");
    assert_eq!(loaded.documents[0].metadata["editor"], json!(["Ada", "Grace"]));
}

#[test]
fn headings_come_from_markdown_and_not_from_code_or_quotations() {
    let text =
        "# The *big* `pump` {#id}\n\nIntro.\n\n```sh\n# a comment\n```\n\n> # Quoted\n\nPriming\n---\nOpen it.\n";
    assert_eq!(load("a.md", text).places(), ["1-9 The big pump", "11-13 The big pump/Priming"]);
}

#[test]
fn deep_nesting_is_read() {
    for mark in ["> ", "- ", "[", "*"] {
        assert!(load("a.md", mark.repeat(20_000) + "end").chunks().last().unwrap().text.ends_with("end"));
    }
}

#[test]
fn a_value_that_no_number_can_hold_costs_no_other_key() {
    for value in ["3e10234", ".inf", "12345678901234567890123"] {
        let loaded = load("a.md", format!("---\ncommit: {value}\ndraft: true\n---\nBody"));
        assert_eq!(loaded.documents[0].metadata.get("draft"), Some(&true.into()), "{value}: {loaded:?}");
    }
}
