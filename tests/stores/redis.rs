use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use ragstone::Mode;
use ragstone::stores::RedisStore;
use ragstone::stores::conformance::Suite;
use tempfile::TempDir;

use super::{collection_for, every_store, options, project_with};
use crate::programs::{free_port, servers, wait_until};

/// One server, or the nodes of a cluster with its primaries first. The password is "sesame".
struct Redis {
    programs: &'static Path,
    nodes: Vec<(u16, Mutex<Child>)>,
    _folder: TempDir,
}

impl Redis {
    fn start(nodes: usize) -> Option<Self> {
        let (programs, folder) = (servers()?, tempfile::tempdir().unwrap());
        let start = |_| {
            let (port, mut command) = (free_port(), Command::new(programs.join("redis-server")));
            let mut settings = format!(
                "--bind 127.0.0.1 --port {port} --requirepass sesame --masterauth sesame --save  --dbfilename {port}.rdb"
            );
            if nodes > 1 {
                settings +=
                    &format!(" --cluster-enabled yes --cluster-port {} --cluster-config-file {port}.conf", free_port());
                settings +=
                    " --cluster-node-timeout 5000 --cluster-require-full-coverage no --repl-diskless-sync-delay 0";
            }
            (
                port,
                command
                    .args(settings.split(' '))
                    .current_dir(folder.path())
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap()
                    .into(),
            )
        };
        let redis = Self { programs, nodes: (0..nodes).map(start).collect(), _folder: folder };
        wait_until("every node answers", || (0..nodes).all(|node| redis.ask(node, "PING").contains("PONG")));
        if nodes > 1 {
            redis.ask(
                0,
                &format!("--cluster create {} --cluster-replicas 1 --cluster-yes", redis.addresses().join(" ")),
            );
            wait_until("the cluster is whole", || (0..nodes).all(|node| redis.is_whole(node)));
            wait_until("the replicas follow", || {
                (3..nodes).all(|node| redis.ask(node, "INFO replication").contains("link_status:up"))
            });
        }
        Some(redis)
    }

    fn ask(&self, node: usize, arguments: &str) -> String {
        let mut command = Command::new(self.programs.join("redis-cli"));
        command
            .env("REDISCLI_AUTH", "sesame")
            .args(["-h", "127.0.0.1", "-p", &self.nodes[node].0.to_string()])
            .args(arguments.split(' '));
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    }

    fn is_whole(&self, node: usize) -> bool {
        let info = self.ask(node, "CLUSTER INFO");
        info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384")
    }

    fn kill(&self, node: usize) {
        let mut process = self.nodes[node].1.lock().unwrap();
        drop(process.kill().and_then(|()| process.wait()));
    }

    fn addresses(&self) -> Vec<String> {
        self.nodes.iter().map(|(port, _)| format!("127.0.0.1:{port}")).collect()
    }

    fn url(&self) -> String {
        format!("redis{}://:sesame@{}", if self.nodes.len() > 1 { "+cluster" } else { "" }, self.addresses().join(","))
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        (0..self.nodes.len()).for_each(|node| self.kill(node));
    }
}

fn conforms_and_behaves_like_every_store(nodes: usize) {
    let Some(redis) = Redis::start(nodes) else { return };
    let suite = Suite::new(|folder| RedisStore::new(&collection_for(&redis.url(), folder))).persistent();
    // It has no snapshots, and no keyword index to search without a model.
    suite.skip("isolation").skip("reading while writing").skip("no model").run().unwrap();
    every_store::behaves(&redis.url());
}

#[test]
fn one_server_conforms() {
    conforms_and_behaves_like_every_store(1);
}

#[test]
fn a_cluster_conforms() {
    conforms_and_behaves_like_every_store(6);
}

#[test]
fn a_lost_primary_fails_searches_whole_and_a_sync_after_the_failover_mends_all() {
    let Some(redis) = Redis::start(6) else { return };
    let project = project_with(50);
    let index = project.open_with(options(&project, &super::collection(&redis.url(), "searched")));
    index.sync(project.path("")).unwrap();
    let hits = || index.search("pump").mode(Mode::Vector).limit(99).run().map(|hits| hits.len());
    let offset = |node| {
        redis
            .ask(node, "INFO replication")
            .lines()
            .find(|line| line.starts_with("master_repl_offset"))
            .map(str::to_owned)
    };
    wait_until("the replica has caught up", || (3..6).any(|replica| offset(replica) == offset(0)));

    let kill = || {
        redis.kill(0);
        assert!(hits().ok().is_none_or(|count| count == 50));
    };
    let has_failed_over =
        || (3..6).any(|node| redis.ask(node, "ROLE").starts_with("master")) && (1..6).all(|node| redis.is_whole(node));
    every_store::survives(&redis.url(), kill, || wait_until("a replica takes over", has_failed_over));
    assert_eq!(hits().unwrap(), 50);
}
