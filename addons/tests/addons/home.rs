//! A temporary folder with add-ons, sources and documents of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use ragstone_addons::{Addon, Addons, Source};
use ragstone_engine::{Family, Index, IndexOptions, ProviderSettings, Registry};
use serde_json::{Value, json};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub struct Home {
    folder: TempDir,
    pub addons: Addons,
    pub settings: ProviderSettings,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { addons: Addons::at(folder.path().join("addons")).unwrap(), folder, settings: Default::default() }
    }

    /// Its add-ons find a `python3` that has the official SDK.
    pub fn with_python() -> Option<Self> {
        let path = format!("{}:{}", crate::programs::clients()?.display(), std::env::var("PATH").unwrap());
        let home = Self::new();
        Some(Self { addons: home.addons.with_variable("PATH", path), ..home })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn source(&self, name: &str) -> Source {
        Source::new(self.path(name).to_str().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// An entry whose name has ` -> ` is a link.
    pub fn zip(&self, name: &str, entries: &[(&str, &[u8])]) -> Source {
        let (mut zip, options) = (ZipWriter::new(File::create(self.path(name)).unwrap()), SimpleFileOptions::default());
        for (name, content) in entries {
            match name.split_once(" -> ") {
                Some((name, target)) => zip.add_symlink(name, target, options).unwrap(),
                None => drop((zip.start_file(name, options).unwrap(), zip.write_all(content).unwrap())),
            }
        }
        zip.finish().unwrap();
        self.source(name)
    }

    /// Commits all of a folder.
    pub fn commit(&self, folder: &str, tag: &str) {
        for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-q", "-m", tag], &["tag", tag]] {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.safecrlf=false"])
                .args(arguments);
            assert!(
                git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(self.path(folder)).status().unwrap().success()
            );
        }
    }

    pub fn install_example(&self, name: &str) -> Addon {
        self.addons.install(&Source::new(example(name).to_str().unwrap())).unwrap()
    }

    pub fn set<T: Family + ?Sized>(&mut self, id: &str, settings: Value) {
        self.settings.set::<T>(id, serde_json::from_value(settings).unwrap());
    }

    /// The built-in stores, plugins and agents, and its add-ons, of which none is broken.
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::default();
        ragstone_stores::register(&mut registry);
        ragstone_agents::register(&mut registry);
        assert_eq!(self.addons.register(&mut registry), [""; 0]);
        registry
    }

    pub fn options(&self) -> IndexOptions {
        IndexOptions::new(self.registry()).provider_settings(self.settings.clone())
    }

    /// Searched by keyword alone.
    pub fn index(&self) -> Index {
        self.options().model("none").open(self.path(".ragstone")).unwrap()
    }

    /// The names in a folder, if there is one, but for its lock.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.retain(|name| name != ".lock");
        names.sort();
        names
    }
}

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/addons").join(name)
}

/// That of a plugin called `demo` whose program is `run`, with `changes`.
pub fn manifest(changes: Value) -> String {
    let mut manifest = json!({ "manifest_version": 1, "id": "demo", "type": "plugin", "name": "Demo", "version": "1.0.0", "entry_point": "run" });
    manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    manifest.to_string()
}

#[track_caller]
pub fn says(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "no {part:?} in {:?}", text.to_string());
}
