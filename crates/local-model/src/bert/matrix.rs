//! Matrix products on one thread. The small side, a few texts' numbers, is laid out for this processor,
//! so that the large side, the weights, can be read as the file has them.

use crate::processor;
use half::f16;
use pulp::{Simd, WithSimd, bytemuck};

/// A full panel is this many vectors wide.
const PANEL_VECTORS: usize = 2;
const CACHE_LINE_NUMBERS: usize = 16;

/// How numbers are stored. All are little-endian.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    F32,
    F16,
    Bf16,
}

/// Rows that lie `stride` numbers apart, each starting with the numbers that count.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub count: usize,
    pub stride: usize,
}

impl<'a> Rows<'a> {
    pub fn of(numbers: &'a [f32], count: usize, stride: usize) -> Self {
        Self { bytes: bytemuck::cast_slice(numbers), encoding: Encoding::F32, count, stride }
    }

    /// Fills `numbers` from the start of a row.
    #[inline(always)]
    pub fn read(&self, row: usize, numbers: &mut [f32]) {
        let start = row * self.stride;

        match self.encoding {
            Encoding::F32 => decode(self.bytes, start, numbers, f32::from_le_bytes),
            Encoding::F16 => {
                decode(self.bytes, start, numbers, |pair| f16::from_le_bytes(pair).to_f32())
            }
            Encoding::Bf16 => decode(self.bytes, start, numbers, |pair| {
                f32::from_bits(u32::from(u16::from_le_bytes(pair)) << 16)
            }),
        }
    }
}

#[inline(always)]
fn decode<const SIZE: usize>(
    bytes: &[u8],
    start: usize,
    numbers: &mut [f32],
    number_of: impl Fn([u8; SIZE]) -> f32,
) {
    for (number, stored) in numbers.iter_mut().zip(&bytes.as_chunks().0[start..]) {
        *number = number_of(*stored);
    }
}

/// Columns of `height` numbers, in panels of a few, each of which a product reads from start to end.
pub(super) struct Columns {
    height: usize,
    count: usize,
    /// Of a whole number of vectors. Those of the last panel beyond `count` are 0.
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

impl Columns {
    /// `number_at` is given a column, and a place in it.
    #[inline(always)]
    pub fn new(count: usize, height: usize, number_at: impl Fn(usize, usize) -> f32) -> Self {
        let lanes = processor::instructions().dispatch(Lanes);
        let panel_width = if count <= lanes { lanes } else { PANEL_VECTORS * lanes };
        let length = count.next_multiple_of(panel_width) * height;

        let mut numbers = vec![0.0; length + CACHE_LINE_NUMBERS];
        let start = numbers.as_ptr().align_offset(size_of::<[f32; CACHE_LINE_NUMBERS]>())
            % CACHE_LINE_NUMBERS;
        numbers.truncate(start + length);

        for (panel_place, panel) in numbers[start..].chunks_mut(panel_width * height).enumerate() {
            for (place, row) in panel.chunks_mut(panel_width).enumerate() {
                for (column, number) in (panel_place * panel_width..count).zip(row) {
                    *number = number_at(column, place);
                }
            }
        }
        Self { height, count, panel_width, numbers, start }
    }

    /// Adds the dot product of each column with each row to `sums[column * stride + row]`.
    pub fn add_products(&self, rows: Rows, sums: &mut [f32], stride: usize) {
        processor::instructions().dispatch(Product { columns: self, rows, sums, stride });
    }
}

struct Product<'a> {
    columns: &'a Columns,
    rows: Rows<'a>,
    sums: &'a mut [f32],
    stride: usize,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // As many rows at once as leave their sums in registers.
        if self.columns.panel_width == S::F32_LANES {
            self.run::<S, 8, 1>(simd);
        } else if S::REGISTER_COUNT >= 32 {
            self.run::<S, 8, PANEL_VECTORS>(simd);
        } else {
            self.run::<S, 6, PANEL_VECTORS>(simd);
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn run<S: Simd, const ROWS: usize, const VECTORS: usize>(self, simd: S) {
        let Self { columns, rows, sums, stride } = self;
        let Columns { height, panel_width, .. } = *columns;
        let mut tile = vec![0.0; ROWS * height];

        for first_row in (0..rows.count).step_by(ROWS) {
            let row_count = ROWS.min(rows.count - first_row);
            for (row, numbers) in (first_row..rows.count).zip(tile.chunks_mut(height)) {
                rows.read(row, numbers);
            }

            let panels = columns.numbers[columns.start..].chunks(panel_width * height);
            for (first_column, panel) in (0..).step_by(panel_width).zip(panels) {
                let products = multiply::<S, ROWS, VECTORS>(
                    simd,
                    &tile,
                    S::as_simd_f32s(panel).0.as_chunks().0,
                );
                let products: &[f32] = bytemuck::cast_slice(products.as_flattened());

                for place in 0..panel_width.min(columns.count - first_column) {
                    let sums =
                        &mut sums[(first_column + place) * stride + first_row..][..row_count];
                    for (row, sum) in sums.iter_mut().enumerate() {
                        *sum += products[row * panel_width + place];
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn multiply<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    tile: &[f32],
    panel: &[[S::f32s; VECTORS]],
) -> [[S::f32s; VECTORS]; ROWS] {
    let mut rows = [&tile[..panel.len()]; ROWS];
    for (place, row) in rows.iter_mut().enumerate() {
        *row = &tile[place * panel.len()..][..panel.len()];
    }
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];

    for (place, vectors) in panel.iter().enumerate() {
        for row in 0..ROWS {
            let number = simd.splat_f32s(rows[row][place]);
            for vector in 0..VECTORS {
                sums[row][vector] = simd.mul_add_e_f32s(number, vectors[vector], sums[row][vector]);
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
        for (row_count, height, column_count) in [(1, 1, 1), (13, 5, 33), (25, 32, 7)] {
            let of_row = |row: usize, place: usize| (row * 3 + place) as f32 % 7.0;
            let of_column = |column: usize, place: usize| (place + column * 5) as f32 % 11.0 - 5.0;
            let stride = height + 2;
            let numbers =
                Vec::from_iter((0..row_count * stride).map(|at| of_row(at / stride, at % stride)));

            let mut sums = vec![1.0; row_count * column_count];
            let rows = Rows::of(&numbers, row_count, stride);
            Columns::new(column_count, height, of_column).add_products(rows, &mut sums, row_count);

            for (at, sum) in sums.into_iter().enumerate() {
                let products = (0..height)
                    .map(|place| of_row(at % row_count, place) * of_column(at / row_count, place));
                assert_eq!(
                    sum,
                    1.0 + products.sum::<f32>(),
                    "{row_count}, {height}, {column_count}"
                );
            }
        }
    }

    #[test]
    fn numbers_of_two_bytes_are_read() {
        for (encoding, bytes) in [(Encoding::F16, [0x00, 0xbe]), (Encoding::Bf16, [0xc0, 0xbf])] {
            let mut number = [0.0];
            Rows { bytes: &bytes, encoding, count: 1, stride: 1 }.read(0, &mut number);
            assert_eq!(number, [-1.5]);
        }
    }
}
