//! The example store, behind the store's trait.

use std::process::Command;
use std::sync::Arc;

use ragstone_engine::{BaseStore, Fingerprint, ModelId, Result, Snapshot, StoreRequest, Vectors, Writer};
use ragstone_stores::conformance::Suite;
use serde_json::json;

use crate::home::{Home, manifest, says};

struct Built(Arc<dyn BaseStore>);

impl BaseStore for Built {
    fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
        self.0.snapshot()
    }

    fn writer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        self.0.writer(model)
    }

    fn replacer(&self, model: &ModelId) -> Result<Box<dyn Writer + '_>> {
        self.0.replacer(model)
    }

    fn compact(&self) -> Result<()> {
        self.0.compact()
    }

    fn check(&self) -> Result<Vec<ragstone_engine::Problem>> {
        self.0.check()
    }
}

fn open(home: &Home, id: &str, folder: &std::path::Path) -> Result<Arc<dyn BaseStore>> {
    let request = StoreRequest { folder: folder.to_owned(), address: id.to_owned() };
    home.settings.build(home.registry().get::<dyn BaseStore>(id)?, &request)
}

#[test]
fn the_example_store_passes_the_conformance_suite() {
    let Some(home) = Home::with_python() else { return };
    home.install_example("sqlite-store");
    Suite::new(|folder| open(&home, "sqlite-store", folder).map(Built)).persistent().run().unwrap();
}

#[test]
fn a_commit_that_fails_half_way_leaves_nothing_for_the_next() {
    let Some(home) = Home::with_python() else { return };
    home.install_example("sqlite-store");
    let (store, model) = (open(&home, "sqlite-store", &home.path("index")).unwrap(), ModelId::none());
    let mut writer = store.writer(&model).unwrap();
    writer.finish("kept", &Fingerprint::default()).and_then(|()| writer.commit()).unwrap();
    assert!(store.try_writer(&model).unwrap().is_none());

    // The store takes the removal, and then refuses the chunk.
    let trigger = "create trigger refuse before insert on chunks begin select raise(abort, 'no room'); end";
    let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])";
    let mut python = Command::new("python3");
    assert!(python.args(["-c", script]).arg(home.path("index/store.sqlite")).arg(trigger).status().unwrap().success());
    writer.remove("kept").unwrap();
    writer.append("", &[Default::default()], &Vectors::new(0)).unwrap();
    says(writer.finish("", &Fingerprint::default()).and_then(|()| writer.commit()).unwrap_err(), "no room");
    drop(writer);
    store.writer(&model).unwrap().close().unwrap();
    let names = store.snapshot().unwrap().sources("").unwrap().map(|entry| entry.unwrap().name).collect::<Vec<_>>();
    assert_eq!(names, ["kept"]);
}

#[test]
fn a_store_on_a_server_is_opened_only_by_its_url() {
    let home = Home::new();
    home.write("demo/manifest.json", manifest(json!({ "type": "vector_store", "schemes": ["far"] })))
        .write("demo/run", "");
    home.addons.install(&home.source("demo")).unwrap();
    says(open(&home, "demo", &home.path("index")).err().unwrap(), "`--store far://...`");
    assert_eq!(home.registry().claimant::<dyn BaseStore>("far").unwrap().id(), "demo");
}
