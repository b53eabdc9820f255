//! The blocks of 256 numbers in which weights are stored, and to which inputs are rounded.

use crate::{math::once, processor};

pub const BLOCK: usize = 256;
pub const Q4K_BYTES: usize = 144;
pub const Q6K_BYTES: usize = 210;
/// Adding this leaves a number's nearest integer in its lowest bits.
const ROUNDER: f32 = 12_582_912.0;

/// How a matrix is quantised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Two halves (the scales' unit and the minima's), 12 bytes of six-bit scales and minima for
    /// eight groups, and 128 bytes of four-bit numbers.
    Q4K,
    /// 128 bytes of low four bits, 64 of high two bits, a signed scale for each of 16 groups, and a
    /// half (their unit). Each number is 32 too high.
    Q6K,
}

impl Kind {
    pub fn block_bytes(self) -> usize {
        match self {
            Self::Q4K => Q4K_BYTES,
            Self::Q6K => Q6K_BYTES,
        }
    }
}

/// The scales and the minima of a Q4_K block, four to a word, from its second to fourth word.
#[inline(always)]
pub fn scales_and_minima([first, second, third]: [u32; 3]) -> [u32; 4] {
    const SIX: u32 = 0x3f3f_3f3f;
    const FOUR: u32 = 0x0f0f_0f0f;
    const TOP_TWO: u32 = 0x3030_3030;
    [
        first & SIX,
        (third & FOUR) | ((first >> 2) & TOP_TWO),
        second & SIX,
        ((third >> 4) & FOUR) | ((second >> 2) & TOP_TWO),
    ]
}

/// For the finite halves that units are. Written so, it is done for many at once.
#[inline(always)]
pub fn from_half(bits: i32) -> f32 {
    const EXPONENT_GAP: f32 = 5.192_297e33;
    const SMALLEST: f32 = 1.0 / 16_777_216.0;
    let magnitude = bits & 0x7fff;
    // Arithmetic on a subnormal number is very slow.
    let is_subnormal = magnitude < 0x400;
    let normal = f32::from_bits((magnitude.max(0x400) << 13) as u32) * EXPONENT_GAP;
    let value = if is_subnormal { magnitude as f32 * SMALLEST } else { normal };
    if bits & 0x8000 == 0 { value } else { -value }
}

/// 256 inputs as bytes.
#[derive(Clone)]
#[repr(C, align(32))]
pub struct InputBlock {
    pub numbers: [i8; BLOCK],
    /// Of each 16 numbers, and of each 32.
    pub sums_of_16: [i16; 16],
    pub sums_of_32: [i16; 8],
    pub unit: f32,
}

/// The rows that a matrix is multiplied with.
pub struct Inputs {
    pub tokens: usize,
    /// Every token's first block, then every token's second, and so on.
    pub blocks: Vec<InputBlock>,
}

impl Inputs {
    /// `width` is a whole number of blocks.
    pub fn new(rows: &[f32], width: usize) -> Self {
        let mut blocks = Vec::with_capacity(rows.len() / BLOCK);
        processor::instructions().dispatch(once(
            #[inline(always)]
            || {
                for place in 0..width / BLOCK {
                    for row in rows.chunks(width) {
                        blocks.push(InputBlock::new(&row.as_chunks().0[place]));
                    }
                }
            },
        ));
        Self { tokens: rows.len() / width, blocks }
    }
}

impl InputBlock {
    #[inline(always)]
    fn new(values: &[f32; BLOCK]) -> Self {
        // The bits of numbers that are not negative are in the order of the numbers.
        let largest =
            f32::from_bits(values.iter().fold(0, |bits, value| value.abs().to_bits().max(bits)));
        let factor = if largest > 0.0 { 127.0 / largest } else { 0.0 };

        let mut block = Self {
            numbers: [0; BLOCK],
            sums_of_16: [0; 16],
            sums_of_32: [0; 8],
            unit: largest / 127.0,
        };
        for (number, value) in block.numbers.iter_mut().zip(values) {
            *number = (value * factor + ROUNDER).to_bits() as i8;
        }
        for (sum, group) in block.sums_of_16.iter_mut().zip(block.numbers.as_chunks::<16>().0) {
            *sum = group.iter().map(|number| i16::from(*number)).sum();
        }
        for (sum, [first, second]) in
            block.sums_of_32.iter_mut().zip(block.sums_of_16.as_chunks().0)
        {
            *sum = first + second;
        }
        block
    }
}
