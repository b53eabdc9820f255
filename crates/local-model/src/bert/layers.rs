//! What both encoders are made of. Several texts' tokens are stacked with no padding, and only
//! attention needs to tell them apart.

use super::{
    matrix::{Columns, Rows},
    weights::{Table, Weights, wrong_size},
};
use crate::{error::Result, math, nonlinear};

/// What `config.json` says of the model.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    pub epsilon: f32,
    pub has_biases: bool,
}

impl Shape {
    fn biases(self, weights: &Weights, name: &str, count: usize) -> Result<Vec<f32>> {
        if self.has_biases {
            weights.vector(&format!("{name}.bias"), count)
        } else {
            Ok(vec![0.0; count])
        }
    }
}

pub(super) struct Linear {
    table: Table,
    biases: Vec<f32>,
}

impl Linear {
    /// The file says how many outputs it has, unless `outputs` does.
    pub fn new(
        weights: &Weights,
        name: &str,
        shape: Shape,
        inputs: usize,
        outputs: Option<usize>,
    ) -> Result<Self> {
        let table = weights.table(&format!("{name}.weight"), inputs)?;
        if outputs.is_some_and(|outputs| outputs != table.count) {
            return Err(wrong_size(name));
        }

        Ok(Self { biases: shape.biases(weights, name, table.count)?, table })
    }

    pub fn outputs(&self) -> usize {
        self.table.count
    }

    pub fn apply(&self, weights: &Weights, rows: &[f32]) -> Result<Vec<f32>> {
        let Table { count: outputs, width: inputs, .. } = self.table;
        let tokens = rows.len() / inputs;
        let mut sums = self.biases.repeat(tokens);

        let columns = Columns::new(tokens, inputs, |token, place| rows[token * inputs + place]);
        columns.add_products(weights.rows(&self.table)?, &mut sums, outputs);
        Ok(sums)
    }

    pub fn add_to(&self, weights: &Weights, sums: &mut [f32], rows: &[f32]) -> Result<()> {
        math::add(sums, &self.apply(weights, rows)?);
        Ok(())
    }
}

pub(super) struct Norm {
    scales: Vec<f32>,
    shifts: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn new(weights: &Weights, name: &str, shape: Shape) -> Result<Self> {
        Ok(Self {
            scales: weights.vector(&format!("{name}.weight"), shape.width)?,
            shifts: shape.biases(weights, name, shape.width)?,
            epsilon: shape.epsilon,
        })
    }

    pub fn apply(&self, rows: &mut [f32]) {
        nonlinear::layer_norm(rows, &self.scales, &self.shifts, self.epsilon);
    }
}

/// Each has a row for each token, and those lie `stride` apart.
pub(super) struct Attention<'a> {
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    pub stride: usize,
    /// A token attends to no other that is further away.
    pub reach: usize,
}

impl Attention<'_> {
    pub fn mix(&self, texts: &[Vec<u32>], Shape { width, heads, .. }: Shape) -> Vec<f32> {
        let Self { queries, keys, values, stride, reach } = *self;
        let head_size = width / heads;
        let mut mixed = vec![0.0; texts.iter().map(Vec::len).sum::<usize>() * width];
        let mut first_token = 0;

        for count in texts.iter().map(Vec::len) {
            for head_start in (0..width).step_by(head_size) {
                let start = first_token * stride + head_start;
                let mut scores = vec![0.0; count * count];
                let asking = Columns::new(count, head_size, |token, place| {
                    queries[start + token * stride + place]
                });
                asking.add_products(Rows::of(&keys[start..], count, stride), &mut scores, count);

                for (token, row) in scores.chunks_mut(count).enumerate() {
                    row[..token.saturating_sub(reach)].fill(f32::MIN);
                    row[token.saturating_add(reach).min(count - 1) + 1..].fill(f32::MIN);
                }
                nonlinear::softmax(&mut scores, count, (head_size as f32).sqrt().recip());

                let mut by_place = vec![0.0; head_size * count];
                let offered = Columns::new(head_size, count, |place, token| {
                    values[start + token * stride + place]
                });
                offered.add_products(Rows::of(&scores, count, count), &mut by_place, count);
                for (place, numbers) in by_place.chunks(count).enumerate() {
                    for (token, number) in numbers.iter().enumerate() {
                        mixed[(first_token + token) * width + head_start + place] = *number;
                    }
                }
            }
            first_token += count;
        }
        mixed
    }
}

/// The ids of all texts' tokens, as places in a table.
pub(super) fn token_places(texts: &[Vec<u32>]) -> impl Iterator<Item = usize> {
    texts.iter().flatten().map(|token| *token as usize)
}
