//! A model's tokens: text into tokens, and tokens into bytes.

use crate::{
    error::{Result, unsupported},
    gguf::Gguf,
};
use std::collections::BTreeMap;
use tokenizers::Tokenizer;

/// Byte-level BPE spells each byte that is not printable as a character from here on, in order.
const FIRST_STAND_IN: u32 = 0x100;

pub struct Vocabulary {
    pub tokenizer: Tokenizer,
    /// The tokens that mark turns and the like, with their texts. Each of them ends a reply.
    pub controls: BTreeMap<u32, String>,
    /// The one with which a reply usually ends.
    pub end: u32,
}

impl Vocabulary {
    pub fn load(file: &Gguf) -> Result<Self> {
        let tokenizer = file.tokenizer()?;

        let mut controls = BTreeMap::new();
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            if token.special && !file.is_user_defined(id) {
                controls.insert(id, token.content);
            }
        }
        let end = file.token_id("eos").or(controls.keys().next().copied());
        let end = end.filter(|end| tokenizer.id_to_token(*end).is_some());
        let end = end.ok_or_else(|| unsupported("it has no token that ends a reply"))?;
        Ok(Self { tokenizer, controls, end })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        // A template writes the special tokens itself.
        let add_special_tokens = false;
        let encoding = self.tokenizer.encode(text, add_special_tokens).map_err(unsupported)?;
        Ok(encoding.get_ids().to_vec())
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        token == self.end || self.controls.contains_key(&token)
    }

    /// The text of a token such as `bos`, or nothing if the model has none.
    pub fn text_of(&self, token: Option<u32>) -> String {
        token.and_then(|token| self.tokenizer.id_to_token(token)).unwrap_or_default()
    }

    /// The bytes of the first `count` tokens. One that ends a reply has none.
    pub fn bytes_of_tokens(&self, count: usize) -> Vec<Option<Vec<u8>>> {
        let is_printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff);
        let unprintable = Vec::from_iter((0..=u8::MAX).filter(|byte| !is_printable(byte)));
        let byte_of = |letter: char| match u32::from(letter).checked_sub(FIRST_STAND_IN) {
            Some(place) => unprintable.get(place as usize).copied(),
            None => Some(letter as u8),
        };

        let bytes_of = |token: u32| {
            let text = self.tokenizer.id_to_token(token).filter(|_| !self.ends_reply(token))?;
            text.chars().map(byte_of).collect()
        };
        (0..count as u32).map(bytes_of).collect()
    }
}
