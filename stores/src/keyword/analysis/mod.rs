//! Turns text into terms. A change to the terms that a text gives is a change of the index format.
//!
//! A chunk is indexed twice. Its *words* are folded but otherwise as written, in order, and serve phrases and the
//! chunk's length. Its *variants* are what else a query may share with it: stems, fragments and pairs of words.

mod features;
mod folding;
mod language;
mod terms;
mod words;

pub(super) use features::{Feature, Kind, features};
pub(super) use language::Language;
pub(super) use terms::{Variant, exact_words, variants, variants_text};
pub(super) use words::words;
