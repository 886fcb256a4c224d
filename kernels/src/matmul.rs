//! The integer matrix product under linear layers and attention.
//!
//! The left matrix is plain rows of words. The right one is cut into *strips* of 16 columns; a strip holds, for each
//! word of a left row, one vector with the matching word of each of its columns.

use crate::simd::{Simd, Words, prefetch};

/// How two words are multiplied.
pub(crate) trait Product: Copy {
    /// Whether the right matrix is too large for the nearer caches.
    const STREAMED: bool;

    fn accumulate<S: Simd>(simd: S, sum: S::I, left: S::I, right: S::I) -> S::I;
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
const PANEL: usize = 4;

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
    _product: P,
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
    let sums = sum_steps::<S, P, ROWS, STRIPS>(simd, &left[..ROWS * depth], &right[..STRIPS * depth], first_row / ROWS);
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
