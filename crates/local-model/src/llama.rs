//! The Llama architecture on candle's quantised kernels. Unlike candle's own, its attention cache
//! can be cut back to any token, which lets a turn reuse all that it shares with the last.

use crate::{
    Result,
    attention::{self, Head},
    gguf::Gguf,
    math, unsupported,
};
use candle_core::{
    Device, Module, Tensor,
    quantized::{QMatMul, QTensor},
};
use std::sync::Arc;

struct Layer {
    attention_norm: Vec<f32>,
    /// Queries, keys and values.
    projections: [QMatMul; 3],
    output: QMatMul,
    feed_norm: Vec<f32>,
    gate_and_up: [QMatMul; 2],
    down: QMatMul,
    cache: Vec<Head>,
}

pub struct Llama {
    pub window: usize,
    /// What the cache holds.
    pub tokens: Vec<u32>,
    embeddings: Arc<QTensor>,
    layers: Vec<Layer>,
    norm: Vec<f32>,
    output: QMatMul,
    epsilon: f32,
    /// How fast each pair within a head turns with the position.
    frequencies: Vec<f32>,
}

/// Multiplies the same rows by each matrix.
fn project<const N: usize>(
    matrices: &[QMatMul; N],
    rows: Vec<f32>,
    count: usize,
) -> Result<[Vec<f32>; N]> {
    let input = Tensor::from_vec(rows, (count, ()), &Device::Cpu)?;
    let mut products = [const { Vec::new() }; N];
    for (product, matrix) in products.iter_mut().zip(matrices) {
        *product = matrix.forward(&input)?.flatten_all()?.to_vec1()?;
    }
    Ok(products)
}

impl Llama {
    pub fn load(file: &mut Gguf) -> Result<Self> {
        let architecture = file.text("general.architecture").unwrap_or("unknown");
        if architecture != "llama"
            || file.has("blk.0.attn_q.bias")
            || file.has("blk.0.ffn_gate_inp.weight")
        {
            return Err(unsupported(format_args!(
                "its architecture is {architecture}, and only plain llama runs here; serve it with llama.cpp or Ollama"
            )));
        }
        let number = |name: &str| {
            file.number(&format!("llama.{name}"))
                .filter(|&value| value > 0)
                .ok_or_else(|| unsupported(format_args!("it lacks {name}")))
        };
        let (width, heads, depth, window) = (
            number("embedding_length")?,
            number("attention.head_count")?,
            number("block_count")?,
            number("context_length")?,
        );
        let (kv_heads, inner) =
            (number("attention.head_count_kv").unwrap_or(heads), number("feed_forward_length")?);
        let (epsilon, base) = (
            file.float("llama.attention.layer_norm_rms_epsilon").unwrap_or(1e-5),
            file.float("llama.rope.freq_base").unwrap_or(10_000.0),
        );
        let (norm, size) = (file.vector("output_norm", width)?, width / heads);
        if size == 0 || size % 2 == 1 || size * heads != width || heads % kv_heads != 0 {
            return Err(unsupported("its attention heads do not divide its width"));
        }
        let stretch = if file.has("rope_freqs.weight") {
            file.vector("rope_freqs", size / 2)?
        } else {
            vec![1.0; size / 2]
        };
        let frequencies = stretch
            .iter()
            .enumerate()
            .map(|(pair, stretch)| base.powf(-2.0 * pair as f32 / size as f32) / stretch)
            .collect();

        let mut layers = Vec::new();
        for layer in 0..depth {
            let [attention_norm, feed_norm] = ["attn_norm", "ffn_norm"]
                .map(|name| file.vector(&format!("blk.{layer}.{name}"), width));
            let mut matrix =
                |name: &str, shape: [usize; 2]| -> Result<QMatMul> {
                    let matrix = Some(file.matrix(&format!("blk.{layer}.{name}"))?)
                        .filter(|matrix| matrix.shape().dims() == shape);
                    Ok(QMatMul::from_qtensor(matrix.ok_or_else(|| {
                        unsupported(format_args!("{name} has an unexpected shape"))
                    })?)?)
                };
            let narrow = [kv_heads * size, width];
            layers.push(Layer {
                attention_norm: attention_norm?,
                projections: [
                    matrix("attn_q", [width; 2])?,
                    matrix("attn_k", narrow)?,
                    matrix("attn_v", narrow)?,
                ],
                output: matrix("attn_output", [width; 2])?,
                feed_norm: feed_norm?,
                gate_and_up: [
                    matrix("ffn_gate", [inner, width])?,
                    matrix("ffn_up", [inner, width])?,
                ],
                down: matrix("ffn_down", [width, inner])?,
                cache: vec![Head::default(); kv_heads],
            });
        }
        let embeddings = Arc::new(file.matrix("token_embd")?);
        let output = QMatMul::from_arc(if file.has("output.weight") {
            Arc::new(file.matrix("output")?)
        } else {
            embeddings.clone()
        })?;
        Ok(Self {
            window,
            tokens: Vec::new(),
            embeddings,
            layers,
            norm,
            output,
            epsilon,
            frequencies,
        })
    }

    pub fn keep_first(&mut self, count: usize) {
        self.tokens.truncate(count);
        let length = self.tokens.len() * self.frequencies.len() * 2;
        for head in self.layers.iter_mut().flat_map(|layer| &mut layer.cache) {
            head.keys.truncate(length);
            head.values.truncate(length);
        }
    }

    /// Reads more tokens, and returns the scores of what may follow them.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let (count, width, size) = (tokens.len(), self.norm.len(), self.frequencies.len() * 2);
        let positions = self.tokens.len()..self.tokens.len() + count;
        let turns: Vec<Vec<(f32, f32)>> = positions
            .map(|position| {
                self.frequencies
                    .iter()
                    .map(|frequency| (position as f32 * frequency).sin_cos())
                    .collect()
            })
            .collect();
        let rotate = |rows: &mut [f32]| {
            for (row, turns) in rows.chunks_mut(rows.len() / count).zip(&turns) {
                for ([a, b], (sin, cos)) in
                    row.as_chunks_mut().0.iter_mut().zip(turns.iter().cycle())
                {
                    (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
                }
            }
        };
        let mut state: Vec<f32> = self
            .embeddings
            .embedding(&Tensor::new(tokens, &Device::Cpu)?)?
            .reshape(count * width)?
            .to_vec1()?;
        for layer in &mut self.layers {
            let [mut queries, mut keys, values] = project(
                &layer.projections,
                math::rms_norm(&state, &layer.attention_norm, self.epsilon),
                count,
            )?;
            rotate(&mut queries);
            rotate(&mut keys);
            attention::remember(&mut layer.cache, &keys, &values, size);
            let [attended] = project(
                std::array::from_ref(&layer.output),
                attention::attend(&queries, width, &layer.cache, size, true),
                count,
            )?;
            math::add(&mut state, &attended);

            let [mut gate, up] = project(
                &layer.gate_and_up,
                math::rms_norm(&state, &layer.feed_norm, self.epsilon),
                count,
            )?;
            gate.iter_mut().zip(up).for_each(|(gate, up)| *gate *= up / (1.0 + (-*gate).exp()));
            let [fed] = project(std::array::from_ref(&layer.down), gate, count)?;
            math::add(&mut state, &fed);
        }
        self.tokens.extend(tokens);
        let [scores] = project(
            std::array::from_ref(&self.output),
            math::rms_norm(&state[state.len() - width..], &self.norm, self.epsilon),
            1,
        )?;
        Ok(scores)
    }
}
