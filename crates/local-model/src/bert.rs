//! Sentence embeddings: a BERT encoder, averaged over the tokens, as sentence-transformers does it.

use crate::{
    attention::{self, Head, Mask},
    error::{Result, unsupported},
    math,
    progress::Watcher,
    source::Source,
};
use candle_core::{DType, Device, Tensor};
use serde_json::Value;
use std::{collections::HashMap, ops::Range, path::Path};
use tokenizers::{Tokenizer, TruncationParams};

/// The embedding model to use when the user names none.
pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A text is known by its start. The usual models were trained on no more.
const MAX_TEXT_TOKENS: usize = 256;
const MIN_TEXT_TOKENS: usize = 8;
/// What lies beyond this would be cut off anyway, so it is not worth splitting into tokens.
const MAX_TEXT_BYTES: usize = 16 * MAX_TEXT_TOKENS;

/// A loaded BERT model, which gives texts of like meaning vectors that are close.
pub struct Embedder {
    tokenizer: Tokenizer,
    weights: HashMap<String, Tensor>,
    layers: usize,
    heads: usize,
    width: usize,
    epsilon: f32,
}

/// The tokens of several texts, stacked with no padding. Only attention needs to tell them apart.
#[derive(Default)]
struct Batch {
    tokens: Vec<u32>,
    /// Each token's place within its own text.
    positions: Vec<u32>,
    /// Where each text's rows are, when all rows lie end to end.
    spans: Vec<Range<usize>>,
}

impl Embedder {
    /// `name` is a model on the Hugging Face hub, or a folder. With no watcher nothing is
    /// downloaded.
    pub fn load(name: &str, watcher: Option<Watcher>) -> Result<Self> {
        let source = Source { name, watcher };
        let config = source.json("config.json")?;
        let heads = number(&config, "num_attention_heads");
        let width = number(&config, "hidden_size");

        let model_type = &config["model_type"];
        let heads_divide_width = width > 0 && width.is_multiple_of(heads);
        if model_type != "bert" || config["hidden_act"] != "gelu" || !heads_divide_width {
            return Err(unsupported(format!(
                "it is of type {model_type}, \
                 and embeddings need a \"bert\" model, such as {DEFAULT_EMBEDDER}"
            )));
        }

        let window = number(&config, "max_position_embeddings");
        Ok(Self {
            tokenizer: load_tokenizer(&source.file("tokenizer.json")?, window)?,
            weights: load_weights(&source.file("model.safetensors")?)?,
            layers: number(&config, "num_hidden_layers"),
            heads,
            width,
            epsilon: config["layer_norm_eps"].as_f64().unwrap_or(1e-12) as f32,
        })
    }

    /// A vector of length 1 for each text. Only a text's first 256 tokens count.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let batch = self.tokenize(texts)?;

        let mut state = self.embed_tokens(&batch)?;
        for layer in 0..self.layers {
            let layer = format!("encoder.layer.{layer}");
            state = self.attend(&layer, &state, &batch)?;
            state = self.feed_forward(&layer, &state)?;
        }

        let rows = self.flatten(&state)?;
        Ok(batch.spans.into_iter().map(|span| self.pool(&rows[span])).collect())
    }

    fn tokenize(&self, texts: &[&str]) -> Result<Batch> {
        let add_special_tokens = true;
        let mut batch = Batch::default();

        for text in texts {
            let start = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
            let encoding = self.tokenizer.encode(start, add_special_tokens).map_err(unsupported)?;
            if encoding.is_empty() {
                return Err(unsupported("its tokenizer adds no start token"));
            }

            let span_start = batch.tokens.len() * self.width;
            batch.tokens.extend(encoding.get_ids());
            batch.positions.extend(0..encoding.len() as u32);
            batch.spans.push(span_start..batch.tokens.len() * self.width);
        }
        Ok(batch)
    }

    fn embed_tokens(&self, batch: &Batch) -> Result<Tensor> {
        let words = self.look_up("embeddings.word_embeddings", &batch.tokens)?;
        let positions = self.look_up("embeddings.position_embeddings", &batch.positions)?;
        let first_segment = self.look_up("embeddings.token_type_embeddings", &[0])?;

        let sum = (words + positions)?.broadcast_add(&first_segment)?;
        self.layer_norm("embeddings.LayerNorm", &sum)
    }

    fn attend(&self, layer: &str, state: &Tensor, batch: &Batch) -> Result<Tensor> {
        let queries = self.project(layer, "query", state)?;
        let keys = self.project(layer, "key", state)?;
        let values = self.project(layer, "value", state)?;

        let head_size = self.width / self.heads;
        let mut mixed = Vec::with_capacity(queries.len());
        for span in &batch.spans {
            let mut heads = vec![Head::default(); self.heads];
            attention::append(&mut heads, &keys[span.clone()], &values[span.clone()], head_size);

            let queries = &queries[span.clone()];
            mixed.extend(attention::attend(queries, self.width, &heads, head_size, Mask::Full));
        }

        let mixed = Tensor::from_vec(mixed, state.shape(), &Device::Cpu)?;
        self.add_output(&format!("{layer}.attention.output"), &mixed, state)
    }

    fn project(&self, layer: &str, projection: &str, state: &Tensor) -> Result<Vec<f32>> {
        let projected = self.linear(&format!("{layer}.attention.self.{projection}"), state)?;
        self.flatten(&projected)
    }

    fn feed_forward(&self, layer: &str, state: &Tensor) -> Result<Tensor> {
        let inner = self.linear(&format!("{layer}.intermediate.dense"), state)?.gelu_erf()?;
        self.add_output(&format!("{layer}.output"), &inner, state)
    }

    /// How each half of a layer ends: its rows are projected, added to the state, and normed.
    fn add_output(&self, name: &str, rows: &Tensor, state: &Tensor) -> Result<Tensor> {
        let sum = (self.linear(&format!("{name}.dense"), rows)? + state)?;
        self.layer_norm(&format!("{name}.LayerNorm"), &sum)
    }

    /// The direction of the rows' mean.
    fn pool(&self, rows: &[f32]) -> Vec<f32> {
        let mut sum = vec![0.0; self.width];
        for row in rows.chunks(self.width) {
            math::add(&mut sum, row);
        }
        math::normalise(&mut sum);
        sum
    }

    fn look_up(&self, table: &str, ids: &[u32]) -> Result<Tensor> {
        let table = self.parameter(table, "weight")?;
        Ok(table.index_select(&Tensor::new(ids, &Device::Cpu)?, 0)?)
    }

    fn linear(&self, name: &str, rows: &Tensor) -> Result<Tensor> {
        let product = rows.matmul(&self.parameter(name, "weight")?.t()?)?;
        Ok(product.broadcast_add(self.parameter(name, "bias")?)?)
    }

    fn layer_norm(&self, name: &str, rows: &Tensor) -> Result<Tensor> {
        let mut centred = self.flatten(rows)?;
        for row in centred.chunks_mut(self.width) {
            math::centre(row);
        }

        let mut normed = math::rms_norm(&centred, &self.vector(name, "weight")?, self.epsilon);
        math::add(&mut normed, &self.vector(name, "bias")?);
        Ok(Tensor::from_vec(normed, rows.shape(), &Device::Cpu)?)
    }

    fn parameter(&self, name: &str, part: &str) -> Result<&Tensor> {
        let parameter = self.weights.get(&format!("{name}.{part}"));
        parameter.ok_or_else(|| unsupported(format!("it lacks {name}")))
    }

    fn vector(&self, name: &str, part: &str) -> Result<Vec<f32>> {
        Ok(self.parameter(name, part)?.reshape(self.width)?.to_vec1()?)
    }

    fn flatten(&self, rows: &Tensor) -> Result<Vec<f32>> {
        Ok(rows.reshape(rows.dim(0)? * self.width)?.to_vec1()?)
    }
}

/// 0 if the setting is absent.
fn number(config: &Value, name: &str) -> usize {
    config[name].as_u64().unwrap_or(0) as usize
}

fn load_tokenizer(path: &Path, window: usize) -> Result<Tokenizer> {
    let max_length = window.clamp(MIN_TEXT_TOKENS, MAX_TEXT_TOKENS);
    let truncation = TruncationParams { max_length, ..Default::default() };

    let mut tokenizer = Tokenizer::from_file(path).map_err(unsupported)?;
    tokenizer.with_padding(None);
    tokenizer.with_truncation(Some(truncation)).map_err(unsupported)?;
    Ok(tokenizer)
}

fn load_weights(path: &Path) -> Result<HashMap<String, Tensor>> {
    let mut weights = HashMap::new();
    for (name, tensor) in candle_core::safetensors::load(path, &Device::Cpu)? {
        let name = name.trim_start_matches("bert.");
        weights.insert(name.to_owned(), tensor.to_dtype(DType::F32)?);
    }
    Ok(weights)
}
