//! The layers of BERT.

use super::{
    layers::{Attention, Linear, Norm, Shape, token_places},
    weights::{Table, Weights},
};
use crate::{error::Result, math, nonlinear};

pub(super) struct Bert {
    shape: Shape,
    words: Table,
    positions: Table,
    segments: Table,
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

impl Bert {
    pub fn new(weights: &Weights, shape: Shape) -> Result<Self> {
        let table = |name| weights.table(&format!("embeddings.{name}.weight"), shape.width);
        let layers = (0..shape.layers)
            .map(|number| Layer::new(weights, &format!("encoder.layer.{number}"), shape));

        Ok(Self {
            shape,
            words: table("word_embeddings")?,
            positions: table("position_embeddings")?,
            segments: table("token_type_embeddings")?,
            first_norm: Norm::new(weights, "embeddings.LayerNorm", shape)?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// A row for each token.
    pub fn encode(&self, weights: &Weights, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let mut state = weights.look_up(&self.words, token_places(texts))?;
        let positions = texts.iter().flat_map(|tokens| 0..tokens.len());
        math::add(&mut state, &weights.look_up(&self.positions, positions)?);
        math::add(&mut state, &weights.look_up(&self.segments, [0])?);
        self.first_norm.apply(&mut state);

        for layer in &self.layers {
            let attention = Attention {
                queries: &layer.queries.apply(weights, &state)?,
                keys: &layer.keys.apply(weights, &state)?,
                values: &layer.values.apply(weights, &state)?,
                stride: self.shape.width,
                reach: usize::MAX,
            };
            layer.mixed.add_to(weights, &mut state, &attention.mix(texts, self.shape))?;
            layer.attention_norm.apply(&mut state);

            let mut inner = layer.widening.apply(weights, &state)?;
            nonlinear::gelu(&mut inner);
            layer.narrowing.add_to(weights, &mut state, &inner)?;
            layer.output_norm.apply(&mut state);
        }
        Ok(state)
    }
}

impl Layer {
    fn new(weights: &Weights, name: &str, shape: Shape) -> Result<Self> {
        let width = shape.width;
        let widening =
            Linear::new(weights, &format!("{name}.intermediate.dense"), shape, width, None)?;
        let to_width = |part, inputs| {
            Linear::new(weights, &format!("{name}.{part}"), shape, inputs, Some(width))
        };

        Ok(Self {
            queries: to_width("attention.self.query", width)?,
            keys: to_width("attention.self.key", width)?,
            values: to_width("attention.self.value", width)?,
            mixed: to_width("attention.output.dense", width)?,
            narrowing: to_width("output.dense", widening.outputs())?,
            widening,
            attention_norm: Norm::new(
                weights,
                &format!("{name}.attention.output.LayerNorm"),
                shape,
            )?,
            output_norm: Norm::new(weights, &format!("{name}.output.LayerNorm"), shape)?,
        })
    }
}
