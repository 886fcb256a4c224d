//! Plain text and source code, of any size.

mod headings;
mod parts;

use std::mem;

use ragstone_engine::{BaseLoader, Document, DocumentSink, Input, Result};

use self::headings::Headings;
use crate::LoadError;
use crate::decode::{TextReader, is_binary, uncoloured};
use crate::whole::{BINARY, NO_TEXT};

/// Extensions, or whole names, of files whose unit is the line rather than the sentence.
const CODE: &str = "\
    asm astro awk bash bat bazel bzl c cc cfg cjs clj cljs cmake cmd conf cpp cs css csv cu cuh cxx d dart diff \
    dockerfile dts dtsi el elm env erl ex exs f f90 fish fs gemfile gleam glsl go gradle graphql groovy h hcl hh hpp \
    hrl hs ini java jl js json jsonc jsonl jsx justfile kt kts less lisp lock log lua m makefile mjs mk ml mli mm \
    nim nix pas patch php pl pm properties proto ps1 py pyi pyx r rakefile rb rkt rs s sass scala scm scss sh sol \
    sql sv svelte svg swift tcl tf toml ts tsv tsx v vb vhd vim vue wgsl xml yaml yml zig zsh";

/// Reads plain text and source code, and reports any other file as binary. A long file is streamed in parts.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextLoader;

impl BaseLoader for TextLoader {
    fn load(&self, name: &str, input: &mut dyn Input, sink: &mut dyn DocumentSink) -> Result<()> {
        let Some(mut reader) = TextReader::open(input).map_err(LoadError::Read)? else {
            sink.skip(BINARY.into());
            return Ok(());
        };
        let mut file = File { is_code: is_code(name), line: 1, page: None, headings: Headings::default(), blank: true };
        let mut text = String::new();
        loop {
            let more = reader.read(&mut text).map_err(LoadError::Read)?;
            while let Some(cut) = parts::first_cut(&text) {
                let rest = text.split_off(cut);
                file.give(mem::replace(&mut text, rest), sink)?;
            }
            if !more {
                break;
            }
        }
        file.give(text, sink)?;
        if file.blank {
            sink.skip(NO_TEXT.into());
        }
        Ok(())
    }

    /// It streams, and parses nothing.
    fn is_isolated(&self, _bytes: u64) -> bool {
        false
    }
}

fn is_code(name: &str) -> bool {
    let ending = name.rsplit(['.', '/', '\\']).next().unwrap_or(name);
    CODE.split(' ').any(|known| known.eq_ignore_ascii_case(ending))
}

/// What carries over from one part to the next.
struct File {
    is_code: bool,
    line: u32,
    page: Option<u32>,
    headings: Headings,
    blank: bool,
}

impl File {
    fn give(&mut self, text: String, sink: &mut dyn DocumentSink) -> Result<()> {
        let (text, first_line) = (uncoloured(text), self.line);
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        self.line = self.line.saturating_add(lines.try_into().unwrap_or(u32::MAX));
        let (blank, binary) = (text.trim().is_empty(), is_binary(text.as_bytes()));
        self.blank &= blank;
        if binary {
            sink.skip(format!("lines {first_line} to {} are binary", self.line));
            return Ok(());
        }
        let document = if self.is_code { Document::code(text) } else { self.prose(text) };
        if blank { Ok(()) } else { sink.document(document.with_lines_from(first_line)) }
    }

    fn prose(&mut self, text: String) -> Document {
        let mut document = Document::new(text);
        self.headings.mark(&mut document);

        let form_feeds: Vec<_> = memchr::memchr_iter(b'\x0c', document.text.as_bytes()).collect();
        if self.page.is_some() || !form_feeds.is_empty() {
            let page = self.page.get_or_insert(1);
            document.mark_page(0, *page);
            for offset in form_feeds {
                *page = page.saturating_add(1);
                document.mark_page(offset, *page);
            }
        }
        document
    }
}
