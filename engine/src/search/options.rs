//! What a search can be asked for, and what it refuses.

use std::fmt;
use std::str::FromStr;

use ragstone_kernels::IsaError;
use serde::{Deserialize, Serialize};

use super::Search;
use crate::{Effort, Error, Filter, Result, Snapshot};

/// The cross-encoder that [`Search::rerank`] uses.
pub const DEFAULT_RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

/// Which arms a search uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Both, or the only one that the index has.
    #[default]
    Hybrid,
    /// Words alone. No model is loaded.
    Keyword,
    /// Meaning alone.
    Vector,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 3] = [Self::Hybrid, Self::Keyword, Self::Vector];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hybrid => "hybrid",
            Self::Keyword => "keyword",
            Self::Vector => "vector",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = SearchError;

    fn from_str(name: &str) -> Result<Self, SearchError> {
        let mode = Self::ALL.into_iter().find(|mode| mode.name() == name);
        mode.ok_or_else(|| SearchError::wrong("the mode", "hybrid, keyword or vector", name))
    }
}

/// How a hybrid search makes one order of its two arms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fusion {
    /// By how far each score stands out from its arm's usual ones.
    #[default]
    Scores,
    /// By ranks alone (reciprocal rank fusion), which trusts both arms equally whatever they found.
    Ranks,
}

impl FromStr for Fusion {
    type Err = SearchError;

    fn from_str(name: &str) -> Result<Self, SearchError> {
        match name {
            "scores" => Ok(Self::Scores),
            "ranks" => Ok(Self::Ranks),
            _ => Err(SearchError::wrong("the fusion", "scores or ranks", name)),
        }
    }
}

/// A filter, or its text.
pub trait IntoFilter {
    /// The filter, or what is wrong with its text.
    fn into_filter(self) -> Result<Filter>;
}

impl IntoFilter for Filter {
    fn into_filter(self) -> Result<Filter> {
        Ok(self)
    }
}

impl<T: AsRef<str>> IntoFilter for T {
    fn into_filter(self) -> Result<Filter> {
        Ok(Filter::parse(self.as_ref())?)
    }
}

/// A search that cannot be run as it was asked for.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum SearchError {
    #[error("{option} must be {expected}, not {found}")]
    Wrong { option: &'static str, expected: &'static str, found: String },
    #[error("the query has {0} bytes, and at most {most} are read; shorten it", most = Search::MAX_QUERY_LENGTH)]
    QueryTooLong(usize),
    #[error("{0} needs vectors, and this index is keyword-only; give it a model with `ragstone reembed`")]
    NoVectors(&'static str),
    #[error("this index's vectors were made outside ragstone, so a vector search needs the query's vector")]
    NoQueryVector,
    #[error("this index's store has no keyword search; search it by vector")]
    NoKeywords,
    #[error(transparent)]
    Simd(#[from] IsaError),
}

impl SearchError {
    fn wrong(option: &'static str, expected: &'static str, found: impl ToString) -> Self {
        Self::Wrong { option, expected, found: found.to_string() }
    }
}

#[derive(Debug)]
pub(super) struct Options {
    pub query: String,
    pub vector: Option<Vec<f32>>,
    pub filters: Vec<Filter>,
    /// Filters that the index wrote, whose keys need no check.
    pub folders: Vec<Filter>,
    pub limit: usize,
    pub offset: usize,
    pub mode: Mode,
    pub effort: Effort,
    pub fusion: Fusion,
    pub hits_per_source: Option<usize>,
    pub diversity: f32,
    pub neighbours: u32,
    pub reranker: Option<String>,
    pub rerank_depth: usize,
    pub explain: bool,
    pub highlight: bool,
}

impl Options {
    pub fn new(query: String) -> Self {
        Self {
            query,
            vector: None,
            filters: Vec::new(),
            folders: Vec::new(),
            limit: 10,
            offset: 0,
            mode: Mode::default(),
            effort: Effort::default(),
            fusion: Fusion::default(),
            hits_per_source: None,
            diversity: 0.0,
            neighbours: 0,
            reranker: None,
            rerank_depth: 20,
            explain: false,
            highlight: false,
        }
    }

    pub fn has_text(&self) -> bool {
        !self.query.trim().is_empty()
    }

    /// Refuses what no index could answer.
    pub fn check(&self) -> Result<()> {
        let needs_text = self.vector.is_none() || self.mode == Mode::Keyword || self.reranker.is_some();
        let mistake = if needs_text && !self.has_text() {
            return Err(Error::EmptyQuery);
        } else if self.query.len() > Search::MAX_QUERY_LENGTH {
            SearchError::QueryTooLong(self.query.len())
        } else if !(self.effort.0.is_finite() && self.effort.0 > 0.0) {
            SearchError::wrong("the effort", "a number above 0", self.effort.0)
        } else if !(0.0..=1.0).contains(&self.diversity) {
            SearchError::wrong("the diversity", "from 0 to 1", self.diversity)
        } else if self.hits_per_source == Some(0) {
            SearchError::wrong("the number of hits for each source", "at least 1", 0)
        } else {
            return Ok(());
        };
        Err(mistake.into())
    }

    /// Gives the caller's vector length 1, so that its scores are cosines.
    pub fn normalise_vector(&mut self) -> Result<()> {
        let Some(vector) = &mut self.vector else { return Ok(()) };
        let length = vector.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
        if !length.is_normal() {
            return Err(SearchError::wrong("the length of the query's vector", "a number above 0", length).into());
        }
        vector.iter_mut().for_each(|x| *x = (f64::from(*x) / length) as f32);
        Ok(())
    }

    /// All filters as one. A key that no chunk has is taken for a slip, since it would quietly match nothing.
    pub fn take_filter(&mut self, snapshot: &dyn Snapshot) -> Result<Option<Filter>> {
        if !self.filters.is_empty()
            && let Some(keys) = snapshot.keys()?
        {
            self.filters.iter().try_for_each(|filter| filter.check_keys(&keys))?;
        }
        Ok(self.filters.drain(..).chain(self.folders.drain(..)).reduce(Filter::and))
    }
}
