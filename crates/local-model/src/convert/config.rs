//! A Llama model's `config.json`, and the same in GGUF's terms.

use crate::error::{Result, unsupported};
use candle_core::quantized::gguf_file::Value as GgufValue;
use serde_json::Value;

/// A GGUF file's keys and values, in the order in which they are written.
pub type Metadata = Vec<(&'static str, GgufValue)>;

pub struct Config {
    pub width: u32,
    pub layers: u32,
    pub heads: u32,
    pub key_value_heads: u32,
    pub vocabulary_size: u32,
    window: u32,
    feed_forward_width: u32,
    epsilon: f32,
    rope_base: f32,
}

impl Config {
    pub fn read(config: &Value) -> Result<Self> {
        let model_type = &config["model_type"];
        let has_extras = !config["rope_scaling"].is_null() || config["attention_bias"] == true;
        if model_type != "llama" || has_extras {
            return Err(unsupported(format!(
                "it is of type {model_type}, \
                 and only plain \"llama\" models, such as SmolLM2, can be converted"
            )));
        }

        let width = positive_number(config, "hidden_size")?;
        let layers = positive_number(config, "num_hidden_layers")?;
        let heads = positive_number(config, "num_attention_heads")?;
        let nested_rope_base = config["rope_parameters"]["rope_theta"].as_f64();
        let rope_base = config["rope_theta"].as_f64().or(nested_rope_base);

        Ok(Self {
            width,
            layers,
            heads,
            key_value_heads: positive_number(config, "num_key_value_heads").unwrap_or(heads),
            window: positive_number(config, "max_position_embeddings")?,
            feed_forward_width: positive_number(config, "intermediate_size")?,
            vocabulary_size: positive_number(config, "vocab_size")?,
            epsilon: config["rms_norm_eps"].as_f64().unwrap_or(1e-5) as f32,
            rope_base: rope_base.unwrap_or(10_000.0) as f32,
        })
    }

    pub fn metadata(&self) -> Metadata {
        vec![
            ("general.architecture", GgufValue::String("llama".into())),
            ("llama.context_length", GgufValue::U32(self.window)),
            ("llama.embedding_length", GgufValue::U32(self.width)),
            ("llama.feed_forward_length", GgufValue::U32(self.feed_forward_width)),
            ("llama.block_count", GgufValue::U32(self.layers)),
            ("llama.attention.head_count", GgufValue::U32(self.heads)),
            ("llama.attention.head_count_kv", GgufValue::U32(self.key_value_heads)),
            ("llama.attention.layer_norm_rms_epsilon", GgufValue::F32(self.epsilon)),
            ("llama.rope.freq_base", GgufValue::F32(self.rope_base)),
        ]
    }
}

fn positive_number(config: &Value, name: &str) -> Result<u32> {
    match config[name].as_u64().map(u32::try_from) {
        Some(Ok(number @ 1..)) => Ok(number),
        _ => Err(unsupported(format!("config.json lacks {name}"))),
    }
}
