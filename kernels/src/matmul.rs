//! The integer matrix product under linear layers and attention.
//!
//! The left matrix is plain rows of words. The right one is cut into *strips* of 16 columns; a strip holds, for each
//! word of a left row, one vector with the matching word of each of its columns.

use crate::simd::{Simd, Words, prefetch};

/// How two words are multiplied.
pub(crate) trait Product {
    /// Whether the right matrix is too large for the nearer caches.
    const STREAMED: bool;
    /// Whether the depth is even, and each two steps of the right matrix are fit for [`Simd::dot_byte_pairs`].
    const PAIRED: bool = false;

    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I;
}

/// Four unsigned bytes on the left, at most [`Simd::UNSIGNED_MAX`], by four signed ones on the right.
pub(crate) struct Bytes;

impl Product for Bytes {
    const STREAMED: bool = true;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        simd.dot_bytes(sum, left, right)
    }
}

/// Like [`Bytes`], for weights that were scaled to be [paired](Product::PAIRED).
pub(crate) struct PairedBytes;

impl Product for PairedBytes {
    const STREAMED: bool = true;
    const PAIRED: bool = true;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        Bytes::accumulate(simd, sum, left, right)
    }
}

/// Like [`Bytes`], with the signed bytes on the left.
pub(crate) struct SwappedBytes;

impl Product for SwappedBytes {
    const STREAMED: bool = false;

    #[inline(always)]
    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I {
        simd.dot_bytes(sum, right, left)
    }
}

/// Two `i16` by two `i16`.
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
pub(crate) fn multiply<S: Simd, P: Product>(
    simd: S,
    left: &[i32],
    right: &[Words],
    depth: usize,
    mut finish: impl FnMut(usize, usize, S::I),
) {
    multiply_rows::<S, P>(
        simd,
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
                tile::<S, P, $height, $width>(simd, &left[row * depth..], right, depth, (row, strip), &mut finish);
                row += $height;
            })*
            strip += $width;
        }};
    }
    while strip < strips {
        if !S::WIDE {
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
    left: &[i32],
    right: &[Words],
    depth: usize,
    (first_row, first_strip): (usize, usize),
    finish: &mut impl FnMut(usize, usize, &[S::I]),
) {
    let (left, right) = (&left[..ROWS * depth], &right[..STRIPS * depth]);
    // Weights come from the last-level cache or from memory, so each tile of a panel fetches a part of the next one.
    let ahead = right.as_ptr_range().end.wrapping_add(first_row / ROWS % 2 * 2 * depth);
    let mut sums = [[simd.splat_word(0); STRIPS]; ROWS];
    let pairs = if P::PAIRED && S::UNSIGNED_MAX < u8::MAX { depth / 2 } else { 0 };
    for step in (0..pairs).map(|pair| 2 * pair) {
        for (row, sums) in sums.iter_mut().enumerate() {
            for (strip, sum) in sums.iter_mut().enumerate() {
                // SAFETY: `step + 1 < depth`, and both sides were cut to whole rows and strips above.
                let (a, x) =
                    unsafe { (left.get_unchecked(row * depth + step..), right.get_unchecked(strip * depth + step..)) };
                // SAFETY: as above.
                let (a, b, x, y) =
                    unsafe { (a.get_unchecked(0), a.get_unchecked(1), x.get_unchecked(0), x.get_unchecked(1)) };
                *sum = simd.dot_byte_pairs(
                    *sum,
                    [simd.splat_word(*a), simd.splat_word(*b)],
                    [simd.load_words(x), simd.load_words(y)],
                );
            }
        }
    }
    for step in 2 * pairs..depth {
        if P::STREAMED && S::WIDE {
            prefetch(ahead.wrapping_add(2 * step));
            prefetch(ahead.wrapping_add(2 * step + 1));
        }
        let mut columns = [simd.splat_word(0); STRIPS];
        for (strip, column) in columns.iter_mut().enumerate() {
            // SAFETY: `strip < STRIPS` and `step < depth`, and `right` was cut to `STRIPS * depth` above.
            *column = simd.load_words(unsafe { right.get_unchecked(strip * depth + step) });
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `row < ROWS` and `step < depth`, and `left` was cut to `ROWS * depth` above.
            let word = simd.splat_word(*unsafe { left.get_unchecked(row * depth + step) });
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = P::accumulate(simd, *sum, word, column);
            }
        }
    }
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
