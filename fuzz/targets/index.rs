//! An index from a stranger, whose altered bytes have the right checksums, gives answers or errors and never a crash.

#![no_main]

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ragstone_engine::{BaseStore, Effort, Filter, Result};
use ragstone_stores::LocalStore;
use xxhash_rust::xxh3::xxh3_64;

const BLOCK: u64 = 4096;

/// A copy of the fixture, and its data files.
static COPY: LazyLock<(tempfile::TempDir, Vec<PathBuf>)> = LazyLock::new(|| {
    // The store catches the panics of its keyword index. One that it lets through still ends the run.
    std::panic::set_hook(Box::new(|_| {}));
    let (folder, mut files) = (tempfile::tempdir().unwrap(), Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1/index")).unwrap() {
        let (from, to) = entry.map(|entry| (entry.path(), folder.path().join(entry.file_name()))).unwrap();
        let is_data = fs::copy(from, &to).unwrap() > 0 && to.extension().is_some();
        files.extend(is_data.then_some(to));
    }
    files.sort();
    (folder, files)
});

/// Doing it again undoes it. `place` counts from the end if its top bit is set, where the tables of contents are.
fn flip(&(file, place, bits): &(u8, u32, u8)) {
    let path = &COPY.1[usize::from(file) % COPY.1.len()];
    let id = u64::from_str_radix(path.file_stem().unwrap().to_str().unwrap(), 16).unwrap();
    let file = File::options().read(true).write(true).open(path).unwrap();
    let size = file.metadata().unwrap().len();
    let content = size - 8 * size.div_ceil(BLOCK + 8);
    let at = u64::from(place & !(1 << 31)) % content;
    let at = if place >> 31 == 1 { content - 1 - at } else { at };
    let (number, start) = (at / BLOCK, at / BLOCK * BLOCK);
    let mut block = vec![0; BLOCK.min(content - start) as usize];
    file.read_exact_at(&mut block, start).unwrap();
    block[(at - start) as usize] ^= bits;
    file.write_all_at(&block, start).unwrap();
    file.write_all_at(&(xxh3_64(&block) ^ id.wrapping_add(number)).to_le_bytes(), content + 8 * number).unwrap();
}

fn read() -> Result<()> {
    let snapshot = LocalStore::new(COPY.0.path()).snapshot()?;
    for filter in [None, Some(Filter::parse("n < 1500 or path glob 'docs/*'")?)] {
        let mut found = snapshot.nearest(&[0.35; 8], 5, filter.as_ref(), Effort::default()).unwrap_or_default();
        found.extend(
            snapshot
                .keyword("\"note 7\" pump")?
                .map(|mut query| query.top(5, filter.as_ref()))
                .transpose()?
                .unwrap_or_default(),
        );
        _ = snapshot.fetch(&Vec::from_iter(found.iter().map(|scored| scored.id)), true);
    }
    _ = (snapshot.complete("pu"), snapshot.keys(), snapshot.stats(), snapshot.sample(9));
    snapshot.sources("docs/")?.try_for_each(|entry| snapshot.fetch(&snapshot.chunks(&entry?.name)?, true).map(drop))
}

libfuzzer_sys::fuzz_target!(|flips: Vec<(u8, u32, u8)>| {
    flips.iter().for_each(flip);
    _ = read();
    flips.iter().for_each(flip);
});
