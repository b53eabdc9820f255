//! The layers of ModernBERT: rotary positions, a gated feed-forward, and mostly local attention.

use super::{
    layers::{Attention, Linear, Norm, Shape, token_places},
    weights::{Table, Weights, wrong_size},
};
use crate::{
    error::{Result, unsupported},
    nonlinear,
};
use serde_json::Value;

pub(super) struct ModernBert {
    shape: Shape,
    is_gated_by_silu: bool,
    words: Table,
    first_norm: Norm,
    layers: Vec<Layer>,
    last_norm: Norm,
}

struct Layer {
    /// The first layer has none.
    attention_norm: Option<Norm>,
    /// Gives a token's query, key and value, end to end.
    projections: Linear,
    rope_base: f32,
    reach: usize,
    mixed: Linear,
    feed_forward_norm: Norm,
    /// Gives a token's gates, and then the values that they gate.
    widening: Linear,
    narrowing: Linear,
}

impl ModernBert {
    pub fn new(weights: &Weights, shape: Shape, config: &Value) -> Result<Self> {
        let activation = &config["hidden_activation"];
        let has_biases =
            ["attention_bias", "mlp_bias", "norm_bias"].iter().any(|name| config[name] == true);
        if has_biases || (activation != "silu" && activation != "gelu") {
            return Err(unsupported(
                "it is a ModernBERT with biases, or with an activation other than SiLU and GELU",
            ));
        }

        let layers = (0..shape.layers).map(|number| Layer::new(weights, number, shape, config));
        Ok(Self {
            shape,
            is_gated_by_silu: activation == "silu",
            words: weights.table("embeddings.tok_embeddings.weight", shape.width)?,
            first_norm: Norm::new(weights, "embeddings.norm", shape)?,
            layers: layers.collect::<Result<_>>()?,
            last_norm: Norm::new(weights, "final_norm", shape)?,
        })
    }

    /// A row for each token.
    pub fn encode(&self, weights: &Weights, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let width = self.shape.width;
        let mut state = weights.look_up(&self.words, token_places(texts))?;
        self.first_norm.apply(&mut state);

        for layer in &self.layers {
            let mut projected =
                layer.projections.apply(weights, &normed(&state, layer.attention_norm.as_ref()))?;
            self.rotate(&mut projected, texts, layer.rope_base);
            let attention = Attention {
                queries: &projected,
                keys: &projected[width..],
                values: &projected[2 * width..],
                stride: 3 * width,
                reach: layer.reach,
            };
            layer.mixed.add_to(weights, &mut state, &attention.mix(texts, self.shape))?;

            let mut widened =
                layer.widening.apply(weights, &normed(&state, Some(&layer.feed_forward_norm)))?;
            let inner = self.gate(&mut widened, layer.widening.outputs());
            layer.narrowing.add_to(weights, &mut state, &inner)?;
        }
        self.last_norm.apply(&mut state);
        Ok(state)
    }

    /// Turns the queries and the keys by their tokens' places.
    fn rotate(&self, projected: &mut [f32], texts: &[Vec<u32>], base: f32) {
        let Shape { width, heads, .. } = self.shape;
        let half = width / heads / 2;
        let speeds = Vec::from_iter((0..half).map(|pair| base.powf(-(pair as f32) / half as f32)));
        let positions = texts.iter().flat_map(|tokens| 0..tokens.len());

        for (position, row) in positions.zip(projected.chunks_mut(3 * width)) {
            let turns =
                Vec::from_iter(speeds.iter().map(|speed| (position as f32 * speed).sin_cos()));
            for head in row[..2 * width].chunks_mut(width / heads) {
                let (firsts, seconds) = head.split_at_mut(half);
                for ((first, second), (sine, cosine)) in firsts.iter_mut().zip(seconds).zip(&turns)
                {
                    (*first, *second) =
                        (*first * cosine - *second * sine, *second * cosine + *first * sine);
                }
            }
        }
    }

    fn gate(&self, widened: &mut [f32], width: usize) -> Vec<f32> {
        let mut gated = Vec::with_capacity(widened.len() / 2);

        for row in widened.chunks_mut(width) {
            let (gates, values) = row.split_at_mut(width / 2);
            if self.is_gated_by_silu {
                nonlinear::swiglu(gates, values);
            } else {
                nonlinear::gelu(gates);
                gates.iter_mut().zip(values).for_each(|(gate, value)| *gate *= *value);
            }
            gated.extend_from_slice(gates);
        }
        gated
    }
}

fn normed(state: &[f32], norm: Option<&Norm>) -> Vec<f32> {
    let mut rows = state.to_vec();
    if let Some(norm) = norm {
        norm.apply(&mut rows);
    }
    rows
}

impl Layer {
    fn new(weights: &Weights, number: usize, shape: Shape, config: &Value) -> Result<Self> {
        let setting = |name: &str| {
            config[name]
                .as_f64()
                .ok_or_else(|| unsupported(format!("its config.json lacks {name}")))
        };
        let is_global = number.is_multiple_of(setting("global_attn_every_n_layers")? as usize);

        let width = shape.width;
        let norm = |part| Norm::new(weights, &format!("layers.{number}.{part}"), shape);
        let linear = |part, inputs, outputs| {
            Linear::new(weights, &format!("layers.{number}.{part}"), shape, inputs, outputs)
        };
        let widening = linear("mlp.Wi", width, None)?;
        if !widening.outputs().is_multiple_of(2) {
            return Err(wrong_size("mlp.Wi"));
        }

        Ok(Self {
            attention_norm: (number > 0).then(|| norm("attn_norm")).transpose()?,
            projections: linear("attn.Wqkv", width, Some(3 * width))?,
            rope_base: setting(if is_global { "global_rope_theta" } else { "local_rope_theta" })?
                as f32,
            reach: if is_global { usize::MAX } else { setting("local_attention")? as usize / 2 },
            mixed: linear("attn.Wo", width, Some(width))?,
            feed_forward_norm: norm("mlp_norm")?,
            narrowing: linear("mlp.Wo", widening.outputs() / 2, Some(width))?,
            widening,
        })
    }
}
