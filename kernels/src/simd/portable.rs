//! Plain Rust on arrays, for the compiler to vectorise with whatever the target always has (SSE2, NEON).

use bytemuck::cast;

use super::{Floats, LANES, Simd, Words, baseline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

/// An array of `$body` for each `$lane`. Unlike `array::from_fn`, it is always inlined.
macro_rules! lanes {
    ($lane:ident => $body:expr) => {{
        let mut out = [Default::default(); LANES];
        for ($lane, out) in out.iter_mut().enumerate() {
            *out = $body;
        }
        out
    }};
}

/// Evaluates `$body` on each four words of the named vectors.
macro_rules! quarters {
    ($($vector:ident),+ => $body:expr) => {{
        $(let $vector: [[i32; 4]; 4] = cast($vector);)+
        let mut out = [[0; 4]; 4];
        for (at, out) in out.iter_mut().enumerate() {
            $(let $vector = $vector[at];)+
            *out = $body;
        }
        cast(out)
    }};
}

/// Adding this leaves a float's nearest integer in its low bits, which vectorises where `round` is a library call.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
fn nearest(x: f32) -> i32 {
    ((x + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32)
}

#[inline(always)]
fn floor(x: f32) -> f32 {
    let rounded = (x + ROUNDER) - ROUNDER;
    if rounded > x { rounded - 1.0 } else { rounded }
}

impl Simd for Portable {
    type F = Floats;
    type I = Words;

    const WIDE: bool = false;

    #[inline(always)]
    fn add(self, a: Floats, b: Floats) -> Floats {
        lanes!(i => a[i] + b[i])
    }

    #[inline(always)]
    fn sub(self, a: Floats, b: Floats) -> Floats {
        lanes!(i => a[i] - b[i])
    }

    #[inline(always)]
    fn mul(self, a: Floats, b: Floats) -> Floats {
        lanes!(i => a[i] * b[i])
    }

    #[inline(always)]
    fn mul_add(self, a: Floats, b: Floats, c: Floats) -> Floats {
        lanes!(i => a[i] * b[i] + c[i])
    }

    #[inline(always)]
    fn min(self, a: Floats, b: Floats) -> Floats {
        lanes!(i => if a[i] < b[i] { a[i] } else { b[i] })
    }

    #[inline(always)]
    fn max(self, a: Floats, b: Floats) -> Floats {
        lanes!(i => if a[i] > b[i] { a[i] } else { b[i] })
    }

    #[inline(always)]
    fn fraction(self, x: Floats) -> Floats {
        let x = self.max(x, self.splat(-ROUNDER / 3.0));
        lanes!(i => x[i] - floor(x[i]))
    }

    #[inline(always)]
    fn scale_by_power(self, x: Floats, exponent: Floats) -> Floats {
        let exponent = self.max(exponent, self.splat(-100.0));
        lanes!(i => f32::from_bits(x[i].to_bits().wrapping_add_signed(nearest(floor(exponent[i])) << 23)))
    }

    #[inline(always)]
    fn swap_lanes<const DISTANCE: usize>(self, x: Floats) -> Floats {
        lanes!(i => x[i ^ DISTANCE])
    }

    #[inline(always)]
    fn round(self, x: Floats) -> Words {
        lanes!(i => nearest(x[i]))
    }

    #[inline(always)]
    fn to_float(self, x: Words) -> Floats {
        lanes!(i => x[i] as f32)
    }

    #[inline(always)]
    fn pair_halves(self, low: Words, high: Words) -> Words {
        lanes!(i => (low[i] & 0xFFFF) | (high[i] << 16))
    }

    #[inline(always)]
    fn pack_bytes(self, x: [Words; 4]) -> Words {
        let mut bytes = [0; 4 * LANES];
        for (at, byte) in bytes.iter_mut().enumerate() {
            *byte = x[at / 4 % 4][at / 16 * 4 + at % 4].clamp(0, 255) as u8;
        }
        cast(bytes)
    }

    #[inline(always)]
    fn dot_bytes(self, sum: Words, unsigned: Words, signed: Words) -> Words {
        quarters!(sum, unsigned, signed => baseline::dot_bytes(sum, unsigned, signed))
    }

    #[inline(always)]
    fn dot_halves(self, sum: Words, a: Words, b: Words) -> Words {
        quarters!(sum, a, b => baseline::dot_halves(sum, a, b))
    }
}
