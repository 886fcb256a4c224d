//! A fixed pseudo-random rotation.

use super::dispatch;
use crate::hadamard::hadamard_lanes;
use crate::simd::{Floats, LANES, Simd};
use crate::{Aligned, Isa};

/// Three rounds of sign flips and a Hadamard transform are as good as a dense random rotation in practice.
const ROUNDS: usize = 3;

/// Shorter vectors are padded to this width, where their sign codes are precise enough to steer a search.
const MIN_WIDTH: usize = 256;

/// Keeps dot products, and makes every coordinate look like a draw from one normal distribution.
///
/// Stored codes depend on it: the rotation of a dimension is the same on every machine and never changes.
pub struct Rotation {
    /// For each round and coordinate a random sign, times the factor that keeps lengths.
    flips: Aligned<f32>,
}

impl Rotation {
    /// The rotation of vectors of this length.
    pub fn new(dimension: usize) -> Self {
        let width = dimension.next_multiple_of(4 * LANES).max(MIN_WIDTH);
        let scale = (width.next_power_of_two() as f32).sqrt().recip();
        let mut flips = Aligned::zeroed(ROUNDS * width);
        let mut state = 0x9E37_79B9_7F4A_7C15_u64;
        for flip in flips.iter_mut() {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            *flip = if state >> 63 == 0 { scale } else { -scale };
        }
        Self { flips }
    }

    /// The length of a rotated vector, a multiple of 64.
    pub fn width(&self) -> usize {
        self.flips.len() / ROUNDS
    }

    /// Rotates `vector` in `buffer`.
    pub fn apply<'a>(&self, isa: Isa, vector: &[f32], buffer: &'a mut Aligned<f32>) -> &'a [f32] {
        let (values, spare) = buffer.resized(2 * self.width()).split_at_mut(self.width());
        values[..vector.len()].copy_from_slice(vector);
        values[vector.len()..].fill(0.0);
        let (flips, values, spare) = (self.flips.as_chunks().0, values.as_chunks_mut().0, spare.as_chunks_mut().0);
        let in_spare =
            dispatch!(isa, |simd, flips: &'a [Floats], values: &'a mut [Floats], spare: &'a mut [Floats]| -> bool {
                rotate(simd, flips, values, spare)
            });
        &buffer[usize::from(in_spare) * self.width()..][..self.width()]
    }
}

/// Tells whether the result ended in `spare`.
#[inline(always)]
fn rotate<'a, S: Simd>(simd: S, flips: &[Floats], mut values: &'a mut [Floats], mut spare: &'a mut [Floats]) -> bool {
    let mut in_spare = false;
    for flips in flips.chunks_exact(values.len()) {
        for (values, flips) in values.iter_mut().zip(flips) {
            let x = simd.mul(simd.load(values), simd.load(flips));
            *values = simd.floats(hadamard_lanes(simd, x));
        }
        // Pairing the two halves and interleaving the results is orthogonal for any even count, not only powers of two.
        for _ in 0..values.len().next_power_of_two().ilog2() {
            let (low, high) = values.split_at(values.len() / 2);
            for ((low, high), out) in low.iter().zip(high).zip(spare.as_chunks_mut::<2>().0) {
                let (low, high) = (simd.load(low), simd.load(high));
                *out = [simd.floats(simd.add(low, high)), simd.floats(simd.sub(low, high))];
            }
            (values, spare, in_spare) = (spare, values, !in_spare);
        }
    }
    in_spare
}
