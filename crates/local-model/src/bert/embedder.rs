//! From texts to tokens, and from the encoder's rows to one vector for each text.

use super::{
    encoder::Encoder,
    weights::{Shape, Weights},
};
use crate::{
    error::{Result, unsupported},
    progress::Watcher,
    source::Source,
};
use serde_json::Value;
use std::{num::NonZeroUsize, path::Path, sync::Mutex, thread};
use tokenizers::{Tokenizer, TruncationParams};

pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A text is known by its start. The usual models were trained on no more.
const MAX_TEXT_TOKENS: usize = 256;
const MIN_TEXT_TOKENS: usize = 8;
/// What lies beyond this would be cut off anyway, so it is not worth splitting into tokens.
const MAX_TEXT_BYTES: usize = 16 * MAX_TEXT_TOKENS;
/// Texts are encoded together up to about this many tokens, whose rows stay in the processor's cache.
const GROUP_TOKENS: usize = 160;

/// A loaded BERT model, which gives texts of like meaning vectors that are close.
pub struct Embedder {
    tokenizer: Tokenizer,
    encoder: Encoder,
}

/// Some texts' tokens, and where their vectors go.
struct Group<'a> {
    texts: &'a [Vec<u32>],
    vectors: &'a mut [Vec<f32>],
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
        let shape = Shape {
            layers: number(&config, "num_hidden_layers"),
            heads,
            width,
            epsilon: config["layer_norm_eps"].as_f64().unwrap_or(1e-12) as f32,
        };
        let tokenizer = load_tokenizer(&source.file("tokenizer.json")?, window)?;
        let weights = Weights::load(&source.file("model.safetensors")?)?;
        Ok(Self { tokenizer, encoder: Encoder::new(weights, shape)? })
    }

    /// A vector of length 1 for each text. Only a text's first 256 tokens count.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let tokens = texts.iter().map(|text| self.tokenize(text)).collect::<Result<Vec<_>>>()?;
        let mut vectors = vec![Vec::new(); texts.len()];

        // Each thread takes whole texts through all layers, so none ever waits for another.
        let groups = into_groups(&tokens, &mut vectors);
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let helpers = cores.min(groups.len()).saturating_sub(1);
        let groups = Mutex::new(groups);
        thread::scope(|scope| {
            for _ in 0..helpers {
                // Without a helper, this thread does its share too.
                let _ = thread::Builder::new().spawn_scoped(scope, || self.work_through(&groups));
            }
            self.work_through(&groups);
        });

        drop(groups);
        Ok(vectors)
    }

    fn work_through(&self, groups: &Mutex<Vec<Group>>) {
        while let Some(group) = next_of(groups) {
            for (slot, vector) in group.vectors.iter_mut().zip(self.encoder.encode(group.texts)) {
                *slot = vector;
            }
        }
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        let add_special_tokens = true;
        let start = &text[..text.floor_char_boundary(MAX_TEXT_BYTES)];
        let encoding = self.tokenizer.encode(start, add_special_tokens).map_err(unsupported)?;
        if encoding.is_empty() {
            return Err(unsupported("its tokenizer adds no start token"));
        }
        self.encoder.check(encoding.get_ids())?;
        Ok(encoding.get_ids().to_vec())
    }
}

fn next_of<'a>(groups: &Mutex<Vec<Group<'a>>>) -> Option<Group<'a>> {
    groups.lock().ok()?.pop()
}

/// The largest comes last, and so is done first.
fn into_groups<'a>(mut texts: &'a [Vec<u32>], mut vectors: &'a mut [Vec<f32>]) -> Vec<Group<'a>> {
    let mut groups = Vec::new();
    while !texts.is_empty() {
        let mut count = 0;
        let mut tokens = 0;
        while count < texts.len() && tokens < GROUP_TOKENS {
            tokens += texts[count].len();
            count += 1;
        }

        let (own_texts, other_texts) = texts.split_at(count);
        let (own_vectors, other_vectors) = vectors.split_at_mut(count);
        groups.push(Group { texts: own_texts, vectors: own_vectors });
        texts = other_texts;
        vectors = other_vectors;
    }
    groups.sort_by_key(|group| group.texts.iter().map(Vec::len).sum::<usize>());
    groups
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
