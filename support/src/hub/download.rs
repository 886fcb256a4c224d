//! Downloads a blob, resuming where an earlier attempt stopped. It gets its name only once it is verified.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use super::Problem;
use super::names::is_hex;
use super::remote::{Blob, RETRIES};
use crate::http::{self, Client, Url};

const READ_LENGTH: usize = 1 << 18;

/// The caller holds the blob's lock.
pub(super) fn download(
    client: &Client,
    url: &Url,
    blob: &Blob,
    destination: &Path,
    report: &dyn Fn(u64, Option<u64>),
) -> Result<(), Problem> {
    let path = destination.with_added_extension("incomplete");
    let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    let mut partial = Partial { file: file.map_err(Problem::io(&path))?, path: &path, blob, resumed: false };
    let attempt = |partial: &mut Partial<'_>| {
        http::retry(RETRIES, Problem::retry_after, || partial.fill(client, url, report))?;
        partial.verify()
    };
    let mut result = attempt(&mut partial);
    if matches!(result, Err(Problem::Corrupt)) && partial.resumed {
        // The fault may lie in what an earlier run left.
        partial.file.set_len(0).map_err(Problem::io(&path))?;
        result = attempt(&mut partial);
    }
    drop(partial);
    if matches!(result, Err(Problem::Corrupt)) {
        fs::remove_file(&path).map_err(Problem::io(&path))?;
    }
    let size = result?;
    fs::rename(&path, destination).map_err(Problem::io(destination))?;
    report(size, Some(size));
    Ok(())
}

struct Partial<'a> {
    file: File,
    path: &'a Path,
    blob: &'a Blob,
    resumed: bool,
}

impl Partial<'_> {
    fn fill(&mut self, client: &Client, url: &Url, report: &dyn Fn(u64, Option<u64>)) -> Result<(), Problem> {
        let size = self.blob.size;
        let held = self.file.metadata().map_err(Problem::io(self.path))?.len();
        // Only a checksum can vouch for bytes that another attempt wrote.
        let can_resume = size.is_some_and(|size| held < size) && self.hasher(0).is_some();
        let offset = if can_resume { held } else { 0 };
        let response = client.download(url, offset)?.success()?;
        let mut done = if response.status() == 206 { offset } else { 0 };
        self.resumed |= done > 0;
        self.file.set_len(done).and_then(|()| self.file.seek(SeekFrom::End(0))).map_err(Problem::io(self.path))?;
        response.stream(|piece| {
            report(done, size);
            done += piece.len() as u64;
            if size.is_some_and(|size| done > size) {
                return Err(Problem::Corrupt);
            }
            self.file.write_all(piece).map_err(Problem::io(self.path))
        })
    }

    /// The size of the file, once it is known to be whole and on disk.
    fn verify(&mut self) -> Result<u64, Problem> {
        let size = self.file.metadata().map_err(Problem::io(self.path))?.len();
        let digest = self.hasher(size).map(|hasher| self.digest(hasher)).transpose().map_err(Problem::io(self.path))?;
        if self.blob.size.is_some_and(|expected| size != expected)
            || digest.is_some_and(|digest| !digest.eq_ignore_ascii_case(self.blob.etag.as_str()))
        {
            return Err(Problem::Corrupt);
        }
        self.file.sync_all().map_err(Problem::io(self.path))?;
        Ok(size)
    }

    fn hasher(&self, size: u64) -> Option<Context> {
        let etag = self.blob.etag.as_str();
        if is_hex(etag, 40) {
            let mut git = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
            git.update(format!("blob {size}\0").as_bytes());
            return Some(git);
        }
        is_hex(etag, 64).then(|| Context::new(&SHA256))
    }

    fn digest(&mut self, mut hasher: Context) -> io::Result<String> {
        self.file.rewind()?;
        let mut reader = BufReader::with_capacity(READ_LENGTH, &self.file);
        while let piece @ [_, ..] = reader.fill_buf()? {
            hasher.update(piece);
            let length = piece.len();
            reader.consume(length);
        }
        Ok(crate::text::hex(hasher.finish().as_ref()))
    }
}
