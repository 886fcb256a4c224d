//! The Walsh–Hadamard transform within a vector.

use crate::simd::{LANES, Simd};

/// The 16-point transform, without its factor of 1/4.
#[inline(always)]
pub(crate) fn hadamard_lanes<S: Simd>(simd: S, x: S::F) -> S::F {
    let x = butterfly::<S, 2>(simd, butterfly::<S, 1>(simd, x));
    butterfly::<S, 8>(simd, butterfly::<S, 4>(simd, x))
}

/// Replaces each two lanes `DISTANCE` apart by their sum and their difference.
#[inline(always)]
fn butterfly<S: Simd, const DISTANCE: usize>(simd: S, x: S::F) -> S::F {
    let signs = const {
        let (mut signs, mut lane) = ([1.0; LANES], 0);
        while lane < LANES {
            signs[lane | DISTANCE] = -1.0;
            lane += 1;
        }
        signs
    };
    simd.mul_add(x, simd.load(&signs), simd.swap_lanes::<DISTANCE>(x))
}
