//! A linear layer's product where bytes are multiplied into 16 bits. The operands are those of [`matmul`](crate::matmul).
//!
//! Widening a sum to 32 bits takes the multiplier a second time, so it is put off. The products of a *group* of words are
//! added to an *offset*, which takes the middle of their range off the left bytes, and so they fit whatever those are. The
//! groups of a *run* then each drop their lowest bits and are added up too. That error is a tenth of the bytes' own.

use crate::simd::{Simd, Words, prefetch};

/// The words of a group.
pub(crate) const GROUP: usize = 4;
/// The middle of the range of a 7-bit byte.
pub(crate) const GROUP_CENTRE: u8 = 64;
/// The most that the absolute right bytes of one 16-bit sum may add up to: [`GROUP_CENTRE`] times this fits an `i16`.
pub(crate) const GROUP_LIMIT: i32 = 511;
/// The bits that a group drops.
const DROPPED: i32 = 3;
/// The groups of a run.
const RUN: usize = 1 << DROPPED;
/// The groups of a [`BLOCK`](crate::encoder::BLOCK) of inputs.
const BLOCK_GROUPS: usize = 4;

type Block<T> = [[T; GROUP]; BLOCK_GROUPS];

/// The two offsets of a word, from the sums of the right bytes that meet in each of its halves.
pub(crate) fn offsets([low, high]: [i32; 2]) -> [i16; 2] {
    // Dropping bits rounds down. Between them, the two halves make up for that.
    let (centre, half) = (i32::from(GROUP_CENTRE), RUN as i32 / 2);
    [(half - 1 - centre * low) as i16, (half - centre * high) as i16]
}

/// Multiplies rows of `depth` words by strips of `depth` vectors, which have a vector of `offsets` for each group.
///
/// `finish(row, strip, sums)` gets each result, for left bytes less [`GROUP_CENTRE`].
#[inline(always)]
pub(crate) fn multiply_groups<S: Simd>(
    simd: S,
    left: &[i32],
    right: &[Words],
    offsets: &[Words],
    depth: usize,
    mut finish: impl FnMut(usize, usize, &[S::I]),
) {
    let (rows, blocks) = (left.len() / depth, depth / GROUP / BLOCK_GROUPS);
    let left: &[Block<i32>] = left.as_chunks().0.as_chunks().0;
    let right: &[Block<Words>] = right.as_chunks().0.as_chunks().0;
    let share = size_of::<Block<Words>>().div_ceil(rows.div_ceil(2).max(1));
    let strips = right.chunks_exact(blocks).zip(offsets.as_chunks().0.chunks_exact(blocks));
    for (number, (right, offsets)) in strips.enumerate() {
        let (mut strip, mut row, mut rest) = (Strip { right, offsets, share, fetched: 0 }, 0, left);
        while let Some((first, after)) = rest.split_at_checked(blocks) {
            let Some((second, after)) = after.split_at_checked(blocks) else {
                finish(row, number, &strip.multiply(simd, [first]));
                break;
            };
            let [first, second] = strip.multiply(simd, [first, second]);
            finish(row, number, &[first]);
            finish(row + 1, number, &[second]);
            (row, rest) = (row + 2, after);
        }
    }
}

struct Strip<'a> {
    right: &'a [Block<Words>],
    offsets: &'a [[Words; BLOCK_GROUPS]],
    /// The bytes of the next strip to fetch with each block: evenly, as memory gives little more than the products take.
    share: usize,
    fetched: usize,
}

impl Strip<'_> {
    #[inline(always)]
    fn multiply<S: Simd, const ROWS: usize>(&mut self, simd: S, left: [&[Block<i32>]; ROWS]) -> [S::I; ROWS] {
        let (next_right, next_offsets) = (self.right.as_ptr_range().end, self.offsets.as_ptr_range().end);
        let [mut sums, mut runs] = [[simd.splat_word(0); ROWS]; 2];
        for (block, (right, offsets)) in self.right.iter().zip(self.offsets).enumerate() {
            prefetch(next_offsets.wrapping_byte_add(self.fetched / GROUP));
            // The compiler would not unroll a loop of this size.
            macro_rules! groups {
                ($($group:literal)*) => {$(
                    prefetch(next_right.wrapping_byte_add(self.fetched + self.share * $group / BLOCK_GROUPS));
                    add_group(simd, &mut runs, left.map(|row| &row[block][$group]), &right[$group], &offsets[$group]);
                )*};
            }
            groups!(0 1 2 3);
            self.fetched += self.share;
            if (self.right.len() - 1 - block).is_multiple_of(RUN / BLOCK_GROUPS) {
                for (sums, run) in sums.iter_mut().zip(&mut runs) {
                    *sums = simd.dot_halves(*sums, *run, simd.splat_word(0x1_0001 << DROPPED));
                    *run = simd.splat_word(0);
                }
            }
        }
        sums
    }
}

/// A product is added a whole step later. Zen 2 gives an addition that has to wait to the multiplier's pipe as readily
/// as to a free one, which costs a sixth of the speed.
#[inline(always)]
fn add_group<S: Simd, const ROWS: usize>(
    simd: S,
    runs: &mut [S::I; ROWS],
    left: [&[i32; GROUP]; ROWS],
    right: &[Words; GROUP],
    offsets: &Words,
) {
    let [mut sums, mut pending] = [[simd.load_words(offsets); ROWS]; 2];
    for (step, columns) in right.iter().enumerate() {
        for ((sum, pending), words) in sums.iter_mut().zip(&mut pending).zip(left) {
            let product = simd.byte_pairs(simd.splat_word(words[step]), simd.load_words(columns));
            if step > 0 {
                *sum = simd.add_halves(*sum, *pending);
            }
            *pending = product;
        }
    }
    for ((run, sum), pending) in runs.iter_mut().zip(sums).zip(pending) {
        *run = simd.add_halves(*run, simd.shift_halves::<DROPPED>(simd.add_halves(sum, pending)));
    }
}
