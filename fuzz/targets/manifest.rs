//! An add-on's manifest is refused with nothing left behind, or else installed and listed. Nothing of it is run.

#![no_main]

use ragstone_addons::{Addons, Source};

libfuzzer_sys::fuzz_target!(|manifest: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let [source, installed] = ["source", "installed"].map(|name| folder.path().join(name));
    std::fs::create_dir(&source).unwrap();
    std::fs::write(source.join("manifest.json"), manifest).unwrap();
    std::fs::write(source.join("a"), "{}").unwrap();
    let addons = Addons::at(&installed).unwrap();
    let outcome =
        addons.install_without_setup(&Source::new(source.to_str().unwrap())).map_err(|error| error.to_string());
    assert_eq!(addons.list().unwrap().len(), usize::from(outcome.is_ok()));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1 + usize::from(installed.exists()));
    addons.register(&mut Default::default());
    addons.interface();
});
