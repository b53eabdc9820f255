//! The Llama architecture on candle's quantised kernels. Unlike candle's own, its attention cache
//! can be cut back to any token, which lets a turn reuse all that it shares with the last.

use crate::{
    attention::{self, Head},
    error::{Result, unsupported},
    gguf::Gguf,
    math,
};
use candle_core::{
    Device, Module, Tensor,
    quantized::{QMatMul, QTensor},
};
use std::{ops::Range, sync::Arc};

pub struct Llama {
    settings: Settings,
    /// What the cache holds.
    tokens: Vec<u32>,
    embeddings: Arc<QTensor>,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: QMatMul,
    /// How fast each pair within a head rotates with the position.
    frequencies: Vec<f32>,
}

impl Llama {
    pub fn load(file: &mut Gguf) -> Result<Self> {
        check_architecture(file)?;
        let settings = Settings::read(file)?;
        let output_norm = file.vector("output_norm", settings.width)?;
        settings.check_heads()?;
        let frequencies = load_frequencies(file, &settings)?;

        let mut layers = Vec::new();
        for index in 0..settings.layers {
            layers.push(Layer::load(file, index, &settings)?);
        }

        let embeddings = Arc::new(file.matrix("token_embd")?);
        let output = if file.has_tensor("output.weight") {
            QMatMul::from_qtensor(file.matrix("output")?)?
        } else {
            QMatMul::from_arc(embeddings.clone())?
        };

        let tokens = Vec::new();
        Ok(Self { settings, tokens, embeddings, layers, output_norm, output, frequencies })
    }

    pub fn window(&self) -> usize {
        self.settings.window
    }

    pub fn cached_tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Cuts the cache back to its first `count` tokens.
    pub fn keep_first(&mut self, count: usize) {
        self.tokens.truncate(count);

        let length = self.tokens.len() * self.settings.head_size();
        for head in self.layers.iter_mut().flat_map(|layer| &mut layer.cache) {
            head.keys.truncate(length);
            head.values.truncate(length);
        }
    }

    /// Reads more tokens, and returns the scores of what may follow them.
    pub fn read(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        let width = self.settings.width;
        let positions = self.tokens.len()..self.tokens.len() + tokens.len();
        let rotations = Rotations::new(positions, &self.frequencies);

        let embedded = self.embeddings.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        let mut state: Vec<f32> = embedded.reshape(tokens.len() * width)?.to_vec1()?;
        for layer in &mut self.layers {
            layer.attend(&mut state, &rotations, &self.settings)?;
            layer.feed_forward(&mut state, &self.settings)?;
        }
        self.tokens.extend(tokens);

        let last_row = &state[state.len() - width..];
        let normed = math::rms_norm(last_row, &self.output_norm, self.settings.epsilon);
        multiply(&self.output, &to_tensor(normed, 1)?)
    }
}

fn check_architecture(file: &Gguf) -> Result<()> {
    let architecture = file.text("general.architecture").unwrap_or("unknown");
    let has_biases = file.has_tensor("blk.0.attn_q.bias");
    let has_experts = file.has_tensor("blk.0.ffn_gate_inp.weight");

    if architecture != "llama" || has_biases || has_experts {
        return Err(unsupported(format!(
            "its architecture is {architecture}, and only plain llama runs here; \
             serve it with llama.cpp or Ollama"
        )));
    }
    Ok(())
}

struct Settings {
    width: usize,
    heads: usize,
    key_value_heads: usize,
    layers: usize,
    window: usize,
    feed_forward_width: usize,
    epsilon: f32,
    rope_base: f32,
}

impl Settings {
    fn read(file: &Gguf) -> Result<Self> {
        let width = positive_number(file, "embedding_length")?;
        let heads = positive_number(file, "attention.head_count")?;

        Ok(Self {
            width,
            heads,
            key_value_heads: positive_number(file, "attention.head_count_kv").unwrap_or(heads),
            layers: positive_number(file, "block_count")?,
            window: positive_number(file, "context_length")?,
            feed_forward_width: positive_number(file, "feed_forward_length")?,
            epsilon: file.float("llama.attention.layer_norm_rms_epsilon").unwrap_or(1e-5),
            rope_base: file.float("llama.rope.freq_base").unwrap_or(10_000.0),
        })
    }

    fn head_size(&self) -> usize {
        self.width / self.heads
    }

    /// A head is made of pairs, and each key head serves the same number of query heads.
    fn check_heads(&self) -> Result<()> {
        let divides_evenly = self.width.is_multiple_of(self.heads)
            && self.head_size().is_multiple_of(2)
            && self.heads.is_multiple_of(self.key_value_heads);
        if !divides_evenly {
            return Err(unsupported("its attention heads do not divide its width"));
        }
        Ok(())
    }
}

fn positive_number(file: &Gguf, name: &str) -> Result<usize> {
    match file.number(&format!("llama.{name}")) {
        Some(number @ 1..) => Ok(number),
        _ => Err(unsupported(format!("it lacks {name}"))),
    }
}

fn load_frequencies(file: &mut Gguf, settings: &Settings) -> Result<Vec<f32>> {
    let head_size = settings.head_size();
    let stretches = if file.has_tensor("rope_freqs.weight") {
        file.vector("rope_freqs", head_size / 2)?
    } else {
        vec![1.0; head_size / 2]
    };

    let mut frequencies = Vec::new();
    for (pair, stretch) in stretches.iter().enumerate() {
        let exponent = -2.0 * pair as f32 / head_size as f32;
        frequencies.push(settings.rope_base.powf(exponent) / stretch);
    }
    Ok(frequencies)
}

struct Layer {
    attention_norm: Vec<f32>,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    attention_output: QMatMul,
    feed_forward_norm: Vec<f32>,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
    cache: Vec<Head>,
}

impl Layer {
    fn load(file: &mut Gguf, index: usize, settings: &Settings) -> Result<Self> {
        let width = settings.width;
        let key_width = settings.key_value_heads * settings.head_size();
        let inner_width = settings.feed_forward_width;

        Ok(Self {
            attention_norm: file.vector(&format!("blk.{index}.attn_norm"), width)?,
            query: load_matrix(file, index, "attn_q", [width, width])?,
            key: load_matrix(file, index, "attn_k", [key_width, width])?,
            value: load_matrix(file, index, "attn_v", [key_width, width])?,
            attention_output: load_matrix(file, index, "attn_output", [width, width])?,
            feed_forward_norm: file.vector(&format!("blk.{index}.ffn_norm"), width)?,
            gate: load_matrix(file, index, "ffn_gate", [inner_width, width])?,
            up: load_matrix(file, index, "ffn_up", [inner_width, width])?,
            down: load_matrix(file, index, "ffn_down", [width, inner_width])?,
            cache: vec![Head::default(); settings.key_value_heads],
        })
    }

    /// Adds to each row of `state` what it draws from the tokens before it.
    fn attend(
        &mut self,
        state: &mut [f32],
        rotations: &Rotations,
        settings: &Settings,
    ) -> Result<()> {
        let rows = state.len() / settings.width;
        let head_size = settings.head_size();

        let normed = math::rms_norm(state, &self.attention_norm, settings.epsilon);
        let input = to_tensor(normed, rows)?;
        let mut queries = multiply(&self.query, &input)?;
        let mut keys = multiply(&self.key, &input)?;
        let values = multiply(&self.value, &input)?;

        rotations.apply(&mut queries);
        rotations.apply(&mut keys);
        attention::append(&mut self.cache, &keys, &values, head_size);

        let mixed = attention::attend(&queries, settings.width, &self.cache, head_size);
        let output = multiply(&self.attention_output, &to_tensor(mixed, rows)?)?;
        math::add(state, &output);
        Ok(())
    }

    fn feed_forward(&self, state: &mut [f32], settings: &Settings) -> Result<()> {
        let rows = state.len() / settings.width;

        let normed = math::rms_norm(state, &self.feed_forward_norm, settings.epsilon);
        let input = to_tensor(normed, rows)?;
        let mut gates = multiply(&self.gate, &input)?;
        math::swiglu(&mut gates, &multiply(&self.up, &input)?);

        let output = multiply(&self.down, &to_tensor(gates, rows)?)?;
        math::add(state, &output);
        Ok(())
    }
}

fn load_matrix(file: &mut Gguf, layer: usize, name: &str, shape: [usize; 2]) -> Result<QMatMul> {
    let matrix = file.matrix(&format!("blk.{layer}.{name}"))?;
    if matrix.shape().dims() != shape {
        return Err(unsupported(format!("{name} has an unexpected shape")));
    }
    Ok(QMatMul::from_qtensor(matrix)?)
}

fn to_tensor(values: Vec<f32>, rows: usize) -> Result<Tensor> {
    Ok(Tensor::from_vec(values, (rows, ()), &Device::Cpu)?)
}

fn multiply(matrix: &QMatMul, rows: &Tensor) -> Result<Vec<f32>> {
    Ok(matrix.forward(rows)?.flatten_all()?.to_vec1()?)
}

/// The rotary position embedding of some tokens, worked out once for all layers.
struct Rotations {
    /// For each token, the sine and cosine for each pair within a head.
    by_token: Vec<Vec<(f32, f32)>>,
}

impl Rotations {
    fn new(positions: Range<usize>, frequencies: &[f32]) -> Self {
        let mut by_token = Vec::with_capacity(positions.len());
        for position in positions {
            let angles = frequencies.iter().map(|frequency| position as f32 * frequency);
            by_token.push(angles.map(f32::sin_cos).collect());
        }
        Self { by_token }
    }

    /// `rows` has a row for each token, with all heads side by side.
    fn apply(&self, rows: &mut [f32]) {
        let row_length = rows.len() / self.by_token.len();
        for (row, rotations) in rows.chunks_mut(row_length).zip(&self.by_token) {
            let (pairs, _) = row.as_chunks_mut::<2>();
            for (pair, (sin, cos)) in pairs.iter_mut().zip(rotations.iter().cycle()) {
                let [x, y] = *pair;
                *pair = [x * cos - y * sin, x * sin + y * cos];
            }
        }
    }
}
