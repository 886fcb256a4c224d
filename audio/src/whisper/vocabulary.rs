//! Whisper's tokens: first pieces of text, then those that steer it, and last those of times.

use std::collections::HashMap;

use ragstone_support::hub::ModelFiles;
use serde::Deserialize;
use serde_json::Value;
use tokenizers::Decoder;
use tokenizers::decoders::byte_level::ByteLevel;

use super::checkpoint::{Result, WhisperError};

/// Models that know English alone have a smaller vocabulary.
const LEAST_MULTILINGUAL: usize = 51_865;

/// The parts of `tokenizer.json` that turn tokens into text. The rest takes longer to load than the weights do.
#[derive(Deserialize)]
struct File {
    added_tokens: Vec<Added>,
    model: Pieces,
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
}

#[derive(Deserialize)]
struct Pieces {
    vocab: HashMap<String, usize>,
}

pub(super) struct Vocabulary {
    pieces: Vec<String>,
    /// Ends the writing. The tokens below it are text.
    pub end: usize,
    pub start: usize,
    /// The code and token of each; empty for a model of English alone.
    pub languages: Vec<(String, usize)>,
    pub transcribe: usize,
    pub no_speech: usize,
    /// Asks for text alone.
    pub no_times: usize,
    /// Brackets, notes and other marks of what is not speech.
    pub suppressed: Vec<usize>,
}

impl Vocabulary {
    pub fn load(files: &ModelFiles, configs: [&Value; 2], size: usize) -> Result<Self> {
        let File { added_tokens, model } = files.required_json("tokenizer.json")?;
        let special = |name: &str| {
            let found = added_tokens.iter().find(|token| token.content == name && token.id < size);
            found.map(|token| token.id).ok_or_else(|| WhisperError::Part(name.to_owned()))
        };
        let (end, start, no_times) =
            (special("<|endoftext|>")?, special("<|startoftranscript|>")?, special("<|notimestamps|>")?);
        if end >= start || start >= no_times {
            return Err(WhisperError::Part("tokenizer.json".to_owned()));
        }
        let of_languages = start + 1..if size < LEAST_MULTILINGUAL { 0 } else { special("<|translate|>")? };
        let languages = added_tokens.iter().filter(|token| of_languages.contains(&token.id));
        let languages = languages.map(|token| (token.content.trim_matches(['<', '|', '>']).to_owned(), token.id));

        let mut pieces = vec![String::new(); end];
        model.vocab.into_iter().filter(|(_, id)| *id < end).for_each(|(piece, id)| pieces[id] = piece);
        let listed = configs.into_iter().find_map(|each| each["suppress_tokens"].as_array());
        let suppressed = listed.into_iter().flatten().filter_map(|id| usize::try_from(id.as_u64()?).ok());
        Ok(Self {
            pieces,
            end,
            start,
            languages: languages.collect(),
            transcribe: special("<|transcribe|>")?,
            no_speech: no_times - 1,
            no_times,
            suppressed: suppressed.filter(|&id| id < end).collect(),
        })
    }

    /// Of tokens that are all text.
    pub fn text(&self, tokens: &[usize]) -> String {
        let pieces = tokens.iter().map(|&token| self.pieces[token].clone()).collect();
        ByteLevel::default().decode(pieces).unwrap_or_default()
    }
}
