//! The integer matrix product under linear layers and attention.
//!
//! The left matrix is plain rows of words. The right one is cut into *strips* of 16 columns; a strip holds, for each
//! word of a left row, one vector with the matching word of each of its columns.
//!
//! Without VNNI, widening a product to 32 bits takes the multiplier a second time. A linear layer therefore adds up the
//! products of a *group* of words in 16 bits, and widens once. The sum starts at an *offset*, which takes the middle of
//! their range off the left bytes, and so it fits whatever they are.

use crate::simd::{Simd, Words, prefetch};

/// The words of a group.
pub(crate) const GROUP: usize = 4;
/// The middle of the range of a 7-bit byte. An offset is minus this times the sum of the right bytes that meet in it.
pub(crate) const GROUP_CENTRE: u8 = 64;
/// The most that the absolute values of those bytes may add up to: [`GROUP_CENTRE`] times this fits an `i16`.
pub(crate) const GROUP_LIMIT: i32 = 511;

/// How two words are multiplied.
pub(crate) trait Product: Copy {
    /// Whether the right matrix is too large for the nearer caches.
    const STREAMED: bool;

    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I;

    /// A vector of offsets for each [`GROUP`] on the right, if the product goes by groups.
    #[inline(always)]
    fn offsets<S: Simd>(&self) -> Option<&[Words]> {
        None
    }
}

/// Four unsigned bytes on the left, at most [`Simd::UNSIGNED_MAX`], by four signed ones on the right.
#[derive(Clone, Copy)]
pub(crate) struct Bytes;

impl Product for Bytes {
    const STREAMED: bool = true;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        simd.dot_bytes(sum, left, right)
    }
}

/// Like [`Bytes`], but by groups with these offsets where the left bytes have 7 bits.
#[derive(Clone, Copy)]
pub(crate) struct GroupedBytes<'a>(pub &'a [Words]);

impl Product for GroupedBytes<'_> {
    const STREAMED: bool = true;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        Bytes::accumulate(simd, sum, left, right)
    }

    #[inline(always)]
    fn offsets<S: Simd>(&self) -> Option<&[Words]> {
        (S::UNSIGNED_MAX < u8::MAX).then_some(self.0)
    }
}

/// Like [`Bytes`], with the signed bytes on the left.
#[derive(Clone, Copy)]
pub(crate) struct SwappedBytes;

impl Product for SwappedBytes {
    const STREAMED: bool = false;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        simd.dot_bytes(sum, right, left)
    }
}

/// Two `i16` by two `i16`.
#[derive(Clone, Copy)]
pub(crate) struct Halves;

impl Product for Halves {
    const STREAMED: bool = false;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        simd.dot_halves(sum, left, right)
    }
}

/// The most strips that [`multiply_rows`] finishes at once.
pub(crate) const PANEL: usize = 4;

/// Multiplies rows of `depth` words by an even number of strips of `depth` vectors.
///
/// `finish(row, strip, sums)` gets each result while it is still in a register.
#[inline(always)]
pub(crate) fn multiply<S: Simd>(
    simd: S,
    product: impl Product,
    left: &[i32],
    right: &[Words],
    depth: usize,
    mut finish: impl FnMut(usize, usize, S::I),
) {
    multiply_rows(
        simd,
        product,
        left,
        right,
        depth,
        #[inline(always)]
        |row, first, sums| {
            for (strip, sums) in sums.iter().enumerate() {
                finish(row, first + strip, *sums);
            }
        },
    );
}

/// Like [`multiply`], but `finish(row, first_strip, sums)` gets a row's results of several strips, to work on together.
#[inline(always)]
pub(crate) fn multiply_rows<S: Simd, P: Product>(
    simd: S,
    product: P,
    left: &[i32],
    right: &[Words],
    depth: usize,
    mut finish: impl FnMut(usize, usize, &[S::I]),
) {
    // A constant depth would be unrolled, and the compiler would then hoist more than the registers hold.
    let depth = std::hint::black_box(depth);
    let (rows, strips) = (left.len() / depth, right.len() / depth);
    assert!(strips.is_multiple_of(2), "an odd number of strips");
    let mut strip = 0;
    // Covers all rows of `$width` strips with tiles of each height in turn.
    macro_rules! panel {
        ($width:expr, $($height:literal),*) => {{
            let (right, mut row) = (&right[strip * depth..], 0);
            $(while rows - row >= $height {
                tile::<S, P, $height, $width>(simd, product, &left[row * depth..], right, depth, (row, strip), &mut finish);
                row += $height;
            })*
            strip += $width;
        }};
    }
    while strip < strips {
        if product.offsets::<S>().is_some() {
            panel!(1, 3, 1);
        } else if !S::WIDE {
            panel!(1, 4, 1);
        } else if strips - strip >= PANEL {
            panel!(PANEL, 6, 3, 2, 1);
        } else {
            panel!(2, 6, 2, 1);
        }
    }
}

/// The product of the first `ROWS` rows and the first `STRIPS` strips, summed in registers.
#[inline(always)]
fn tile<S: Simd, P: Product, const ROWS: usize, const STRIPS: usize>(
    simd: S,
    product: P,
    left: &[i32],
    right: &[Words],
    depth: usize,
    (first_row, first_strip): (usize, usize),
    finish: &mut impl FnMut(usize, usize, &[S::I]),
) {
    let all_rows = first_row + left.len() / depth;
    let (left, right) = (&left[..ROWS * depth], &right[..STRIPS * depth]);
    let sums: [[S::I; STRIPS]; ROWS] = match product.offsets::<S>() {
        Some(offsets) => {
            let offsets = &offsets[first_strip * depth / GROUP..][..STRIPS * depth / GROUP];
            sum_groups(simd, left, right, offsets, (first_row, all_rows))
        }
        None => sum_steps::<S, P, ROWS, STRIPS>(simd, left, right, first_row / ROWS),
    };
    // Only constant indices keep the sums in registers above, and a loop over a large `finish` is not unrolled.
    macro_rules! finish {
        ($($row:literal)*) => {$(
            if const { $row < ROWS } {
                let row = sums[$row % ROWS];
                finish(first_row + $row, first_strip, &row);
            }
        )*};
    }
    finish!(0 1 2 3 4 5);
}

/// The sums of a panel's tile number `tile`, a word at a time. `left` is `ROWS` rows, and `right` as deep `STRIPS` strips.
#[inline(always)]
fn sum_steps<S: Simd, P: Product, const ROWS: usize, const STRIPS: usize>(
    simd: S,
    left: &[i32],
    right: &[Words],
    tile: usize,
) -> [[S::I; STRIPS]; ROWS] {
    let depth = (left.len() / ROWS).min(right.len() / STRIPS);
    // Weights come from the last-level cache or from memory, so each tile of a panel fetches a part of the next one.
    let ahead = right.as_ptr_range().end.wrapping_add(tile % 2 * 2 * depth);
    let mut sums = [[simd.splat_word(0); STRIPS]; ROWS];
    for step in 0..depth {
        if P::STREAMED && S::WIDE {
            prefetch(ahead.wrapping_add(2 * step));
            prefetch(ahead.wrapping_add(2 * step + 1));
        }
        let mut columns = [simd.splat_word(0); STRIPS];
        for (strip, column) in columns.iter_mut().enumerate() {
            // SAFETY: `strip < STRIPS` and `step < depth`, and `right` has at least `STRIPS * depth` vectors.
            *column = simd.load_words(unsafe { right.get_unchecked(strip * depth + step) });
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `row < ROWS` and `step < depth`, and `left` has at least `ROWS * depth` words.
            let word = simd.splat_word(*unsafe { left.get_unchecked(row * depth + step) });
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = P::accumulate(simd, *sum, word, column);
            }
        }
    }
    sums
}

/// Like [`sum_steps`], a group of words at a time.
#[inline(always)]
fn sum_groups<S: Simd, const ROWS: usize, const STRIPS: usize>(
    simd: S,
    left: &[i32],
    right: &[Words],
    offsets: &[Words],
    (first_row, all_rows): (usize, usize),
) -> [[S::I; STRIPS]; ROWS] {
    let (left, right) = (left.as_chunks::<GROUP>().0, right.as_chunks::<GROUP>().0);
    let groups = (left.len() / ROWS).min(right.len() / STRIPS).min(offsets.len() / STRIPS);
    // Each row fetches an even share of the next panel, since memory gives little more than the products take.
    let (next_right, next_offsets) = (right.as_ptr_range().end, offsets.as_ptr_range().end);
    let share = (STRIPS * size_of::<[Words; GROUP]>()).div_ceil(all_rows);
    let mut fetched = first_row * groups * share;
    let mut sums = [[simd.splat_word(0); STRIPS]; ROWS];
    for group in 0..groups {
        prefetch(next_offsets.wrapping_byte_add(fetched / GROUP));
        prefetch(next_right.wrapping_byte_add(fetched));
        fetched += ROWS * share;
        for strip in 0..STRIPS {
            let at = strip * groups + group;
            // SAFETY: `groups` is the least that the three have for each row or strip.
            let (columns, offset) = unsafe { (right.get_unchecked(at), offsets.get_unchecked(at)) };
            let mut narrow = [simd.load_words(offset); ROWS];
            for (step, column) in columns.iter().enumerate() {
                for (row, narrow) in narrow.iter_mut().enumerate() {
                    // SAFETY: as above.
                    let word = simd.splat_word(unsafe { left.get_unchecked(row * groups + group) }[step]);
                    *narrow = simd.dot_byte_pairs(*narrow, word, simd.load_words(column));
                }
            }
            for (sums, narrow) in sums.iter_mut().zip(narrow) {
                sums[strip] = simd.dot_halves(sums[strip], narrow, simd.splat_word(0x1_0001));
            }
        }
    }
    sums
}
