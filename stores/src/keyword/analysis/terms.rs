//! How terms are spelt, and which of them a chunk is indexed under.

use std::cell::RefCell;
use std::ops::Range;

use ragstone_engine::Chunk;
use rustc_hash::FxHashMap;

use super::features::{Feature, Kind, features};
use super::folding::{Spelling, beginning};
use super::language::Language;
use super::words::words;

/// English words that share this many letters are mostly related, also where their stems differ.
const PREFIX_CHARS: usize = 5;
/// Fragments of this length find the parts of compounds, and the inflections that a stemmer misses.
const FRAGMENT_CHARS: usize = 4;
/// A longer word has fragments of its beginning only.
const MOST_FRAGMENTS: usize = 32;
/// A thread that has stemmed this many different words forgets them.
const MOST_STEMS: usize = 14_000;

thread_local! {
    /// Spelt stems, by their language's tag and their word. Stemming costs far more than looking up.
    static STEMS: RefCell<FxHashMap<Box<str>, Box<str>>> = RefCell::default();
}

/// A term of a chunk's variants.
#[derive(Clone, Copy)]
pub enum Variant<'a> {
    /// Marks the chunk as written in this language.
    Written(Language),
    Stem(Language, &'a Feature<'a>),
    Prefix(&'a str),
    Fragment(&'a str),
    Pair(&'a str),
}

impl<'a> Variant<'a> {
    /// Replaces `term` with this variant as the index holds it.
    pub fn spell(self, term: &mut String) {
        term.clear();
        match self {
            Self::Written(language) => term.extend(['=', language.tag]),
            Self::Stem(language, word) => spell_stem(language, word, term),
            Self::Prefix(text) => term.extend(["<", text]),
            Self::Fragment(text) => term.extend(["~", text]),
            Self::Pair(text) => term.extend(["+", text]),
        }
    }

    /// This variant as the index holds it.
    pub fn spelt(self) -> String {
        let mut term = String::new();
        self.spell(&mut term);
        term
    }

    /// The tag in a spelt [`Written`](Self::Written).
    #[cfg(any(feature = "lance", feature = "postgres"))]
    pub fn language_tag(term: &str) -> Option<char> {
        term.strip_prefix('=')?.chars().next()
    }

    /// False for a spelt variant that only raises a score: a prefix, a fragment, or a pair of words.
    #[cfg(any(feature = "lance", feature = "postgres"))]
    pub fn can_find(term: &str) -> bool {
        !term.starts_with(['<', '~']) && !term.contains(' ')
    }

    /// The prefix of an English word that is long enough to have one.
    pub fn prefix(folded: &'a str) -> Option<Self> {
        (folded.len() >= PREFIX_CHARS).then(|| Self::Prefix(beginning(folded, PREFIX_CHARS)))
    }

    /// The fragments of a word in any other language. The first is a letter short, which marks it as the beginning.
    pub fn fragments(folded: &'a str) -> impl Iterator<Item = Self> {
        let bounds = || folded.char_indices().map(|(at, _)| at).chain([folded.len()]);
        let spans = std::iter::once(0).chain(bounds()).zip(bounds().skip(FRAGMENT_CHARS - 1));
        spans.take(MOST_FRAGMENTS).map(|(start, end)| Self::Fragment(&folded[start..end]))
    }

    /// The fewest fragments that cover a word but for its ending, which may be another inside a longer word.
    pub fn covering(folded: &'a str) -> impl Iterator<Item = Self> {
        let spare = folded.chars().count().checked_sub(FRAGMENT_CHARS);
        let last = spare.map(|spare| (spare - (spare / 2).min(2)).min(MOST_FRAGMENTS - 2));
        let is_needed = move |start: usize| {
            last.is_some_and(|last| start == last || (start < last && start.is_multiple_of(FRAGMENT_CHARS)))
        };
        Self::fragments(folded)
            .skip(1)
            .enumerate()
            .filter(move |&(start, _)| is_needed(start))
            .map(|(_, fragment)| fragment)
    }
}

fn spell_stem(language: Language, word: &Feature, term: &mut String) {
    term.push(language.tag);
    if language == Language::LITERAL {
        return language.push_stem(word.lower, word.folded, term);
    }
    term.push_str(word.lower);
    STEMS.with_borrow_mut(|stems| {
        if let Some(stem) = stems.get(term.as_str()) {
            term.clear();
            return term.push_str(stem);
        }
        let key = term.as_str().into();
        term.truncate(language.tag.len_utf8());
        language.push_stem(word.lower, word.folded, term);
        if stems.len() >= MOST_STEMS {
            stems.clear();
        }
        stems.insert(key, term.as_str().into());
    });
}

/// Gives `emit` each word of `text`, folded.
pub fn exact_words(text: &str, mut emit: impl FnMut(&str)) {
    let mut spelling = Spelling::default();
    for word in words(text) {
        spelling.set(&text[word.span]);
        emit(&spelling.folded);
    }
}

/// The text that a chunk's variants come from. A title or heading says more than a line of text, so it counts twice.
pub fn variants_text(chunk: &Chunk) -> String {
    format!("{0}\n{1}\n{0}", chunk.context, chunk.text)
}

/// Gives `emit` each variant of `text`, spelt, with the place that it came from.
pub fn variants(text: &str, mut emit: impl FnMut(&str, Range<usize>)) {
    let written = Language::of_chunk(text);
    let mut term = String::new();
    let mut marked = false;
    features(text, |feature| {
        let mut emit = |variant: Variant| {
            variant.spell(&mut term);
            emit(&term, feature.span.clone());
        };
        if !std::mem::replace(&mut marked, true) {
            emit(Variant::Written(written));
        }
        match feature.kind {
            Kind::StopWord | Kind::Character | Kind::LoneCharacter => {}
            Kind::Pair | Kind::Bigram => emit(Variant::Pair(feature.folded)),
            Kind::Word | Kind::Part | Kind::Half | Kind::Joined | Kind::Hyphenated => {
                let language = Language::of_word(feature.folded).unwrap_or(written);
                emit(Variant::Stem(language, feature));
                match language {
                    _ if feature.kind != Kind::Word => {}
                    Language::LITERAL => {}
                    Language::ENGLISH => Variant::prefix(feature.folded).into_iter().for_each(emit),
                    _ => Variant::fragments(feature.folded).for_each(emit),
                }
            }
        }
    });
}
