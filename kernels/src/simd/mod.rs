//! The primitives that each instruction set provides.
//!
//! A vector is 512 bits on every path, held in as many registers as that takes, so that one algorithm and one memory
//! layout serve them all. Everything between [`Kernel::run`] and a primitive must be `#[inline(always)]`, closures
//! included: only code inlined into the dispatching function is compiled for its instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod baseline;
mod bits;
mod portable;

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256, __m256i, __m512, __m512i};

pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

/// The 32-bit lanes of a vector.
pub(crate) const LANES: usize = 16;

/// A vector of floats in memory.
pub(crate) type Floats = [f32; LANES];

/// A vector of integers in memory: each word is one `i32`, two `i16` or four bytes.
pub(crate) type Words = [i32; LANES];

/// A vector in registers or in memory.
///
/// # Safety
/// The type is 64 bytes without padding, and any bits are a valid value.
pub(crate) unsafe trait Vector: Copy {}

macro_rules! vectors {
    ($($type:ty),*) => {$(
        // SAFETY: 64 bytes of integers or floats.
        unsafe impl Vector for $type {}
    )*};
}
vectors!(Floats, Words);
#[cfg(target_arch = "x86_64")]
vectors!(__m512, __m512i, [__m256; 2], [__m256i; 2]);

/// The same bits as another type. Inlined, this is a load, a store or nothing.
#[inline(always)]
pub(crate) fn cast<A: Vector, B: Vector>(vector: A) -> B {
    // SAFETY: both types are `Vector`s.
    unsafe { std::mem::transmute_copy(&vector) }
}

/// An algorithm that can be compiled for any instruction set.
pub(crate) trait Kernel {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// A token of an instruction set. Only a processor that has the set can make one, so its methods are safe.
pub(crate) trait Simd: Copy + bits::Bits<Self::I> {
    /// 16 floats.
    type F: Vector;
    /// 16 words.
    type I: Vector;

    /// Whether a vector is one of 32 registers. Otherwise only about six vectors fit in registers.
    const WIDE: bool;
    /// Whether bytes are multiplied by [`byte_pairs`](Self::byte_pairs), so that sums are faster while they stay in 16 bits.
    const SUMS_PAIRS: bool = false;
    /// The largest unsigned byte for which [`dot_bytes`](Self::dot_bytes) is exact whatever the signed bytes are.
    const UNSIGNED_MAX: u8 = if Self::SUMS_PAIRS { 127 } else { 255 };

    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    /// `a * b + c`
    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F;
    fn min(self, a: Self::F, b: Self::F) -> Self::F;
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    /// `x - floor(x)`
    fn fraction(self, x: Self::F) -> Self::F;
    /// `x * 2^floor(exponent)`, for `x` near 1 and an exponent below 100. A tiny result is only nearly right.
    fn scale_by_power(self, x: Self::F, exponent: Self::F) -> Self::F;
    /// Lane `i` takes lane `i ^ DISTANCE`, which is 1, 2, 4 or 8.
    fn swap_lanes<const DISTANCE: usize>(self, x: Self::F) -> Self::F;

    /// To the nearest integer.
    fn round(self, x: Self::F) -> Self::I;
    fn to_float(self, x: Self::I) -> Self::F;
    /// Words of two `i16`: the low half of each word of `low`, then that of `high`.
    fn pair_halves(self, low: Self::I, high: Self::I) -> Self::I;
    /// Clamps 64 integers to bytes. Word `4 * group + v` takes lanes `4 * group..4 * group + 4` of vector `v`.
    fn pack_bytes(self, x: [Self::I; 4]) -> Self::I;
    /// Adds to each word of `sum` the dot product of that word's four bytes in `unsigned` and in `signed`.
    fn dot_bytes(self, sum: Self::I, unsigned: Self::I, signed: Self::I) -> Self::I;
    /// For each `i16`, the dot product of its two bytes in `unsigned` and in `signed`, which must fit.
    #[inline(always)]
    fn byte_pairs(self, unsigned: Self::I, signed: Self::I) -> Self::I {
        self.zip_halves(unsigned, signed, |a, b| (a & 0xFF) * (b << 8 >> 8) + (a >> 8 & 0xFF) * (b >> 8))
    }
    /// The sum of each `i16` of `a` and of `b`, which must fit.
    #[inline(always)]
    fn add_halves(self, a: Self::I, b: Self::I) -> Self::I {
        self.zip_halves(a, b, |a, b| a + b)
    }
    /// Each `i16`, shifted right.
    #[inline(always)]
    fn shift_halves<const BITS: i32>(self, x: Self::I) -> Self::I {
        self.zip_halves(x, x, |x, _| x >> BITS)
    }
    /// Adds to each word of `sum` the dot product of that word's two `i16` in `a` and in `b`.
    fn dot_halves(self, sum: Self::I, a: Self::I, b: Self::I) -> Self::I;

    #[inline(always)]
    fn splat(self, x: f32) -> Self::F {
        cast([x; LANES])
    }

    #[inline(always)]
    fn splat_word(self, x: i32) -> Self::I {
        cast([x; LANES])
    }

    #[inline(always)]
    fn load(self, x: &Floats) -> Self::F {
        cast(*x)
    }

    #[inline(always)]
    fn load_words(self, x: &Words) -> Self::I {
        cast(*x)
    }

    #[inline(always)]
    fn floats(self, x: Self::F) -> Floats {
        cast(x)
    }

    #[inline(always)]
    fn words(self, x: Self::I) -> Words {
        cast(x)
    }

    #[inline(always)]
    fn zip_halves(self, a: Self::I, b: Self::I, op: impl Fn(i16, i16) -> i16) -> Self::I {
        let [mut a, b]: [[i16; 2 * LANES]; 2] = bytemuck::cast([self.words(a), self.words(b)]);
        a.iter_mut().zip(b).for_each(|(a, b)| *a = op(*a, b));
        self.load_words(&bytemuck::cast(a))
    }

    /// Combines all lanes with `op`, which is [`Simd::add`], [`Simd::min`] or [`Simd::max`].
    #[inline(always)]
    fn reduce(self, x: Self::F, op: impl Fn(Self, Self::F, Self::F) -> Self::F) -> f32 {
        let x = op(self, x, self.swap_lanes::<8>(x));
        let x = op(self, x, self.swap_lanes::<4>(x));
        let x = op(self, x, self.swap_lanes::<2>(x));
        self.floats(op(self, x, self.swap_lanes::<1>(x)))[0]
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Defines primitives whose bodies are register-only intrinsics of the token's own instruction set.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($(fn $name:ident $(<const $constant:ident>)? ($($argument:ident: $type:ty),*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<const $constant: usize>)? (self, $($argument: $type),*) -> $output {
            // SAFETY: `self` exists only on a processor that has these instructions.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
pub(crate) use intrinsics;

/// Runs `$body` as a kernel on `$isa`. The listed variables are its inputs, and `$simd` is the token, of type `S`.
macro_rules! dispatch {
    ($isa:expr, |$simd:ident $(, $name:ident: $type:ty)*| -> $output:ty $body:block) => {{
        struct Call<'a>(($($type,)*), std::marker::PhantomData<&'a ()>);
        impl<'a> $crate::simd::Kernel for Call<'a> {
            type Output = $output;

            #[inline(always)]
            fn run<S: $crate::simd::Simd>(self, $simd: S) -> $output {
                let ($($name,)*) = self.0;
                $body
            }
        }
        $isa.run(Call(($($name,)*), std::marker::PhantomData))
    }};
}
pub(crate) use dispatch;
