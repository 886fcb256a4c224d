//! Instructions for kinds of tasks, which a model reads only when it needs them.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ragstone_engine::{
    BoxError, Document, DocumentSink, Error, Event, Family, Index, Provider, Registry, user_folders,
};
use serde::Deserialize;

pub(crate) const DEFAULT_LOADER: &str = "folder";
const FILE: &str = "SKILL.md";

/// A skill as the model first hears of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    /// What it is asked for by.
    pub name: String,
    /// When to use it.
    pub description: String,
}

/// Finds skills. They are text, and nothing of them is run.
pub trait SkillLoader: Send + Sync {
    /// All of them.
    fn list(&self) -> Result<Vec<Skill>, BoxError>;

    /// The instructions of one, or else a file that they refer to. A model gives both names.
    fn read(&self, name: &str, file: Option<&str>) -> Result<String, BoxError>;
}

impl Family for dyn SkillLoader {
    const NAME: &'static str = "skill_loader";
    type Request = Index;
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    path: Option<PathBuf>,
}

/// A folder for each skill, whose SKILL.md has a `name` and a `description` in its front matter.
struct Folder {
    index: Index,
    /// By name: the description and the folder.
    skills: BTreeMap<String, (String, PathBuf)>,
}

#[derive(Default)]
struct Documents(Vec<Document>);

impl DocumentSink for Documents {
    fn document(&mut self, document: Document) -> Result<(), Error> {
        self.0.push(document);
        Ok(())
    }

    fn skip(&mut self, _: String) {}
}

impl Folder {
    fn open(Settings { path }: Settings, index: &Index) -> Result<Self, Error> {
        let (mut skills, is_named) = (Self { index: index.clone(), skills: BTreeMap::new() }, path.is_some());
        let Some(root) = path.or_else(|| Some(user_folders::config()?.join("skills"))) else { return Ok(skills) };
        let entries = match std::fs::read_dir(&root) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && !is_named => return Ok(skills),
            entries => entries.map_err(Error::io("list", &root))?,
        };
        for entry in entries {
            let entry = entry.map_err(Error::io("list", &root))?;
            let file = entry.path().join(FILE);
            if let Some(problem) = file.is_file().then(|| skills.add(&entry, &file).err()).flatten() {
                index.tell(&Event::Note(format!("the skill {} is left out: {problem}", file.display())));
            }
        }
        Ok(skills)
    }

    fn add(&mut self, folder: &DirEntry, file: &Path) -> Result<(), BoxError> {
        let keys = self.load(file)?.pop().map(|document| document.metadata).unwrap_or_default();
        let key = |name| keys.get(name).and_then(|value| Some(value.as_str()?.trim().to_owned()));
        let description =
            key("description").ok_or("it needs a `description` in its front matter, and instructions below")?;
        let name = key("name").unwrap_or_else(|| folder.file_name().to_string_lossy().into_owned());
        let (_, own) = self.skills.entry(name).or_insert((description, folder.path()));
        if *own == folder.path() { Ok(()) } else { Err(format!("{} has the same `name`", own.display()).into()) }
    }

    fn load(&self, file: &Path) -> Result<Vec<Document>, Error> {
        let mut documents = Documents::default();
        self.index.load_file(file, &mut documents).map(|()| documents.0)
    }
}

impl SkillLoader for Folder {
    fn list(&self) -> Result<Vec<Skill>, BoxError> {
        Ok(self
            .skills
            .iter()
            .map(|(name, (description, _))| Skill { name: name.clone(), description: description.clone() })
            .collect())
    }

    fn read(&self, name: &str, file: Option<&str>) -> Result<String, BoxError> {
        let folder = self.skills.get(name).ok_or("there is no such skill")?.1.canonicalize()?;
        let is_inside = |path: &PathBuf| {
            let is_shown = |part: &std::ffi::OsStr| !part.as_encoded_bytes().starts_with(b".");
            path.is_file() && path.strip_prefix(&folder).is_ok_and(|below| below.iter().all(is_shown))
        };
        let path = match file {
            Some(file) => {
                folder.join(file).canonicalize().ok().filter(is_inside).ok_or("the skill has no such file")?
            }
            None => folder.join(FILE),
        };
        Ok(Vec::from_iter(self.load(&path)?.iter().map(|document| document.text.trim())).join("\n\n"))
    }
}

pub(crate) fn register(registry: &mut Registry) {
    let build = |settings, index: &Index| Ok(Arc::new(Folder::open(settings, index)?) as _);
    registry.register(Provider::<dyn SkillLoader>::new(DEFAULT_LOADER, build));
}
