//! Quantises a Llama model's safetensors into a GGUF file that llama.cpp reads too.

use crate::{Result, Watcher, at, locate::Source, read_json, report, room, unsupported};
use candle_core::{
    DType, Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value as Meta},
    },
    safetensors::MmapedSafetensors,
};
use serde_json::Value;
use std::{
    io::{BufWriter, Write},
    path::Path,
    sync::Mutex,
};

const LAYER_NAMES: [(&str, &str); 9] = [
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

pub fn to_gguf(source: &Source, target: &Path, watcher: Watcher) -> Result<()> {
    // All that can rule the model out is looked at before its weights are downloaded.
    let config = read_json(&source.file("config.json")?)?;
    if config["model_type"] != "llama"
        || !config["rope_scaling"].is_null()
        || config["attention_bias"] == true
    {
        return Err(unsupported(format_args!(
            "it is of type {}, and only plain \"llama\" models, such as SmolLM2, can be converted",
            config["model_type"]
        )));
    }
    let number = |name: &str| {
        config[name]
            .as_u64()
            .and_then(|value| u32::try_from(value).ok())
            .filter(|&value| value > 0)
            .ok_or_else(|| unsupported(format_args!("config.json lacks {name}")))
    };
    let (width, layers, heads) =
        (number("hidden_size")?, number("num_hidden_layers")?, number("num_attention_heads")?);
    let kv_heads = number("num_key_value_heads").unwrap_or(heads);
    let rope_base = config["rope_theta"]
        .as_f64()
        .or(config["rope_parameters"]["rope_theta"].as_f64())
        .unwrap_or(10_000.0);
    let mut metadata = vec![
        ("general.architecture", Meta::String("llama".into())),
        ("llama.context_length", Meta::U32(number("max_position_embeddings")?)),
        ("llama.embedding_length", Meta::U32(width)),
        ("llama.feed_forward_length", Meta::U32(number("intermediate_size")?)),
        ("llama.block_count", Meta::U32(layers)),
        ("llama.attention.head_count", Meta::U32(heads)),
        ("llama.attention.head_count_kv", Meta::U32(kv_heads)),
        (
            "llama.attention.layer_norm_rms_epsilon",
            Meta::F32(config["rms_norm_eps"].as_f64().unwrap_or(1e-5) as f32),
        ),
        ("llama.rope.freq_base", Meta::F32(rope_base as f32)),
    ];
    metadata.extend(tokenizer(source, number("vocab_size")? as usize)?);

    let paths = source.weights()?;
    let size: u64 =
        paths.iter().filter_map(|path| path.metadata().ok()).map(|stat| stat.len()).sum();
    let folder = target.parent().unwrap_or(target);
    std::fs::create_dir_all(folder).map_err(at(folder))?;
    room::on_disk(folder, size / 2).and_then(|()| room::in_memory(size * 2 / 3))?;
    #[allow(
        unsafe_code,
        reason = "mapping is sound unless the files are changed meanwhile, and the hub's never are"
    )]
    let weights = unsafe { MmapedSafetensors::multi(&paths) }?;

    let mut names = vec![
        ("model.embed_tokens".to_owned(), "token_embd".to_owned()),
        ("model.norm".into(), "output_norm".into()),
    ];
    names.extend(weights.get("lm_head.weight").ok().map(|_| ("lm_head".into(), "output".into())));
    names.extend((0..layers.min(1_024)).flat_map(|layer| {
        LAYER_NAMES.map(|(theirs, ours)| {
            (format!("model.layers.{layer}.{theirs}"), format!("blk.{layer}.{ours}"))
        })
    }));
    let quantise = |(theirs, ours): &(String, String)| -> Result<_> {
        let mut tensor =
            weights.load(&format!("{theirs}.weight"), &Device::Cpu)?.to_dtype(DType::F32)?;
        if let Some((_, heads)) = [("attn_q", heads), ("attn_k", kv_heads)]
            .into_iter()
            .find(|(name, _)| ours.ends_with(name))
        {
            tensor = interleave_halves(&tensor, heads as usize)?;
        }
        let kind = match tensor.dims() {
            [_] => GgmlDType::F32,
            // The K kinds work on blocks of 256. A model too narrow for them is too small to spare the bits.
            [_, columns] if columns % 256 != 0 || width % 256 != 0 => GgmlDType::Q8_0,
            _ if !ours.starts_with("blk") || ours.ends_with("attn_v") => GgmlDType::Q6K,
            _ => GgmlDType::Q4K,
        };
        Ok((format!("{ours}.weight"), QTensor::quantize(&tensor, kind)?))
    };
    let mut tensors = Vec::new();
    for group in names.chunks(2 * LAYER_NAMES.len()) {
        report(watcher, "Quantising the model, once", tensors.len() as u64, names.len() as u64)?;
        let done: Vec<_> = group.iter().map(|_| Mutex::new(None)).collect();
        candle_core::utils::barrier_pool().execute_chunked(group.len(), |range| {
            range.for_each(|at| {
                *done[at].lock().expect("nothing panics with it") = Some(quantise(&group[at]))
            })
        });
        tensors.extend(
            done.into_iter()
                .filter_map(|slot| slot.into_inner().ok().flatten())
                .collect::<Result<Vec<_>>>()?,
        );
    }
    let metadata: Vec<_> = metadata.iter().map(|(name, value)| (*name, value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let write = |file: &mut std::fs::File| {
        let mut file = BufWriter::new(file);
        gguf_file::write(&mut file, &metadata, &tensors).map_err(std::io::Error::other)?;
        file.flush()
    };
    chatbot_env::files::replace_with(target, write).map_err(at(target))
}

/// Hugging Face rotates a head's two halves against each other; GGUF rotates neighbouring pairs.
fn interleave_halves(weight: &Tensor, heads: usize) -> Result<Tensor> {
    let (rows, columns) = weight.dims2()?;
    Ok(weight
        .reshape((heads, 2, rows / heads / 2, columns))?
        .transpose(1, 2)?
        .reshape((rows, columns))?)
}

fn tokenizer(source: &Source, size: usize) -> Result<Vec<(&'static str, Meta)>> {
    let (tokenizer, settings) = (
        read_json(&source.file("tokenizer.json")?)?,
        read_json(&source.file("tokenizer_config.json")?)?,
    );
    let splitting = tokenizer["pre_tokenizer"].to_string();
    if tokenizer["model"]["type"] != "BPE" || !splitting.contains("ByteLevel") || size > 1 << 20 {
        return Err(unsupported("its tokenizer is not byte-level BPE"));
    }
    let template = match settings["chat_template"].as_str() {
        Some(template) => Some(template.to_owned()),
        None => source
            .optional_file("chat_template.jinja")?
            .and_then(|path| std::fs::read_to_string(path).ok()),
    };
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    // In GGUF, type 1 is an ordinary token, 3 a control token and 5 an unused one.
    let mut tokens: Vec<(String, i32)> =
        (0..size).map(|id| (format!("[unused {id}]"), 5)).collect();
    let ordinary = tokenizer["model"]["vocab"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(text, id)| (id.as_u64(), text.clone(), 1));
    let added = list(&tokenizer["added_tokens"]).into_iter().map(|token| {
        (token["id"].as_u64(), token["content"].as_str().unwrap_or_default().to_owned(), 3)
    });
    for (id, text, kind) in ordinary.chain(added) {
        *id.and_then(|id| tokens.get_mut(id as usize))
            .ok_or_else(|| unsupported("its tokenizer has more tokens than its weights"))? =
            (text, kind);
    }
    let id_of = |name: &str| {
        let text = settings[name].as_str().or(settings[name]["content"].as_str())?;
        Some(Meta::U32(tokens.iter().position(|token| token.0 == text)? as u32))
    };
    let merge = |merge: &Value| {
        Meta::String(merge.as_str().map_or_else(
            || list(merge).iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            str::to_owned,
        ))
    };
    let family = [("Digits", "smollm"), ("Split", "llama-bpe")]
        .into_iter()
        .find(|(sign, _)| splitting.contains(sign))
        .map_or("gpt-2", |(_, family)| family);
    let mut metadata =
        vec![
            (
                "tokenizer.chat_template",
                Meta::String(template.ok_or_else(|| {
                    unsupported("it has no chat template; choose an Instruct model")
                })?),
            ),
            ("tokenizer.ggml.model", Meta::String("gpt2".into())),
            ("tokenizer.ggml.pre", Meta::String(family.into())),
            ("tokenizer.ggml.add_bos_token", Meta::Bool(false)),
            (
                "tokenizer.ggml.merges",
                Meta::Array(list(&tokenizer["model"]["merges"]).iter().map(merge).collect()),
            ),
            (
                "tokenizer.ggml.token_type",
                Meta::Array(tokens.iter().map(|token| Meta::I32(token.1)).collect()),
            ),
            (
                "tokenizer.ggml.tokens",
                Meta::Array(tokens.iter().map(|token| Meta::String(token.0.clone())).collect()),
            ),
        ];
    metadata.extend(
        [
            ("tokenizer.ggml.bos_token_id", "bos_token"),
            ("tokenizer.ggml.eos_token_id", "eos_token"),
        ]
        .into_iter()
        .filter_map(|(key, name)| Some((key, id_of(name)?))),
    );
    Ok(metadata)
}
