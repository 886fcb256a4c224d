//! Finds the words of a text.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

/// A run of letters and digits or, in a script without spaces, one character with its marks and vowels.
#[derive(Clone, Debug)]
pub struct Word {
    pub span: Range<usize>,
    pub unspaced: bool,
}

/// The words of `text`, in order.
pub fn words(text: &str) -> impl Iterator<Item = Word> {
    let mut at = 0;
    std::iter::from_fn(move || {
        // Most words are ASCII, with ASCII around them.
        let bytes = text.as_bytes();
        at += bytes[at..].iter().take_while(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).count();
        let end = at + bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        if end > at && bytes.get(end).is_none_or(u8::is_ascii) {
            return Some(Word { span: std::mem::replace(&mut at, end)..end, unspaced: false });
        }
        let (skipped, first) = text[at..].char_indices().find(|&(_, c)| c.is_alphanumeric() && !is_attached(c))?;
        let start = at + skipped;
        let unspaced = is_unspaced(first);
        let mut last = first;
        let rest = &text[start + first.len_utf8()..];
        let length = rest.find(|c: char| {
            let continues = if unspaced {
                is_attached(c) || ends_syllable(c) || (is_leading_vowel(last) && is_unspaced(c))
            } else {
                c.is_ascii_alphanumeric() || is_attached(c) || (!c.is_ascii() && c.is_alphanumeric() && !is_unspaced(c))
            };
            last = c;
            !continues
        });
        at = text.len() - rest.len() + length.unwrap_or(rest.len());
        Some(Word { span: start..at, unspaced })
    })
}

/// The parts of a name in camel case, as spans of it; none if it has only one.
pub fn humps(name: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut previous = ' ';
    for (at, c) in name.char_indices() {
        // `HTTPServer` has two parts, and `URLs` has one.
        let begins_word = || name[at..].chars().skip(1).take(2).filter(|next| next.is_lowercase()).count() == 2;
        if at > 0 && c.is_uppercase() && (previous.is_lowercase() || begins_word()) {
            parts.push(start..at);
            start = at;
        }
        previous = c;
    }
    if start > 0 {
        parts.push(start..name.len());
    }
    parts
}

/// Whether `c` takes no space on the page: a soft hyphen, a joiner, a variation selector or an Arabic stretch.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{640}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}')
}

fn is_attached(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || is_invisible(c))
}

/// Korean has spaces, but glues particles to its words, so it is searched like Chinese and Japanese.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{e4e}' | '\u{e81}'..='\u{ece}' // Thai, Lao
        | '\u{1000}'..='\u{103f}' | '\u{1780}'..='\u{17d3}' // Myanmar, Khmer
        | '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7a3}' // Hangul
        | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // Kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
    )
}

/// Thai and Lao vowels that are written before their consonant.
fn is_leading_vowel(c: char) -> bool {
    matches!(c, '\u{e40}'..='\u{e44}' | '\u{ec0}'..='\u{ec4}')
}

/// Letters that cannot begin a syllable: Thai and Lao vowels, the rest of a decomposed Hangul block, narrow voicing.
fn ends_syllable(c: char) -> bool {
    matches!(c, 'ะ' | 'า' | 'ำ' | 'ະ' | 'າ' | 'ຳ' | '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}')
}
