//! AVX2 with FMA, and the same with AVX-VNNI (Intel since Alder Lake). A vector is two registers.

use std::arch::x86_64::*;

use super::{Kernel, Simd, intrinsics};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub(crate) fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
            && (!VNNI || is_x86_feature_detected!("avxvnni"));
        present.then_some(Self(()))
    }
}

impl Avx2<false> {
    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,popcnt")]
        fn with_avx2<K: Kernel>(simd: Avx2<false>, kernel: K) -> K::Output {
            kernel.run(simd)
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx2(self, kernel) }
    }
}

impl Avx2<true> {
    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,popcnt,avxvnni")]
        fn with_avx_vnni<K: Kernel>(simd: Avx2<true>, kernel: K) -> K::Output {
            kernel.run(simd)
        }
        // SAFETY: `detect` found these features.
        unsafe { with_avx_vnni(self, kernel) }
    }
}

/// Defines instructions that stay in the order written. The compiler would regroup a chain of sums into a tree, which
/// overflows the registers, and put each sum straight after its product.
macro_rules! in_order {
    ($($instruction:ident),*) => {$(
        #[inline]
        #[target_feature(enable = "avx2")]
        fn $instruction(a: __m256i, b: __m256i) -> __m256i {
            let result;
            // SAFETY: the instruction is of AVX2, and touches only these registers.
            unsafe {
                std::arch::asm!(
                    concat!(stringify!($instruction), " {}, {}, {}"),
                    lateout(ymm_reg) result, in(ymm_reg) a, in(ymm_reg) b,
                    options(nomem, nostack, preserves_flags),
                );
            }
            result
        }
    )*};
}
in_order!(vpmaddubsw, vpaddw);

type F = [__m256; 2];
type I = [__m256i; 2];

/// Evaluates `$body` on the low halves of the named vectors, then on their high halves.
macro_rules! halves {
    ($($vector:ident),+ => $body:expr) => {
        [{ $(let $vector = $vector[0];)+ $body }, { $(let $vector = $vector[1];)+ $body }]
    };
}
pub(super) use halves;

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    type F = F;
    type I = I;

    const WIDE: bool = false;
    // Without VNNI, two products are summed in a saturating i16, which holds 2 * 127 * 128 but not 2 * 255 * 128.
    const SUMS_PAIRS: bool = !VNNI;

    intrinsics! {
        fn add(a: F, b: F) -> F { halves!(a, b => _mm256_add_ps(a, b)) }
        fn sub(a: F, b: F) -> F { halves!(a, b => _mm256_sub_ps(a, b)) }
        fn mul(a: F, b: F) -> F { halves!(a, b => _mm256_mul_ps(a, b)) }
        fn mul_add(a: F, b: F, c: F) -> F { halves!(a, b, c => _mm256_fmadd_ps(a, b, c)) }
        fn min(a: F, b: F) -> F { halves!(a, b => _mm256_min_ps(a, b)) }
        fn max(a: F, b: F) -> F { halves!(a, b => _mm256_max_ps(a, b)) }
        fn fraction(x: F) -> F { halves!(x => _mm256_sub_ps(x, _mm256_floor_ps(x))) }
        fn scale_by_power(x: F, exponent: F) -> F {
            halves!(x, exponent => {
                let whole = _mm256_cvtps_epi32(_mm256_max_ps(_mm256_floor_ps(exponent), _mm256_set1_ps(-100.0)));
                _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(x), _mm256_slli_epi32::<23>(whole)))
            })
        }
        fn swap_lanes<const DISTANCE>(x: F) -> F {
            match DISTANCE {
                1 => halves!(x => _mm256_permute_ps::<0b10_11_00_01>(x)),
                2 => halves!(x => _mm256_permute_ps::<0b01_00_11_10>(x)),
                4 => halves!(x => _mm256_permute2f128_ps::<1>(x, x)),
                _ => [x[1], x[0]],
            }
        }
        fn round(x: F) -> I { halves!(x => _mm256_cvtps_epi32(x)) }
        fn to_float(x: I) -> F { halves!(x => _mm256_cvtepi32_ps(x)) }
        fn pair_halves(low: I, high: I) -> I {
            halves!(low, high => _mm256_blend_epi16::<0xAA>(low, _mm256_slli_epi32::<16>(high)))
        }
        fn pack_bytes(x: [I; 4]) -> I {
            let [a, b, c, d] = x;
            halves!(a, b, c, d => _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)))
        }
        fn dot_bytes(sum: I, unsigned: I, signed: I) -> I {
            halves!(sum, unsigned, signed => if VNNI {
                _mm256_dpbusd_avx_epi32(sum, unsigned, signed)
            } else {
                _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(unsigned, signed), _mm256_set1_epi16(1)))
            })
        }
        fn byte_pairs(unsigned: I, signed: I) -> I { halves!(unsigned, signed => vpmaddubsw(unsigned, signed)) }
        fn add_halves(a: I, b: I) -> I { halves!(a, b => vpaddw(a, b)) }
        fn dot_halves(sum: I, a: I, b: I) -> I { halves!(sum, a, b => _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))) }
    }

    #[inline(always)]
    fn shift_halves<const BITS: i32>(self, x: I) -> I {
        // SAFETY: `self` exists only on a processor that has AVX2.
        unsafe { halves!(x => _mm256_srai_epi16::<BITS>(x)) }
    }
}
