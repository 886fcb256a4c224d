//! The closest directions for many vectors at once, as a matrix product.

use std::ops::Range;

use super::lanes::{above, set_bits};
use super::{ByteQuery, ByteVectors, Line, dispatch};
use crate::matmul::{Bytes, multiply};
use crate::simd::{Floats, LANES, Simd};
use crate::{Aligned, Isa};

/// The queries of one product: their packed bytes stay in the first-level cache.
const STRIPS: usize = 4;

/// The targets of one product.
const ROWS: usize = 24;

/// A target and its cosine with a query.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    /// Its index among the targets.
    pub target: u32,
    /// The cosine.
    pub cosine: f32,
}

/// Keeps, for each of a run of queries, the best of the targets that it has met.
pub struct Matcher {
    isa: Isa,
    first: u32,
    queries: Vec<ByteQuery>,
    best: Best,
    packed: Aligned<Line>,
}

/// For each query, room for twice as many matches as it keeps. When that fills, the worse half goes.
struct Best {
    keep: usize,
    /// A cosine and a target, coded so that the better match is the smaller number.
    keys: Vec<u64>,
    lengths: Vec<usize>,
    floors: Vec<f32>,
}

impl Best {
    #[inline(always)]
    fn push(&mut self, query: usize, target: u32, cosine: f32) {
        let (keys, length) = (&mut self.keys[query * 2 * self.keep..][..2 * self.keep], &mut self.lengths[query]);
        keys[*length] = u64::from((2.0 - cosine).to_bits()) << 32 | u64::from(target);
        *length += 1;
        if *length == keys.len() {
            (self.floors[query], *length) = (unpack(*keys.select_nth_unstable(self.keep - 1).1).cosine, self.keep);
        }
    }
}

fn unpack(key: u64) -> Match {
    Match { target: key as u32, cosine: 2.0 - f32::from_bits((key >> 32) as u32) }
}

impl Matcher {
    /// Will keep `keep` matches, at least 1, for each vector of `queries` in `run`.
    pub fn new(isa: Isa, queries: &ByteVectors, run: Range<u32>, keep: usize) -> Self {
        let prepare = |index| {
            let mut query = ByteQuery::default();
            query.set_direction(isa, queries, index);
            query
        };
        let count = run.len();
        let best = Best { keep, keys: vec![0; count * 2 * keep], lengths: vec![0; count], floors: vec![-2.0; count] };
        Self { isa, first: run.start, queries: run.map(prepare).collect(), best, packed: Aligned::default() }
    }

    /// Lets each of `queries` meet each vector of `targets` in `run`. No pair may meet twice.
    pub fn meet(&mut self, queries: &[u32], targets: &ByteVectors, run: Range<u32>) {
        let (isa, matcher) = (self.isa, self);
        dispatch!(isa, |simd,
                        matcher: &'a mut Matcher,
                        queries: &'a [u32],
                        targets: &'a ByteVectors,
                        run: Range<u32>|
         -> () {
            for queries in queries.chunks(STRIPS * LANES) {
                matcher.meet_panel(simd, queries, targets, run.clone());
            }
        });
    }

    /// The matches of `query`, best first.
    pub fn matches(&mut self, query: u32) -> impl Iterator<Item = Match> {
        let (best, query) = (&mut self.best, (query - self.first) as usize);
        let keys = &mut best.keys[query * 2 * best.keep..][..best.lengths[query]];
        if keys.len() > best.keep {
            keys.select_nth_unstable(best.keep);
        }
        let kept = keys.len().min(best.keep);
        keys[..kept].sort_unstable();
        keys[..kept].iter().map(|&key| unpack(key))
    }

    #[inline(always)]
    fn meet_panel<S: Simd>(&mut self, simd: S, queries: &[u32], stored: &ByteVectors, targets: Range<u32>) {
        let (depth, strips) = (stored.stride * LANES, queries.len().div_ceil(LANES).next_multiple_of(2));
        let packed = self.packed.resized(strips * depth);
        // An unused lane has a step of 0 and a floor that no cosine passes.
        let [mut steps, mut excesses, mut floors] = [0.0, 0.0, 2.0].map(|unused| [[unused; LANES]; STRIPS]);
        for (column, &index) in queries.iter().enumerate() {
            let (strip, lane, index) = (column / LANES, column % LANES, (index - self.first) as usize);
            let query = &self.queries[index];
            for (packed, &word) in packed[strip * depth..].iter_mut().zip(query.lines.as_flattened()) {
                packed[lane] = word;
            }
            (steps[strip][lane], excesses[strip][lane]) = (query.step, query.excess);
            floors[strip][lane] = self.best.floors[index];
        }
        let mut sums: [[Line; STRIPS]; ROWS] = [[[0; LANES]; STRIPS]; ROWS];
        for first in targets.clone().step_by(ROWS) {
            let rows = first as usize..(first as usize + ROWS).min(targets.end as usize);
            let left = stored.lines[rows.start * stored.stride..rows.end * stored.stride].as_flattened();
            multiply(
                simd,
                Bytes,
                left,
                packed,
                depth,
                #[inline(always)]
                |row, strip, sum| sums[row][strip] = simd.words(sum),
            );
            for (sums, target) in sums.iter().zip(rows) {
                let unit_step = simd.splat(stored.steps[target][1]);
                let (mut cosines, mut passed): ([Floats; STRIPS], u64) = ([[0.0; LANES]; STRIPS], 0);
                for strip in 0..STRIPS {
                    let sum = simd.sub(simd.to_float(simd.load_words(&sums[strip])), simd.load(&excesses[strip]));
                    let cosine = simd.mul(sum, simd.mul(unit_step, simd.load(&steps[strip])));
                    cosines[strip] = simd.floats(cosine);
                    passed |= u64::from(above(simd, cosine, simd.load(&floors[strip]))) << (strip * LANES);
                }
                for column in set_bits(passed) {
                    let query = (queries[column] - self.first) as usize;
                    self.best.push(query, target as u32, cosines.as_flattened()[column]);
                    floors.as_flattened_mut()[column] = self.best.floors[query];
                }
            }
        }
    }
}
