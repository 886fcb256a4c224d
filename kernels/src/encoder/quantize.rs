//! Rows of floats as bytes.
//!
//! A transformer's activations have a few very large channels, which would use up a byte's range. Both sides of a
//! product are therefore rotated by a Hadamard matrix first: that spreads the outliers and leaves dot products alone.

use super::BLOCK;
use super::functions::{Block, gelu, load_block};
use crate::hadamard::hadamard_lanes;
use crate::simd::{Floats, Kernel, LANES, Simd, Words};
use crate::{Aligned, Isa};

/// Rows pass each step in groups, so that their reductions and divisions overlap. A group fits the first-level cache.
const GROUP_ROWS: usize = 8;
const GROUP_BLOCKS: usize = 48;
/// The step of a row of zeros.
const LEAST_STEP: f32 = 1e-20;

/// How the bytes of one row stand for values: `value = low + step * byte`.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    pub low: f32,
    pub step: f32,
}

/// The input of a [`Linear`](super::Linear): rotated rows of bytes, each with its own scale. Reuse it to keep its memory.
#[derive(Default)]
pub struct Quantized {
    pub(super) words: Aligned<Words>,
    pub(super) scales: Vec<Scale>,
    rotated: Aligned<Floats>,
}

impl Quantized {
    /// Replaces the content with `rows` of `width` values, for a product on the same `isa`.
    pub fn fill(&mut self, isa: Isa, rows: &[f32], width: usize) {
        isa.run(Quantize::<false> {
            out: self,
            rows: bytemuck::cast_slice(rows),
            blocks: width / BLOCK,
            centred: None,
        });
    }

    /// Like [`fill`](Self::fill), with the GELU of each value. Its multiplications overlap the rotation's additions.
    pub fn fill_with_gelu(&mut self, isa: Isa, rows: &[f32], width: usize) {
        isa.run(Quantize::<true> { out: self, rows: bytemuck::cast_slice(rows), blocks: width / BLOCK, centred: None });
    }

    /// Like `fill`, but zero is always the byte 128, so that flipping the top bit gives signed bytes. Each row that
    /// has one of `widenings` gets a step that many times as large as it needs.
    pub(super) fn fill_centred(&mut self, isa: Isa, rows: &[f32], width: usize, widenings: &[f32]) {
        isa.run(Quantize::<false> {
            out: self,
            rows: bytemuck::cast_slice(rows),
            blocks: width / BLOCK,
            centred: Some(widenings),
        });
    }
}

struct Quantize<'a, const GELU: bool> {
    out: &'a mut Quantized,
    rows: &'a [Block],
    blocks: usize,
    centred: Option<&'a [f32]>,
}

impl<const GELU: bool> Kernel for Quantize<'_, GELU> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Quantized { words, scales, rotated } = self.out;
        let group = (GROUP_BLOCKS / self.blocks).clamp(1, GROUP_ROWS) * self.blocks;
        let rotated: &mut [Block] = bytemuck::cast_slice_mut(rotated.resized(group * BLOCK / LANES));
        scales.clear();
        for (rows, words) in self.rows.chunks(group).zip(words.resized(self.rows.len()).chunks_mut(group)) {
            let mut extremes = [[simd.splat(0.0); 2]; GROUP_ROWS];
            let pairs = rows.chunks_exact(self.blocks).zip(rotated.chunks_exact_mut(self.blocks));
            for ((row, rotated), extremes) in pairs.zip(&mut extremes) {
                *extremes = rotate::<S, GELU>(simd, row, rotated);
            }
            let first = scales.len();
            for [low, high] in &extremes[..rows.len() / self.blocks] {
                let (low, high) = (simd.reduce(*low, S::min), simd.reduce(*high, S::max));
                scales.push(if let Some(widenings) = self.centred {
                    let step = (high.max(-low) / 127.0).max(LEAST_STEP) * widenings.get(scales.len()).unwrap_or(&1.0);
                    Scale { low: -128.0 * step, step }
                } else {
                    Scale { low, step: (high - low) * f32::from(S::UNSIGNED_MAX).recip() + LEAST_STEP }
                });
            }
            let pairs = rotated.chunks_exact(self.blocks).zip(words.chunks_exact_mut(self.blocks));
            for ((rotated, words), scale) in pairs.zip(&scales[first..]) {
                let (factor, shift) = (simd.splat(scale.step.recip()), simd.splat(-scale.low / scale.step));
                for (block, words) in rotated.iter().zip(words) {
                    let mut bytes = [simd.splat_word(0); 4];
                    for (bytes, values) in bytes.iter_mut().zip(block) {
                        *bytes = simd.round(simd.add(simd.mul(simd.load(values), factor), shift));
                    }
                    *words = simd.words(simd.pack_bytes(bytes));
                }
            }
        }
    }
}

/// Rotates a row, and gives each lane's least and greatest value. Their range always includes 0.
#[inline(always)]
fn rotate<S: Simd, const GELU: bool>(simd: S, row: &[Block], rotated: &mut [Block]) -> [S::F; 2] {
    let (mut low, mut high) = (simd.splat(0.0), simd.splat(0.0));
    for (block, rotated) in row.iter().zip(rotated) {
        let block = load_block(simd, block);
        let [a, b, c, d] = hadamard(simd, if GELU { gelu(simd, block) } else { block });
        low = simd.min(low, simd.min(simd.min(a, b), simd.min(c, d)));
        high = simd.max(high, simd.max(simd.max(a, b), simd.max(c, d)));
        *rotated = [simd.floats(a), simd.floats(b), simd.floats(c), simd.floats(d)];
    }
    [low, high]
}

/// The 64-point Walsh–Hadamard transform, without its factor of 1/8.
#[inline(always)]
fn hadamard<S: Simd>(simd: S, mut vectors: [S::F; 4]) -> [S::F; 4] {
    for vector in &mut vectors {
        *vector = hadamard_lanes(simd, *vector);
    }
    let [a, b, c, d] = vectors;
    let (a, b, c, d) = (simd.add(a, b), simd.sub(a, b), simd.add(c, d), simd.sub(c, d));
    [simd.add(a, c), simd.add(b, d), simd.sub(a, c), simd.sub(b, d)]
}
