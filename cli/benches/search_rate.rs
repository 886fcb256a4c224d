//! Hybrid searches a second through the library, with more and more callers. The server is held against the best.
//!
//! `cargo bench -p ragstone-cli --bench search_rate -- INDEX_DIR QUERIES.jsonl`, where each line has a `text`

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ragstone::{BoxError, Index};
use serde_json::{Value, json};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EACH: Duration = Duration::from_secs(8);

fn main() -> Result<(), BoxError> {
    let [folder, file] = &Vec::from_iter(env::args().skip(1).filter(|argument| argument != "--bench"))[..] else {
        eprintln!("skipped: it needs INDEX_DIR QUERIES.jsonl");
        return Ok(());
    };
    let lines = fs::read_to_string(file)?.lines().map(str::parse).collect::<Result<Vec<Value>, _>>()?;
    let (index, queries) =
        (Index::open(folder)?, Vec::from_iter(lines.iter().filter_map(|line| line["text"].as_str())));
    queries.iter().try_for_each(|query| index.search(*query).run().map(drop))?;
    let cores = thread::available_parallelism()?.get();
    for callers in [1, cores, 2 * cores, 4 * cores] {
        let (done, started) = (AtomicUsize::new(0), Instant::now());
        let search = || -> ragstone::Result<()> {
            while started.elapsed() < EACH {
                index.search(queries[done.fetch_add(1, Ordering::Relaxed) % queries.len()]).run()?;
            }
            Ok(())
        };
        thread::scope(|scope| -> Result<(), BoxError> {
            let running = Vec::from_iter((0..callers).map(|_| scope.spawn(search)));
            running.into_iter().try_for_each(|caller| Ok(caller.join().map_err(|_| "a search panicked")??))
        })?;
        println!(
            "{}",
            json!({ "callers": callers, "qps": done.into_inner() as f64 / started.elapsed().as_secs_f64() })
        );
    }
    Ok(())
}
