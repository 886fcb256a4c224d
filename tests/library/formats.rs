//! What was stored in each format must open, whole, in every later version. A fixture is never written again.
//!
//! When the format changes, `cargo test write_the_fixture -- --ignored` adds one for the new number.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone::chat::{Assistant, ChatLog, Content, Fragment, Setup};
use ragstone::llms::Attachment;
use ragstone::{BaseEmbedder, Index, Mode, ModelId, Provider, Record, Result, Vectors, document_id};
use serde_json::{Value, json};

use crate::project::{Project, counts};

const CURRENT: &str = "format-1";
const DIMENSION: usize = 8;
/// Enough for a graph. Every hundredth is removed afterwards.
const RECORDS: usize = 2100;
const FILES: [(&str, &str); 5] = [
    (
        "docs/pump.md",
        "---\ntags: [ops]\nyear: 2024\n---\n# Pump\n\n## Service\n\nThe pumps are serviced every 90 days (INV-2041).\n",
    ),
    ("docs/häuser.txt", "Die alten Häuser stehen am Fluss, und die Kinder spielen in ihren Gärten."),
    ("docs/石.txt", "这台水泵每九十天保养一次。"),
    ("docs/parts.csv", "part,count\nseal,4\nvalve,7\n"),
    ("docs/empty.txt", ""),
];
const QUERIES: [(&str, &str); 6] = [
    ("servicing a pump", "exists path"),
    ("INV-2041", "tags = 'ops' and year > 2020"),
    ("Haus", "exists path"),
    ("水泵", "ext = 'txt'"),
    ("valve", "path under 'docs'"),
    ("note", "n < 3"),
];

/// The same on every machine and in every version of Rust.
fn vector(text: &str) -> Vec<f32> {
    let mut state = text.bytes().fold(1_u64, |state, byte| state.wrapping_mul(0x0100_0000_01b3) ^ u64::from(byte));
    let raw = [(); DIMENSION].map(|()| {
        state = (state ^ (state >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        f32::from((state >> 48) as i16)
    });
    raw.map(|x| x / raw.iter().map(|x| x * x).sum::<f32>().sqrt()).to_vec()
}

struct Fixed(ModelId);

impl BaseEmbedder for Fixed {
    fn model(&self) -> &ModelId {
        &self.0
    }

    fn window(&self) -> usize {
        256
    }

    fn embed(&self, passages: &[&str]) -> Result<Vectors> {
        let mut vectors = Vectors::new(DIMENSION);
        passages.iter().try_for_each(|passage| vectors.push(&vector(passage))).map(|()| vectors)
    }
}

fn record(n: usize) -> Record {
    Record::new(n.to_string(), format!("note {n}")).with("n", n)
}

fn open(project: &Project) -> Index {
    FILES.iter().for_each(|(name, text)| _ = project.write(name, text));
    let (mut registry, fixed) = (project.registry(), Arc::new(Fixed(ModelId::new("fixed:8", DIMENSION))));
    registry.register(Provider::<dyn BaseEmbedder>::plain("fixed", move |_| Ok(fixed.clone())));
    project.open_with(project.options().registry(registry).model("fixed:8"))
}

/// All that is not a record, and what each query finds by keyword.
fn held(index: &Index, log: &ChatLog) -> Value {
    let files = index.source_page("docs/", 0, 99).unwrap().0;
    let chunks = Vec::from_iter(files.iter().map(|file| index.read(&file.source, None, None, [0, 99]).unwrap().chunks));
    let found = QUERIES.map(|(query, filter)| {
        let hits = index.search(query).mode(Mode::Keyword).filter(filter).run().unwrap();
        let mut locations = Vec::from_iter(hits.iter().map(|hit| hit.location()));
        locations.sort();
        locations
    });
    let fragments =
        Vec::from_iter(log.fragments(1).unwrap().into_iter().map(|Fragment { name, content }| match content {
            Content::Text(text) => json!([name, text]),
            Content::Attachment(image) => json!([name, image.media_type, image.bytes]),
        }));
    let chat = json!({ "list": log.list().unwrap(), "turns": log.turns(1).unwrap(), "fragments": fragments });
    json!({ "files": files, "chunks": chunks, "found": found, "chat": chat })
}

/// Later versions may add keys.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => then.iter().for_each(|(key, then)| assert_holds(&now[key], then)),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then))
        }
        _ => assert_eq!(now, then),
    }
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let names = fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name());
    for name in names.filter(|name| name != ".gitignore" && !name.to_string_lossy().starts_with("index-id")) {
        fs::copy(from.join(&name), to.join(&name)).unwrap();
    }
}

#[test]
fn every_format_opens_whole_and_can_be_written_to() {
    assert!(fixtures().join(CURRENT).exists());
    for fixture in fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path()) {
        let project = Project::new();
        copy_files(&fixture.join("index"), &project.path(".ragstone"));
        fs::copy(fixture.join("chats.sqlite"), project.path("chats.sqlite")).unwrap();
        let (index, mut log) = (open(&project), ChatLog::open(project.path("chats.sqlite")).unwrap());
        assert_holds(&held(&index, &log), &fs::read_to_string(fixture.join("held.json")).unwrap().parse().unwrap());
        for has_been_written in [false, true] {
            assert_eq!(
                (index.check().unwrap(), index.status().unwrap().sources as usize),
                (vec![], RECORDS - RECORDS / 100 + 4)
            );
            for n in 0..RECORDS {
                assert_eq!(index.get(&n.to_string()).unwrap(), (n % 100 != 0).then(|| record(n)));
                if n % 7 == 0 {
                    let nearest = &index.search(record(n).text).mode(Mode::Vector).limit(1).run().unwrap()[0];
                    assert_eq!(
                        document_id(&nearest.source) == Some(&record(n).id),
                        n % 100 != 0,
                        "{n} {has_been_written}"
                    );
                }
            }
            assert_eq!(counts(&index.sync(project.write("docs/pump.md", "New.").path("docs")).unwrap())[0], 0);
            index.compact().unwrap();
        }
        let turn = log.turns(1).unwrap().remove(0);
        assert_eq!(log.add(Some(1), &Setup::default(), &[], &turn).unwrap(), 1);
    }
}

#[test]
#[ignore = "it adds files to the repository"]
fn write_the_fixture() {
    let (project, fixture) = (Project::new(), fixtures().join(CURRENT));
    fs::create_dir_all(fixtures()).and_then(|()| fs::create_dir(&fixture)).expect("a fixture is never written again");
    let index = open(&project);
    index.add((0..RECORDS).map(record)).unwrap();
    index.remove((0..RECORDS).step_by(100).map(|n| n.to_string())).unwrap();
    index.sync(project.path("docs")).unwrap();

    let mut log = ChatLog::open(fixture.join("chats.sqlite")).unwrap();
    let image = Attachment { media_type: "image/png".to_owned(), bytes: vec![137, 80, 0] };
    let fragments = [
        Fragment::text("memo", "Größe 😀"),
        Fragment { name: "a.png".to_owned(), content: Content::Attachment(image) },
    ];
    let setup = Setup {
        index: ".ragstone".to_owned(),
        llm: Some("none".to_owned()),
        filters: vec!["ext = 'md'".to_owned()],
        within: None,
    };
    let mut assistant = Assistant::new(&index);
    assistant.set_search(|search| search.mode(Mode::Keyword));
    for question in ["When are the pumps serviced?", "Who wrote Hamlet?"] {
        log.add(Some(1), &setup, &fragments, &assistant.ask(question).unwrap()).unwrap();
    }
    fs::write(fixture.join("held.json"), format!("{:#}\n", held(&index, &log))).unwrap();
    copy_files(index.folder(), &fixture.join("index"));
}
