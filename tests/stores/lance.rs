use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, thread};

use ragstone::stores::LanceStore;
use ragstone::stores::conformance::Suite;
use ragstone::{BaseStore, Record};
use tempfile::TempDir;

use super::{assert_equals_a_fresh_build, collection_for, every_store, options, project_with};
use crate::programs::{Running, free_port, python, servers, wait_until};

/// SeaweedFS as S3, with the secret key "sesame".
struct Bucket {
    server: Running,
    port: u16,
    _folder: TempDir,
}

impl Bucket {
    fn start() -> Option<Self> {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let keys = r#"{"identities": [{"name": "ada", "actions": ["Admin", "Read", "Write", "List"],
            "credentials": [{"accessKey": "ada", "secretKey": "sesame"}]}]}"#;
        fs::write(folder.path().join("keys.json"), keys).unwrap();
        let settings = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64 \
            -volume.max=64 -volume.minFreeSpace=0 -s3 -s3.config=keys.json -s3.port.iceberg=0";
        let others = [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
        ];
        let mut command = Command::new(servers()?.join("weed"));
        command.args(settings.split(' ')).arg(format!("-s3.port={port}"));
        command.args(others.map(|name| format!("-{name}={}", free_port())));
        command.current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let bucket = Self { server: Running(command.spawn().unwrap()), port, _folder: folder };
        wait_until("S3 listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        bucket.create();
        Some(bucket)
    }

    fn create(&self) {
        let mut curl = Command::new("curl");
        curl.args(
            "--silent --fail --noproxy * --aws-sigv4 aws:amz:us-east-1:s3 --user ada:sesame --request PUT".split(' '),
        );
        curl.arg(format!("http://127.0.0.1:{}/search", self.port));
        wait_until("the bucket is made", || curl.output().unwrap().status.success());
    }

    fn url(&self) -> String {
        format!("s3://ada:sesame@search/indexes?endpoint=http://127.0.0.1:{}&region=us-east-1", self.port)
    }

    fn signal(&self, name: &str) {
        assert!(Command::new("kill").args([name, &self.server.0.id().to_string()]).status().unwrap().success());
    }
}

fn url_of(folder: &Path) -> String {
    format!("lance://{}", folder.display())
}

#[test]
fn it_conforms_in_a_folder() {
    let suite = Suite::new(|folder| LanceStore::in_folder(folder.join("a b@#%?é"))).persistent();
    // These take minutes in an unoptimised Lance, and run on S3.
    ["far filter", "heavy deletes", "random histories"].into_iter().fold(suite, Suite::skip).run().unwrap();
}

#[test]
fn it_conforms_on_s3() {
    let Some(bucket) = Bucket::start() else { return };
    Suite::new(|folder| LanceStore::new(&collection_for(&bucket.url(), folder))).persistent().run().unwrap();
}

#[test]
fn it_behaves_like_every_store() {
    let Some(bucket) = Bucket::start() else { return };
    every_store::behaves(&bucket.url());
    every_store::analyses_keywords_and_changes_its_model(&bucket.url());
}

#[test]
fn a_pause_of_the_bucket_in_the_middle_of_a_sync_loses_nothing() {
    let Some(bucket) = Bucket::start() else { return };
    thread::scope(|scope| {
        let pause = || {
            bucket.signal("-STOP");
            scope.spawn(|| (thread::sleep(std::time::Duration::from_secs(2)), bucket.signal("-CONT")));
        };
        every_store::survives(&bucket.url(), pause, || {});
    });
}

#[test]
fn a_filter_never_starves_the_graph() {
    let folder = tempfile::tempdir().unwrap();
    every_store::never_starves_its_graph(&url_of(folder.path()));
}

#[test]
fn writers_of_the_same_source_take_turns() {
    let (project, folder) = (project_with(0), tempfile::tempdir().unwrap());
    let open = |name: &str| options(&project, &url_of(folder.path())).open(project.path(name)).unwrap();
    thread::scope(|scope| {
        for index in [".one", ".two", ".three"].map(open) {
            scope.spawn(move || {
                (0..8).for_each(|id| _ = index.add([Record::new(id.to_string(), format!("{index:?}"))]).unwrap())
            });
        }
    });
    let status = open(".one").status().unwrap();
    assert_eq!((status.sources, status.chunks), (8, 8));
}

#[test]
fn old_versions_stay_for_their_readers_and_then_go() {
    fn bytes(folder: &Path) -> u64 {
        let size = |entry: fs::DirEntry| {
            if entry.path().is_dir() { bytes(&entry.path()) } else { entry.metadata().unwrap().len() }
        };
        fs::read_dir(folder).unwrap().map(|entry| size(entry.unwrap())).sum()
    }
    let (project, folder) = (project_with(40), tempfile::tempdir().unwrap());
    let open = |parameters: &str| project.open_with(options(&project, &(url_of(folder.path()) + parameters)));
    let rewrite = |index: &ragstone::Index, version: u32| {
        project.write("docs/changing.md", format!("version {version}"));
        index.sync(project.path("")).unwrap();
    };
    rewrite(&open(""), 0);
    let (fresh, first) = (bytes(folder.path()), open("").snapshot().unwrap());
    (1..20).for_each(|version| rewrite(&open(""), version));
    let chunk = first.fetch(&first.chunks("docs/changing.md").unwrap(), false).unwrap().remove(0).unwrap().chunk;
    assert!(chunk.text == "version 0" && bytes(folder.path()) > 2 * fresh);

    (20..40).for_each(|version| rewrite(&open("?keep_seconds=0"), version));
    assert!(bytes(folder.path()) <= 2 * fresh, "{} bytes after {fresh}", bytes(folder.path()));
    assert_equals_a_fresh_build(&project, &**open("").store());
}

#[test]
fn python_reads_it_and_keeps_its_own_tables() {
    let project = project_with(30);
    let index = project.open_with(options(&project, "lance"));
    index.sync(project.path("")).unwrap();
    project.delete("docs/0");
    index.sync(project.path("")).unwrap();
    let hit = index.search("word8").limit(1).run().unwrap().remove(0);
    ragstone::stores::arrow::export_file(&index, index.folder().join("all.parquet")).unwrap();
    let program = "import lance, pyarrow.parquet, sys
table = lance.dataset(sys.argv[1] + '/default.lance')
vector = table.to_table(filter=\"source = 'docs/1/8.md'\")['vector'][0].as_py()
print(table.count_rows(), table.to_table(nearest={'column': 'vector', 'q': vector, 'k': 1})['text'][0])
lance.write_dataset(pyarrow.parquet.read_table(sys.argv[1] + '/all.parquet'), sys.argv[1] + '/theirs.lance')";
    let Some(printed) = python(program, &[index.folder().to_str().unwrap()]) else { return };
    assert_eq!(printed.trim(), format!("25 {}", hit.text));

    let collections = index.store().collections().unwrap();
    assert_eq!(collections.list().unwrap(), ["default"]);
    let theirs = LanceStore::new(&(url_of(index.folder()) + "?collection=theirs")).unwrap();
    for refusal in [collections.delete("theirs"), theirs.writer(&ragstone::ModelId::none()).unwrap().commit()] {
        assert!(refusal.unwrap_err().to_string().contains("is not ragstone's"));
    }
}

#[test]
fn check_finds_an_altered_byte_and_a_repair_lets_the_next_sync_mend_it() {
    let project = project_with(3);
    let open = || project.open_with(options(&project, "lance"));
    open().sync(project.path("")).unwrap();
    let file = fs::read_dir(project.path(".ragstone/default.lance/data")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&file).unwrap();
    let at = bytes.windows(5).position(|word| word == b"word1").unwrap();
    bytes[at] = b'c';
    fs::write(file, bytes).unwrap();
    assert_eq!(Vec::from_iter(open().repair().unwrap().into_iter().map(|problem| problem.place)), ["docs/1/1.md"]);
    assert_eq!((open().sync(project.path("")).unwrap().added, open().check().unwrap()), (1, vec![]));
}

#[test]
fn a_wrong_address_is_named() {
    for (url, problem) in [
        ("lance://data", "whole path"),
        ("lance:///a?keep=1", "`keep`"),
        ("s3://id@bucket", "ID:SECRET"),
        ("s3://id:sesame/bucket", "a bucket's name"),
    ] {
        assert!(LanceStore::new(url).err().unwrap().to_string().contains(problem), "{url}");
    }
}
