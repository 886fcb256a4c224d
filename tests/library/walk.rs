//! Which files a sync takes, what it calls them, and which it may remove.

use ragstone::{Error, Mode};

use crate::project::{Project, content, counts, sources};
use crate::words::MODEL;

#[test]
fn hidden_and_ignored_files_are_left_out_without_a_repository() {
    let project = Project::new();
    project.write(".gitignore", b"\xEF\xBB\xBF*.log\r\n# caf\xE9\r\nbuild/\r\n[\r\n/top.txt\r\n");
    project.write("docs/.gitignore", "!keep.log").write(".ragstoneignore", "drafts").write("../.gitignore", "*.txt");
    let left_out = [".env", ".hidden/a.txt", "a.log", "build/a.txt", "docs/a.log", "docs/drafts/a.txt", "top.txt"];
    let taken = ["a.txt", "docs/keep.log", "docs/top.txt"];
    for name in left_out.iter().chain(&taken) {
        project.write(name, "text");
    }
    assert_eq!(counts(&project.sync("docs"))[0], 2);
    assert_eq!(counts(&project.sync(""))[..4], [1, 0, 0, 2]);
    assert_eq!(project.names(), taken);

    assert_eq!(project.write(".ragstoneignore", "docs").sync("").removed, 2);
}

#[test]
fn a_repository_gives_its_rules_to_a_subfolder_and_takes_none_from_outside() {
    let project = Project::new();
    project.write("../repo/.git/info/exclude", "secret.txt").write("../repo/.gitignore", "*.log");
    for name in ["a.txt", "a.log", "secret.txt", "inner/.git/HEAD", "inner/a.log"] {
        project.write(&format!("../repo/docs/{name}"), "text");
    }
    project.sync("../repo/docs");
    let name = |below: &str| project.open().source_name(project.path("../repo/docs").join(below)).unwrap();
    assert_eq!(project.names(), [name("a.txt"), name("inner/a.log")]);
    assert!(std::path::Path::new(&name("a.txt")).is_absolute());
}

#[test]
fn what_the_user_named_stays_in_step_though_a_walk_would_leave_it_out() {
    let project = Project::new();
    project.write(".gitignore", "build/\nbuild/**").write("build/a.txt", "one").write(".notes", "two");
    assert_eq!((project.sync("build").added, project.sync(".notes").added), (1, 1));
    assert_eq!(counts(&project.write(".notes", "three").sync(""))[..4], [0, 1, 0, 1]);
    assert_eq!(project.delete("build").sync("").removed, 1);
    assert_eq!(project.names(), [".notes"]);
}

#[test]
fn the_index_never_indexes_itself_and_hides_from_git() {
    let project = Project::new();
    let index = project.write("a.txt", "text").options().model(MODEL).open(project.path("store")).unwrap();
    assert!(!project.path("store").exists());
    index.sync(project.path("")).unwrap();
    assert_eq!(std::fs::read_to_string(project.path("store/.gitignore")).unwrap(), "*\n");
    let report = index.sync(project.delete("store/.gitignore").path("")).unwrap();
    assert_eq!((counts(&report), report.skipped), ([0, 0, 0, 1, 0], vec![]));
    assert_eq!(sources(&index.sync(project.path("store")).unwrap().skipped), ["store"]);
}

#[test]
fn a_folder_of_other_files_is_not_made_an_index() {
    let project = Project::new();
    let index = project.write("docs/a.txt", "text").options().model(MODEL).open(project.path("docs")).unwrap();
    assert!(matches!(index.sync(project.path("")), Err(Error::NotAnIndex { .. })));
    assert_eq!(std::fs::read_dir(project.path("docs")).unwrap().count(), 1);
}

#[test]
fn files_with_the_names_of_a_stores_own_are_not_taken_for_a_damaged_index() {
    for (name, text) in [("manifest", "name: mine"), ("manifest", ""), ("0123456789abcdef.index", "mine")] {
        let project = Project::new();
        let opened = project.write(&format!("docs/{name}"), text).options().open(project.path("docs"));
        assert!(matches!(opened, Err(Error::NotAnIndex { .. })), "{name}: {opened:?}");
    }
}

#[test]
#[cfg(unix)]
fn only_its_owner_can_enter_a_new_index() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::new();
    project.write("a.txt", "private").sync("");
    assert_eq!(project.open().folder().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn only_what_vanished_under_the_path_is_removed() {
    let project = Project::new();
    for name in ["docs/a.txt", "docs/b.txt", "docs2/a.txt", "docs.txt", "../outside/a.txt"] {
        project.write(name, name);
    }
    project.sync("");
    project.sync("../outside");
    project.delete("docs/a.txt").delete("docs2").delete("docs.txt").delete("../outside");
    assert_eq!(counts(&project.sync("docs")), [0, 0, 1, 1, 0]);
    assert_eq!(counts(&project.sync("")), [0, 0, 2, 1, 0]);
    assert_eq!(project.names().len(), 2);
}

#[test]
fn a_missing_root_is_an_error_and_changes_nothing() {
    let project = Project::new();
    project.write("docs/a.txt", "a").write("more/a.txt", "b").sync("");
    project.delete("docs").delete("more/a.txt");
    let error = project.open().sync_all(&[project.path("more"), project.path("docs")]).unwrap_err();
    assert!(error.to_string().contains("docs"), "{error}");
    assert_eq!(project.names(), ["docs/a.txt", "more/a.txt"]);
}

#[test]
fn a_file_may_become_a_folder_and_back() {
    let project = Project::new();
    project.write("a", "file").sync("a");
    assert_eq!(counts(&project.delete("a").write("a/b", "folder").sync("a"))[..3], [1, 0, 1]);
    assert_eq!(counts(&project.delete("a").write("a", "file").sync("a"))[..3], [1, 0, 1]);
}

#[test]
fn every_spelling_of_a_path_is_one_source() {
    let project = Project::new();
    project.write("docs/a.txt", "text").write("other/.keep", "");
    let mut spellings = vec!["docs", "./docs/", "other/../docs", "docs//a.txt", "../project/docs", "", "../project/.."];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(project.path("docs"), project.path("../.link")).unwrap();
        spellings.push("../.link");
    }
    let index = project.open_with(project.options().model(MODEL).state_folder(None));
    let paths: Vec<_> = spellings.iter().map(|name| project.path(name)).collect();
    assert_eq!(counts(&index.sync_all(&paths).unwrap()), [1, 0, 0, 0, 1]);
    for path in &paths {
        assert_eq!(counts(&index.sync(path).unwrap()), [0, 0, 0, 1, 0], "{path:?}");
        assert_eq!(index.search("text").mode(Mode::Keyword).under(path).run().unwrap().len(), 1, "{path:?}");
    }
    assert_eq!(project.names(), ["docs/a.txt"]);
    assert!(index.search("text").under(project.path("other")).run().unwrap().is_empty());
}

#[test]
fn a_walk_from_above_that_passes_the_project_by_leaves_its_sources() {
    let project = Project::new();
    let index = project.write("a.txt", "text").open_with(project.options().model(MODEL).state_folder(None));
    index.sync(project.path("")).unwrap();
    project.write("../.gitignore", "project");
    assert_eq!(index.sync(project.path("../project/..")).unwrap().removed, 0);
}

#[test]
fn files_without_text_are_reported_and_not_counted() {
    let project = Project::new();
    project.write("a.txt", "text").write("b.bin", [0, 1, 2, 0, 255, 0, 0, 7]).write("c.txt", "").write("d.md", " \n");
    let report = project.sync("");
    assert_eq!((counts(&report), sources(&report.skipped)), ([1, 0, 0, 0, 1], vec!["b.bin", "c.txt", "d.md"]));
    assert_eq!(project.sync("").skipped, report.skipped);
    let status = project.open().status().unwrap();
    assert_eq!((status.sources, status.skipped), (1, 3));

    assert_eq!(counts(&project.write("a.txt", "").write("c.txt", "now").delete("b.bin").sync("")), [1, 1, 0, 0, 1]);
    assert_eq!(project.names(), ["c.txt"]);
}

#[test]
fn front_matter_cannot_change_a_files_own_keys() {
    let project = Project::new();
    project.write("docs/a.MD", "---\npath: public/a.md\next: pdf\nteam: ops\n---\ntext").sync("");
    let metadata = &content(&project.open())["docs/a.MD"][0].metadata;
    assert_eq!([&metadata["path"], &metadata["ext"], &metadata["team"]], ["docs/a.MD", "md", "ops"]);
}

#[cfg(unix)]
#[test]
fn links_and_special_files_are_reported_and_never_read() {
    use std::os::unix::fs::symlink;
    let project = Project::new();
    project.write("docs/a.txt", "text").write("secret.txt", "secret").write("docs/was-a-file.txt", "old").sync("docs");
    project.delete("docs/was-a-file.txt");
    for (link, target) in [("was-a-file.txt", "../secret.txt"), ("up", ".."), ("alias.txt", "a.txt"), ("loop", "loop")]
    {
        symlink(target, project.path("docs").join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(project.path("docs/pipe")).status().unwrap().success());
    let report = project.sync("docs");
    assert_eq!(
        sources(&report.skipped),
        ["docs/alias.txt", "docs/loop", "docs/pipe", "docs/up", "docs/was-a-file.txt"]
    );
    assert!(report.skipped[4].reason.contains("leaves"));
    assert_eq!(sources(&project.sync("docs/pipe").skipped), ["docs/pipe"]);
    assert_eq!(project.names(), ["docs/a.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_or_look_like_something_else_are_each_one_source() {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new();
    let names: [&[u8]; 7] = [b"caf\xE9", b"caf\xE8", "caf\u{FFFD}E9".as_bytes(), b"a\\b", b"a\nb", b"id:7", b"[*]"];
    for name in names {
        std::fs::write(project.path("").join(std::ffi::OsStr::from_bytes(name)), format!("{name:?}")).unwrap();
    }
    assert_eq!(counts(&project.sync("")), [7, 0, 0, 0, 7]);
    assert_eq!(counts(&project.sync("")), [0, 0, 0, 7, 0]);
}
