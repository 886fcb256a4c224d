//! Estimates scores from [sign codes](super::signs).

use bytemuck::cast_mut;

use super::bytes::{Rounded, round};
use super::lanes::{above, sum_each};
use super::signs::MAX_SIGNS;
use super::{Line, SignLayout, dispatch, prefetch};
use crate::Isa;
use crate::simd::{LANES, Simd, cast};

/// How many scattered records are asked for ahead of the arithmetic.
const RECORDS_AHEAD: usize = 48;

/// For each bit of a byte, the coordinates that meet that bit in a line of signs. They are rounded to five bits and
/// shifted up, so that a bit masked in place within its nibble gives 8 times its coordinate.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Planes([Line; 8]);

/// A vector prepared to estimate scores from sign codes.
#[derive(Default)]
pub struct SignQuery {
    planes: [Planes; 2],
    words: usize,
    width: usize,
    step: f32,
    sum: f32,
}

impl SignQuery {
    /// Takes a rotated vector.
    pub fn set(&mut self, isa: Isa, rotated: &[f32]) {
        let layout = SignLayout::new(rotated.len());
        let mut whole = [[0; LANES]; MAX_SIGNS / LANES];
        let Rounded { step, sum, .. } = round(isa, &rotated[..32 * layout.words], 15.0, 0, &mut whole);
        self.planes = Default::default();
        let lines = whole.as_flattened()[..32 * layout.words].as_chunks::<8>().0.chunks(size_of::<Line>());
        for (planes, coordinates) in self.planes.iter_mut().zip(lines) {
            let planes: &mut [[u8; 64]; 8] = cast_mut(&mut planes.0);
            for (byte, coordinates) in coordinates.iter().enumerate() {
                for (bit, (plane, coordinate)) in planes.iter_mut().zip(coordinates).enumerate() {
                    plane[byte] = coordinate << (3 - bit % 4);
                }
            }
        }
        (self.words, self.width, self.step, self.sum) = (layout.words, rotated.len(), step, sum);
    }

    /// Sets `out` to the estimate of each lane of `blocks`.
    pub fn estimate_blocks(&self, isa: Isa, blocks: &[Line], anchor_score: f32, out: &mut Vec<f32>) {
        let query = self;
        out.resize(blocks.len() / (self.words + 2) * LANES, 0.0);
        dispatch!(isa, |simd, query: &'a SignQuery, blocks: &'a [Line], anchor_score: f32, out: &'a mut [f32]| -> () {
            for (block, out) in blocks.chunks_exact(query.words + 2).zip(out.as_chunks_mut().0) {
                *out = simd.floats(query.estimate_block(simd, block, anchor_score));
            }
        });
    }

    /// Sets `out` to the estimate of each lane of two blocks, and returns a bit for each that is above `floor`.
    #[inline]
    pub fn estimate_pair(
        &self,
        isa: Isa,
        blocks: &[Line],
        anchor_score: f32,
        floor: f32,
        out: &mut [f32; 2 * LANES],
    ) -> u32 {
        let query = self;
        dispatch!(isa, |simd,
                        query: &'a SignQuery,
                        blocks: &'a [Line],
                        anchor_score: f32,
                        floor: f32,
                        out: &'a mut [f32; 2 * LANES]|
         -> u32 {
            let (blocks, mut passed) = (blocks.split_at(blocks.len() / 2), 0);
            for (at, (block, out)) in [blocks.0, blocks.1].into_iter().zip(out.as_chunks_mut().0).enumerate() {
                let estimates = query.estimate_block(simd, block, anchor_score);
                *out = simd.floats(estimates);
                passed |= u32::from(above(simd, estimates, simd.splat(floor))) << (at * LANES);
            }
            passed
        })
    }

    #[inline(always)]
    fn estimate_block<S: Simd>(&self, simd: S, block: &[Line], anchor_score: f32) -> S::F {
        let mut sums = [simd.splat_word(0); 8];
        for (word, signs) in block[2..].iter().enumerate() {
            for (bit, plane) in self.planes[word / LANES % 2].0.iter().enumerate() {
                // Independent sums hide the latency, where there are registers for them.
                let sum = &mut sums[if S::WIDE { bit } else { bit % 2 }];
                *sum = add_products(simd, *sum, masked(simd, signs, bit), simd.splat_word(plane[word % LANES]));
            }
        }
        let mut sum = simd.splat(0.0);
        for part in &sums[..if S::WIDE { 8 } else { 2 }] {
            sum = simd.add(sum, total(simd, *part));
        }
        self.estimates(simd, sum, &block[1], anchor_score, 0.0)
    }

    /// The standard error of an estimate, in the unit of [`bound_records`](Self::bound_records)'s `slack`.
    /// `unexplained` is the length of the part of the query that is orthogonal to the anchor.
    pub fn standard_error(&self, unexplained: f32) -> f32 {
        let signs = 32.0 * self.words as f32;
        let coded = signs / self.width as f32;
        let of_signs = unexplained * unexplained * coded * (1.0 - std::f32::consts::FRAC_2_PI * coded);
        (of_signs + signs * self.step * self.step / 12.0).sqrt()
    }

    /// Appends, for each of the `picks` among `records`, its estimate raised by `slack`.
    ///
    /// # Panics
    /// If a pick is past the last record.
    pub fn bound_records(
        &self,
        isa: Isa,
        records: &[Line],
        picks: &[u32],
        anchor_score: f32,
        slack: f32,
        out: &mut Vec<f32>,
    ) {
        let query = self;
        dispatch!(isa, |simd,
                        query: &'a SignQuery,
                        records: &'a [Line],
                        picks: &'a [u32],
                        anchor_score: f32,
                        slack: f32,
                        out: &'a mut Vec<f32>|
         -> () {
            if SignLayout::new(query.width).record_lines() == 1 {
                query.bound::<S, 1>(simd, records.as_chunks().0, picks, (anchor_score, slack), out);
            } else {
                query.bound::<S, 2>(simd, records.as_chunks().0, picks, (anchor_score, slack), out);
            }
        });
    }

    #[inline(always)]
    fn bound<S: Simd, const LINES: usize>(
        &self,
        simd: S,
        records: &[[Line; LINES]],
        picks: &[u32],
        (anchor_score, slack): (f32, f32),
        out: &mut Vec<f32>,
    ) {
        let (mut sums, mut factors, end) = ([simd.splat(0.0); LANES], [0; LANES], out.len() + picks.len());
        let (planes, mut ahead) = (self.planes, picks.iter());
        ahead.by_ref().take(RECORDS_AHEAD).for_each(|&pick| prefetch(&records[pick as usize]));
        for picks in picks.chunks(LANES) {
            for ((&pick, sum), factors) in picks.iter().zip(&mut sums).zip(&mut factors) {
                if let Some(&next) = ahead.next() {
                    prefetch(&records[next as usize]);
                }
                let (record, mut whole) = (&records[pick as usize], simd.splat_word(0));
                // The planes are zero where a record holds its factors and label.
                for (signs, planes) in record.iter().zip(&planes) {
                    for (bit, plane) in planes.0.iter().enumerate() {
                        whole = add_products(simd, whole, masked(simd, signs, bit), simd.load_words(plane));
                    }
                }
                (*sum, *factors) = (total(simd, whole), record[LINES - 1][LANES - 2]);
            }
            let sums = sum_each(simd, &mut sums);
            out.extend_from_slice(&simd.floats(self.estimates(simd, sums, &factors, anchor_score, slack)));
        }
        out.truncate(end);
    }

    /// `sums` are 8 times the sum of the coordinates whose sign is negative.
    #[inline(always)]
    fn estimates<S: Simd>(&self, simd: S, sums: S::F, factors: &Line, anchor_score: f32, slack: f32) -> S::F {
        let (factors, anchor_score) = (simd.load_words(factors), simd.splat(anchor_score));
        let (along, across) = (cast(simd.and(factors, simd.splat_word(!0xFFFF))), cast(simd.shift_left::<16>(factors)));
        let by_signs = simd.mul_add(sums, simd.splat(-self.step / 4.0), simd.splat(self.step * self.sum + slack));
        simd.mul_add(across, by_signs, simd.mul_add(along, anchor_score, anchor_score))
    }
}

// One of two sums takes four bits of each word, and two products of at most 8 * 15 for each bit.
const _: () = assert!(MAX_SIGNS / 32 * 4 * 2 * 8 * 15 <= i16::MAX as usize);

/// Without VNNI the sums stay in 16 bits, since widening each product would take the multiplier as long again.
#[inline(always)]
fn add_products<S: Simd>(simd: S, sum: S::I, bits: S::I, plane: S::I) -> S::I {
    if S::SUMS_PAIRS { simd.add_halves(sum, simd.byte_pairs(bits, plane)) } else { simd.dot_bytes(sum, bits, plane) }
}

/// The value of a sum from [`add_products`].
#[inline(always)]
fn total<S: Simd>(simd: S, sum: S::I) -> S::F {
    let widened = simd.dot_halves(simd.splat_word(0), sum, simd.splat_word(0x1_0001));
    simd.to_float(if S::SUMS_PAIRS { widened } else { sum })
}

/// One bit of each byte, left in place within the low nibble.
#[inline(always)]
fn masked<S: Simd>(simd: S, signs: &Line, bit: usize) -> S::I {
    let signs = simd.load_words(signs);
    simd.and(if bit < 4 { signs } else { simd.shift_right::<4>(signs) }, simd.splat_word(0x0101_0101 << (bit % 4)))
}
