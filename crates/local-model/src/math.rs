//! The parts of a transformer between its matrix products, on plain rows of numbers.

use pulp::{Scalar, Simd};

#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let (left_blocks, left_rest) = S::as_simd_f32s(left);
    let (right_blocks, right_rest) = S::as_simd_f32s(right);

    let mut sums = simd.splat_f32s(0.0);
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        sums = simd.mul_add_e_f32s(*left, *right, sums);
    }

    let rest: f32 = left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum();
    simd.reduce_sum_f32s(sums) + rest
}

pub fn add(rows: &mut [f32], addend: &[f32]) {
    for row in rows.chunks_mut(addend.len()) {
        for (value, addend) in row.iter_mut().zip(addend) {
            *value += addend;
        }
    }
}

/// Scales the row to a length of 1.
pub fn normalise(row: &mut [f32]) {
    let length = dot(Scalar::new(), row, row).sqrt().max(f32::MIN_POSITIVE);
    for value in row {
        *value /= length;
    }
}

/// Makes a closure one that is only called once. Any other is called through a function that is not
/// inlined, and so is not compiled for this processor's vectors.
#[inline(always)]
pub fn once<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    work
}
