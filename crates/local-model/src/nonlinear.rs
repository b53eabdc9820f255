//! What lies between the products, written so that the compiler can do many numbers at once. The
//! standard library's `exp` is a call for each number, which would take longer than the products.

use crate::{math::once, processor};
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Sums are kept in this many parts, since the compiler may not reorder one.
const PARTS: usize = 16;

/// Of formula 7.1.28 in Abramowitz and Stegun, highest power first.
const ERF_COEFFICIENTS: [f32; 7] =
    [4.306_38e-5, 2.765_672e-4, 1.520_143e-4, 9.270_527e-3, 4.228_201e-2, 7.052_308e-2, 1.0];
/// Of Taylor's series, highest power first.
const EXP_COEFFICIENTS: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
/// Adding this leaves a number's nearest integer in its lowest bits.
const ROUNDER: f32 = 12_582_912.0;

pub fn gelu(numbers: &mut [f32]) {
    processor::instructions().dispatch(once(
        #[inline(always)]
        || {
            for number in numbers {
                *number *= 0.5 + 0.5 * erf(*number * FRAC_1_SQRT_2);
            }
        },
    ));
}

/// Replaces each gate by its SiLU times the value that it gates.
pub fn swiglu(gates: &mut [f32], values: &[f32]) {
    processor::instructions().dispatch(once(
        #[inline(always)]
        || {
            for (gate, value) in gates.iter_mut().zip(values) {
                let falling = exp(-gate.abs());
                let numerator = if *gate < 0.0 { falling } else { 1.0 };
                *gate *= value * numerator / (1.0 + falling);
            }
        },
    ));
}

/// Scales each row to a root mean square of 1, and then by `weight`.
pub fn rms_norm(rows: &[f32], weight: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normed = rows.to_vec();
    processor::instructions().dispatch(once(
        #[inline(always)]
        || {
            let mut squares = vec![0.0; weight.len()];
            for row in normed.chunks_mut(weight.len()) {
                for (square, number) in squares.iter_mut().zip(&*row) {
                    *square = number * number;
                }
                let mean_square = fold(&squares, 0.0, |a, b| a + b) / row.len() as f32;
                let scale = (mean_square + epsilon).sqrt().recip();
                for (number, weight) in row.iter_mut().zip(weight) {
                    *number *= scale * weight;
                }
            }
        },
    ));
    normed
}

/// Scales each row, and turns it into shares that sum to 1.
pub fn softmax(rows: &mut [f32], width: usize, scale: f32) {
    processor::instructions().dispatch(once(
        #[inline(always)]
        || {
            for row in rows.chunks_mut(width) {
                let highest = fold(row, f32::MIN, |a, b| if b > a { b } else { a });
                for number in row.iter_mut() {
                    *number = exp((*number - highest) * scale);
                }
                let share = fold(row, 0.0, |a, b| a + b).recip();
                for number in row {
                    *number *= share;
                }
            }
        },
    ));
}

/// Gives each row a mean of 0 and a variance of 1, and then scales and shifts it.
pub fn layer_norm(rows: &mut [f32], scales: &[f32], shifts: &[f32], epsilon: f32) {
    processor::instructions().dispatch(once(
        #[inline(always)]
        || {
            let mut squares = vec![0.0; scales.len()];
            for row in rows.chunks_mut(scales.len()) {
                let mean = fold(row, 0.0, |a, b| a + b) / row.len() as f32;
                for (number, square) in row.iter_mut().zip(&mut squares) {
                    *number -= mean;
                    *square = *number * *number;
                }
                let variance = fold(&squares, 0.0, |a, b| a + b) / row.len() as f32;
                let factor = (variance + epsilon).sqrt().recip();
                for ((number, scale), shift) in row.iter_mut().zip(scales).zip(shifts) {
                    *number = *number * factor * scale + shift;
                }
            }
        },
    ));
}

#[inline(always)]
fn fold(numbers: &[f32], start: f32, combine: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
    let (blocks, rest) = numbers.as_chunks::<PARTS>();
    let mut parts = [start; PARTS];
    for block in blocks {
        for (part, number) in parts.iter_mut().zip(block) {
            *part = combine(*part, *number);
        }
    }
    parts.into_iter().chain(rest.iter().copied()).fold(start, combine)
}

#[inline(always)]
fn polynomial(coefficients: [f32; 7], x: f32) -> f32 {
    let mut sum = 0.0;
    for coefficient in coefficients {
        sum = sum * x + coefficient;
    }
    sum
}

#[inline(always)]
fn erf(x: f32) -> f32 {
    // Beyond 6 it is 1, and the power would overflow.
    let mut power = polynomial(ERF_COEFFICIENTS, x.abs().min(6.0));
    for _ in 0..4 {
        power *= power;
    }
    (1.0 - power.recip()).copysign(x)
}

/// For `x` up to 0: a whole power of 2, times a short series for the rest.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // A lower result would be subnormal in later products, which is very slow.
    let x = x.max(-60.0);
    let rounded = x * LOG2_E + ROUNDER;
    let power_of_two = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    power_of_two * polynomial(EXP_COEFFICIENTS, x - (rounded - ROUNDER) * LN_2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_erf_are_exact_to_five_places() {
        for tenths in 0..500 {
            let x = tenths as f32 / -10.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        for (x, expected) in [(0.0, 0.0), (0.5, 0.520_499_9), (-2.0, -0.995_322_3), (100.0, 1.0)] {
            assert!((erf(x) - expected).abs() < 1e-5, "{x}");
        }
    }
}
