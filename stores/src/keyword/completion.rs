//! Finishes the word that a query ends in, for a search as the user types.

use std::cmp::Reverse;
use std::collections::HashMap;

use ragstone_engine::{Error, Result};
use tantivy::InvertedIndexReader;

use super::analysis::{exact_words, words};

/// Of each segment. Only a prefix of a letter or two has more.
const MOST_WORDS: usize = 20_000;

/// `query` with its last word replaced by the commonest that begins so, unless the index `holds` that word itself.
pub(super) fn complete<'a>(
    query: &str,
    dictionaries: impl Iterator<Item = &'a InvertedIndexReader>,
    holds: impl Fn(&str) -> Result<bool>,
) -> Result<Option<String>> {
    let Some(last) = words(query).last().filter(|word| word.span.end == query.len() && !word.unspaced) else {
        return Ok(None);
    };
    let (mut prefix, mut counts) = (String::new(), HashMap::<String, u32>::new());
    exact_words(&query[last.span.clone()], |word| prefix.push_str(word));
    if holds(&prefix)? {
        return Ok(None);
    }
    for dictionary in dictionaries {
        let mut terms = dictionary.terms().range().ge(&prefix).into_stream().map_err(Error::store)?;
        for _ in 0..MOST_WORDS {
            let Some((word, term)) = terms.next().filter(|(word, _)| word.starts_with(prefix.as_bytes())) else {
                break;
            };
            let count = counts.entry(String::from_utf8_lossy(word).into_owned()).or_default();
            *count = count.saturating_add(term.doc_freq);
        }
    }
    let mut found = Vec::from_iter(counts.into_iter().map(|(word, count)| (Reverse(count), word)));
    found.sort_unstable();
    // The counts include deleted chunks, whose words must not show.
    for (_, word) in found {
        if holds(&word)? {
            return Ok(Some([&query[..last.span.start], &word].concat()));
        }
    }
    Ok(None)
}
