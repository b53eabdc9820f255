//! An open GGUF file: its settings, its tensors and its tokenizer.

use crate::{
    capacity,
    error::{NOT_BYTE_LEVEL_BPE, Result, file_error, unsupported},
};
use candle_core::{
    Device,
    quantized::{
        QTensor,
        gguf_file::{Content, TensorInfo, Value},
        tokenizer::TokenizerFromGguf,
    },
};
use std::{fs::File, io::BufReader, path::Path};
use tokenizers::{
    Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

/// candle's fast kernels keep a second, wider copy of the weights.
const RAM_PER_FILE_BYTE: u64 = 3;
const TOKENIZER_FAMILY: &str = "tokenizer.ggml.pre";

pub struct Gguf {
    content: Content,
    file: BufReader<File>,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let size = path.metadata().map_err(file_error(path))?.len();
        let mut file = BufReader::new(File::open(path).map_err(file_error(path))?);

        let Ok(content) = Content::read(&mut file) else {
            return Err(unsupported(format!(
                "{} is not a GGUF file, or uses a kind of quantisation that we cannot read",
                path.display()
            )));
        };
        if !holds_all_tensors(&content, size) {
            let cause = format!("{} is cut off; delete it, and get it again", path.display());
            return Err(unsupported(cause));
        }

        capacity::require_ram(size * RAM_PER_FILE_BYTE)?;
        Ok(Self { content, file })
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        let text = self.content.metadata.get(key)?.to_string().ok()?;
        Some(text)
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        let number = self.content.metadata.get(key)?.to_u64().ok()?;
        Some(number as usize)
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.content.metadata.get(key)?.to_f32().ok()
    }

    /// The id of a token such as `bos` or `eos`.
    pub fn token_id(&self, name: &str) -> Option<u32> {
        let id = self.number(&format!("tokenizer.ggml.{name}_token_id"))?;
        Some(id as u32)
    }

    pub fn has_tensor(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    pub fn matrix(&mut self, name: &str) -> Result<QTensor> {
        Ok(self.content.tensor(&mut self.file, &format!("{name}.weight"), &Device::Cpu)?)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>> {
        let tensor = self.matrix(name)?.dequantize(&Device::Cpu)?;
        Ok(tensor.reshape(length)?.to_vec1()?)
    }

    pub fn tokenizer(&mut self) -> Result<Tokenizer> {
        if self.text("tokenizer.ggml.model") != Some("gpt2") {
            return Err(unsupported(NOT_BYTE_LEVEL_BPE));
        }

        let family = self.text(TOKENIZER_FAMILY).unwrap_or_default().to_owned();
        if family == "llama-bpe" {
            // candle knows this family by another name.
            self.content.metadata.insert(TOKENIZER_FAMILY.into(), Value::String("llama3".into()));
        }
        let mut tokenizer = Tokenizer::from_gguf(&self.content)?;

        // For these, candle would put a space before each stretch of text, and join digits.
        let bytes = ByteLevel::default().add_prefix_space(false);
        if family == "smollm" {
            let individual_digits = true;
            let steps = vec![Digits::new(individual_digits).into(), bytes.into()];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
        } else if matches!(family.as_str(), "gpt-2" | "default" | "") {
            tokenizer.with_pre_tokenizer(Some(bytes));
        }
        Ok(tokenizer)
    }
}

fn holds_all_tensors(content: &Content, file_size: u64) -> bool {
    let mut ends = content.tensor_infos.values().map(|tensor| end_offset(content, tensor));
    ends.all(|end| end.is_some_and(|end| end <= file_size))
}

/// Where the tensor ends in the file, unless its size is too large to count.
fn end_offset(content: &Content, tensor: &TensorInfo) -> Option<u64> {
    let mut elements: u64 = 1;
    for &side in tensor.shape.dims() {
        elements = elements.checked_mul(side as u64)?;
    }

    let blocks = elements / tensor.ggml_dtype.block_size() as u64;
    let bytes = blocks.checked_mul(tensor.ggml_dtype.type_size() as u64)?;
    content.tensor_data_offset.checked_add(tensor.offset)?.checked_add(bytes)
}
