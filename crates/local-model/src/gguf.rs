//! An open GGUF file: its settings, its tensors and its tokenizer.

use crate::{
    architecture::Architecture,
    capacity,
    error::{NOT_BYTE_LEVEL_BPE, Result, file_error, unsupported},
    weights::Stored,
};
use candle_core::quantized::{
    gguf_file::{Content, TensorInfo, Value},
    tokenizer::TokenizerFromGguf,
};
use memmap2::Mmap;
use std::{fs::File, io::Cursor, path::Path, sync::Arc};
use tokenizers::{
    Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

/// What candle multiplies it copies, and its fast kernels keep a second, wider copy.
const RAM_PER_COPIED_BYTE: u64 = 3;
/// A tensor's numbers are at most this wide.
const ALIGNMENT: u64 = 4;
const TOKENIZER_FAMILY: &str = "tokenizer.ggml.pre";

/// With the numbers that GGUF gives them.
#[derive(Clone, Copy)]
pub enum TokenKind {
    Ordinary = 1,
    Control = 3,
    /// It is always one token, and is text like any other, as `<code>` is.
    UserDefined = 4,
    Unused = 5,
}

pub struct Gguf {
    content: Content,
    file: Arc<Mmap>,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(file_error(path))?;
        #[allow(
            unsafe_code,
            reason = "mapping is sound unless the file is changed meanwhile, and ours are only replaced"
        )]
        let file = unsafe { Mmap::map(&file) }.map_err(file_error(path))?;
        let size = file.len() as u64;

        let Ok(content) = Content::read(&mut Cursor::new(&file[..])) else {
            return Err(unsupported(format!(
                "{} is not a GGUF file, or uses a kind of quantisation that we cannot read",
                path.display()
            )));
        };
        if !holds_all_tensors(&content, size) {
            let cause = format!("{} is cut off; delete it, and get it again", path.display());
            return Err(unsupported(cause));
        }

        let mut opened = Self { content, file: Arc::new(file) };
        capacity::require_ram(opened.ram_needed())?;
        if opened.text(TOKENIZER_FAMILY) == Some("llama-bpe") {
            // candle knows this family by another name.
            opened.content.metadata.insert(TOKENIZER_FAMILY.into(), Value::String("llama3".into()));
        }
        Ok(opened)
    }

    fn ram_needed(&self) -> u64 {
        let tensors = self.content.tensor_infos.values().filter_map(|info| self.stored(info));
        let needs = tensors.map(|tensor| {
            let factor = if tensor.is_used_in_place() { 1 } else { RAM_PER_COPIED_BYTE };
            factor * tensor.bytes.len() as u64
        });
        needs.sum()
    }

    /// Maps all of its pages at once, which is much quicker than a fault for each.
    pub fn read_in(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.file.advise(memmap2::Advice::PopulateRead);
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

    pub fn is_user_defined(&self, token: u32) -> bool {
        let kinds = self.content.metadata.get("tokenizer.ggml.token_type");
        let kind = kinds.and_then(|kinds| kinds.to_vec().ok()?.get(token as usize)?.to_i32().ok());
        kind == Some(TokenKind::UserDefined as i32)
    }

    /// Fails unless it is one that runs here.
    pub fn architecture(&self) -> Result<Architecture> {
        let name = self.text("general.architecture").unwrap_or("unknown");
        let has_biases = self.has_tensor("blk.0.attn_q.bias");
        let has_experts = self.has_tensor("blk.0.ffn_gate_inp.weight");

        Architecture::named(name).filter(|_| !has_biases && !has_experts).ok_or_else(|| {
            unsupported(format!(
                "its architecture is {name}, and only plain llama and smollm3 run here; \
                 serve it with llama.cpp or Ollama"
            ))
        })
    }

    pub fn has_tensor(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    pub fn matrix(&self, name: &str, rows: Option<usize>, width: usize) -> Result<Stored> {
        let Some(info) = self.content.tensor_infos.get(&format!("{name}.weight")) else {
            return Err(unsupported(format!("it lacks {name}")));
        };
        let is_expected =
            |stored: &Stored| stored.width == width && rows.is_none_or(|rows| rows == stored.rows);
        self.stored(info)
            .filter(is_expected)
            .ok_or_else(|| unsupported(format!("{name} has an unexpected shape")))
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        self.matrix(name, Some(1), length)?.row(0)
    }

    /// `None` unless it is made of rows of whole blocks.
    fn stored(&self, info: &TensorInfo) -> Option<Stored> {
        let (rows, width) = match *info.shape.dims() {
            [width] => (1, width),
            [rows, width] => (rows, width),
            _ => return None,
        };
        let end = end_offset(&self.content, info)?;
        let start = self.content.tensor_data_offset + info.offset;
        let kind = info.ggml_dtype;
        let is_usable = start < end
            && start.is_multiple_of(ALIGNMENT)
            && width.is_multiple_of(kind.block_size());
        let bytes = start as usize..end as usize;
        is_usable.then(|| Stored { file: self.file.clone(), bytes, kind, rows, width })
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        if self.text("tokenizer.ggml.model") != Some("gpt2") {
            return Err(unsupported(NOT_BYTE_LEVEL_BPE));
        }

        let family = self.text(TOKENIZER_FAMILY).unwrap_or_default();
        let mut tokenizer = Tokenizer::from_gguf(&self.content)?;

        // For these, candle would put a space before each stretch of text, and join digits.
        let bytes = ByteLevel::default().add_prefix_space(false);
        if family == "smollm" {
            let individual_digits = true;
            let steps = vec![Digits::new(individual_digits).into(), bytes.into()];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
        } else if matches!(family, "gpt-2" | "default" | "") {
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
