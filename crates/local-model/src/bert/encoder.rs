//! The layers of BERT. Several texts' tokens are stacked with no padding, and only attention needs
//! to tell them apart.

use super::{
    matrix::{Matrix, Rows},
    weights::{Shape, Weights, wrong_size},
};
use crate::nonlinear;
use crate::{
    error::{Result, unsupported},
    math,
};

pub(super) struct Encoder {
    shape: Shape,
    words: Vec<f32>,
    positions: Vec<f32>,
    segments: Vec<f32>,
    first_norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    queries: Linear,
    keys: Linear,
    values: Linear,
    mixed: Linear,
    attention_norm: Norm,
    widening: Linear,
    narrowing: Linear,
    output_norm: Norm,
}

struct Linear {
    matrix: Matrix,
    biases: Vec<f32>,
}

struct Norm {
    scales: Vec<f32>,
    shifts: Vec<f32>,
    epsilon: f32,
}

impl Encoder {
    pub fn new(mut weights: Weights, shape: Shape) -> Result<Self> {
        let mut table = |name| weights.take_rows(&format!("embeddings.{name}.weight"), shape.width);
        let words = table("word_embeddings")?;
        let positions = table("position_embeddings")?;
        let segments = table("token_type_embeddings")?;
        let first_norm = Norm::take(&mut weights, "embeddings", shape)?;

        let mut layers = Vec::new();
        for number in 0..shape.layers {
            layers.push(Layer::take(&mut weights, &format!("encoder.layer.{number}"), shape)?);
        }
        Ok(Self { shape, words, positions, segments, first_norm, layers })
    }

    /// Whether the model has a row for each of these tokens, and for its place.
    pub fn check(&self, tokens: &[u32]) -> Result<()> {
        let width = self.shape.width;
        let is_known = |token: &u32| (*token as usize) < self.words.len() / width;
        if !tokens.iter().all(is_known) || tokens.len() > self.positions.len() / width {
            return Err(unsupported("its tokenizer does not fit its weights"));
        }
        Ok(())
    }

    /// A vector of length 1 for each text, whose tokens have passed [`Self::check`].
    pub fn encode(&self, texts: &[Vec<u32>]) -> Vec<Vec<f32>> {
        let width = self.shape.width;
        let mut state = Vec::new();
        for tokens in texts {
            let start = state.len();
            for &token in tokens {
                state.extend(&self.words[token as usize * width..][..width]);
            }
            math::add(&mut state[start..], &self.positions[..tokens.len() * width]);
        }
        math::add(&mut state, &self.segments[..width]);
        self.first_norm.apply(&mut state);

        for layer in &self.layers {
            layer.attend(&mut state, texts, self.shape);
            layer.feed_forward(&mut state);
        }

        let mut rows = state.chunks(width);
        texts
            .iter()
            .map(|tokens| direction_of_mean(rows.by_ref().take(tokens.len()), width))
            .collect()
    }
}

fn direction_of_mean<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let mut sum = vec![0.0; width];
    for row in rows {
        math::add(&mut sum, row);
    }
    math::normalise(&mut sum);
    sum
}

impl Layer {
    fn take(weights: &mut Weights, name: &str, shape: Shape) -> Result<Self> {
        let width = shape.width;
        let widening = Linear::take(weights, &format!("{name}.intermediate.dense"), width, None)?;
        let mut to_width =
            |part, inputs| Linear::take(weights, &format!("{name}.{part}"), inputs, Some(width));
        Ok(Self {
            queries: to_width("attention.self.query", width)?,
            keys: to_width("attention.self.key", width)?,
            values: to_width("attention.self.value", width)?,
            mixed: to_width("attention.output.dense", width)?,
            narrowing: to_width("output.dense", widening.matrix.outputs)?,
            widening,
            attention_norm: Norm::take(weights, &format!("{name}.attention.output"), shape)?,
            output_norm: Norm::take(weights, &format!("{name}.output"), shape)?,
        })
    }

    fn attend(&self, state: &mut [f32], texts: &[Vec<u32>], shape: Shape) {
        let Shape { width, heads, .. } = shape;
        let head_size = width / heads;
        let queries = self.queries.apply(state);
        let keys = self.keys.apply(state);
        let values = self.values.apply(state);

        let mut mixed = vec![0.0; state.len()];
        let mut text_start = 0;
        for count in texts.iter().map(Vec::len) {
            for start in (text_start..).step_by(head_size).take(heads) {
                let at = |token: usize, place: usize| start + token * width + place;
                let keys = Matrix::new(head_size, count, |place, token| keys[at(token, place)]);
                let values = Matrix::new(count, head_size, |token, place| values[at(token, place)]);

                let mut scores = vec![0.0; count * count];
                let queries = Rows { numbers: &queries[start..], count, stride: width };
                keys.add_product(queries, &mut scores, count);
                nonlinear::softmax(&mut scores, count, (head_size as f32).sqrt().recip());

                let shares = Rows { numbers: &scores, count, stride: count };
                values.add_product(shares, &mut mixed[start..], width);
            }
            text_start += count * width;
        }

        self.mixed.add_to(state, &mixed);
        self.attention_norm.apply(state);
    }

    fn feed_forward(&self, state: &mut [f32]) {
        let mut inner = self.widening.apply(state);
        nonlinear::gelu(&mut inner);
        self.narrowing.add_to(state, &inner);
        self.output_norm.apply(state);
    }
}

impl Linear {
    /// The file says how many outputs it has, unless `expected` does.
    fn take(
        weights: &mut Weights,
        name: &str,
        inputs: usize,
        expected: Option<usize>,
    ) -> Result<Self> {
        let rows = weights.take_rows(&format!("{name}.weight"), inputs)?;
        let outputs = rows.len() / inputs;
        if expected.is_some_and(|expected| expected != outputs) {
            return Err(wrong_size(name));
        }
        Ok(Self {
            matrix: Matrix::new(inputs, outputs, |input, output| rows[output * inputs + input]),
            biases: weights.take_vector(&format!("{name}.bias"), outputs)?,
        })
    }

    fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let mut outputs = self.biases.repeat(rows.len() / self.matrix.inputs);
        self.add_product(&mut outputs, rows);
        outputs
    }

    fn add_to(&self, sums: &mut [f32], rows: &[f32]) {
        math::add(sums, &self.biases);
        self.add_product(sums, rows);
    }

    fn add_product(&self, sums: &mut [f32], rows: &[f32]) {
        let Matrix { inputs, outputs, .. } = self.matrix;
        let rows = Rows { numbers: rows, count: rows.len() / inputs, stride: inputs };
        self.matrix.add_product(rows, sums, outputs);
    }
}

impl Norm {
    fn take(weights: &mut Weights, name: &str, shape: Shape) -> Result<Self> {
        Ok(Self {
            scales: weights.take_vector(&format!("{name}.LayerNorm.weight"), shape.width)?,
            shifts: weights.take_vector(&format!("{name}.LayerNorm.bias"), shape.width)?,
            epsilon: shape.epsilon,
        })
    }

    fn apply(&self, rows: &mut [f32]) {
        nonlinear::layer_norm(rows, &self.scales, &self.shifts, self.epsilon);
    }
}
