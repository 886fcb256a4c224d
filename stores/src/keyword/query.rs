//! Turns the text of a query into weighted terms and required phrases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::analysis::{Feature, Kind, Language, Variant, exact_words, features, variants};

// What each kind of term weighs. A word that matches in every way weighs 1.
const EXACT: f32 = 0.2;
const STEM: f32 = 0.5;
const FOREIGN_STOP_WORD: f32 = 0.2;
const PREFIX: f32 = 0.3;
const FRAGMENT: f32 = 0.14;
pub const INNER_WORD: f32 = 0.1;
const PART: f32 = 0.4;
const JOINED: f32 = 1.5;
const HYPHENATED: f32 = 0.3;
const PAIR: f32 = 0.15;
const CHARACTER: f32 = 0.3;
const BIGRAM: f32 = 0.5;

/// In a query of so few words, such as "with statement", every word is meant.
const SHORT_QUERY_WORDS: usize = 3;
/// With more words than this around them, quotes are those of prose, and require nothing.
const MOST_BESIDE_PHRASES: usize = 10;
/// A term said again and again weighs at most this many times its own weight.
const MOST_REPEATS: f32 = 5.0;

/// The field that a term is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Words,
    Variants,
}

/// What a term does for a chunk that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It makes the chunk a match.
    Finds,
    /// It only raises a chunk that another term found: "selfish" is no match for "zebrafish".
    Raises,
}

/// The chunks that could hold a term, against which its rarity is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Among {
    All,
    English,
    NotEnglish,
}

/// One term of a query. Clauses that find sort before those that raise.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clause {
    pub role: Role,
    pub field: Field,
    pub among: Among,
    /// The term in each language of the index. A chunk holds at most one of them.
    pub spellings: Vec<String>,
}

/// A query, analysed for one index.
pub struct Query {
    /// Each clause, with its weight at one mention and the number of its mentions.
    clauses: BTreeMap<Clause, (f32, f32)>,
    /// For each word, the fragments that a chunk must all have to hold it within a longer one.
    pub inner_words: BTreeSet<(Vec<String>, Among)>,
    /// The words of each quoted phrase.
    pub phrases: Vec<Vec<String>>,
    pub quoting: Quoting,
}

/// How much of a query is in its phrases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    All,
    Part,
}

impl Quoting {
    /// Whether every hit must have a phrase that some chunk holds, or none. A question may quote what no text says in
    /// quite those words; its other words should still find it.
    pub fn requires(self, is_held: bool) -> bool {
        is_held || self == Self::All
    }
}

impl Query {
    /// Analyses `text` for an index whose chunks are in `languages`, the most common first.
    pub fn new(text: &str, languages: &[Language]) -> Self {
        let quoted = quoted_spans(text);
        let phrases: Vec<_> = quoted.iter().map(|span| word_list(&text[span.clone()])).collect();
        let words = word_list(text).len();
        let unquoted = words.saturating_sub(phrases.iter().map(Vec::len).sum());
        let quoting = if unquoted == 0 { Quoting::All } else { Quoting::Part };
        let phrases =
            phrases.into_iter().filter(|phrase| !phrase.is_empty() && unquoted <= MOST_BESIDE_PHRASES).collect();
        let mut query = Self { clauses: BTreeMap::new(), inner_words: BTreeSet::new(), phrases, quoting };

        let mut stop_words = Vec::new();
        features(text, |feature| match feature.kind {
            Kind::StopWord => stop_words.push(feature.folded.to_owned()),
            Kind::Character if stands_alone(text, &feature.span) => query.add_exact(Role::Finds, feature, CHARACTER),
            _ => query.add_feature(feature, languages),
        });
        let finds_nothing = !query.clauses.keys().any(|clause| clause.role == Role::Finds);
        let role = if finds_nothing || !query.phrases.is_empty() { Role::Finds } else { Role::Raises };
        let is_phrase_word = |word: &String| query.phrases.iter().any(|phrase| phrase.first() == Some(word));
        // With accents about, the query is hardly English, and its "an" or "do" may well carry meaning.
        let all_are_meant = finds_nothing || words <= SHORT_QUERY_WORDS || !text.is_ascii();
        stop_words.retain(|word| all_are_meant || is_phrase_word(word));
        for word in stop_words {
            query.add(role, Field::Words, Among::All, vec![word], EXACT);
        }
        query
    }

    /// The clauses with their weights, those that find first.
    pub fn clauses(&self) -> impl Iterator<Item = (&Clause, f32)> {
        let repeated = |mentions| mentions * MOST_REPEATS / (mentions + MOST_REPEATS - 1.0);
        self.clauses.iter().map(move |(clause, &(weight, mentions))| (clause, weight * repeated(mentions)))
    }

    fn add(&mut self, role: Role, field: Field, among: Among, spellings: Vec<String>, weight: f32) {
        let (heaviest, mentions) = self.clauses.entry(Clause { role, field, among, spellings }).or_default();
        *heaviest = heaviest.max(weight);
        *mentions += 1.0;
    }

    fn add_exact(&mut self, role: Role, feature: &Feature, weight: f32) {
        self.add(role, Field::Words, Among::All, vec![feature.folded.to_owned()], weight);
    }

    fn add_variant(&mut self, role: Role, among: Among, variant: Variant, weight: f32) {
        self.add(role, Field::Variants, among, vec![variant.spelt()], weight);
    }

    fn add_stem(&mut self, feature: &Feature, languages: &[Language], weight: f32) {
        let own = Language::of_word(feature.folded);
        let languages = own.as_ref().map_or(languages, std::slice::from_ref);
        let stems = languages.iter().map(|&language| Variant::Stem(language, feature).spelt()).collect();
        self.add(Role::Finds, Field::Variants, Among::All, stems, weight);
    }

    fn add_feature(&mut self, feature: &Feature, languages: &[Language]) {
        match feature.kind {
            // `marker1` is no match for `marker12`.
            Kind::StopWord | Kind::Half => {}
            Kind::Word => self.add_word(feature, languages),
            Kind::Part => self.add_stem(feature, languages, PART),
            Kind::Joined => self.add_stem(feature, languages, JOINED),
            Kind::Hyphenated => self.add_stem(feature, languages, HYPHENATED),
            Kind::Pair => self.add_variant(Role::Raises, Among::All, Variant::Pair(feature.folded), PAIR),
            Kind::Character => self.add_exact(Role::Raises, feature, CHARACTER),
            Kind::LoneCharacter => self.add_exact(Role::Finds, feature, CHARACTER + BIGRAM),
            Kind::Bigram => self.add_variant(Role::Finds, Among::All, Variant::Pair(feature.folded), BIGRAM),
        }
    }

    fn add_word(&mut self, word: &Feature, languages: &[Language]) {
        let own = Language::of_word(word.folded);
        if own.or(languages.first().copied()).is_some_and(|language| language.lists_as_stop_word(word.lower)) {
            return self.add_exact(Role::Finds, word, FOREIGN_STOP_WORD);
        }
        let prefix = Variant::prefix(word.folded).filter(|_| own != Some(Language::LITERAL));
        self.add_exact(Role::Finds, word, EXACT);
        self.add_stem(word, languages, if prefix.is_some() { STEM } else { STEM + PREFIX });
        if let (Some(prefix), None) = (prefix, own) {
            self.add_variant(Role::Raises, Among::English, prefix, PREFIX);
        }
        let among = match own {
            None if languages.iter().any(|&language| language != Language::ENGLISH) => Among::NotEnglish,
            None | Some(Language::LITERAL) => return,
            Some(_) => Among::All,
        };
        for fragment in Variant::fragments(word.folded) {
            self.add_variant(Role::Raises, among, fragment, FRAGMENT);
        }
        let covering: Vec<_> = Variant::covering(word.folded).map(Variant::spelt).collect();
        self.inner_words.extend((!covering.is_empty()).then_some((covering, among)));
    }
}

/// Whether the character at `span` is a word by itself, though it has a neighbour: a kanji among kana, or a Korean
/// syllable before a particle.
fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    let (before, mut after) = (text[..span.start].chars().next_back(), text[span.end..].chars());
    let is_han = |c: Option<char>| matches!(c, Some('\u{3400}'..='\u{9fff}'));
    if is_han(text[span.clone()].chars().next()) {
        return !is_han(before) && !is_han(after.next());
    }
    let ends_word = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
    ends_word(before)
        && after.next().is_some_and(|c| "이가을를은는에의도로와과만".contains(c))
        && ends_word(after.next())
}

/// The places in `text` that make it a match for `query`, in order and apart.
pub fn matching_spans(query: &str, text: &str) -> Vec<Range<usize>> {
    let query = Query::new(query, &[Language::of_chunk(text)]);
    let finds = |field, term: &str| {
        let clause = Clause { role: Role::Finds, field, among: Among::All, spellings: vec![term.to_owned()] };
        query.clauses.contains_key(&clause)
    };
    let mut spans = Vec::new();
    features(text, |word| spans.extend(finds(Field::Words, word.folded).then(|| word.span.clone())));
    variants(text, |term, span| spans.extend(finds(Field::Variants, term).then_some(span)));
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

fn word_list(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    exact_words(text, |word| words.push(word.to_owned()));
    words
}

/// What stands between double quotes. A quote without its partner, or one that means inches, is punctuation.
fn quoted_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut open = None;
    for (at, quote) in text.match_indices(['"', '“', '”', '„']) {
        match open.take() {
            Some(start) => spans.push(start..at),
            None if text[..at].ends_with(|c: char| c.is_ascii_alphanumeric()) => {}
            None => open = Some(at + quote.len()),
        }
    }
    spans
}
