//! A Llama model's tensors, renamed and quantised.

use super::config::Config;
use crate::{
    error::Result,
    progress::{Watcher, report},
};
use candle_core::{
    DType, Device, Tensor,
    quantized::{GgmlDType, QTensor},
    safetensors::MmapedSafetensors,
};
use std::{path::PathBuf, sync::OnceLock};

/// Hugging Face's name and GGUF's, for each tensor of a layer.
const LAYER_TENSORS: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];
const MAX_LAYERS: u32 = 1_024;
const TENSORS_BETWEEN_REPORTS: usize = 2 * LAYER_TENSORS.len();
const K_BLOCK_SIZE: usize = 256;

pub struct NamedTensor {
    pub name: String,
    pub tensor: QTensor,
}

/// One tensor's names, without their `.weight`.
struct TensorNames {
    source: String,
    gguf: String,
}

impl TensorNames {
    fn new(source: impl Into<String>, gguf: impl Into<String>) -> Self {
        Self { source: source.into(), gguf: gguf.into() }
    }
}

pub fn quantise(files: &[PathBuf], config: &Config, watcher: Watcher) -> Result<Vec<NamedTensor>> {
    #[allow(
        unsafe_code,
        reason = "mapping is sound unless the files are changed meanwhile, and the hub's never are"
    )]
    let weights = unsafe { MmapedSafetensors::multi(files) }?;
    let names = tensor_names(&weights, config);

    let mut tensors = Vec::new();
    for group in names.chunks(TENSORS_BETWEEN_REPORTS) {
        report(watcher, "Quantising the model, once", tensors.len() as u64, names.len() as u64)?;
        tensors.extend(quantise_in_parallel(&weights, group, config)?);
    }
    Ok(tensors)
}

fn tensor_names(weights: &MmapedSafetensors, config: &Config) -> Vec<TensorNames> {
    let mut names = vec![
        TensorNames::new("model.embed_tokens", "token_embd"),
        TensorNames::new("model.norm", "output_norm"),
    ];
    // A model without it uses its embeddings for the output too.
    if weights.get("lm_head.weight").is_ok() {
        names.push(TensorNames::new("lm_head", "output"));
    }

    for layer in 0..config.layers.min(MAX_LAYERS) {
        for (source, gguf) in LAYER_TENSORS {
            let source = format!("model.layers.{layer}.{source}");
            names.push(TensorNames::new(source, format!("blk.{layer}.{gguf}")));
        }
    }
    names
}

fn quantise_in_parallel(
    weights: &MmapedSafetensors,
    group: &[TensorNames],
    config: &Config,
) -> Result<Vec<NamedTensor>> {
    let outcomes: Vec<_> = group.iter().map(|_| OnceLock::new()).collect();
    candle_core::utils::barrier_pool().execute_chunked(group.len(), |indices| {
        for index in indices {
            outcomes[index].get_or_init(|| quantise_one(weights, &group[index], config));
        }
    });
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn quantise_one(
    weights: &MmapedSafetensors,
    names: &TensorNames,
    config: &Config,
) -> Result<NamedTensor> {
    let stored = weights.load(&format!("{}.weight", names.source), &Device::Cpu)?;
    let mut tensor = stored.to_dtype(DType::F32)?;
    drop(stored);

    if names.gguf.ends_with("attn_q") {
        tensor = interleave_halves(&tensor, config.heads as usize)?;
    } else if names.gguf.ends_with("attn_k") {
        tensor = interleave_halves(&tensor, config.key_value_heads as usize)?;
    }

    let kind = quantisation(&names.gguf, tensor.dims(), config.width as usize);
    let tensor = QTensor::quantize(&tensor, kind)?;
    Ok(NamedTensor { name: format!("{}.weight", names.gguf), tensor })
}

fn quantisation(name: &str, shape: &[usize], model_width: usize) -> GgmlDType {
    if shape.len() == 1 {
        return GgmlDType::F32;
    }

    // The K kinds work on whole blocks. A model too narrow for them is too small to spare the bits.
    if let [_, columns] = shape
        && !(columns.is_multiple_of(K_BLOCK_SIZE) && model_width.is_multiple_of(K_BLOCK_SIZE))
    {
        return GgmlDType::Q8_0;
    }

    if !name.starts_with("blk") || name.ends_with("attn_v") {
        return GgmlDType::Q6K;
    }
    GgmlDType::Q4K
}

/// Hugging Face rotates a head's two halves against each other; GGUF rotates neighbouring pairs.
fn interleave_halves(weight: &Tensor, heads: usize) -> Result<Tensor> {
    let (rows, columns) = weight.dims2()?;
    let halves = weight.reshape((heads, 2, rows / heads / 2, columns))?;
    Ok(halves.transpose(1, 2)?.reshape((rows, columns))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wide_model_gets_the_k_kinds() {
        assert_eq!(quantisation("blk.0.attn_norm", &[2_048], 2_048), GgmlDType::F32);
        assert_eq!(quantisation("blk.0.attn_q", &[2_048, 2_048], 2_048), GgmlDType::Q4K);
        assert_eq!(quantisation("blk.0.attn_v", &[2_048, 2_048], 2_048), GgmlDType::Q6K);
        assert_eq!(quantisation("token_embd", &[49_152, 2_048], 2_048), GgmlDType::Q6K);
        assert_eq!(quantisation("blk.0.ffn_down", &[576, 1_536], 576), GgmlDType::Q8_0);
    }
}
