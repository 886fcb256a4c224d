//! The search pipeline: two arms find candidates (`arms`), their scores are fused (`fusion`, `feedback`) into one order
//! (`ranking`), and a page of it is fetched (`page`).

mod arms;
mod diversity;
mod feedback;
mod fusion;
mod hit;
mod options;
mod page;
mod ranking;
mod reading;
mod rerank;
mod sample;

use std::path::Path;
use std::sync::Arc;

use ragstone_kernels::Isa;

use self::arms::Arms;
pub use self::hit::{ArmPart, Explanation, Hit, Neighbour};
use self::options::Options;
pub use self::options::{DEFAULT_RERANKER, Fusion, IntoFilter, Mode, SearchError};
use self::ranking::Ranking;
pub use self::reading::Excerpt;
pub(crate) use self::sample::SampleCache;
use crate::{Effort, Error, Filter, Index, Result, Snapshot};

impl Index {
    /// Starts a search for `query`: by meaning and by keyword, for ten hits. Words in double quotes are a phrase.
    pub fn search(&self, query: impl Into<String>) -> Search<'_> {
        Search { index: self, options: Options::new(query.into()), mistake: None }
    }
}

/// A search that is being put together. A mistake in any step is reported by [`run`](Self::run).
#[must_use = "a search does nothing until it is run"]
#[derive(Debug)]
pub struct Search<'a> {
    index: &'a Index,
    options: Options,
    mistake: Option<Error>,
}

impl Search<'_> {
    /// The most bytes in a query.
    pub const MAX_QUERY_LENGTH: usize = 1 << 16;

    /// Searches only the chunks that pass `filter`, given as text or as a [`Filter`]. Several filters must all hold.
    pub fn filter(self, filter: impl IntoFilter) -> Self {
        self.try_with(filter.into_filter(), |options, filter| options.filters.push(filter))
    }

    /// Searches only the file at `path`, or the files under it.
    pub fn under(self, path: impl AsRef<Path>) -> Self {
        let filter = self.index.filter_under(path);
        self.try_with(filter, |options, filter| options.folders.push(filter))
    }

    /// Searches only the sources that a sync of `url` has brought in.
    pub fn under_url(self, url: &str) -> Self {
        let filter = self.index.filter_under_url(url);
        self.try_with(filter, |options, filter| options.folders.push(filter))
    }

    /// The most hits to return.
    pub fn limit(self, limit: usize) -> Self {
        self.with(|options| options.limit = limit)
    }

    /// Skips this many hits. While the index is unchanged, pages neither repeat nor miss a hit.
    pub fn offset(self, offset: usize) -> Self {
        self.with(|options| options.offset = offset)
    }

    /// Which arms to use.
    pub fn mode(self, mode: Mode) -> Self {
        self.with(|options| options.mode = mode)
    }

    /// How hard the vector arm tries, as a multiple of the default: less is faster, more finds more.
    pub fn effort(self, effort: f32) -> Self {
        self.with(|options| options.effort = Effort(effort))
    }

    /// How the two arms become one order.
    pub fn fusion(self, fusion: Fusion) -> Self {
        self.with(|options| options.fusion = fusion)
    }

    /// The query's vector, in place of the model's. The query's text may then be empty.
    pub fn vector(self, vector: impl Into<Vec<f32>>) -> Self {
        self.with(|options| options.vector = Some(vector.into()))
    }

    /// Returns each source's best hits together, up to `hits` of them. The limit and the offset then count sources.
    pub fn group_by_source(self, hits: usize) -> Self {
        self.with(|options| options.hits_per_source = Some(hits))
    }

    /// Prefers hits unlike those before them (maximal marginal relevance): 0 not at all, 1 above everything else.
    pub fn diversify(self, diversity: f32) -> Self {
        self.with(|options| options.diversity = diversity)
    }

    /// Returns with each hit up to this many chunks of its document on either side.
    pub fn neighbours(self, chunks: u32) -> Self {
        self.with(|options| options.neighbours = chunks)
    }

    /// Has [`DEFAULT_RERANKER`] read the best candidates together with the query.
    pub fn rerank(self) -> Self {
        self.rerank_with(DEFAULT_RERANKER)
    }

    /// Like [`rerank`](Self::rerank), with the reranker of this name.
    pub fn rerank_with(self, model: impl Into<String>) -> Self {
        self.with(|options| options.reranker = Some(model.into()))
    }

    /// How many candidates the reranker reads; 20 by default.
    pub fn rerank_depth(self, candidates: usize) -> Self {
        self.with(|options| options.rerank_depth = candidates)
    }

    /// Fills in each hit's [`explanation`](Hit::explanation).
    pub fn explain(self) -> Self {
        self.with(|options| options.explain = true)
    }

    /// Fills in each hit's [`highlights`](Hit::highlights).
    pub fn highlight(self) -> Self {
        self.with(|options| options.highlight = true)
    }

    /// Reports now any mistake that does not depend on what the index holds.
    pub fn checked(mut self) -> Result<Self> {
        self.mistake.take().map_or_else(|| self.options.check(), Err)?;
        Ok(self)
    }

    /// The hits, best first, all from the latest commit.
    pub fn run(self) -> Result<Vec<Hit>> {
        let Self { index, mut options, .. } = self.checked()?;
        options.normalise_vector()?;
        let snapshot = index.existing_snapshot()?;
        let filter = options.take_filter(&*snapshot)?;
        let request = Request {
            index,
            snapshot: &snapshot,
            options: &options,
            filter: filter.as_ref(),
            dimension: snapshot.model().map_or(0, |model| model.dimension),
            isa: Isa::configured().map_err(SearchError::from)?,
        };
        page::fetch(request, Ranking::new(request, Arms::start(request)?))
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    fn try_with<T>(self, value: Result<T>, change: impl FnOnce(&mut Options, T)) -> Self {
        match value {
            Ok(value) => self.with(|options| change(options, value)),
            Err(error) => Self { mistake: self.mistake.or(Some(error)), ..self },
        }
    }
}

/// What every stage of a running search needs.
#[derive(Clone, Copy)]
struct Request<'a> {
    index: &'a Index,
    snapshot: &'a Arc<dyn Snapshot>,
    options: &'a Options,
    filter: Option<&'a Filter>,
    /// The length of the index's vectors; 0 if it has none.
    dimension: usize,
    isa: Isa,
}
