//! Self-attention in integers: scores from 8-bit queries and keys, then 16-bit weights times 16-bit values.
//!
//! Eight bits would not do for the weights, most of which are far below their row's peak.

use super::operands::{Part, VECTORS};
use super::softmax::{QUERIES, Softmax};
use super::{BLOCK, Epilogue, Linear, Quantized};
use crate::matmul::{Halves, SwappedBytes, multiply_rows};
use crate::simd::{Floats, Kernel, LANES, Simd, Words};
use crate::{Aligned, Isa};

/// How many times finer than values the weights are.
const WEIGHT_FINENESS: f32 = 8.0;

/// Computes self-attention. Reuse it to keep its memory.
#[derive(Default)]
pub struct Attention {
    projected: [Aligned<f32>; 3],
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    queries: Aligned<i32>,
    keys: Aligned<Words>,
    values: Aligned<Words>,
    scores: Aligned<Floats>,
    weights: Aligned<Words>,
}

impl Attention {
    /// The widths that a head may have.
    pub const HEAD_WIDTHS: [usize; 2] = [32, 64];

    /// Writes each token's context. `input` holds consecutive sequences of these `lengths`, and the
    /// `projections` give queries, keys and values.
    ///
    /// # Panics
    /// If the shapes do not agree, or `head_width` is not among [`HEAD_WIDTHS`](Self::HEAD_WIDTHS).
    pub fn apply(
        &mut self,
        isa: Isa,
        input: &Quantized,
        projections: [Linear<'_>; 3],
        head_width: usize,
        lengths: &[usize],
        context: &mut [f32],
    ) {
        assert!(Self::HEAD_WIDTHS.contains(&head_width), "a head of width {head_width}");
        let (width, rows) = (projections[0].outputs(), lengths.iter().sum::<usize>());
        let context: &mut [Floats] = bytemuck::cast_slice_mut(context);
        // A block of heads is projected and used at once, while it is still in the cache.
        for block in (0..width).step_by(BLOCK) {
            for (projection, projected) in projections.iter().zip(&mut self.projected) {
                projection.select(block..block + BLOCK).apply(
                    isa,
                    input,
                    Epilogue::Store,
                    projected.resized(rows * BLOCK),
                );
            }
            let mut start = 0;
            for &length in lengths.iter().filter(|&&length| length > 0) {
                let tokens = self.projected.each_ref().map(|part| &bytemuck::cast_slice(part)[start..start + length]);
                for first in (0..VECTORS).step_by(head_width / LANES) {
                    let (scratch, stride) = (&mut self.scratch, width / LANES);
                    let context = &mut context[start * stride + block / LANES + first..];
                    match head_width {
                        32 => isa.run(Head::<2> { tokens, first, scratch, context, stride }),
                        _ => isa.run(Head::<4> { tokens, first, scratch, context, stride }),
                    }
                }
                start += length;
            }
        }
    }
}

/// One head, `WIDTH` vectors wide, of one sequence.
struct Head<'a, const WIDTH: usize> {
    /// Queries, keys and values of the head's block.
    tokens: [&'a [[Floats; VECTORS]]; 3],
    /// The head's first vector in its block.
    first: usize,
    scratch: &'a mut Scratch,
    /// Starts at the head's place in the first token's row.
    context: &'a mut [Floats],
    stride: usize,
}

impl<const WIDTH: usize> Kernel for Head<'_, WIDTH> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { tokens: [queries, keys, values], first, scratch, context, stride } = self;
        let (length, depth) = (queries.len(), WIDTH * LANES / 4);
        // A word of weights pairs a key with the one 16 places on, so keys are padded to a multiple of 32.
        let strips = length.next_multiple_of(2 * LANES) / LANES;
        // The greatest value and weight keep a row's sums within an `i32`.
        let value_limit = (0.99 * i32::MAX as f32 / length.max(LANES) as f32 / WEIGHT_FINENESS).sqrt();

        let key_strips = scratch.keys.resized(strips * depth);
        let key_steps = Part::<S, WIDTH>::new(simd, keys, first).write_keys(key_strips);
        let query_rows = scratch.queries.resized(strips * LANES * depth);
        let score_step = Part::<S, WIDTH>::new(simd, queries, first).write_queries(key_steps, query_rows);
        let query_rows = &query_rows[..length * depth];
        let value_strips = scratch.values.resized(WIDTH * strips * LANES / 2);
        let value_step = Part::<S, WIDTH>::new(simd, values, first).write_values(value_limit, value_strips);

        let (scores, weights) =
            (scratch.scores.resized(QUERIES * strips), scratch.weights.resized(QUERIES * strips / 2));
        let softmax = Softmax::new(length, score_step / ((WIDTH * LANES) as f32).sqrt(), value_limit * WEIGHT_FINENESS);
        for (group, query_rows) in query_rows.chunks(QUERIES * depth).enumerate() {
            let count = query_rows.len() / depth;
            let mut peaks = [simd.splat(f32::MIN); QUERIES];
            multiply_rows(
                simd,
                SwappedBytes,
                query_rows,
                key_strips,
                depth,
                #[inline(always)]
                |query, first, sums| {
                    let mut peak = peaks[query];
                    for (scores, sums) in scores[query * strips + first..][..sums.len()].iter_mut().zip(sums) {
                        *scores = simd.floats(simd.to_float(*sums));
                        peak = simd.max(peak, simd.load(scores));
                    }
                    peaks[query] = peak;
                },
            );
            let weights = &mut weights[..count * strips / 2];
            let totals = softmax.weigh(simd, scores, strips, &peaks, weights);
            let context = &mut context[group * QUERIES * stride..];
            multiply_rows(
                simd,
                Halves,
                bytemuck::cast_slice(weights),
                value_strips,
                strips * LANES / 2,
                #[inline(always)]
                |query, first, sums| {
                    let scale = simd.splat(value_step / totals[query]);
                    for (context, sums) in context[query * stride + first..][..sums.len()].iter_mut().zip(sums) {
                        *context = simd.floats(simd.mul(simd.to_float(*sums), scale));
                    }
                },
            );
        }
    }
}
