//! Sentence embeddings: a BERT encoder, averaged over the tokens, as sentence-transformers does it.

use crate::{
    Result, Watcher,
    attention::{self, Head},
    locate::Source,
    math, read_json, unsupported,
};
use candle_core::{DType, Device, Tensor};
use std::collections::HashMap;
use tokenizers::{Tokenizer, TruncationParams};

pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// A text is known by its start. The usual models were trained on no more.
const TEXT_TOKENS: usize = 256;

pub struct Embedder {
    tokenizer: Tokenizer,
    weights: HashMap<String, Tensor>,
    layers: usize,
    heads: usize,
    width: usize,
    epsilon: f32,
}

impl Embedder {
    /// `name` is a model on the Hugging Face hub, or a folder. With no watcher nothing is downloaded.
    pub fn load(name: &str, watcher: Option<Watcher>) -> Result<Self> {
        let source = Source { name, watcher };
        let config = read_json(&source.file("config.json")?)?;
        let number = |name: &str| config[name].as_u64().unwrap_or(0) as usize;
        let (layers, heads, width) =
            (number("num_hidden_layers"), number("num_attention_heads"), number("hidden_size"));
        if config["model_type"] != "bert"
            || config["hidden_act"] != "gelu"
            || width == 0
            || width.checked_rem(heads) != Some(0)
        {
            return Err(unsupported(format_args!(
                "it is of type {}, and embeddings need a \"bert\" model, such as {DEFAULT_EMBEDDER}",
                config["model_type"]
            )));
        }
        let mut tokenizer =
            Tokenizer::from_file(source.file("tokenizer.json")?).map_err(unsupported)?;
        let max_length = TEXT_TOKENS.min(number("max_position_embeddings")).max(8);
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length, ..Default::default() }))
            .map_err(unsupported)?;
        let mut weights = HashMap::new();
        for (name, tensor) in
            candle_core::safetensors::load(source.file("model.safetensors")?, &Device::Cpu)?
        {
            weights
                .insert(name.trim_start_matches("bert.").to_owned(), tensor.to_dtype(DType::F32)?);
        }
        Ok(Self {
            tokenizer,
            weights,
            layers,
            heads,
            width,
            epsilon: config["layer_norm_eps"].as_f64().unwrap_or(1e-12) as f32,
        })
    }

    fn weight(&self, name: &str, part: &str) -> Result<&Tensor> {
        self.weights
            .get(&format!("{name}.{part}"))
            .ok_or_else(|| unsupported(format_args!("it lacks {name}")))
    }

    fn row(&self, name: &str, part: &str) -> Result<Vec<f32>> {
        Ok(self.weight(name, part)?.reshape(self.width)?.to_vec1()?)
    }

    fn linear(&self, name: &str, rows: &Tensor) -> Result<Tensor> {
        Ok(rows
            .matmul(&self.weight(name, "weight")?.t()?)?
            .broadcast_add(self.weight(name, "bias")?)?)
    }

    fn layer_norm(&self, name: &str, rows: Tensor) -> Result<Tensor> {
        let mut centred = self.flat(&rows)?;
        for row in centred.chunks_mut(self.width) {
            let mean = row.iter().sum::<f32>() / row.len() as f32;
            row.iter_mut().for_each(|value| *value -= mean);
        }
        let mut normed = math::rms_norm(&centred, &self.row(name, "weight")?, self.epsilon);
        math::add(&mut normed, &self.row(name, "bias")?);
        Ok(Tensor::from_vec(normed, rows.shape(), &Device::Cpu)?)
    }

    fn flat(&self, rows: &Tensor) -> Result<Vec<f32>> {
        Ok(rows.reshape(rows.dim(0)? * self.width)?.to_vec1()?)
    }

    /// A vector of length 1 for each text.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        // The texts' tokens are stacked with no padding; only attention needs to tell them apart.
        let (mut tokens, mut positions, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for text in texts {
            let encoded = self
                .tokenizer
                .encode(&text[..text.floor_char_boundary(16 * TEXT_TOKENS)], true)
                .map_err(unsupported)?;
            if encoded.is_empty() {
                return Err(unsupported("its tokenizer adds no start token"));
            }
            spans.push(tokens.len() * self.width..(tokens.len() + encoded.len()) * self.width);
            tokens.extend(encoded.get_ids());
            positions.extend(0..encoded.len() as u32);
        }
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let look_up = |table: &str, ids: &[u32]| -> Result<Tensor> {
            Ok(self
                .weight(&format!("embeddings.{table}_embeddings"), "weight")?
                .index_select(&Tensor::new(ids, &Device::Cpu)?, 0)?)
        };
        let embedded = (look_up("word", &tokens)? + look_up("position", &positions)?)?
            .broadcast_add(&look_up("token_type", &[0])?)?;
        let mut state = self.layer_norm("embeddings.LayerNorm", embedded)?;
        let size = self.width / self.heads;
        for layer in 0..self.layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let project = |part: &str| {
                self.flat(&self.linear(&name(&format!("attention.self.{part}")), &state)?)
            };
            let (queries, keys, values) = (project("query")?, project("key")?, project("value")?);
            let attended = spans.iter().flat_map(|span| {
                let mut heads = vec![Head::default(); self.heads];
                attention::remember(&mut heads, &keys[span.clone()], &values[span.clone()], size);
                attention::attend(&queries[span.clone()], self.width, &heads, size, false)
            });
            let attended = Tensor::from_vec(attended.collect(), state.shape(), &Device::Cpu)?;
            state = self.layer_norm(
                &name("attention.output.LayerNorm"),
                (self.linear(&name("attention.output.dense"), &attended)? + &state)?,
            )?;
            let inner = self.linear(&name("intermediate.dense"), &state)?.gelu_erf()?;
            state = self.layer_norm(
                &name("output.LayerNorm"),
                (self.linear(&name("output.dense"), &inner)? + &state)?,
            )?;
        }
        let state = self.flat(&state)?;
        let pooled = |span: std::ops::Range<usize>| {
            let mut sum = vec![0.0; self.width];
            state[span].chunks(self.width).for_each(|row| math::add(&mut sum, row));
            math::normalise(&mut sum);
            sum
        };
        Ok(spans.into_iter().map(pooled).collect())
    }
}
