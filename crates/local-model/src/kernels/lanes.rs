//! The few vector operations of `batch`, for each set of instructions.

use pulp::{bytemuck::Pod, x86::V3};
use std::arch::x86_64::{__m256i, __m512i, _mm512_dpbusd_epi32};

pulp::simd_type!({
    /// AVX2 with the conversion of halves, which every processor that has the one also has.
    pub struct Avx2 {
        pub avx2: f!("avx2"),
        pub fma: f!("fma"),
        pub f16c: f!("f16c"),
    }

    /// AVX-512 with its instructions for products of bytes.
    pub struct Vnni {
        pub avx2: f!("avx2"),
        pub fma: f!("fma"),
        pub avx512f: f!("avx512f"),
        pub avx512bw: f!("avx512bw"),
        pub avx512dq: f!("avx512dq"),
        pub avx512vl: f!("avx512vl"),
        pub avx512vnni: f!("avx512vnni"),
    }
});

/// Vectors of 32-bit lanes, each of which belongs to one row of a matrix.
pub trait Lanes: Copy {
    type Vector: Pod;
    /// How many calls of `add_bytes` on six-bit numbers a sum can take.
    const SIX_BIT_STEPS: usize;

    fn splat(self, word: i32) -> Self::Vector;

    /// Adds the products of each lane's four unsigned weights and four signed inputs.
    fn add_bytes(
        self,
        sum: Self::Vector,
        weights: Self::Vector,
        inputs: Self::Vector,
    ) -> Self::Vector;

    /// The lane that `add_scaled` takes for a scale.
    fn scale_word(scale: i32) -> i32;

    /// Adds a sum from `add_bytes`, times a scale.
    fn add_scaled(
        self,
        total: Self::Vector,
        sum: Self::Vector,
        scale: Self::Vector,
    ) -> Self::Vector;

    /// Adds the products of each lane's two 16-bit numbers.
    fn add_halves(
        self,
        total: Self::Vector,
        left: Self::Vector,
        right: Self::Vector,
    ) -> Self::Vector;
}

/// Its sums are two 16-bit numbers in each lane.
impl Lanes for V3 {
    type Vector = __m256i;
    const SIX_BIT_STEPS: usize = 2;

    #[inline(always)]
    fn splat(self, word: i32) -> __m256i {
        self.avx._mm256_set1_epi32(word)
    }

    #[inline(always)]
    fn add_bytes(self, sum: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
        self.avx2._mm256_add_epi16(sum, self.avx2._mm256_maddubs_epi16(weights, inputs))
    }

    #[inline(always)]
    fn scale_word(scale: i32) -> i32 {
        (scale << 16) | (scale & 0xffff)
    }

    #[inline(always)]
    fn add_scaled(self, total: __m256i, sum: __m256i, scale: __m256i) -> __m256i {
        self.add_halves(total, sum, scale)
    }

    #[inline(always)]
    fn add_halves(self, total: __m256i, left: __m256i, right: __m256i) -> __m256i {
        self.avx2._mm256_add_epi32(total, self.avx2._mm256_madd_epi16(left, right))
    }
}

impl Lanes for Vnni {
    type Vector = __m512i;
    const SIX_BIT_STEPS: usize = 4;

    #[inline(always)]
    fn splat(self, word: i32) -> __m512i {
        self.avx512f._mm512_set1_epi32(word)
    }

    #[inline(always)]
    fn add_bytes(self, sum: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
        #[allow(
            unsafe_code,
            reason = "there is a `Vnni` only where the processor has the instruction"
        )]
        unsafe {
            _mm512_dpbusd_epi32(sum, weights, inputs)
        }
    }

    #[inline(always)]
    fn scale_word(scale: i32) -> i32 {
        scale
    }

    #[inline(always)]
    fn add_scaled(self, total: __m512i, sum: __m512i, scale: __m512i) -> __m512i {
        self.avx512f._mm512_add_epi32(total, self.avx512f._mm512_mullo_epi32(sum, scale))
    }

    #[inline(always)]
    fn add_halves(self, total: __m512i, left: __m512i, right: __m512i) -> __m512i {
        self.avx512f._mm512_add_epi32(total, self.avx512bw._mm512_madd_epi16(left, right))
    }
}
