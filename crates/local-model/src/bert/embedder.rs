//! From texts to tokens, and from the encoder's rows to one vector for each text.

use super::{
    classic::Bert, layers::Shape, modern::ModernBert, tokenizer::Tokenizer, weights::Weights,
};
use crate::{
    Watcher,
    error::{Error, Result, unsupported},
    math,
    source::Source,
};
use serde_json::Value;
use session_core::text;
use std::{num::NonZeroUsize, sync::Mutex, thread};

pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A text is known by its start. The usual models were trained on no more.
const MAX_TEXT_TOKENS: usize = 256;
const MIN_TEXT_TOKENS: usize = 8;
/// What lies beyond this would be cut off anyway, so it is not worth splitting into tokens.
const MAX_TEXT_BYTES: usize = 16 * MAX_TEXT_TOKENS;
/// Texts are encoded together up to about this many tokens, whose rows stay in the processor's cache.
const GROUP_TOKENS: usize = 160;

/// A loaded encoder, which gives texts of like meaning vectors that are close.
pub struct Embedder {
    tokenizer: Tokenizer,
    most_tokens: usize,
    weights: Weights,
    encoder: Encoder,
    width: usize,
    pooling: Pooling,
}

enum Encoder {
    Classic(Bert),
    Modern(ModernBert),
}

/// Which of a text's rows make its vector.
#[derive(Clone, Copy)]
enum Pooling {
    Mean,
    First,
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
        let is_classic = model_type == "bert" && config["hidden_act"] == "gelu";
        if !(is_classic || model_type == "modernbert") || width == 0 || !width.is_multiple_of(heads)
        {
            return Err(unsupported(format!(
                "it is of type {model_type}, \
                 and embeddings need a \"bert\" or \"modernbert\" model, such as {DEFAULT_EMBEDDER}"
            )));
        }
        let shape = Shape {
            layers: number(&config, "num_hidden_layers"),
            heads,
            width,
            epsilon: config[if is_classic { "layer_norm_eps" } else { "norm_eps" }]
                .as_f64()
                .unwrap_or(1e-12) as f32,
            has_biases: is_classic,
        };

        let tokenizer = Tokenizer::open(&source.file("tokenizer.json")?)?;
        let weights = Weights::open(&source.file("model.safetensors")?)?;
        let (encoder, pooling) = if is_classic {
            (Encoder::Classic(Bert::new(&weights, shape)?), Pooling::Mean)
        } else {
            let takes_first =
                source.json("1_Pooling/config.json")?["pooling_mode_cls_token"] == true;
            let pooling = if takes_first { Pooling::First } else { Pooling::Mean };
            (Encoder::Modern(ModernBert::new(&weights, shape, &config)?), pooling)
        };

        let most_tokens =
            number(&config, "max_position_embeddings").clamp(MIN_TEXT_TOKENS, MAX_TEXT_TOKENS);
        Ok(Self { tokenizer, most_tokens, weights, encoder, width, pooling })
    }

    /// A vector of length 1 for each text. Only a text's first 256 tokens count.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let tokenize = |text: &&str| {
            self.tokenizer.tokenize(text::head(text, MAX_TEXT_BYTES), self.most_tokens)
        };
        let tokens = texts.iter().map(tokenize).collect::<Result<Vec<_>>>()?;
        let mut vectors = vec![Vec::new(); texts.len()];

        // Each thread takes whole texts through all layers, so none ever waits for another.
        let groups = into_groups(&tokens, &mut vectors);
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let helper_count = cores.min(groups.len()).saturating_sub(1);
        let groups = Mutex::new(groups);

        thread::scope(|scope| {
            // Without a helper, this thread does its share too.
            let spawn =
                |_| thread::Builder::new().spawn_scoped(scope, || self.work_through(&groups)).ok();
            let helpers = Vec::from_iter((0..helper_count).filter_map(spawn));
            self.work_through(&groups)?;
            helpers.into_iter().try_for_each(|helper| helper.join().unwrap_or(Err(Error::Stopped)))
        })?;
        drop(groups);
        Ok(vectors)
    }

    fn work_through(&self, groups: &Mutex<Vec<Group>>) -> Result<()> {
        while let Some(Group { texts, vectors }) = next_of(groups) {
            let state = match &self.encoder {
                Encoder::Classic(encoder) => encoder.encode(&self.weights, texts)?,
                Encoder::Modern(encoder) => encoder.encode(&self.weights, texts)?,
            };

            let mut rest = state.as_slice();
            for (vector, tokens) in vectors.iter_mut().zip(texts) {
                let rows;
                (rows, rest) = rest.split_at(tokens.len() * self.width);
                *vector = self.pool(rows);
            }
        }
        Ok(())
    }

    fn pool(&self, rows: &[f32]) -> Vec<f32> {
        let pooled = match self.pooling {
            Pooling::Mean => rows,
            Pooling::First => &rows[..self.width],
        };

        let mut sum = vec![0.0; self.width];
        for row in pooled.chunks(self.width) {
            math::add(&mut sum, row);
        }
        math::normalise(&mut sum);
        sum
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
