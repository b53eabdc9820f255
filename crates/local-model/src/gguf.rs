//! An open GGUF file: its settings, its tensors and its tokenizer.

use crate::{Result, at, room, unsupported};
use candle_core::{
    Device,
    quantized::{
        QTensor,
        gguf_file::{Content, Value},
        tokenizer::TokenizerFromGguf,
    },
};
use std::{fs::File, io::BufReader, path::Path};
use tokenizers::{
    Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

/// candle's fast kernels keep a second, wider copy of the weights.
const MEMORY_PER_BYTE: u64 = 3;

pub struct Gguf {
    content: Content,
    file: BufReader<File>,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let size = path.metadata().map_err(at(path))?.len();
        let mut file = BufReader::new(File::open(path).map_err(at(path))?);
        let content = Content::read(&mut file).map_err(|_| {
            unsupported(format_args!(
                "{} is not a GGUF file, or uses a kind of quantisation that we cannot read",
                path.display()
            ))
        })?;
        let fits = |tensor: &candle_core::quantized::gguf_file::TensorInfo| {
            let elements = tensor
                .shape
                .dims()
                .iter()
                .try_fold(1_u64, |count, &side| count.checked_mul(side as u64))?;
            let bytes = (elements / tensor.ggml_dtype.block_size() as u64)
                .checked_mul(tensor.ggml_dtype.type_size() as u64)?;
            (content.tensor_data_offset.checked_add(tensor.offset)?.checked_add(bytes)? <= size)
                .then_some(())
        };
        if content.tensor_infos.values().any(|tensor| fits(tensor).is_none()) {
            return Err(unsupported(format_args!(
                "{} is cut off; delete it, and get it again",
                path.display()
            )));
        }
        room::in_memory(size * MEMORY_PER_BYTE)?;
        Ok(Self { content, file })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(self.content.metadata.get(key)?.to_string().ok()?)
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        Some(self.content.metadata.get(key)?.to_u64().ok()? as usize)
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.content.metadata.get(key)?.to_f32().ok()
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.content.tensor_infos.contains_key(tensor)
    }

    pub fn matrix(&mut self, name: &str) -> Result<QTensor> {
        Ok(self.content.tensor(&mut self.file, &format!("{name}.weight"), &Device::Cpu)?)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.matrix(name)?.dequantize(&Device::Cpu)?.reshape(length)?.to_vec1()?)
    }

    pub fn tokenizer(&mut self) -> Result<Tokenizer> {
        if self.text("tokenizer.ggml.model") != Some("gpt2") {
            return Err(unsupported("its tokenizer is not byte-level BPE"));
        }
        let family = self.text("tokenizer.ggml.pre").unwrap_or_default().to_owned();
        if family == "llama-bpe" {
            self.content
                .metadata
                .insert("tokenizer.ggml.pre".into(), Value::String("llama3".into()));
        }
        let mut tokenizer = Tokenizer::from_gguf(&self.content)?;
        // For these, candle would put a space before each stretch of text, and join digits.
        let bytes = ByteLevel::new(false, true, true).into();
        match family.as_str() {
            "smollm" => tokenizer
                .with_pre_tokenizer(Some(Sequence::new(vec![Digits::new(true).into(), bytes]))),
            "gpt-2" | "default" | "" => tokenizer.with_pre_tokenizer(Some(bytes)),
            _ => &mut tokenizer,
        };
        Ok(tokenizer)
    }
}
