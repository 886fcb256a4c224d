//! Keyword search: analysis that needs no language setting, and BM25 over its terms.
//!
//! [`KeywordIndex`] searches tantivy segments and [`score_texts`] searches analysed texts. Both run the one formula in
//! `bm25`, so they give the same scores.

mod analysis;
mod bm25;
mod completion;
mod fields;
#[cfg(any(feature = "lance", feature = "postgres"))]
mod finding;
mod index;
mod query;
mod scores;
#[cfg(test)]
mod tests;
mod texts;

#[cfg(feature = "postgres")]
pub(crate) use bm25::rarity;
pub(crate) use fields::{KeywordFields, register_tokenizers};
pub(crate) use index::{KeywordIndex, Matches};
pub use query::matching_spans;
pub(crate) use texts::{AnalysedText, score_texts};
#[cfg(any(feature = "lance", feature = "postgres"))]
pub(crate) use {
    finding::{Finding, finding_terms, lexeme},
    query::Field,
};
