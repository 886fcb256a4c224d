//! When segments are merged.

use std::cmp::Reverse;

use crate::vector_index::IndexKind;

/// During a run, this many segments of like size become one.
const TIER: u64 = 8;
/// After a run, each segment is at least this many times the size of all smaller ones together.
const RATIO: u64 = 4;
/// Without vectors, one more segment costs a search next to nothing, so from this size on [`RATIO`] does not apply.
const LARGE_TEXT: u64 = 16 << 20;
/// The share of a segment that may be dead during a run. It keeps a store under twice the size of a fresh one.
const WASTE_DURING_RUN: f64 = 0.4;
/// The same after a run. Dead rows also lengthen every walk of a graph.
const WASTE_AFTER_RUN: f64 = 0.25;

/// What the policy knows of a segment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// About the size of what is live.
    pub(super) bytes: u64,
    /// Live vectors.
    pub(super) vectors: usize,
    /// The share that is not live.
    pub(super) waste: f64,
    pub(super) index: Option<IndexKind>,
}

/// How much work a commit takes on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Upkeep {
    /// More is coming: bound the number of segments and the waste, and leave vector indexes for later.
    Commit,
    /// The run is over: leave few segments, the large ones with an index.
    Close,
    /// Leave one segment, with nothing dead.
    Compact,
}

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) kind: IndexKind,
    /// Segments of fewer bytes are merged at once.
    pub(super) tiny: u64,
}

/// One segment after the upkeep, and what it takes to get it.
pub(super) struct Job {
    /// The numbers of the segments that it comes from.
    pub(super) inputs: Vec<usize>,
    pub(super) merge: bool,
    pub(super) build_index: bool,
    pub(super) shape: Shape,
}

impl Policy {
    /// Every segment goes to one job. A merge that would lead to another is planned as one with it.
    pub(super) fn plan(self, shapes: impl Iterator<Item = Shape>, upkeep: Upkeep) -> Vec<Job> {
        let keep = |(number, shape)| Job { inputs: vec![number], merge: false, build_index: false, shape };
        let mut jobs: Vec<_> = shapes.enumerate().map(keep).collect();
        while let Some(mut numbers) = self.next_merge(&jobs.iter().map(|job| job.shape).collect::<Vec<_>>(), upkeep) {
            numbers.sort_unstable();
            let merged: Vec<_> = numbers.into_iter().rev().map(|number| jobs.remove(number)).collect();
            let bytes = merged.iter().map(|job| job.shape.bytes).sum();
            let vectors = merged.iter().map(|job| job.shape.vectors).sum();
            let shape = Shape { bytes, vectors, waste: 0.0, index: None };
            // Searches that had an index must not fall back to a scan for the rest of a run.
            let build_index = self.lacks_index(&shape) && merged.iter().any(|job| job.shape.index.is_some());
            let inputs = merged.into_iter().rev().flat_map(|job| job.inputs).collect();
            let shape = Shape { index: build_index.then_some(self.kind), ..shape };
            jobs.push(Job { inputs, merge: true, build_index, shape });
        }
        for job in &mut jobs {
            job.build_index |= upkeep != Upkeep::Commit && self.lacks_index(&job.shape);
        }
        jobs
    }

    fn lacks_index(self, shape: &Shape) -> bool {
        shape.vectors >= self.kind.min_rows() && shape.index != Some(self.kind)
    }

    /// The numbers of the segments to rewrite as one; `None` when there is nothing left to do.
    fn next_merge(self, shapes: &[Shape], upkeep: Upkeep) -> Option<Vec<usize>> {
        match upkeep {
            Upkeep::Commit => self.during_run(shapes),
            Upkeep::Close => self.after_run(shapes).or_else(|| self.during_run(shapes)),
            Upkeep::Compact => {
                (shapes.len() > 1 || shapes.iter().any(|shape| shape.waste > 0.0)).then(|| (0..shapes.len()).collect())
            }
        }
    }

    fn during_run(self, shapes: &[Shape]) -> Option<Vec<usize>> {
        if let Some(wasteful) = shapes.iter().position(|shape| shape.waste > WASTE_DURING_RUN) {
            return Some(vec![wasteful]);
        }
        let tier = |shape: &Shape| (shape.bytes / self.tiny).checked_ilog(TIER);
        let mut unindexed: Vec<_> = (0..shapes.len()).filter(|&number| shapes[number].index.is_none()).collect();
        unindexed.sort_by_key(|&number| tier(&shapes[number]));
        let is_full = |peers: &&[usize]| peers.len() as u64 >= tier(&shapes[peers[0]]).map_or(2, |_| TIER);
        unindexed.chunk_by(|&a, &b| tier(&shapes[a]) == tier(&shapes[b])).find(is_full).map(<[usize]>::to_vec)
    }

    /// The largest segment that needs work takes in all smaller ones, so that no index is built twice.
    fn after_run(self, shapes: &[Shape]) -> Option<Vec<usize>> {
        let mut order: Vec<_> = (0..shapes.len()).collect();
        order.sort_by_key(|&number| Reverse(shapes[number].bytes));
        let first = (0..order.len()).find(|&place| {
            let (shape, smaller) = (&shapes[order[place]], &order[place + 1..]);
            let rest: u64 = smaller.iter().map(|&number| shapes[number].bytes).sum();
            let most = rest.saturating_mul(RATIO).min(if shape.vectors == 0 { LARGE_TEXT } else { u64::MAX });
            let is_cheap = shape.bytes < self.tiny.max(most) || self.lacks_index(shape);
            shape.waste > WASTE_AFTER_RUN || (is_cheap && !smaller.is_empty())
        })?;
        Some(order.split_off(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The megabytes of each segment after a run.
    fn closed(megabytes: &[u64], vectors: usize) -> Vec<u64> {
        let shapes = megabytes.iter().map(|size| Shape { bytes: size << 20, vectors, waste: 0.0, index: None });
        let jobs = Policy { kind: IndexKind::Graph, tiny: 256 << 10 }.plan(shapes, Upkeep::Close);
        let mut sizes = Vec::from_iter(jobs.iter().map(|job| job.shape.bytes >> 20));
        sizes.sort_unstable();
        sizes
    }

    #[test]
    fn large_segments_without_vectors_are_merged_only_by_tiers() {
        assert_eq!(closed(&[100, 50, 3, 2], 1), [155]);
        assert_eq!(closed(&[100, 50, 3, 2], 0), [5, 50, 100]);
        assert_eq!(closed(&[20; 8], 0), [160]);
    }
}
