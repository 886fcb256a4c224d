//! Conditions on metadata: their syntax tree, their text form and their meaning.
//!
//! [`Filter::matches`] is the one definition of what passes. A store that indexes metadata, or translates a filter to
//! its own query language, finds here the parts of that definition: [`for_each_value`], [`Period`], [`Glob`] and
//! [`Folder`].

mod builder;
mod display;
mod error;
mod folder;
mod glob;
mod keys;
mod lexer;
mod literal;
mod parser;
mod period;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use serde_json::Value;

pub use builder::Key;
pub use error::FilterError;
pub use folder::Folder;
pub use glob::Glob;
pub use keys::for_each_value;
pub use literal::Literal;
pub use period::Period;

use crate::Metadata;

/// A condition on a chunk's metadata.
///
/// A key names nested objects with dots, and stands for every element of a list. A condition on a key holds if any of
/// its values meets it, so it never holds where the key is missing, and its negation always does.
///
/// ```
/// use ragstone_engine::Filter;
///
/// let parsed = Filter::parse("ext in ('md', 'txt') and not path under 'drafts'")?;
/// let built = Filter::key("ext").is_in(["md", "txt"]).and(!Filter::key("path").under("drafts"));
/// assert_eq!(parsed, built);
/// # Ok::<(), ragstone_engine::FilterError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// The key has a value other than null or an empty list.
    Exists(String),
    /// A value of the key compares so with a literal.
    Compare(String, Comparison, Literal),
    /// A value of the key equals one of the literals.
    In(String, Vec<Literal>),
    /// A text value of the key matches the pattern.
    Glob(String, Glob),
    /// A text value of the key is this path, or a path below it.
    Under(String, Folder),
    /// The filter does not hold. `a != b` is `Not` of `a = b`.
    Not(Box<Filter>),
    /// Every filter holds; true if there is none.
    And(Vec<Filter>),
    /// Some filter holds; false if there is none.
    Or(Vec<Filter>),
}

impl Filter {
    /// The most bytes that [`parse`](Self::parse) reads.
    pub const MAX_LENGTH: usize = 1 << 20;
    /// How deep parentheses and `not` may nest in the text of a filter.
    pub const MAX_DEPTH: usize = 64;
    /// The most conditions in the text of a filter. An `in` list is one, however long.
    pub const MAX_CONDITIONS: usize = 1024;

    /// Whether a chunk with this metadata passes. This defines the filter for every store.
    pub fn matches(&self, metadata: &Metadata) -> bool {
        let any = |key: &str, test: &dyn Fn(&Value) -> bool| keys::any_value(metadata, key, test);
        match self {
            Self::Exists(key) => any(key, &|value| !value.is_null()),
            Self::Compare(key, comparison, literal) => {
                any(key, &|value| literal.place_of(value).is_some_and(|place| comparison.accepts(place)))
            }
            Self::In(key, literals) => {
                any(key, &|value| literals.iter().any(|literal| literal.place_of(value) == Some(Ordering::Equal)))
            }
            Self::Glob(key, glob) => any(key, &|value| value.as_str().is_some_and(|text| glob.matches(text))),
            Self::Under(key, folder) => any(key, &|value| value.as_str().is_some_and(|path| folder.contains(path))),
            Self::Not(filter) => !filter.matches(metadata),
            Self::And(filters) => filters.iter().all(|filter| filter.matches(metadata)),
            Self::Or(filters) => filters.iter().any(|filter| filter.matches(metadata)),
        }
    }
}

/// How a value must stand to a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

impl Comparison {
    /// Whether a value that stands so to the literal passes.
    pub fn accepts(self, place: Ordering) -> bool {
        match self {
            Self::Equal => place.is_eq(),
            Self::Less => place.is_lt(),
            Self::LessOrEqual => place.is_le(),
            Self::Greater => place.is_gt(),
            Self::GreaterOrEqual => place.is_ge(),
        }
    }

    /// How it is written, in a filter as in SQL.
    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}
