//! Polynomial approximations, each well within the error of 8-bit quantisation.

use super::BLOCK;
use crate::Isa;
use crate::simd::{Floats, LANES, Simd, dispatch};

pub(super) type Block = [Floats; BLOCK / LANES];

#[inline(always)]
pub(super) fn load_block<S: Simd>(simd: S, [a, b, c, d]: &Block) -> [S::F; 4] {
    [simd.load(a), simd.load(b), simd.load(c), simd.load(d)]
}

/// `2^x`, within 0.18%.
#[inline(always)]
pub(super) fn exp2<S: Simd>(simd: S, x: S::F) -> S::F {
    let fraction = simd.fraction(x);
    let slope = simd.mul_add(fraction, simd.splat(0.337_188_3), simd.splat(0.657_640_5));
    simd.scale_by_power(simd.mul_add(slope, fraction, simd.splat(1.001_723_3)), x)
}

/// Replaces each value by its GELU. The length is a multiple of [`BLOCK`].
pub fn apply_gelu(isa: Isa, values: &mut [f32]) {
    let blocks = bytemuck::cast_slice_mut(values);
    dispatch!(isa, |simd, blocks: &'a mut [Block]| -> () {
        for block in blocks {
            let vectors = gelu(simd, load_block(simd, block));
            for (values, vector) in block.iter_mut().zip(vectors) {
                *values = simd.floats(vector);
            }
        }
    });
}

/// `x * Φ(x)`, within 0.0002. The steps of the vectors interleave to hide latency.
#[inline(always)]
pub(super) fn gelu<S: Simd>(simd: S, mut vectors: [S::F; 4]) -> [S::F; 4] {
    // A minimax fit of (Φ(x) - 1/2) / x in x², highest power first, made to reach exactly 0 and 1 at the limit.
    const LIMIT: f32 = 4.0;
    const MINIMAX: [f32; 7] =
        [2.258_821_8e-8, -1.588_827_7e-6, 4.776_389_7e-5, -8.121_875_6e-4, 8.763_691e-3, -6.455_441_6e-2, 0.397_870_27];
    let [mut near, mut squares, mut sums] = [[simd.splat(MINIMAX[0]); 4]; 3];
    for (at, x) in vectors.iter().enumerate() {
        near[at] = simd.max(simd.min(*x, simd.splat(LIMIT)), simd.splat(-LIMIT));
        squares[at] = simd.mul(near[at], near[at]);
    }
    for &coefficient in &MINIMAX[1..] {
        for at in 0..vectors.len() {
            sums[at] = simd.mul_add(sums[at], squares[at], simd.splat(coefficient));
        }
    }
    for (at, x) in vectors.iter_mut().enumerate() {
        *x = simd.mul(*x, simd.mul_add(near[at], sums[at], simd.splat(0.5)));
    }
    vectors
}
