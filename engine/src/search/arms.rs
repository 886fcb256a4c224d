//! Runs the keyword arm and the vector arm, side by side.

use std::panic::resume_unwind;
use std::sync::{Arc, LazyLock};
use std::thread;

use ragstone_kernels::search::dot;
use rustc_hash::FxHashMap;

use super::feedback::Feedback;
use super::fusion::{self, Scale};
use super::ranking::{Candidate, sort};
use super::sample::Sample;
use super::{ArmPart, Explanation, Fusion, Mode, Request, SearchError};
use crate::{ChunkId, Error, KeywordQuery, Result, Scored, Vectors};

/// Each search that is running both of its arms holds a clone.
static SEARCHES: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// The arms that a search has, each with its best chunks.
pub(super) struct Arms<'a> {
    request: Request<'a>,
    keyword: Option<KeywordArm<'a>>,
    vector: Option<VectorArm>,
    /// The scale of each arm, keyword first, where there are two to fuse.
    scales: Option<[Scale; 2]>,
    /// From the first round.
    feedback: Option<Feedback>,
}

struct KeywordArm<'a> {
    query: Box<dyn KeywordQuery + 'a>,
    top: Vec<Scored>,
}

struct VectorArm {
    query: Vec<f32>,
    familiarity: f32,
    top: Vec<Scored>,
}

impl<'a> Arms<'a> {
    /// Finds the candidates of the first round.
    pub fn start(request: Request<'a>) -> Result<Self> {
        let options = request.options;
        let has_vectors = request.dimension > 0;
        if !has_vectors && options.diversity > 0.0 {
            return Err(SearchError::NoVectors("diversifying").into());
        }
        let mut arms = Self { request, keyword: None, vector: None, scales: None, feedback: None };
        match options.mode {
            Mode::Hybrid if has_vectors && options.has_text() => arms.start_both()?,
            Mode::Hybrid | Mode::Vector if has_vectors => arms.vector = VectorArm::start(request)?,
            Mode::Hybrid | Mode::Keyword if options.has_text() => arms.keyword = KeywordArm::start(request)?,
            _ => return Err(SearchError::NoVectors("a vector search").into()),
        }
        match (&arms.keyword, &arms.vector) {
            (None, None) if has_vectors && options.mode != Mode::Keyword => Err(SearchError::NoQueryVector.into()),
            (None, None) => Err(SearchError::NoKeywords.into()),
            _ => Ok(arms),
        }
    }

    /// The keyword arm gets a thread of its own: in the shared pool it would wait behind any indexing in progress.
    /// Once there are as many searches as cores, a thread would only cost time.
    fn start_both(&mut self) -> Result<()> {
        let request = self.request;
        let beside = move || -> Result<_> {
            let Some(mut arm) = KeywordArm::start(request)? else { return Ok(None) };
            let sample = request.index.samples().of(request.snapshot)?;
            let scale = Scale::of_keywords(&arm.top, &sample, &arm.query.scores(&sample.ids)?);
            Ok(Some((arm, sample, scale)))
        };
        let search = Arc::clone(&SEARCHES);
        let has_room = Arc::strong_count(&search) <= rayon::current_num_threads();
        let (keyword, vector) = thread::scope(|scope| {
            let running = has_room.then(|| thread::Builder::new().spawn_scoped(scope, beside).ok()).flatten();
            let vector = VectorArm::start(request);
            let joined =
                |thread: thread::ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            (running.map_or_else(beside, joined), vector)
        });
        self.vector = vector?;
        if let Some((arm, sample, scale)) = keyword? {
            self.scales = self.vector.as_ref().map(|vector| [scale, vector.scale(request, &sample)]);
            self.keyword = Some(arm);
        }
        Ok(())
    }

    /// Whether an arm gave all of the `depth` candidates that it was asked for, and so may have more.
    pub fn fill(&self, depth: usize) -> bool {
        self.keyword.as_ref().is_some_and(|arm| arm.top.len() >= depth)
            || self.finding_vector().is_some_and(|arm| arm.top.len() >= depth)
    }

    /// The vector arm, unless a quoted phrase leaves it only to order what the other finds.
    fn finding_vector(&self) -> Option<&VectorArm> {
        self.vector.as_ref().filter(|_| self.keyword.as_ref().is_none_or(|arm| !arm.query.is_binding()))
    }

    pub fn deepen(&mut self, depth: usize) -> Result<()> {
        let Request { snapshot, filter, options, .. } = self.request;
        if let Some(arm) = &mut self.keyword {
            arm.top = arm.query.top(depth, filter)?;
        }
        if let Some(arm) = &mut self.vector {
            arm.top = snapshot.nearest(&arm.query, depth, filter, options.effort)?;
        }
        Ok(())
    }

    /// The candidates of both arms, best first.
    pub fn candidates(&mut self) -> Result<Vec<Candidate>> {
        let mut pool = Pool::default();
        if let Some(arm) = &self.keyword {
            pool.add(&arm.top, |explanation| &mut explanation.keyword);
        }
        if let Some(arm) = self.finding_vector() {
            pool.add(&arm.top, |explanation| &mut explanation.vector);
        }
        let (Some(keyword), Some(vector), Some(scales)) = (&mut self.keyword, &self.vector, self.scales) else {
            return Ok(pool.ranked());
        };

        let request = self.request;
        let vectors = request.snapshot.vectors(&pool.ids)?;
        let scores = keyword.query.scores(&pool.ids)?.into_iter().zip(vector.scores(request, &vectors));
        for (explanation, (keyword, vector)) in pool.explanations.iter_mut().zip(scores) {
            explanation.keyword.get_or_insert(ArmPart { score: keyword, ..ArmPart::default() });
            explanation.vector.get_or_insert(ArmPart { score: vector, ..ArmPart::default() });
        }
        match request.options.fusion {
            Fusion::Ranks => fusion::by_ranks(&mut pool.explanations),
            Fusion::Scores => {
                fusion::by_scores(&mut pool.explanations, scales);
                let feedback = self.feedback.get_or_insert_with(|| Feedback::of(&pool.explanations, &vectors));
                feedback.apply(request.isa, scales[1], &mut pool.explanations, &vectors);
            }
        }
        Ok(pool.ranked())
    }
}

impl<'a> KeywordArm<'a> {
    fn start(request: Request<'a>) -> Result<Option<Self>> {
        let Some(mut query) = request.snapshot.keyword(&request.options.query)? else { return Ok(None) };
        Ok(Some(Self { top: query.top(request.first_depth(), request.filter)?, query }))
    }
}

impl VectorArm {
    /// `None` if neither the caller nor a model can give the query's vector.
    fn start(request: Request) -> Result<Option<Self>> {
        let Request { index, snapshot, options, filter, .. } = request;
        let (query, familiarity) = match &options.vector {
            Some(vector) => (vector.clone(), 1.0),
            None => match index.embedder_of(&**snapshot)? {
                Some(embedder) => (embedder.embed_query(&options.query)?, embedder.familiarity(&options.query)?),
                None => return Ok(None),
            },
        };
        if query.len() != request.dimension {
            return Err(Error::Dimension { expected: request.dimension, found: query.len() });
        }
        Ok(Some(Self {
            top: snapshot.nearest(&query, request.first_depth(), filter, options.effort)?,
            query,
            familiarity,
        }))
    }

    fn scores(&self, request: Request, vectors: &Vectors) -> Vec<f32> {
        vectors.rows().map(|row| dot(request.isa, &self.query, row)).collect()
    }

    fn scale(&self, request: Request, sample: &Sample) -> Scale {
        Scale::of_vectors(&self.top, sample, &self.scores(request, &sample.vectors), self.familiarity)
    }
}

/// The union of the arms' candidates.
#[derive(Default)]
struct Pool {
    ids: Vec<ChunkId>,
    explanations: Vec<Explanation>,
    places: FxHashMap<ChunkId, usize>,
}

impl Pool {
    fn add(&mut self, top: &[Scored], arm: impl Fn(&mut Explanation) -> &mut Option<ArmPart>) {
        self.places.reserve(top.len());
        for (rank, &Scored { id, score }) in (1..).zip(top) {
            let place = *self.places.entry(id).or_insert_with(|| {
                self.ids.push(id);
                self.explanations.push(Explanation::default());
                self.ids.len() - 1
            });
            *arm(&mut self.explanations[place]) = Some(ArmPart { score, rank: Some(rank), part: score });
        }
    }

    fn ranked(self) -> Vec<Candidate> {
        let pairs = self.ids.into_iter().zip(self.explanations);
        let mut candidates: Vec<_> = pairs.map(|(id, explanation)| Candidate::new(id, explanation)).collect();
        sort(&mut candidates);
        candidates
    }
}
