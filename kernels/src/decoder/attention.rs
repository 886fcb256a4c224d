//! Attention to the tokens so far.

use std::f32::consts::LOG2_E;

use super::dense::{Rows, Strips, add_product};
use super::functions::exp2;
use crate::simd::{Floats, LANES, Simd, dispatch};
use crate::{Aligned, Isa};

/// The keys and values of one head, for each token so far.
#[derive(Clone)]
pub struct KeyValues {
    /// For each 16 tokens, a vector for each dimension.
    keys: Aligned<Floats>,
    /// A row for each token.
    values: Aligned<f32>,
    width: usize,
}

impl KeyValues {
    /// For heads whose `width` is a multiple of 16.
    pub fn new(width: usize) -> Self {
        Self { keys: Aligned::default(), values: Aligned::default(), width }
    }

    /// Sets those of the token at `position`, and forgets all later ones.
    pub fn set(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let (strip, lane) = (position / LANES, position % LANES);
        for (vector, key) in self.keys.resized((strip + 1) * self.width)[strip * self.width..].iter_mut().zip(key) {
            vector[lane] = *key;
        }
        self.values.resized((position + 1) * self.width)[position * self.width..].copy_from_slice(value);
    }

    /// Writes a row of `out` for each row of `queries`, which all attend to the first `length` tokens.
    pub fn attend(&self, isa: Isa, queries: &[f32], length: usize, scratch: &mut Aligned<f32>, out: &mut [f32]) {
        let (head, scores) = (self, scratch.resized(queries.len() / self.width * length.next_multiple_of(LANES)));
        dispatch!(isa, |simd,
                        head: &'a KeyValues,
                        queries: &'a [f32],
                        length: usize,
                        scores: &'a mut [f32],
                        out: &'a mut [f32]|
         -> () {
            let (width, strips) = (head.width, length.div_ceil(LANES));
            let (rows, across) = (queries.len() / width, width / LANES);
            let keys = Strips { vectors: &head.keys, count: strips, depth: width, strides: [width, 1] };
            scores.fill(0.0);
            let to_scores = Rows { items: scores.as_chunks_mut().0, stride: strips };
            add_product(simd, rows, Rows { items: queries, stride: width }, keys, to_scores);
            for row in scores.chunks_exact_mut(strips * LANES) {
                row[length..].fill(f32::MIN);
                softmax(simd, row.as_chunks_mut().0, LOG2_E / (width as f32).sqrt());
            }
            let values =
                Strips { vectors: head.values.as_chunks().0, count: across, depth: length, strides: [1, across] };
            out.fill(0.0);
            let to_out = Rows { items: out.as_chunks_mut().0, stride: across };
            add_product(simd, rows, Rows { items: scores, stride: strips * LANES }, values, to_out);
        });
    }
}

/// `to_exponent` turns a score into a power of two.
#[inline(always)]
pub(super) fn softmax<S: Simd>(simd: S, row: &mut [Floats], to_exponent: f32) {
    let (mut peak, mut total) = (simd.splat(f32::MIN), simd.splat(0.0));
    for scores in &*row {
        peak = simd.max(peak, simd.load(scores));
    }
    let (factor, shift) = (simd.splat(to_exponent), simd.splat(-simd.reduce(peak, S::max) * to_exponent));
    for scores in &mut *row {
        let weights = exp2(simd, simd.mul_add(simd.load(scores), factor, shift));
        (*scores, total) = (simd.floats(weights), simd.add(total, weights));
    }
    let share = simd.splat(simd.reduce(total, S::add).recip());
    for weights in row {
        *weights = simd.floats(simd.mul(simd.load(weights), share));
    }
}
