//! The Llama architecture, and SmolLM3's variant of it.

use crate::{
    architecture::Architecture,
    attention::{self, Head},
    cache::Cache,
    error::{Result, unsupported},
    gguf::Gguf,
    math, nonlinear,
    weights::{Matrix, Rows, Stored},
};
use std::ops::Range;

pub struct Llama {
    settings: Settings,
    embeddings: Stored,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: Matrix,
    /// How fast each pair within a head rotates with the position.
    frequencies: Vec<f32>,
}

impl Llama {
    pub fn load(file: &Gguf) -> Result<Self> {
        let settings = Settings::read(file)?;
        let output_norm = file.vector("output_norm", settings.width)?;
        settings.check_heads()?;
        let frequencies = load_frequencies(file, &settings)?;

        let mut layers = Vec::new();
        for index in 0..settings.layers {
            layers.push(Layer::load(file, index, &settings)?);
        }

        let embeddings = file.matrix("token_embd", None, settings.width)?;
        let output_name = if file.has_tensor("output.weight") { "output" } else { "token_embd" };
        let output =
            Matrix::new(file.matrix(output_name, Some(embeddings.rows), settings.width)?)?;

        Ok(Self { settings, embeddings, layers, output_norm, output, frequencies })
    }

    pub fn window(&self) -> usize {
        self.settings.window
    }

    /// How many scores `read` gives.
    pub fn vocabulary_size(&self) -> usize {
        self.embeddings.rows
    }

    pub fn empty_cache(&self) -> Cache {
        Cache::new(self.layers.len(), self.settings.key_value_heads, self.settings.head_size())
    }

    /// Adds tokens to the cache, and returns the scores of what may follow them. `before_layer` hears
    /// what share of the work is done. If it fails, the cache stays as it was.
    pub fn read(
        &self,
        cache: &mut Cache,
        tokens: &[u32],
        before_layer: &dyn Fn(f32) -> Result<()>,
    ) -> Result<Vec<f32>> {
        let width = self.settings.width;
        let start = cache.tokens().len();
        let rotations = Rotations::new(start..start + tokens.len(), &self.frequencies);

        let mut state = Vec::with_capacity(tokens.len() * width);
        for token in tokens {
            state.extend(self.embeddings.row(*token as usize)?);
        }
        cache.extend_with(tokens, |index, heads| {
            before_layer(index as f32 / self.layers.len() as f32)?;
            let layer = &self.layers[index];
            let rotations = self.settings.architecture.rotates(index).then_some(&rotations);
            layer.attend(&mut state, heads, rotations, &self.settings)?;
            layer.feed_forward(&mut state, &self.settings)
        })?;

        let last_row = &state[state.len() - width..];
        let normed = nonlinear::rms_norm(last_row, &self.output_norm, self.settings.epsilon);
        self.output.multiply(&Rows::new(normed, width))
    }
}

struct Settings {
    architecture: Architecture,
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
        let architecture = file.architecture()?;
        let key = |name: &str| format!("{}.{name}", architecture.name());
        let positive_number = |name: &str| match file.number(&key(name)) {
            Some(number @ 1..) => Ok(number),
            _ => Err(unsupported(format!("it lacks {name}"))),
        };
        let width = positive_number("embedding_length")?;
        let heads = positive_number("attention.head_count")?;

        Ok(Self {
            architecture,
            width,
            heads,
            key_value_heads: positive_number("attention.head_count_kv").unwrap_or(heads),
            layers: positive_number("block_count")?,
            window: positive_number("context_length")?,
            feed_forward_width: positive_number("feed_forward_length")?,
            epsilon: file.float(&key("attention.layer_norm_rms_epsilon")).unwrap_or(1e-5),
            rope_base: file.float(&key("rope.freq_base")).unwrap_or(10_000.0),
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

fn load_frequencies(file: &Gguf, settings: &Settings) -> Result<Vec<f32>> {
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
    query: Matrix,
    key: Matrix,
    value: Matrix,
    attention_output: Matrix,
    feed_forward_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Layer {
    fn load(file: &Gguf, index: usize, settings: &Settings) -> Result<Self> {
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
        })
    }

    /// Adds to each row of `state` what it draws from the tokens before it.
    fn attend(
        &self,
        state: &mut [f32],
        heads: &mut [Head],
        rotations: Option<&Rotations>,
        settings: &Settings,
    ) -> Result<()> {
        let head_size = settings.head_size();

        let normed = nonlinear::rms_norm(state, &self.attention_norm, settings.epsilon);
        let input = Rows::new(normed, settings.width);
        let mut queries = self.query.multiply(&input)?;
        let mut keys = self.key.multiply(&input)?;
        let values = self.value.multiply(&input)?;

        if let Some(rotations) = rotations {
            rotations.apply(&mut queries);
            rotations.apply(&mut keys);
        }
        attention::append(heads, &keys, &values, head_size);

        let mixed = attention::attend(&queries, settings.width, heads, head_size);
        let output = self.attention_output.multiply(&Rows::new(mixed, settings.width))?;
        math::add(state, &output);
        Ok(())
    }

    fn feed_forward(&self, state: &mut [f32], settings: &Settings) -> Result<()> {
        let normed = nonlinear::rms_norm(state, &self.feed_forward_norm, settings.epsilon);
        let input = Rows::new(normed, settings.width);
        let mut gates = self.gate.multiply(&input)?;
        nonlinear::swiglu(&mut gates, &self.up.multiply(&input)?);

        let output = self.down.multiply(&Rows::new(gates, settings.feed_forward_width))?;
        math::add(state, &output);
        Ok(())
    }
}

fn load_matrix(file: &Gguf, layer: usize, name: &str, [rows, width]: [usize; 2]) -> Result<Matrix> {
    Matrix::new(file.matrix(&format!("blk.{layer}.{name}"), Some(rows), width)?)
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
