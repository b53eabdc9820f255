//! Keeps a reply to a JSON schema, by ruling out each token that would break it.

use crate::{
    error::{Error, Result, first_line},
    vocabulary::Vocabulary,
};
use llguidance::{
    Matcher, ParserFactory,
    api::TopLevelGrammar,
    toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv},
};
use serde_json::{Value, json};
use std::sync::Arc;

/// What all of a model's grammars share. It takes a moment to make.
pub struct Grammars(ParserFactory);

/// One reply's way through its schema.
pub struct Grammar(Matcher);

struct Tokens {
    vocabulary: Arc<Vocabulary>,
    trie: TokTrie,
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| {
            // A schema may spell a control token, which must stay text.
            let tokens = self.vocabulary.encode(text).ok();
            let is_text =
                |tokens: &Vec<u32>| !tokens.iter().any(|token| self.vocabulary.ends_reply(*token));
            tokens.filter(is_text).unwrap_or_else(|| self.trie.greedy_tokenize(text.as_bytes()))
        })
    }
}

impl Grammars {
    pub fn new(vocabulary: Arc<Vocabulary>, size: usize) -> Result<Self> {
        if vocabulary.end as usize >= size {
            return Err(unusable("the model has no score for the token that ends a reply"));
        }
        let mut words = Vec::with_capacity(size);
        for (token, bytes) in vocabulary.bytes_of_tokens(size).into_iter().enumerate() {
            let special =
                || [&[TokTrie::SPECIAL_TOKEN_MARKER], format!("<{token}>").as_bytes()].concat();
            words.push(bytes.unwrap_or_else(special));
        }

        let trie = TokTrie::from(&TokRxInfo::new(size as u32, vocabulary.end), &words);
        let tokens: TokEnv = Arc::new(Tokens { vocabulary, trie });
        // Slices of the vocabulary would take longer to make than they save beside a model on a CPU.
        let mut factory = ParserFactory::new(&tokens, Default::default(), &[]).map_err(unusable)?;
        factory.quiet();
        Ok(Self(factory))
    }

    /// A keyword that no grammar can express, such as `not`, is passed over. If the rest makes none
    /// either, the reply is only kept to JSON of the schema's type.
    pub fn for_schema(&self, schema: &Value) -> Result<Grammar> {
        self.compile(schema.clone()).or_else(|error| {
            tracing::debug!("{error}");
            self.compile(schema.get("type").map_or(json!({}), |kind| json!({"type": kind})))
        })
    }

    fn compile(&self, schema: Value) -> Result<Grammar> {
        let mut schema = if schema.is_object() { schema } else { json!({}) };
        // With free white space a small model may write nothing else.
        schema["x-guidance"] = json!({
            "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ",
            "coerce_one_of": true, "lenient": true,
        });

        let parser = self.0.create_parser(TopLevelGrammar::from_json_schema(schema));
        Ok(Grammar(Matcher::new(Ok(parser.map_err(unusable)?))))
    }
}

impl Grammar {
    /// The tokens that must come next, which the model need not be asked for. They count as written.
    pub fn take_forced(&mut self) -> Vec<u32> {
        if self.is_complete() { Vec::new() } else { self.0.consume_ff_tokens() }
    }

    pub fn rule_out(&mut self, scores: &mut [f32]) -> Result<()> {
        let allowed = self.0.compute_mask_or_eos().map_err(unusable)?;
        for (token, score) in (0..).zip(scores) {
            if !allowed.is_allowed(token) {
                *score = f32::NEG_INFINITY;
            }
        }
        Ok(())
    }

    pub fn take(&mut self, token: u32) -> Result<()> {
        self.0.consume_token(token).map_err(unusable)
    }

    /// Whether nothing more can follow.
    pub fn is_complete(&self) -> bool {
        self.0.is_stopped() && !self.0.is_error()
    }
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::Schema(first_line(cause))
}
