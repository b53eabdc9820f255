//! Matrix products on one thread, with the right-hand side laid out once for this processor.
//!
//! candle lays the weights out anew in every product, and splits each small one among threads.

use pulp::{Arch, Simd, WithSimd};

/// A panel is this many vectors wide.
const PANEL_VECTORS: usize = 2;

/// Rows that lie `stride` apart, each starting with the numbers that count.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub numbers: &'a [f32],
    pub count: usize,
    pub stride: usize,
}

/// A matrix in panels of a few columns, each of which a product reads from start to end.
pub(super) struct Matrix {
    pub inputs: usize,
    pub outputs: usize,
    /// Of a whole number of vectors. Those of the last panel beyond `outputs` are 0.
    panel_width: usize,
    /// From `start` on, which is at a boundary of the processor's cache lines.
    numbers: Vec<f32>,
    start: usize,
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

impl Matrix {
    /// `number_at` is given an input's place and an output's.
    #[inline(always)]
    pub fn new(inputs: usize, outputs: usize, number_at: impl Fn(usize, usize) -> f32) -> Self {
        const LINE_NUMBERS: usize = 16;
        let panel_width = PANEL_VECTORS * Arch::new().dispatch(Lanes);
        let length = outputs.next_multiple_of(panel_width) * inputs;
        let mut numbers = vec![0.0; length + LINE_NUMBERS];
        let start = numbers.as_ptr().align_offset(size_of::<[f32; LINE_NUMBERS]>()) % LINE_NUMBERS;
        numbers.truncate(start + length);

        for (place, panel) in numbers[start..].chunks_mut(panel_width * inputs).enumerate() {
            for (input, row) in panel.chunks_mut(panel_width).enumerate() {
                for (output, number) in (place * panel_width..outputs).zip(row) {
                    *number = number_at(input, output);
                }
            }
        }
        Self { inputs, outputs, panel_width, numbers, start }
    }

    /// Adds `rows` times this matrix to rows of `sums` that lie `stride` apart.
    pub fn add_product(&self, rows: Rows, sums: &mut [f32], stride: usize) {
        Arch::new().dispatch(Product { matrix: self, rows, sums, stride });
    }
}

struct Product<'a> {
    matrix: &'a Matrix,
    rows: Rows<'a>,
    sums: &'a mut [f32],
    stride: usize,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // As many rows at once as leave their sums in registers.
        if S::REGISTER_COUNT >= 32 { self.run::<S, 12>(simd) } else { self.run::<S, 6>(simd) }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn run<S: Simd, const HEIGHT: usize>(self, simd: S) {
        let Self { matrix, rows, sums, stride } = self;
        let tiles = into_tiles::<HEIGHT>(rows, matrix.inputs);
        let panels = matrix.numbers[matrix.start..].chunks(matrix.panel_width * matrix.inputs);

        for (first_column, panel) in (0..).step_by(matrix.panel_width).zip(panels) {
            let columns = matrix.panel_width.min(matrix.outputs - first_column);
            let (panel, _) = S::as_simd_f32s(panel).0.as_chunks();

            for (first_row, tile) in (0..).step_by(HEIGHT).zip(tiles.chunks(matrix.inputs)) {
                let products = multiply(simd, tile, panel);
                for (row, products) in (first_row..rows.count).zip(&products) {
                    let products: &[f32] = pulp::bytemuck::cast_slice(products);
                    let sums = &mut sums[row * stride + first_column..][..columns];
                    for (sum, product) in sums.iter_mut().zip(products) {
                        *sum += product;
                    }
                }
            }
        }
    }
}

/// For each `HEIGHT` rows, their columns one after another. Missing rows are 0.
#[inline(always)]
fn into_tiles<const HEIGHT: usize>(rows: Rows, width: usize) -> Vec<[f32; HEIGHT]> {
    let mut tiles = vec![[0.0; HEIGHT]; rows.count.div_ceil(HEIGHT) * width];
    for row in 0..rows.count {
        let tile = &mut tiles[row / HEIGHT * width..][..width];
        for (column, number) in tile.iter_mut().zip(&rows.numbers[row * rows.stride..][..width]) {
            column[row % HEIGHT] = *number;
        }
    }
    tiles
}

#[inline(always)]
fn multiply<S: Simd, const HEIGHT: usize>(
    simd: S,
    tile: &[[f32; HEIGHT]],
    panel: &[[S::f32s; PANEL_VECTORS]],
) -> [[S::f32s; PANEL_VECTORS]; HEIGHT] {
    let mut sums = [[simd.splat_f32s(0.0); PANEL_VECTORS]; HEIGHT];
    for (column, weights) in tile.iter().zip(panel) {
        for row in 0..HEIGHT {
            let number = simd.splat_f32s(column[row]);
            for vector in 0..PANEL_VECTORS {
                sums[row][vector] = simd.mul_add_e_f32s(number, weights[vector], sums[row][vector]);
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_of_any_size_is_the_plain_sum_of_products() {
        for (count, inputs, outputs) in [(1, 1, 1), (13, 5, 33), (25, 32, 7)] {
            let left = |row: usize, input: usize| (row * 3 + input) as f32 % 7.0;
            let right = |input: usize, output: usize| (input + output * 5) as f32 % 11.0 - 5.0;
            let stride = inputs + 2;
            let numbers: Vec<f32> =
                (0..count * stride).map(|at| left(at / stride, at % stride)).collect();

            let mut sums = vec![1.0; count * outputs];
            let rows = Rows { numbers: &numbers, count, stride };
            Matrix::new(inputs, outputs, right).add_product(rows, &mut sums, outputs);

            for (at, sum) in sums.into_iter().enumerate() {
                let products =
                    (0..inputs).map(|input| left(at / outputs, input) * right(input, at % outputs));
                assert_eq!(sum, 1.0 + products.sum::<f32>(), "{count}, {inputs}, {outputs}");
            }
        }
    }
}
