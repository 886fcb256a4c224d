//! `ragstone embed`

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use npyz::WriterBuilder;
use ragstone::{BaseEmbedder, Embedded, Error, embed_all};
use ragstone_support::files::Draft;
use serde_json::json;

use crate::context::{Context, IndexChoice};
use crate::failure::{Failure, Outcome};
use crate::interrupt;
use crate::output::{counted, is_same_file, note};

/// Embed texts into a NumPy file, with no index
///
/// The file has one float32 row for each line's "text", in order. A text past the model's window is cut there.
#[derive(clap::Args)]
pub struct Arguments {
    /// JSON Lines, each an object with a string "text"; - for standard input
    #[arg(value_name = "TEXTS.jsonl")]
    texts: PathBuf,
    /// The file to write; it appears only when it is whole
    #[arg(long, value_name = "FILE.npy")]
    out: PathBuf,
    /// A Hugging Face id, a folder or PROVIDER:NAME [default: sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long, value_name = "ID|DIR")]
    model: Option<String>,
}

impl Arguments {
    pub fn run(self, context: &mut Context) -> Outcome {
        let (input, size) = self.open().map_err(Error::io("read", &self.texts))?;
        // No index has a say in the model, so that the same call gives the same vectors in any folder.
        let choice = IndexChoice { store: Some("memory".to_owned()), model: self.model.clone() };
        let embedder = context.open(&choice)?.embedder()?;
        let embedder =
            embedder.ok_or_else(|| Failure::Usage("`embed` needs a model; name one with --model".to_owned()))?;

        interrupt::defer(true);
        let (read, stop) = (AtomicU64::new(0), interrupt::flag());
        let lines = BufReader::new(input).split(b'\n').zip(1..).filter_map(|(line, number)| match line {
            _ if stop.load(Ordering::Relaxed) => Some(Err(Error::Interrupted)),
            Ok(line) => {
                read.fetch_add(line.len() as u64 + 1, Ordering::Relaxed);
                text_of(&line).map_err(|problem| self.bad_line(number, &problem)).transpose()
            }
            Err(cause) => Some(Err(Error::io("read", &self.texts)(cause))),
        });
        let show = |rows| {
            let detail = format!("{},", counted(rows, "text"));
            context.progress.show("Embedding", read.load(Ordering::Relaxed), size, detail);
        };
        let draft = Draft::of(&self.out).map_err(Error::io("write", &self.out))?;
        let done = write_rows(&*embedder, lines, (&draft.file, &self.out), show)?;
        draft.publish().map_err(Error::io("write", &self.out))?;
        context.progress.clear();

        if done.cut > 0 {
            note(format_args!(
                "{} cut at the model's window of {} tokens",
                counted(done.cut, "text"),
                embedder.window()
            ));
        }
        let dimension = embedder.model().dimension;
        match context.json {
            true => context.out.json(&json!({ "rows": done.texts, "dimension": dimension, "cut": done.cut })),
            false => context.out.line(format_args!("{} of {dimension} dimensions", counted(done.texts, "row"))),
        }
    }

    fn open(&self) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
        if self.texts == Path::new("-") {
            return Ok((Box::new(io::stdin()), None));
        }
        if is_same_file(&self.out, &self.texts) {
            return Err(io::Error::other("--out would replace it; name another file"));
        }
        let file = File::open(&self.texts)?;
        let size = file.metadata()?.len();
        Ok((Box::new(file), (size > 0).then_some(size)))
    }

    fn bad_line(&self, number: u64, problem: &str) -> Error {
        let place = format!("{}, line {number}", self.texts.display());
        Error::load(format!("{place}: {problem}; each line must be a JSON object with a string \"text\""))
    }
}

/// `None` for a blank line.
fn text_of(line: &[u8]) -> Result<Option<String>, String> {
    #[derive(serde::Deserialize)]
    struct Line {
        text: String,
    }

    match line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii() {
        [] => Ok(None),
        line @ [b'{', ..] => serde_json::from_slice(line)
            .map(|Line { text }| Some(text))
            .map_err(|error| error.to_string().replace("at line 1 column", "at column")),
        _ => Err("not an object".to_owned()),
    }
}

fn write_rows(
    embedder: &dyn BaseEmbedder,
    texts: impl Iterator<Item = ragstone::Result<String>> + Send,
    (file, path): (&File, &Path),
    show: impl Fn(u64),
) -> ragstone::Result<Embedded> {
    let mut buffered = BufWriter::new(file);
    let options = npyz::WriteOptions::<f32>::new().default_dtype().writer(&mut buffered);
    let mut array = options.begin_2d(embedder.model().dimension as u64).map_err(Error::io("write", path))?;
    let mut rows = 0;
    let done = embed_all(embedder, texts, |vectors| {
        rows += vectors.len() as u64;
        show(rows);
        array.extend(vectors.as_flat().iter().copied()).map_err(Error::io("write", path))
    })?;
    array.finish().and_then(|()| buffered.flush()).map_err(Error::io("write", path))?;
    Ok(done)
}
