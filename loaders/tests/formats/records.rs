use serde_json::{Value, json};

use crate::{assert_refused, load, load_with};

const OBJECTS: [&str; 2] = [
    r#"{"sku": "007", "name": "Seal", "about": "It keeps the water in.", "price": 12.5}"#,
    r#"{"sku": "B2", "name": "Valve", "about": "It lets the water out.", "price": 7}"#,
];

fn database(statements: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    rusqlite::Connection::open(file.path()).unwrap().execute_batch(statements).unwrap();
    std::fs::read(file.path()).unwrap()
}

fn parts() -> Vec<u8> {
    database(
        "CREATE TABLE parts (sku TEXT PRIMARY KEY, name, about, price, picture);
        INSERT INTO parts VALUES ('007', 'Seal', 'It keeps the water in.', 12.5, x'00ff'),
            ('B2', 'Valve', 'It lets the water out.', 7, NULL)",
    )
}

#[test]
fn the_same_records_give_the_same_documents_in_every_format() {
    let list = format!("[{}]", OBJECTS.join(",\n"));
    let files = [
        ("a.json", list.clone().into_bytes()),
        ("a.json", format!(r#"{{"count": 2, "results": {list}}}"#).into()),
        ("a.json", OBJECTS.join("\n").into()),
        ("a.jsonl", format!("\u{feff}{}\r\n\r\n", OBJECTS.join("\r\n")).into()),
        ("a.jsonl", list.replace('[', "[\n").into()),
        (
            "a.csv",
            "sku;name;about;price\n007;Seal;It keeps the water in.;12,5\nB2;Valve;It lets the water out.;7\n".into(),
        ),
        ("a.db", parts()),
    ];
    for (name, bytes) in files {
        let options = json!({"id_field": "sku", "text_fields": ["name", "about"], "query": "SELECT * FROM parts"});
        let loaded = load_with(name, bytes, options).unwrap();
        assert_eq!(
            loaded.keyed(),
            [("007", "Seal\n\nIt keeps the water in."), ("B2", "Valve\n\nIt lets the water out.")],
            "{name}"
        );
        assert_eq!(Value::from(loaded.documents[0].metadata.clone()), json!({"sku": "007", "price": 12.5}), "{name}");
    }
}

#[test]
fn without_options_every_field_is_text_under_its_name() {
    let loaded = load(
        "a.json",
        "[{\"id\": 9, \"tags\": [\"a\", \"b\"],\n\"by\": {\"name\": \"Zo\\u00eb\"}, \"x\": null},\n{\"n\": 1e400}]",
    );
    assert_eq!(loaded.keyed(), [("9", "id: 9\ntags: a, b\nby.name: Zoë"), ("2", "n: 1e400")]);
    assert_eq!(
        Value::from(loaded.documents[0].metadata.clone()),
        json!({"id": 9, "tags": ["a", "b"], "by.name": "Zoë"})
    );
    assert_eq!(loaded.places(), ["1-2 ", "3-3 "]);

    let one = load("a.json", r#"{"z": 1, "a": {"b": true}}"#);
    assert_eq!((one.keyed(), one.documents[0].metadata.len()), (vec![("", "z: 1\na.b: true")], 0));
    let full_text =
        load("a.db", database("CREATE VIRTUAL TABLE notes USING fts5 (body); INSERT INTO notes VALUES ('pump')"));
    assert_eq!(full_text.keyed(), [("notes/1", "body: pump")]);
    let rows = load("a.sqlite", parts());
    assert_eq!(rows.keyed()[0], ("parts/007", "sku: 007\nname: Seal\nabout: It keeps the water in.\nprice: 12.5"));
}

#[test]
fn a_wrong_field_or_id_is_refused_by_name() {
    let lines = OBJECTS.join("\n");
    for (name, bytes) in
        [("a.jsonl", lines.clone().into_bytes()), ("a.csv", "sku,about\n1,x\n".into()), ("a.db", parts())]
    {
        for options in
            [json!({"id_field": "SKU"}), json!({"text_fields": ["SKU"]}), json!({"metadata_fields": ["SKU"]})]
        {
            assert_refused(name, &bytes, options.clone(), "no record has the field `SKU`");
            assert_refused(name, &bytes, options, "about");
        }
    }
    let by_sku = json!({"id_field": "sku"});
    assert_refused(
        "a.jsonl",
        format!("{lines}\n{}", OBJECTS[0]),
        by_sku.clone(),
        "records 1 and 3 have the same id, `007`",
    );
    assert_refused("a.jsonl", format!("{lines}\n{{\"name\": \"x\"}}"), by_sku, "record 3 has no `sku`");
}

#[test]
fn records_never_share_a_key() {
    let keys = |ids: &[Value], options| {
        let lines = String::from_iter(ids.iter().map(|id| format!("{}\n", json!({"id": id, "text": "x"}))));
        let loaded = load_with("a.jsonl", lines, options).unwrap();
        Vec::from_iter(loaded.keyed().into_iter().map(|(key, _)| key.to_owned()))
    };
    let ids = [json!(null), json!(1), json!("1#2"), json!(1), json!(7)];
    assert_eq!(keys(&ids, json!({})), ["1", "1#2", "1#2#2", "1#3", "7"]);

    let start = "a".repeat(400);
    let long = ["b", "c"].map(|end| json!(format!("{start}{end}")));
    assert_eq!(keys(&long, json!({"id_field": "id"})), [start.clone(), format!("{start}#2")]);
}

#[test]
fn what_is_not_json_is_reported_and_the_rest_is_read() {
    let loaded = load("a.jsonl", "{\"a\": 1}\n{\"a\": \n{\"a\": 3}");
    assert_eq!(loaded.keyed(), [("1", "a: 1"), ("2", "a: 3")]);
    assert!(loaded.skipped.len() == 1 && loaded.skipped[0].starts_with("line 2 is not valid JSON"), "{loaded:?}");

    let commented = load("a.json", "{\n// strict\n\"a\": 1}");
    assert!(commented.text().contains("strict") && commented.skipped[0].contains("line 2"), "{commented:?}");
    assert_refused("a.json", format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000)), json!({}), "64 levels");
}

#[test]
fn pythons_non_numbers_are_missing_values() {
    let record = r#"{"a": NaN, "b": "\"NaN\" \\", "c": [-Infinity, 1], "d": "\u001b[1mbold\u001b[0m\r\nline"}"#;
    for name in ["a.json", "a.jsonl"] {
        assert_eq!(load(name, record).text(), "b: \"NaN\" \\\nc: 1\nd: bold\nline");
    }
}

#[test]
fn a_query_can_only_read_its_own_database() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.db");
    for query in [
        format!("ATTACH '{}' AS other", other.display()),
        format!("VACUUM INTO '{}'", other.display()),
        "DELETE FROM parts".into(),
    ] {
        assert_refused("a.db", parts(), json!({"query": query}), "the query fails");
    }
    assert!(!other.exists());
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT hex(zeroblob(4000000)) FROM n";
    assert_refused("a.db", parts(), json!({"query": endless}), "unpacks to over");
}
