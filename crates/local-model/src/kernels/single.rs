//! One row times one token, with AVX2.

use super::blocks::{InputBlock, Q4K_BYTES, Q6K_BYTES};
use pulp::{
    Simd,
    bytemuck::{cast_slice, pod_read_unaligned},
    cast,
    core_arch::x86::F16c,
    x86::V3,
};
use std::arch::x86_64::{__m128i, __m256, __m256i, _MM_HINT_T0, _mm256_cvtph_ps};

/// The processor does not read ahead past the end of a page by itself.
const READ_AHEAD_BYTES: usize = 4_096;
const LINE_BYTES: usize = 64;

#[inline(always)]
pub fn dot_q4k(simd: V3, f16c: F16c, row: &[u8], inputs: &[InputBlock]) -> f32 {
    let V3 { avx, avx2, fma, .. } = simd;
    let low_four = avx._mm256_set1_epi8(0x0f);
    let mut sum = avx._mm256_setzero_ps();
    let mut offset_sum = avx._mm256_setzero_ps();

    for (block, input) in row.as_chunks::<Q4K_BYTES>().0.iter().zip(inputs) {
        read_ahead(simd, block);
        let head: __m128i = pod_read_unaligned(&block[..16]);
        // The scales are in the lower half, and the minima in the upper.
        let both = avx2._mm256_cvtepu8_epi16(scales_and_minima(simd, head));
        let scales = avx2._mm256_permute2x128_si256::<0>(both, both);

        let mut total = avx._mm256_setzero_si256();
        for pair in 0..4 {
            let bits = vector_at(block, 16 + 32 * pair);
            let low = avx2._mm256_and_si256(bits, low_four);
            let high = avx2._mm256_and_si256(avx2._mm256_srli_epi16::<4>(bits), low_four);
            for (group, weights) in [(2 * pair, low), (2 * pair + 1, high)] {
                let scale = avx2._mm256_shuffle_epi8(scales, picking(simd, group, group));
                total = add_scaled(simd, total, weights, input, group, scale);
            }
        }

        let group_sums = avx._mm256_set_m128i(cast(input.sums_of_32), cast([0_u8; 16]));
        let offsets = avx._mm256_cvtepi32_ps(avx2._mm256_madd_epi16(both, group_sums));
        let units = from_halves(f16c, avx2._mm_broadcastd_epi32(head));
        let units = avx._mm256_mul_ps(units, avx._mm256_set1_ps(input.unit));
        sum =
            fma._mm256_fmadd_ps(avx._mm256_cvtepi32_ps(total), avx._mm256_moveldup_ps(units), sum);
        offset_sum = fma._mm256_fmadd_ps(offsets, avx._mm256_movehdup_ps(units), offset_sum);
    }
    simd.reduce_sum_f32s(cast(avx._mm256_sub_ps(sum, offset_sum)))
}

/// What [`super::blocks::scales_and_minima`] gives, from a block's first four words.
#[inline(always)]
fn scales_and_minima(simd: V3, head: __m128i) -> __m128i {
    let V3 { sse2, avx2, .. } = simd;
    let low = sse2._mm_shuffle_epi32::<0b11_10_11_01>(head);
    let low = avx2._mm_srlv_epi32(low, cast([0_u32, 0, 0, 4]));
    let low = sse2._mm_and_si128(low, cast([[0x3f_u8; 4], [0x0f; 4], [0x3f; 4], [0x0f; 4]]));
    let high = sse2._mm_srli_epi32::<2>(sse2._mm_shuffle_epi32::<0b10_10_01_01>(head));
    let high = sse2._mm_and_si128(high, cast([[0_u8; 4], [0x30; 4], [0; 4], [0x30; 4]]));
    sse2._mm_or_si128(low, high)
}

#[inline(always)]
pub fn dot_q6k(simd: V3, f16c: F16c, row: &[u8], inputs: &[InputBlock]) -> f32 {
    let V3 { avx, avx2, .. } = simd;
    let low_four = avx._mm256_set1_epi8(0x0f);
    let high_two = avx._mm256_set1_epi8(0x30);
    let mut sum = avx._mm256_setzero_ps();

    for (block, input) in row.as_chunks::<Q6K_BYTES>().0.iter().zip(inputs) {
        read_ahead(simd, block);
        let scales = avx2._mm256_cvtepi8_epi16(pod_read_unaligned::<__m128i>(&block[192..208]));
        let offsets = avx2._mm256_madd_epi16(scales, cast(input.sums_of_16));
        let mut total = avx2._mm256_mullo_epi32(offsets, avx._mm256_set1_epi32(-32));

        let halves = [
            avx2._mm256_permute2x128_si256::<0>(scales, scales),
            avx2._mm256_permute2x128_si256::<0x11>(scales, scales),
        ];
        for (half, scales) in halves.into_iter().enumerate() {
            let first = vector_at(block, 64 * half);
            let second = vector_at(block, 64 * half + 32);
            let high = vector_at(block, 128 + 32 * half);
            let runs = [
                (first, avx2._mm256_slli_epi16::<4>(high)),
                (second, avx2._mm256_slli_epi16::<2>(high)),
                (avx2._mm256_srli_epi16::<4>(first), high),
                (avx2._mm256_srli_epi16::<4>(second), avx2._mm256_srli_epi16::<2>(high)),
            ];
            for (run, (low, high)) in runs.into_iter().enumerate() {
                let weights = avx2._mm256_or_si256(
                    avx2._mm256_and_si256(low, low_four),
                    avx2._mm256_and_si256(high, high_two),
                );
                let scale = avx2._mm256_shuffle_epi8(scales, picking(simd, 2 * run, 2 * run + 1));
                total = add_scaled(simd, total, weights, input, 4 * half + run, scale);
            }
        }
        let unit = from_halves(
            f16c,
            simd.sse2._mm_set1_epi16(i16::from_le_bytes([block[208], block[209]])),
        );
        let unit = avx._mm256_mul_ps(unit, avx._mm256_set1_ps(input.unit));
        sum = simd.fma._mm256_fmadd_ps(avx._mm256_cvtepi32_ps(total), unit, sum);
    }
    simd.reduce_sum_f32s(cast(sum))
}

#[inline(always)]
fn read_ahead(simd: V3, block: &[u8]) {
    for line in 0..block.len().div_ceil(LINE_BYTES) {
        let address = block.as_ptr().wrapping_add(READ_AHEAD_BYTES + line * LINE_BYTES);
        simd.sse._mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}

#[inline(always)]
fn vector_at(bytes: &[u8], start: usize) -> __m256i {
    pod_read_unaligned(&bytes[start..start + 32])
}

/// The shuffle that fills the lower half of a vector with one 16-bit number, and the upper with
/// another.
#[inline(always)]
fn picking(simd: V3, lower: usize, upper: usize) -> __m256i {
    let lower = simd.sse2._mm_set1_epi16(0x0100 + 0x0202 * lower as i16);
    let upper = simd.sse2._mm_set1_epi16(0x0100 + 0x0202 * upper as i16);
    simd.avx._mm256_set_m128i(upper, lower)
}

/// Adds 32 weights times the input's `run`-th 32 numbers, times `scale`.
#[inline(always)]
fn add_scaled(
    simd: V3,
    total: __m256i,
    weights: __m256i,
    input: &InputBlock,
    run: usize,
    scale: __m256i,
) -> __m256i {
    let products =
        simd.avx2._mm256_maddubs_epi16(weights, vector_at(cast_slice(&input.numbers), 32 * run));
    simd.avx2._mm256_add_epi32(total, simd.avx2._mm256_madd_epi16(products, scale))
}

#[inline(always)]
fn from_halves(_: F16c, halves: __m128i) -> __m256 {
    #[allow(
        unsafe_code,
        reason = "there is an `F16c` only where the processor has the instruction"
    )]
    unsafe {
        _mm256_cvtph_ps(halves)
    }
}
