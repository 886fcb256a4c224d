//! What a user does in the same way on each server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use ragstone::{Effort, Event, Filter, Mode, Record, Shard};

use super::{assert_equals_a_fresh_build, collection, options, project_with};

/// `url` holds the password "sesame".
pub fn behaves(url: &str) {
    shards_fill_one_store(&collection(url, "shards"));
    a_copy_embeds_nothing(&collection(url, "copy"));
    filters_mean_the_same(&collection(url, "filters"));
    collections_stay_apart(url);
    the_password_is_never_shown(&collection(url, "secret"));

    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let project = project_with(3);
        let index = project.open_with(options(&project, &collection(url, "inside_tokio")));
        index.sync(project.path("")).unwrap();
        assert_eq!(index.search("pump").run().unwrap().len(), 3);
    });
}

fn shards_fill_one_store(url: &str) {
    let project = project_with(90);
    let shard = |number| {
        options(&project, url).shard(Shard::new(number, 3).unwrap()).open(project.path(&format!(".{number}"))).unwrap()
    };
    let sync = |number| shard(number).sync(project.path("docs")).unwrap();
    let added = thread::scope(|scope| {
        [1, 2, 3].map(|number| scope.spawn(move || sync(number).added)).map(|each| each.join().unwrap())
    });
    assert!(added.iter().sum::<u64>() == 90 && added.iter().all(|&count| count > 10), "{added:?}");

    project.delete("docs/0");
    let removed = [1, 2, 3].map(|number| sync(number).removed);
    assert!(removed.iter().sum::<u64>() == 13 && removed.iter().all(|&count| count < 13), "{removed:?}");
    assert_equals_a_fresh_build(&project, &**shard(1).store());
}

fn a_copy_embeds_nothing(url: &str) {
    let project = project_with(20);
    let open = |store, folder| options(&project, store).open(project.path(folder)).unwrap();
    let (first, remote, last) = (open("local", ".first"), open(url, ".remote"), open("local", ".last"));
    first.sync(project.path("")).unwrap();
    for (from, to) in [(&first, &remote), (&remote, &last)] {
        let report = from.copy_to(to).unwrap();
        assert_eq!((report.added, report.chunks_embedded, from.copy_to(to).unwrap().unchanged), (20, 0, 20));
        assert_eq!(to.sync(project.path("")).unwrap().unchanged, 20);
        assert_equals_a_fresh_build(&project, &**to.store());
    }
    project.rename("docs/1", "docs/moved");
    assert_eq!(remote.sync(project.path("")).unwrap().chunks_embedded, 0);
}

/// With every character that means something in SQL, a pattern, a hash tag or an expression.
fn filters_mean_the_same(url: &str) {
    use serde_json::json;

    let awkward =
        ["it's", "\"", "{a}", "%_*?", "\\", "a\0b", "$1 or 1", "", "é/é", "https://a/b", "/a/b", &"long".repeat(900)];
    let mut values: Vec<_> = awkward.iter().map(|text| json!(text)).collect();
    values.extend([
        json!(1),
        json!(1.5),
        json!(u64::MAX),
        json!(true),
        json!("2025-01-31T09:00+01:00"),
        json!([1, "é/é"]),
        json!(null),
    ]);
    let records = values.iter().flat_map(|value| awkward.map(|key| (key, value)));
    let records =
        (0..).zip(records).map(|(id, (key, value))| Record::new(format!("{id}{key}"), "pump").with(key, value.clone()));
    let project = project_with(0);
    let [remote, memory] = [url, "memory"].map(|store| project.open_with(options(&project, store)));
    let [remote, memory] =
        [remote, memory].map(|index| index.add(records.clone()).and_then(|_| index.snapshot()).unwrap());
    assert_eq!(remote.keys().unwrap(), memory.keys().unwrap());

    let query = vec![1.0; memory.model().unwrap().dimension];
    for key in awkward.map(Filter::key) {
        let texts =
            awkward.iter().flat_map(|&text| [key.clone().eq(text), key.clone().lt(text), key.clone().under(text)]);
        let patterns = ["*", "é/?", "{it,a}*", "[!a-z]*", "\\%*"].map(|pattern| key.clone().glob(pattern).unwrap());
        let others = [
            key.clone().ge(1.25),
            key.clone().eq("2025-01-31"),
            key.clone().is_in([1, 2]),
            key.clone().eq(true),
            key.clone().exists(),
        ];
        for filter in texts.chain(patterns).chain(others).flat_map(|filter| [filter.clone(), !filter]) {
            let [found, expected] = [&remote, &memory].map(|snapshot| {
                let mut ids = Vec::from_iter(
                    snapshot.nearest(&query, 999, Some(&filter), Effort::default()).unwrap().iter().map(|hit| hit.id),
                );
                ids.sort_unstable();
                ids
            });
            assert!(found == expected, "{:.200}: {} of {}", filter.to_string(), found.len(), expected.len());
        }
    }
}

fn collections_stay_apart(url: &str) {
    let project = project_with(2);
    let [one, two] = ["one", "two"]
        .map(|name| options(&project, &collection(url, name)).open(project.path(&format!(".{name}"))).unwrap());
    let collections = one.store().collections().unwrap();
    let listed = || Vec::from_iter(collections.list().unwrap().into_iter().filter(|name| name.len() == 3));
    collections.create("one").unwrap();
    assert_eq!(listed(), ["one"]);
    for index in [&one, &two] {
        assert_eq!(index.sync(project.path("")).unwrap().added, 2);
    }
    collections.empty("one").unwrap();
    assert!(one.status().is_err() && two.search("pump").mode(Mode::Vector).run().unwrap().len() == 2);
    assert_eq!(one.sync(project.path("")).unwrap().added, 2);
    collections.delete("two").unwrap();
    assert_eq!((listed(), one.status().unwrap().chunks), (vec!["one".to_owned()], 2));
    assert!(collections.delete("two").unwrap_err().to_string().contains("no collection"));
    assert!(collections.create("a; DROP").unwrap_err().to_string().contains("cannot name"));
}

fn the_password_is_never_shown(url: &str) {
    let project = project_with(1);
    let index = project.open_with(options(&project, url));
    index.sync(project.path("")).unwrap();
    let files = fs::read_dir(index.folder()).unwrap().map(|entry| entry.unwrap().path());
    let mut shown: String = files.map(|file| format!("{file:?} {}", fs::read_to_string(&file).unwrap())).collect();
    shown += &format!("{index:?} {:?}", project.open_with(project.options()).status().unwrap());
    for wrong in ["sesame-2", "ses/sesame", "sesame@sesame"] {
        let refused = options(&project, &url.replace("sesame", wrong))
            .open(project.path(".other"))
            .and_then(|index| index.status());
        shown += &format!("{0} {0:?}", refused.unwrap_err());
    }
    assert!(!shown.contains("sesame"), "{shown}");
}

/// Calls `disturb` after a sync's first commit and `recover` once that sync has ended, however it did.
pub fn survives(url: &str, disturb: impl FnOnce(), recover: impl FnOnce()) {
    let project = project_with(400);
    let ((tell, committed), (resume, resumed)) = (mpsc::channel(), mpsc::channel::<()>());
    let (resumed, is_first) = (std::sync::Mutex::new(resumed), Arc::new(AtomicBool::new(true)));
    let pause = move |event: &Event| {
        if matches!(event, Event::Progress(progress) if progress.saved_sources > 0)
            && is_first.swap(false, Ordering::SeqCst)
        {
            tell.send(()).unwrap();
            resumed.lock().unwrap().recv().unwrap();
        }
    };
    let index = project.open_with(options(&project, url).commit_interval(Duration::ZERO).on_event(pause));
    let outcome = thread::scope(|scope| {
        let sync = scope.spawn(|| index.sync(project.path("")));
        committed.recv().unwrap();
        disturb();
        resume.send(()).unwrap();
        sync.join().unwrap()
    });
    match outcome {
        Ok(report) => assert_eq!(report.added, 400),
        Err(error) => assert!(error.to_string().contains("127.0.0.1"), "{error}"),
    }
    recover();
    index.sync(project.path("")).unwrap();
    assert_equals_a_fresh_build(&project, &**index.store());
}

pub fn analyses_keywords_and_changes_its_model(url: &str) {
    let project = project_with(0);
    let index = project.open_with(options(&project, url));
    let texts = [
        "The keys rotate at night.",
        "Rotate keys, and then rotate keys again.",
        "Die Verträge über die Häuser",
        "我们讨论机器学习",
        "It calls load_config.",
    ];
    index.add((0..).zip(texts).map(|(id, text)| Record::new(id.to_string(), text))).unwrap();
    index.reembed("none", &[]).unwrap();
    for (query, expected) in [
        ("rotating key", &[1, 0][..]),
        ("\"keys rotate\"", &[0]),
        ("Vertrag", &[2]),
        ("机器学习", &[3]),
        ("loadConfig", &[4]),
    ] {
        let hits = index.search(query).mode(Mode::Keyword).run().unwrap();
        assert_eq!(
            Vec::from_iter(hits.into_iter().map(|hit| hit.text)),
            Vec::from_iter(expected.iter().map(|&id| texts[id])),
            "{query}"
        );
    }
}

/// Too many pass to be scanned, and they lie so far from the query that a walk gives up before it meets them.
pub fn never_starves_its_graph(url: &str) {
    let (project, mut random) = (project_with(0), fastrand::Rng::with_seed(1));
    let index = project.open_with(project.options().store(url).external_model("own", 3));
    let mut record = |id: u32, side: f32| {
        Record::new(id.to_string(), "").with("side", side).with_vector([side * 9.0, random.f32(), random.f32()])
    };
    index.add((0..33_000).map(|id| record(id, if id % 3 == 0 { -1.0 } else { 1.0 }))).unwrap();
    let snapshot = index.snapshot().unwrap();
    for side in [1, -1] {
        let hits =
            snapshot.nearest(&[1.0, 0.0, 0.0], 10, Some(&Filter::key("side").eq(side)), Effort::default()).unwrap();
        assert!(hits.len() == 10 && hits.iter().all(|hit| hit.score * side as f32 > 0.9), "{hits:?}");
    }
}
