//! Attention to a sequence that is whole from the start, such as an encoder's states.

use std::f32::consts::LOG2_E;

use super::ROUNDING;
use super::attention::softmax;
use crate::simd::{Floats, LANES, Simd, Words, dispatch};
use crate::{Aligned, Isa};

const WIDTH: usize = Memory::WIDTH;
/// The bytes of a word. Byte `b` of word `w` is channel `16 * b + w`.
const BYTES: usize = 4;

/// The keys and values of one head, as bytes, since every token reads all of them.
pub struct Memory {
    /// For each 16 places, a vector for each word of a key.
    keys: Aligned<Words>,
    /// A vector for each place.
    values: Aligned<Words>,
    key_scale: Scale,
    value_scale: Scale,
}

/// Each channel uses the whole range of a byte: `value = low + step * byte`.
struct Scale {
    low: [f32; WIDTH],
    step: [f32; WIDTH],
}

impl Memory {
    /// The width of a head.
    pub const WIDTH: usize = BYTES * LANES;

    /// Each of `rows`, of which there is at least one, is a key and then a value.
    pub fn new(isa: Isa, rows: &[f32]) -> Self {
        let rows = bytemuck::cast_slice(rows);
        dispatch!(isa, |_simd, rows: &'a [[[f32; WIDTH]; 2]]| -> Memory {
            let (mut keys, mut values) =
                (Aligned::<Words>::zeroed(rows.len().next_multiple_of(LANES)), Aligned::zeroed(rows.len()));
            let (key_scale, value_scale) = (Scale::of(rows, 0), Scale::of(rows, 1));
            for (place, ([key, value], words)) in rows.iter().zip(&mut *values).enumerate() {
                *words = value_scale.words(value);
                for (vector, word) in keys[place / LANES * LANES..].iter_mut().zip(key_scale.words(key)) {
                    vector[place % LANES] = word;
                }
            }
            Memory { keys, values, key_scale, value_scale }
        })
    }

    /// Writes the context of one query to `out`, and leaves the weight of each place at the start of `weights`.
    pub fn attend(&self, isa: Isa, query: &[f32], weights: &mut Aligned<f32>, out: &mut [f32]) {
        // The keys' offsets add the same to every score, which softmax ignores.
        let query: [f32; WIDTH] = std::array::from_fn(|channel| query[channel] * self.key_scale.step[channel]);
        let (memory, weights) = (self, weights.resized(self.keys.len()));
        let sums = dispatch!(isa, |simd,
                                   memory: &'a Memory,
                                   query: [f32; WIDTH],
                                   weights: &'a mut [f32]|
         -> [Floats; BYTES] {
            for (keys, scores) in memory.keys.as_chunks::<LANES>().0.iter().zip(weights.as_chunks_mut().0) {
                let mut sums = [simd.splat(0.0); BYTES];
                for (word, keys) in keys.iter().enumerate() {
                    let factors = [query[word], query[LANES + word], query[2 * LANES + word], query[3 * LANES + word]];
                    add_bytes(simd, keys, factors, &mut sums);
                }
                *scores = simd.floats(simd.add(simd.add(sums[0], sums[1]), simd.add(sums[2], sums[3])));
            }
            weights[memory.values.len()..].fill(f32::MIN);
            softmax(simd, weights.as_chunks_mut().0, LOG2_E / (WIDTH as f32).sqrt());
            let mut sums = [simd.splat(0.0); BYTES];
            for (values, &weight) in memory.values.iter().zip(&*weights) {
                add_bytes(simd, values, [weight; BYTES], &mut sums);
            }
            [simd.floats(sums[0]), simd.floats(sums[1]), simd.floats(sums[2]), simd.floats(sums[3])]
        });
        let Scale { low, step } = &self.value_scale;
        for (channel, (out, sum)) in out.iter_mut().zip(sums.as_flattened()).enumerate() {
            *out = low[channel] + step[channel] * sum;
        }
    }
}

impl Scale {
    #[inline(always)]
    fn of(rows: &[[[f32; WIDTH]; 2]], part: usize) -> Self {
        let (mut low, mut high) = ([f32::MAX; WIDTH], [f32::MIN; WIDTH]);
        for row in rows {
            for ((low, high), &value) in low.iter_mut().zip(&mut high).zip(&row[part]) {
                (*low, *high) = (if value < *low { value } else { *low }, if value > *high { value } else { *high });
            }
        }
        Self { low, step: std::array::from_fn(|channel| (high[channel] - low[channel]) / 255.0 + 1e-30) }
    }

    #[inline(always)]
    fn words(&self, values: &[f32; WIDTH]) -> Words {
        let mut words = [0; LANES];
        for byte in 0..BYTES {
            for (word, channel) in words.iter_mut().zip(byte * LANES..) {
                let code = ((values[channel] - self.low[channel]) / self.step[channel] + ROUNDING).to_bits() & 0xFF;
                *word |= (code << (8 * byte)).cast_signed();
            }
        }
        words
    }
}

/// Adds each byte of `words`, times its factor, to its sum.
#[inline(always)]
fn add_bytes<S: Simd>(simd: S, words: &Words, factors: [f32; BYTES], sums: &mut [S::F; BYTES]) {
    let mut words = simd.load_words(words);
    for (sum, factor) in sums.iter_mut().zip(factors) {
        *sum = simd.mul_add(simd.to_float(simd.and(words, simd.splat_word(0xFF))), simd.splat(factor), *sum);
        words = simd.shift_right::<8>(words);
    }
}
