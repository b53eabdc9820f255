//! A Llama model's `config.json`, and the same in GGUF's terms.

use crate::{
    architecture::Architecture,
    error::{Result, unsupported},
};
use candle_core::quantized::gguf_file::Value as GgufValue;
use serde_json::Value;

/// A GGUF file's keys and values, in the order in which they are written.
pub type Metadata = Vec<(String, GgufValue)>;

pub struct Config {
    pub architecture: Architecture,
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
        let architecture = model_type.as_str().and_then(Architecture::named);
        let Some(architecture) = architecture.filter(|_| !has_extras) else {
            return Err(unsupported(format!(
                "it is of type {model_type}, \
                 and only plain \"llama\" and \"smollm3\" models can be converted"
            )));
        };

        let width = positive_number(config, "hidden_size")?;
        let layers = positive_number(config, "num_hidden_layers")?;
        let heads = positive_number(config, "num_attention_heads")?;
        let nested_rope_base = config["rope_parameters"]["rope_theta"].as_f64();
        let rope_base = config["rope_theta"].as_f64().or(nested_rope_base);

        let rotates = |layer: usize| config["no_rope_layers"][layer].as_u64().map(|mark| mark != 0);
        if (0..layers as usize)
            .map_while(|layer| Some((layer, rotates(layer)?)))
            .any(|(layer, rotates)| rotates != architecture.rotates(layer))
        {
            return Err(unsupported("its no_rope_layers are not those of its type"));
        }

        Ok(Self {
            architecture,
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
        let name = self.architecture.name();
        let settings = [
            ("context_length", GgufValue::U32(self.window)),
            ("embedding_length", GgufValue::U32(self.width)),
            ("feed_forward_length", GgufValue::U32(self.feed_forward_width)),
            ("block_count", GgufValue::U32(self.layers)),
            ("attention.head_count", GgufValue::U32(self.heads)),
            ("attention.head_count_kv", GgufValue::U32(self.key_value_heads)),
            ("attention.layer_norm_rms_epsilon", GgufValue::F32(self.epsilon)),
            ("rope.freq_base", GgufValue::F32(self.rope_base)),
        ];

        let mut metadata =
            vec![("general.architecture".to_owned(), GgufValue::String(name.into()))];
        metadata.extend(settings.map(|(key, value)| (format!("{name}.{key}"), value)));
        metadata
    }
}

fn positive_number(config: &Value, name: &str) -> Result<u32> {
    match config[name].as_u64().map(u32::try_from) {
        Some(Ok(number @ 1..)) => Ok(number),
        _ => Err(unsupported(format!("config.json lacks {name}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn smollm3_is_converted_only_with_the_layers_that_gguf_assumes() {
        let mut config = json!({
            "model_type": "smollm3", "hidden_size": 8, "num_hidden_layers": 8, "num_attention_heads": 2,
            "max_position_embeddings": 64, "intermediate_size": 16, "vocab_size": 10,
            "no_rope_layers": [1, 1, 1, 0, 1, 1, 1, 0],
        });
        let metadata = Config::read(&config).unwrap().metadata();
        assert!(metadata.iter().any(|(key, _)| key == "smollm3.block_count"));

        config["no_rope_layers"] = json!([1, 0, 1, 0, 1, 0, 1, 0]);
        assert!(Config::read(&config).err().unwrap().to_string().contains("no_rope_layers"));
    }
}
