use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use ragstone::BaseStore;
use ragstone::stores::PostgresStore;
use ragstone::stores::conformance::Suite;
use tempfile::TempDir;

use super::{collection_for, every_store};
use crate::programs::{free_port, is_root, servers};

const NOBODY: u32 = 65534;

struct Postgres {
    programs: &'static Path,
    folder: TempDir,
    port: u16,
}

impl Postgres {
    /// With the password "sesame", and TLS under a certificate of its own.
    fn start() -> Option<Self> {
        let server = Self { programs: servers()?, folder: tempfile::tempdir().unwrap(), port: free_port() };
        fs::write(server.folder.path().join("password"), "sesame").unwrap();
        if is_root() {
            chown(server.folder.path(), Some(NOBODY), None).unwrap();
        }
        server.run(
            "initdb",
            "--pgdata data --username ada --pwfile password --auth scram-sha-256 --no-sync --no-locale --encoding UTF8",
        );
        server.run(
            "openssl",
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
            -addext basicConstraints=CA:FALSE -keyout data/server.key -out data/server.crt",
        );
        fs::set_permissions(server.folder.path().join("data/server.key"), fs::Permissions::from_mode(0o600)).unwrap();
        let settings = format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\nfsync = off",
            server.port
        );
        fs::write(server.folder.path().join("data/postgresql.auto.conf"), settings).unwrap();
        server.run("pg_ctl", "start --pgdata data --log log");
        Some(server)
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.args(arguments.split(' ')).current_dir(self.folder.path()).stdout(Stdio::null());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn run(&self, program: &str, arguments: &str) {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn url(&self) -> String {
        format!("postgres://ada:sesame@127.0.0.1:{}/postgres", self.port)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.command("pg_ctl", "stop --pgdata data --mode immediate").status());
    }
}

#[test]
fn it_conforms() {
    let Some(server) = Postgres::start() else { return };
    Suite::new(|folder| PostgresStore::new(&collection_for(&server.url(), folder))).persistent().run().unwrap();
}

#[test]
fn it_behaves_like_every_store() {
    let Some(server) = Postgres::start() else { return };
    every_store::behaves(&server.url());
    every_store::analyses_keywords_and_changes_its_model(&server.url());
}

#[test]
fn a_restart_in_the_middle_of_a_sync_loses_nothing() {
    let Some(server) = Postgres::start() else { return };
    every_store::survives(
        &server.url(),
        || server.run("pg_ctl", "restart --pgdata data --log log --mode immediate"),
        || {},
    );
}

#[test]
fn tls_is_verified() {
    let Some(server) = Postgres::start() else { return };
    let connect =
        |parameters: &str| PostgresStore::new(&format!("{}?{parameters}", server.url())).unwrap().snapshot().map(drop);
    connect(&format!("sslrootcert={}", server.folder.path().join("data/server.crt").display())).unwrap();
    let refusal = connect("sslmode=require").unwrap_err().to_string();
    assert!(refusal.contains("certificate") && refusal.contains("sslrootcert"), "{refusal}");
}

#[test]
fn a_filter_never_starves_the_graph() {
    let Some(server) = Postgres::start() else { return };
    every_store::never_starves_its_graph(&server.url());
}
