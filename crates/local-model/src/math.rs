//! The parts of a transformer between its matrix products, on plain rows of numbers.

use pulp::{Scalar, Simd};

#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (S::as_simd_f32s(a), S::as_simd_f32s(b));
    let mut sums = simd.splat_f32s(0.0);
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = simd.mul_add_e_f32s(*a, *b, sums);
    }
    simd.reduce_sum_f32s(sums) + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

pub fn add(target: &mut [f32], other: &[f32]) {
    target
        .chunks_mut(other.len())
        .for_each(|row| row.iter_mut().zip(other).for_each(|(value, other)| *value += other));
}

pub fn normalise(row: &mut [f32]) {
    let length = dot(Scalar::new(), row, row).sqrt().max(f32::MIN_POSITIVE);
    row.iter_mut().for_each(|value| *value /= length);
}

/// Scales each row to a root mean square of 1, and then by `weight`.
pub fn rms_norm(rows: &[f32], weight: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normed = rows.to_vec();
    for row in normed.chunks_mut(weight.len()) {
        let scale = (dot(Scalar::new(), row, row) / row.len() as f32 + epsilon).sqrt().recip();
        row.iter_mut().zip(weight).for_each(|(value, weight)| *value *= scale * weight);
    }
    normed
}
