//! A panel of rows times many tokens. Each lane of a vector is one row, so no sum crosses lanes.

use super::{
    blocks::{BLOCK, InputBlock, Inputs, Kind, Q4K_BYTES, Q6K_BYTES, from_half, scales_and_minima},
    lanes::Lanes,
};
use pulp::bytemuck::{Zeroable, cast_slice, pod_read_unaligned};

/// The rows that are unpacked together.
pub const PANEL: usize = 32;
/// This many tokens and vectors leave their sums in registers.
const TILE_TOKENS: usize = 4;
const TILE_VECTORS: usize = 2;
const WORDS: usize = BLOCK / 4;
const LOW_FOUR: i32 = 0x0f0f_0f0f;
const HIGH_TWO: i32 = 0x3030_3030;

/// One word of each row of a panel.
type Column = [i32; PANEL];

/// One block of each row of a panel. A weight is `unit × scale × number − offset_unit × offset`.
#[repr(C, align(64))]
struct Unpacked {
    /// Four to a word.
    numbers: [Column; WORDS],
    scales: [Column; 16],
    /// Two groups' to a word.
    offsets: [Column; 8],
    unit: [f32; PANEL],
    offset_unit: [f32; PANEL],
}

/// Adds `rows`, which are one panel, times each token to that token's sums.
#[inline(always)]
pub fn add_product<L: Lanes>(
    lanes: L,
    kind: Kind,
    rows: &[u8],
    inputs: &Inputs,
    sums: &mut [[f32; PANEL]],
) {
    let mut unpacked = Unpacked {
        numbers: [[0; PANEL]; WORDS],
        scales: [[0; PANEL]; 16],
        offsets: [[0; PANEL]; 8],
        unit: [0.0; PANEL],
        offset_unit: [0.0; PANEL],
    };
    for (place, tokens) in inputs.blocks.chunks(inputs.tokens).enumerate() {
        match kind {
            Kind::Q4K => {
                unpacked.fill_q4k::<L>(rows, place);
                unpacked.add_all::<L, 8>(lanes, 8, tokens, sums);
            }
            Kind::Q6K => {
                unpacked.fill_q6k::<L>(rows, place);
                unpacked.add_all::<L, 16>(lanes, L::SIX_BIT_STEPS, tokens, sums);
            }
        }
    }
}

/// The first `N` words of the block at `place` in each row.
#[inline(always)]
fn columns<const N: usize>(rows: &[u8], place: usize, block_bytes: usize) -> [Column; N] {
    let mut columns = [[0; PANEL]; N];
    for (row, bytes) in rows.chunks_exact(rows.len() / PANEL).enumerate().take(PANEL) {
        let (words, _) = bytes[place * block_bytes..][..4 * N].as_chunks();
        for (column, word) in columns.iter_mut().zip(words) {
            column[row] = i32::from_le_bytes(*word);
        }
    }
    columns
}

impl Unpacked {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the index goes through several arrays")]
    fn fill_q4k<L: Lanes>(&mut self, rows: &[u8], place: usize) {
        let words = columns::<{ Q4K_BYTES / 4 }>(rows, place, Q4K_BYTES);
        for row in 0..PANEL {
            self.unit[row] = from_half(words[0][row]);
            self.offset_unit[row] = from_half(words[0][row] >> 16);
            let packed = scales_and_minima([
                words[1][row] as u32,
                words[2][row] as u32,
                words[3][row] as u32,
            ]);
            for group in 0..8 {
                let scale = packed[group / 4] >> (group % 4 * 8) & 0xff;
                self.scales[group][row] = L::scale_word(scale as i32);
            }
            for pair in 0..4 {
                let two = packed[2 + pair / 2] >> (pair % 2 * 16);
                self.offsets[pair][row] = (two & 0xff | (two & 0xff00) << 8) as i32;
            }
        }
        // Each 32 bytes hold one group in their low bits, and the next in their high bits.
        for (word, column) in words[4..].iter().enumerate() {
            let low = word / 8 * 16 + word % 8;
            for (row, bits) in column.iter().enumerate() {
                self.numbers[low][row] = bits & LOW_FOUR;
                self.numbers[low + 8][row] = bits >> 4 & LOW_FOUR;
            }
        }
    }

    #[inline(always)]
    fn fill_q6k<L: Lanes>(&mut self, rows: &[u8], place: usize) {
        let words = columns::<{ Q6K_BYTES / 4 }>(rows, place, Q6K_BYTES);
        for (row, bytes) in rows.chunks_exact(rows.len() / PANEL).enumerate() {
            let unit: u16 = pod_read_unaligned(&bytes[(place + 1) * Q6K_BYTES - 2..][..2]);
            self.unit[row] = from_half(unit.into());
            self.offset_unit[row] = 32.0 * self.unit[row];
        }
        for pair in 0..8 {
            for (row, bits) in words[48 + pair / 2].iter().enumerate() {
                let first = bits << (24 - pair % 2 * 16) >> 24;
                let second = bits << (16 - pair % 2 * 16) >> 24;
                self.scales[2 * pair][row] = L::scale_word(first);
                self.scales[2 * pair + 1][row] = L::scale_word(second);
                self.offsets[pair][row] = first & 0xffff | second << 16;
            }
        }
        // Each half of the block has four runs of 32 numbers, which share 32 bytes of high bits.
        for (word, numbers) in self.numbers.iter_mut().enumerate() {
            let half = word / 32;
            let run = word % 32 / 8;
            let low = &words[half * 16 + run % 2 * 8 + word % 8];
            let high = &words[32 + half * 8 + word % 8];
            for row in 0..PANEL {
                numbers[row] =
                    low[row] >> (run / 2 * 4) & LOW_FOUR | (high[row] >> (2 * run) << 4) & HIGH_TWO;
            }
        }
    }

    /// `steps` words are summed before they are scaled.
    #[inline(always)]
    fn add_all<L: Lanes, const GROUPS: usize>(
        &self,
        lanes: L,
        steps: usize,
        tokens: &[InputBlock],
        sums: &mut [[f32; PANEL]],
    ) {
        let vectors = size_of::<Column>() / size_of::<L::Vector>();
        for first in (0..vectors).step_by(TILE_VECTORS) {
            let (tiles, rest) = tokens.as_chunks::<TILE_TOKENS>();
            let (tile_sums, rest_sums) = sums.as_chunks_mut();
            for (tile, sums) in tiles.iter().zip(tile_sums) {
                self.add_tile::<L, GROUPS, TILE_TOKENS>(lanes, steps, first, tile, sums);
            }
            for (tile, sums) in rest.as_chunks().0.iter().zip(rest_sums.as_chunks_mut().0) {
                self.add_tile::<L, GROUPS, 1>(lanes, steps, first, tile, sums);
            }
        }
    }

    /// For the rows from the vector `first` on.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "each index goes through several arrays")]
    fn add_tile<L: Lanes, const GROUPS: usize, const TOKENS: usize>(
        &self,
        lanes: L,
        steps: usize,
        first: usize,
        tokens: &[InputBlock; TOKENS],
        sums: &mut [[f32; PANEL]; TOKENS],
    ) {
        let zeros = [[L::Vector::zeroed(); TILE_VECTORS]; TOKENS];
        let mut totals = zeros;
        for start in 0..WORDS / steps {
            let mut partial = zeros;
            for step in 0..steps {
                let word = start * steps + step;
                let weights = vectors_of::<L>(&self.numbers[word], first);
                for token in 0..TOKENS {
                    let inputs = lanes.splat(cast_slice(&tokens[token].numbers)[word]);
                    for vector in 0..TILE_VECTORS {
                        partial[token][vector] =
                            lanes.add_bytes(partial[token][vector], weights[vector], inputs);
                    }
                }
            }
            let scales = vectors_of::<L>(&self.scales[start * steps * GROUPS / WORDS], first);
            for token in 0..TOKENS {
                for vector in 0..TILE_VECTORS {
                    totals[token][vector] = lanes.add_scaled(
                        totals[token][vector],
                        partial[token][vector],
                        scales[vector],
                    );
                }
            }
        }

        for token in 0..TOKENS {
            let input = &tokens[token];
            let group_sums: &[i32] = if GROUPS == 8 {
                cast_slice(&input.sums_of_32)
            } else {
                cast_slice(&input.sums_of_16)
            };
            let mut offsets = zeros[0];
            for (column, pair) in self.offsets.iter().zip(group_sums) {
                let weights = vectors_of::<L>(column, first);
                for vector in 0..TILE_VECTORS {
                    offsets[vector] =
                        lanes.add_halves(offsets[vector], weights[vector], lanes.splat(*pair));
                }
            }

            let totals: &[i32] = cast_slice(&totals[token]);
            let offsets: &[i32] = cast_slice(&offsets);
            let rows = first * totals.len() / TILE_VECTORS..;
            let unit = &self.unit[rows.clone()][..totals.len()];
            let offset_unit = &self.offset_unit[rows.clone()][..totals.len()];
            let sums = &mut sums[token][rows][..totals.len()];
            for row in 0..totals.len() {
                let sum = unit[row] * totals[row] as f32 - offset_unit[row] * offsets[row] as f32;
                sums[row] = sum.mul_add(input.unit, sums[row]);
            }
        }
    }
}

#[inline(always)]
fn vectors_of<L: Lanes>(column: &Column, first: usize) -> [L::Vector; TILE_VECTORS] {
    let bytes: &[u8] = cast_slice(column);
    let size = size_of::<L::Vector>();
    pod_read_unaligned(&bytes[first * size..][..TILE_VECTORS * size])
}
