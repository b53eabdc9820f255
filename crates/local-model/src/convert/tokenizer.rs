//! A model's tokenizer and chat template, in GGUF's terms.

use super::config::Metadata;
use crate::{
    error::{NO_CHAT_TEMPLATE, NOT_BYTE_LEVEL_BPE, Result, unsupported},
    gguf::TokenKind,
    json::items,
    source::Source,
};
use candle_core::quantized::gguf_file::Value as GgufValue;
use serde_json::Value;

const MAX_VOCABULARY_SIZE: usize = 1 << 20;

struct Token {
    text: String,
    kind: TokenKind,
}

pub fn metadata(source: &Source, vocabulary_size: usize) -> Result<Metadata> {
    let tokenizer = source.json("tokenizer.json")?;
    let settings = source.json("tokenizer_config.json")?;

    let pre_tokenizer = tokenizer["pre_tokenizer"].to_string();
    let is_byte_level_bpe =
        tokenizer["model"]["type"] == "BPE" && pre_tokenizer.contains("ByteLevel");
    if !is_byte_level_bpe || vocabulary_size > MAX_VOCABULARY_SIZE {
        return Err(unsupported(NOT_BYTE_LEVEL_BPE));
    }

    let template = chat_template(source, &settings)?;
    let tokens = tokens_by_id(&tokenizer, vocabulary_size)?;
    let template = template.ok_or_else(|| unsupported(NO_CHAT_TEMPLATE))?;

    let merges = items(&tokenizer["model"]["merges"]).iter().map(merge).collect();
    let kinds = tokens.iter().map(|token| GgufValue::I32(token.kind as i32)).collect();
    let texts = tokens.iter().map(|token| GgufValue::String(token.text.clone())).collect();
    let mut metadata = vec![
        ("tokenizer.chat_template", GgufValue::String(template)),
        ("tokenizer.ggml.model", GgufValue::String("gpt2".into())),
        ("tokenizer.ggml.pre", GgufValue::String(family(&pre_tokenizer).into())),
        ("tokenizer.ggml.add_bos_token", GgufValue::Bool(false)),
        ("tokenizer.ggml.merges", GgufValue::Array(merges)),
        ("tokenizer.ggml.token_type", GgufValue::Array(kinds)),
        ("tokenizer.ggml.tokens", GgufValue::Array(texts)),
    ];

    if let Some(id) = token_id(&settings["bos_token"], &tokens) {
        metadata.push(("tokenizer.ggml.bos_token_id", GgufValue::U32(id)));
    }
    if let Some(id) = token_id(&settings["eos_token"], &tokens) {
        metadata.push(("tokenizer.ggml.eos_token_id", GgufValue::U32(id)));
    }
    Ok(metadata.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn chat_template(source: &Source, settings: &Value) -> Result<Option<String>> {
    if let Some(template) = settings["chat_template"].as_str() {
        return Ok(Some(template.to_owned()));
    }
    let Some(path) = source.optional_file("chat_template.jinja")? else { return Ok(None) };
    Ok(std::fs::read_to_string(path).ok())
}

/// A token for every row of the weights, which may have more rows than the tokenizer has tokens.
fn tokens_by_id(tokenizer: &Value, vocabulary_size: usize) -> Result<Vec<Token>> {
    let mut tokens = Vec::with_capacity(vocabulary_size);
    for id in 0..vocabulary_size {
        tokens.push(Token { text: format!("[unused {id}]"), kind: TokenKind::Unused });
    }

    if let Some(vocabulary) = tokenizer["model"]["vocab"].as_object() {
        for (text, id) in vocabulary {
            set_token(&mut tokens, id, text, TokenKind::Ordinary)?;
        }
    }
    for added in items(&tokenizer["added_tokens"]) {
        let text = added["content"].as_str().unwrap_or_default();
        let kind =
            if added["special"] == false { TokenKind::UserDefined } else { TokenKind::Control };
        set_token(&mut tokens, &added["id"], text, kind)?;
    }
    Ok(tokens)
}

fn set_token(tokens: &mut [Token], id: &Value, text: &str, kind: TokenKind) -> Result<()> {
    let Some(token) = id.as_u64().and_then(|id| tokens.get_mut(id as usize)) else {
        return Err(unsupported("its tokenizer has more tokens than its weights"));
    };
    *token = Token { text: text.to_owned(), kind };
    Ok(())
}

/// A setting names a token by its text, alone or in an object.
fn token_id(setting: &Value, tokens: &[Token]) -> Option<u32> {
    let text = setting.as_str().or(setting["content"].as_str())?;
    let id = tokens.iter().position(|token| token.text == text)?;
    Some(id as u32)
}

/// A merge is given as `"a b"` or as `["a", "b"]`.
fn merge(merge: &Value) -> GgufValue {
    if let Some(text) = merge.as_str() {
        return GgufValue::String(text.to_owned());
    }
    let halves: Vec<&str> = items(merge).iter().filter_map(Value::as_str).collect();
    GgufValue::String(halves.join(" "))
}

/// llama.cpp's name for this way of splitting text.
fn family(pre_tokenizer: &str) -> &'static str {
    if pre_tokenizer.contains("Digits") {
        "smollm"
    } else if pre_tokenizer.contains("Split") {
        "llama-bpe"
    } else {
        "gpt-2"
    }
}
