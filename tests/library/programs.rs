//! Real servers and clients, which are installed at their first use. Where that fails a test is skipped, unless `CI` is set.

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, thread};

const SERVERS: [&str; 5] = ["postgresql", "pgvector=0.8", "redis-server=8", "openssl", "seaweedfs"];
const LLAMA_CPP: [&str; 1] = ["llama.cpp=*=cpu*"];
const PYTHON_PACKAGES: [&str; 1] = ["pylance==14.0.2"];
const CLIENTS: [&str; 4] = ["mcp==2.4.1", "openai==3.77.0", "playwright==1.66.1", "schemathesis==4.32.5"];

/// The folder of the servers' programs, from conda-forge.
pub fn servers() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| from_conda("servers", &SERVERS));
    or_skipped(folder.as_deref(), "micromamba", &SERVERS)
}

/// The folder of llama.cpp's programs, from conda-forge.
pub fn llama_cpp() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    or_skipped(FOLDER.get_or_init(|| from_conda("llama", &LLAMA_CPP)).as_deref(), "micromamba", &LLAMA_CPP)
}

/// Runs a Python program that may import pylance and pyarrow, and gives what it prints.
pub fn python(program: &str, arguments: &[&str]) -> Option<String> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    let folder = FOLDER.get_or_init(|| from_pypi("python", &PYTHON_PACKAGES));
    let python = or_skipped(folder.as_deref(), "Python", &PYTHON_PACKAGES)?.join("python");
    let output = Command::new(python).args(["-c", program]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

/// The folder of a `python` that has the official MCP SDK, `openai` and `playwright`, and of `schemathesis`.
#[allow(dead_code, reason = "the command's tests use it")]
pub fn clients() -> Option<&'static Path> {
    static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
    or_skipped(FOLDER.get_or_init(|| from_pypi("clients", &CLIENTS)).as_deref(), "Python", &CLIENTS)
}

fn from_pypi(name: &str, packages: &[&str]) -> Option<PathBuf> {
    installed(name, packages, |prefix| {
        succeeds(Command::new("python3").args(["-m", "venv"]).arg(prefix))
            && succeeds(Command::new(prefix.join("bin/pip")).args(["install", "--quiet"]).args(packages))
    })
}

fn from_conda(name: &str, packages: &[&str]) -> Option<PathBuf> {
    let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
    installed(name, packages, |prefix| succeeds(Command::new("micromamba").args(create).arg(prefix).args(packages)))
}

fn installed(name: &str, packages: &[&str], install: impl FnOnce(&Path) -> bool) -> Option<PathBuf> {
    // PostgreSQL refuses to run as root, and no other user can enter root's folders.
    let usual =
        Path::new(if is_root() { "/var/tmp" } else { env!("CARGO_TARGET_TMPDIR") }).join("ragstone-test-programs");
    let prefix = env::var_os("RAGSTONE_TEST_PROGRAMS").map_or(usual, PathBuf::from).join(name);
    let (receipt, list) = (prefix.join("installed"), packages.join(" "));
    let is_there = std::fs::read_to_string(&receipt).is_ok_and(|found| found == list);
    (is_there || (install(&prefix) && std::fs::write(&receipt, list).is_ok())).then(|| prefix.join("bin"))
}

fn succeeds(command: &mut Command) -> bool {
    command.status().is_ok_and(|status| status.success())
}

fn or_skipped<'a>(folder: Option<&'a Path>, installer: &str, packages: &[&str]) -> Option<&'a Path> {
    if folder.is_none() {
        let need = format!("it needs {installer}, to install {}", packages.join(", "));
        assert!(env::var_os("CI").is_none(), "{need}");
        // The harness would hide what `eprintln!` prints.
        writeln!(std::io::stderr(), "skipped {}: {need}", thread::current().name().unwrap()).ok();
    }
    folder
}

/// A process that ends with its test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

pub fn is_root() -> bool {
    Command::new("id").arg("-u").output().unwrap().stdout == b"0\n"
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "never came to pass: {what}");
        thread::sleep(Duration::from_millis(50));
    }
}
