//! Sentences, and how far two texts have the same words.

use std::ops::Range;

use ragstone_stores::matching_spans;
use unicode_segmentation::UnicodeSegmentation;

const DENIALS: [&str; 12] =
    ["not", "no", "never", "cannot", "without", "nicht", "kein", "keine", "nie", "pas", "jamais", "nunca"];

/// The sentences of `text` that hold a word, each with the space after it. A line that is only wrapped ends none.
pub(crate) fn sentence_spans(text: &str) -> Vec<Range<usize>> {
    let (mut unwrapped, mut lines) = (String::with_capacity(text.len()), text.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        let is_prose = |line: &str| line.contains(char::is_alphanumeric) && !line.trim_start().starts_with(['#', '|']);
        let starts_item = |line: &str| {
            let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
            ["- ", "* ", "• ", ". ", ") "].iter().any(|mark| rest.starts_with(mark))
        };
        let is_wrapped = is_prose(line) && lines.peek().is_some_and(|next| is_prose(next) && !starts_item(next));
        unwrapped.extend(line.chars().map(|c| if is_wrapped && matches!(c, '\r' | '\n') { ' ' } else { c }));
    }
    let mut spans = Vec::<Range<usize>>::new();
    for (start, sentence) in unwrapped.split_sentence_bound_indices() {
        match spans.last_mut() {
            Some(last) if ends_in_abbreviation(&unwrapped[last.clone()]) => last.end = start + sentence.len(),
            _ => spans.push(start..start + sentence.len()),
        }
    }
    spans.retain(|span| unwrapped[span.clone()].contains(char::is_alphanumeric));
    spans
}

/// Or in an initial, the number of an item, or a German ordinal.
fn ends_in_abbreviation(sentence: &str) -> bool {
    const SHORTENED: [&str; 20] = [
        "mr", "mrs", "ms", "dr", "prof", "st", "vs", "cf", "fig", "approx", "al", "nr", "bzw", "ca", "vgl", "ggf",
        "abs", "sr", "sra", "mme",
    ];
    const BEFORE_ORDINALS: [&str; 8] = ["am", "zum", "vom", "im", "der", "den", "dem", "des"];
    let Some(rest) = sentence.trim_end_matches(' ').strip_suffix('.') else { return false };
    let mut words = rest.rsplit([' ', '.', '(']).map(str::to_lowercase);
    let (last, before) = (words.next().unwrap_or_default(), words.find(|word| !word.is_empty()));
    match last.parse::<u8>() {
        Ok(_) => before.is_none_or(|word| BEFORE_ORDINALS.contains(&word.as_str())),
        Err(_) => SHORTENED.contains(&last.as_str()) || (last.len() == 1 && last.starts_with(char::is_alphabetic)),
    }
}

pub(crate) fn sentences(text: &str) -> impl Iterator<Item = &str> {
    sentence_spans(text).into_iter().map(|span| text[span].trim())
}

/// The words of a text that carry meaning, as keyword search sees them.
pub(crate) struct Keywords<'a> {
    text: &'a str,
    spans: Vec<Range<usize>>,
}

impl<'a> Keywords<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, spans: matching_spans(&unquoted(text), text) }
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    /// The share of them, by length, that `other` has in some form.
    pub fn share_in(&self, other: &str) -> f32 {
        let found = matching_spans(&unquoted(other), self.text);
        let shared = |own: &Range<usize>| {
            found.iter().map(|span| span.end.min(own.end).saturating_sub(span.start.max(own.start))).sum::<usize>()
        };
        self.spans.iter().map(shared).sum::<usize>() as f32
            / self.spans.iter().map(Range::len).sum::<usize>().max(1) as f32
    }
}

fn unquoted(text: &str) -> String {
    text.replace(['"', '“', '”', '„'], " ")
}

/// Where `text` has the words of `quote` in a row, whatever their case and punctuation. An ellipsis may skip some,
/// but no denial.
pub(crate) fn find_quote<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let folded = |word: &str| word.to_lowercase().replace('’', "'");
    let words = Vec::from_iter(text.unicode_word_indices().map(|(at, word)| (folded(word), at..at + word.len())));
    let (mut start, mut next) = (None, 0);
    for part in quote.split('…').flat_map(|part| part.split("...")) {
        if let wanted @ [_, ..] = &Vec::from_iter(part.unicode_words().map(folded))[..] {
            let at = next
                + words[next..].windows(wanted.len()).position(|run| run.iter().map(|(word, _)| word).eq(wanted))?;
            let denies = |word: &str| word.ends_with("n't") || DENIALS.contains(&word);
            if start.is_some() && words[next..at].iter().any(|(word, _)| denies(word)) {
                return None;
            }
            (start, next) = (start.or(Some(words[at].1.start)), at + wanted.len());
        }
    }
    Some(&text[start?..words[next - 1].1.end])
}
