//! A whole product, shared among candle's threads.

use super::{
    batch::{self, PANEL},
    blocks::{BLOCK, Inputs, Kind},
    lanes::{Avx2, Vnni},
    single,
};
use crate::{math::once, processor};
use pulp::x86::V3;
use std::sync::Mutex;

/// The instructions that this processor has.
#[derive(Clone, Copy)]
pub struct Kernels {
    avx2: V3,
    with_halves: Avx2,
    vnni: Option<Vnni>,
}

impl Kernels {
    /// `None` on a processor without AVX2, and for a matrix of an odd shape.
    pub fn for_shape(rows: usize, width: usize) -> Option<Self> {
        let fits =
            rows > 0 && rows.is_multiple_of(PANEL) && width > 0 && width.is_multiple_of(BLOCK);
        Some(Self {
            avx2: V3::try_new().filter(|_| fits)?,
            with_halves: Avx2::try_new()?,
            vnni: Vnni::try_new().filter(|_| processor::may_use_avx512()),
        })
    }

    /// For each token, a number for each of the matrix's rows.
    pub fn multiply(self, kind: Kind, matrix: &[u8], inputs: &Inputs) -> Vec<f32> {
        let panel_bytes = PANEL * inputs.blocks.len() / inputs.tokens * kind.block_bytes();
        let panels = matrix.len() / panel_bytes;
        let mut sums = vec![[0.0; PANEL]; panels * inputs.tokens];

        let slots: Vec<_> = sums.chunks_mut(inputs.tokens).map(Mutex::new).collect();
        candle_core::utils::barrier_pool().execute_chunked(panels, |places| {
            for place in places {
                let rows = &matrix[place * panel_bytes..][..panel_bytes];
                self.panel(
                    kind,
                    rows,
                    inputs,
                    &mut slots[place].lock().expect("each slot has one user"),
                );
            }
        });
        drop(slots);

        let mut by_token = Vec::with_capacity(sums.len() * PANEL);
        for token in 0..inputs.tokens {
            for panel in sums.chunks(inputs.tokens) {
                by_token.extend_from_slice(&panel[token]);
            }
        }
        by_token
    }

    fn panel(self, kind: Kind, rows: &[u8], inputs: &Inputs, sums: &mut [[f32; PANEL]]) {
        let Self { avx2, with_halves, vnni } = self;
        if let [sums] = sums {
            with_halves.vectorize(once(
                #[inline(always)]
                || {
                    for (sum, row) in sums.iter_mut().zip(rows.chunks(rows.len() / PANEL)) {
                        *sum = match kind {
                            Kind::Q4K => {
                                single::dot_q4k(avx2, with_halves.f16c, row, &inputs.blocks)
                            }
                            Kind::Q6K => {
                                single::dot_q6k(avx2, with_halves.f16c, row, &inputs.blocks)
                            }
                        };
                    }
                },
            ));
        } else if let Some(vnni) = vnni {
            vnni.vectorize(once(
                #[inline(always)]
                || batch::add_product(vnni, kind, rows, inputs, sums),
            ));
        } else {
            avx2.vectorize(once(
                #[inline(always)]
                || batch::add_product(avx2, kind, rows, inputs, sums),
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use candle_core::{
        Device, Tensor,
        quantized::{GgmlDType, QTensor},
    };

    const ROWS: usize = 2 * PANEL;
    const WIDTH: usize = 2 * BLOCK;

    /// Against candle's own unpacking. The inputs are whole numbers, which rounding leaves alone.
    fn assert_exact(kernels: Kernels, weights: &[f32], inputs: &[f32]) {
        for (kind, dtype) in [(Kind::Q4K, GgmlDType::Q4K), (Kind::Q6K, GgmlDType::Q6K)] {
            let plain = Tensor::from_slice(weights, (ROWS, WIDTH), &Device::Cpu).unwrap();
            let matrix = QTensor::quantize(&plain, dtype).unwrap();
            let unpacked: Vec<Vec<f32>> =
                matrix.dequantize(&Device::Cpu).unwrap().to_vec2().unwrap();

            let actual =
                kernels.multiply(kind, &matrix.data().unwrap(), &Inputs::new(inputs, WIDTH));

            assert_eq!(actual.len(), inputs.len() / WIDTH * ROWS);
            for (place, actual) in actual.into_iter().enumerate() {
                let terms = unpacked[place % ROWS].iter().zip(&inputs[place / ROWS * WIDTH..]);
                let terms: Vec<f64> =
                    terms.map(|(weight, input)| f64::from(weight * input)).collect();
                let expected: f64 = terms.iter().sum();
                let tolerance = 1e-5 * terms.iter().map(|term| term.abs()).sum::<f64>();
                assert!(
                    (f64::from(actual) - expected).abs() <= tolerance,
                    "{kind:?} {place}: {actual} {expected}"
                );
            }
        }
    }

    #[test]
    fn every_kernel_agrees_with_the_plain_product_even_at_the_extremes() {
        let Some(best) = Kernels::for_shape(ROWS, WIDTH) else {
            return testkit::skip("this processor has no AVX2");
        };
        let mut random = fastrand::Rng::with_seed(2);
        for kernels in [best, Kernels { vnni: None, ..best }] {
            for (tokens, size) in [(1, 1.0), (1, 1e-3), (2, 1e-3), (9, 1.0)] {
                let weights: Vec<f32> =
                    (0..ROWS * WIDTH).map(|_| (random.f32() - 0.4) * size).collect();
                let mut input =
                    |at: usize| if at.is_multiple_of(BLOCK) { 127 } else { random.i8(-127..) };
                let inputs: Vec<f32> = (0..tokens * WIDTH).map(|at| input(at).into()).collect();
                assert_exact(kernels, &weights, &inputs);

                let highest: Vec<f32> =
                    (0..ROWS * WIDTH).map(|at| if at % 16 == 0 { -1.0 } else { 0.99 }).collect();
                assert_exact(kernels, &highest, &vec![127.0; tokens * WIDTH]);
            }
        }
    }
}
