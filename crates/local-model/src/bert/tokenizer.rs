//! Splits a text into an encoder's tokens.
//!
//! Loading a `tokenizer.json` takes longer than embedding a sentence, and most of a second for a
//! multilingual one. So its vocabulary is kept as a table that needs no parsing, and the library's
//! tokenizer is given only the entries that occur in the text.

use crate::{
    error::{Result, unsupported},
    json, locate,
};
use chatbot_env::files;
use fst::raw::{Fst, Output};
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::Path};
use tokenizers::{
    Model, ModelWrapper, Normalizer, OffsetReferential, OffsetType, PreTokenizedString,
    PreTokenizer,
};

/// Between the two parts of a merge. No text has this byte.
const JOINT: u8 = 0xff;

pub(super) struct Tokenizer {
    /// The publisher's, with no vocabulary.
    pipeline: tokenizers::Tokenizer,
    /// The settings of its model.
    model: Value,
    /// By token, its id, with any score in the upper half. By merge, its rank.
    table: Fst<Vec<u8>>,
    /// The one that begins each text, and then those that end it.
    special_tokens: Vec<u32>,
}

impl Tokenizer {
    pub fn open(path: &Path) -> Result<Self> {
        let kept_at = locate::derived_path(path, "vocabulary");
        if let Ok(kept) = std::fs::read(&kept_at)
            && let Ok(tokenizer) = Self::read(&kept)
        {
            return Ok(tokenizer);
        }

        let prepared = prepare(json::read(path)?)?;
        // If it cannot be kept, the next process makes it again.
        let _ = files::replace(&kept_at, &prepared);
        Self::read(&prepared)
    }

    fn read(prepared: &[u8]) -> Result<Self> {
        let line_end = prepared.iter().position(|byte| *byte == b'\n').unwrap_or(0);
        let mut settings: Value =
            serde_json::from_slice(&prepared[..line_end]).map_err(unsupported)?;
        let table = Fst::new(prepared[line_end + 1..].to_vec()).map_err(unsupported)?;
        table.verify().map_err(unsupported)?;

        let empty = json!({"type": "WordLevel", "vocab": {}, "unk_token": ""});
        let model = std::mem::replace(
            settings.get_mut("model").ok_or_else(|| unsupported("it has no tokenizer"))?,
            empty,
        );
        let pipeline: tokenizers::Tokenizer =
            serde_json::from_value(settings).map_err(unsupported)?;
        let special_tokens = pipeline
            .post_process(Default::default(), None, true)
            .map_err(unsupported)?
            .get_ids()
            .to_vec();
        if special_tokens.is_empty() {
            return Err(unsupported("its tokenizer adds no start token"));
        }

        Ok(Self { pipeline, model, table, special_tokens })
    }

    /// At most `most` ids, with the special tokens.
    pub fn tokenize(&self, text: &str, most: usize) -> Result<Vec<u32>> {
        let mut split = PreTokenizedString::from(text);
        if let Some(normalizer) = self.pipeline.get_normalizer() {
            split.normalize(|text| normalizer.normalize(text)).map_err(unsupported)?;
        }
        if let Some(pre_tokenizer) = self.pipeline.get_pre_tokenizer() {
            pre_tokenizer.pre_tokenize(&mut split).map_err(unsupported)?;
        }
        let words = split.get_splits(OffsetReferential::Normalized, OffsetType::None);
        let words = Vec::from_iter(words.iter().take(most).map(|(word, ..)| *word));

        let entries = self.entries_in(&words);
        let model = self.model_with(&entries)?;
        let in_order = Vec::from_iter(entries.values());
        let mut ids = vec![self.special_tokens[0]];
        for word in words {
            let tokens = model.tokenize(word).map_err(unsupported)?;
            ids.extend(
                tokens.iter().filter_map(|token| Some(**in_order.get(token.id as usize)? as u32)),
            );
        }

        ids.truncate((most + 1).saturating_sub(self.special_tokens.len()));
        ids.extend(&self.special_tokens[1..]);
        Ok(ids)
    }

    fn setting(&self, name: &str) -> &str {
        self.model[name].as_str().unwrap_or_default()
    }

    /// The tokens that are a part of some word, and the one for what is unknown.
    fn entries_in(&self, words: &[&str]) -> BTreeMap<String, u64> {
        let mut entries = BTreeMap::new();
        self.add_starts_of("", self.setting("unk_token"), &mut entries);

        for word in words {
            for (start, _) in word.char_indices() {
                let prefix = if start > 0 { self.setting("continuing_subword_prefix") } else { "" };
                self.add_starts_of(prefix, &word[start..], &mut entries);
            }
        }
        entries
    }

    /// Adds each token that is `prefix` and a start of `text`.
    fn add_starts_of(&self, prefix: &str, text: &str, entries: &mut BTreeMap<String, u64>) {
        let mut node = self.table.root();
        let mut output = Output::zero();

        for (place, byte) in prefix.bytes().chain(text.bytes()).enumerate() {
            let Some(step) = node.find_input(byte).map(|found| node.transition(found)) else {
                return;
            };
            (node, output) = (self.table.node(step.addr), output.cat(step.out));
            if node.is_final()
                && let Some(start) =
                    (place + 1).checked_sub(prefix.len()).and_then(|length| text.get(..length))
            {
                entries.insert(format!("{prefix}{start}"), output.cat(node.final_output()).value());
            }
        }
    }

    /// Its ids are the places among `entries`.
    fn model_with(&self, entries: &BTreeMap<String, u64>) -> Result<ModelWrapper> {
        let mut model = self.model.clone();

        if self.setting("type") == "Unigram" {
            let scored = entries
                .iter()
                .map(|(token, value)| json!([token, f32::from_bits((value >> 32) as u32)]));
            model["vocab"] = scored.collect();
            model["unk_id"] =
                json!(entries.keys().position(|token| token == self.setting("unk_token")));
        } else {
            model["vocab"] = entries.keys().cloned().zip(0..).collect();
        }
        if self.setting("type") == "BPE" {
            let mut merges = BTreeMap::new();
            for token in entries.keys() {
                for (left, right) in token.char_indices().skip(1).map(|(at, _)| token.split_at(at))
                {
                    merges.extend(
                        self.table
                            .get(merge_key(left, right))
                            .map(|rank| (rank.value(), json!([left, right]))),
                    );
                }
            }
            model["merges"] = merges.into_values().collect();
        }
        // Some of the library's models borrow their keys, which a value cannot lend.
        serde_json::from_str(&model.to_string()).map_err(unsupported)
    }
}

fn merge_key(left: &str, right: &str) -> Vec<u8> {
    [left.as_bytes(), &[JOINT], right.as_bytes()].concat()
}

/// A line of JSON with all but the vocabulary, and then the table.
fn prepare(mut settings: Value) -> Result<Vec<u8>> {
    let Some(model) = settings.get_mut("model").and_then(Value::as_object_mut) else {
        return Err(unsupported("its tokenizer.json has no model"));
    };
    let mut entries: BTreeMap<Vec<u8>, u64> = BTreeMap::new();

    let vocabulary = model.remove("vocab").unwrap_or_default();
    for (token, id) in vocabulary.as_object().into_iter().flatten() {
        entries.insert(token.clone().into(), id.as_u64().unwrap_or(0));
    }
    for (id, scored) in (0..).zip(json::items(&vocabulary)) {
        let (token, score) =
            (scored[0].as_str().unwrap_or_default(), scored[1].as_f64().unwrap_or(0.0));
        entries.insert(token.into(), u64::from((score as f32).to_bits()) << 32 | id);
        if model.get("unk_id").is_some_and(|unknown| unknown == id) {
            model.insert("unk_token".into(), token.into());
            model.insert("type".into(), "Unigram".into());
        }
    }
    for (rank, merge) in (0..).zip(json::items(&model.remove("merges").unwrap_or_default())) {
        let parts = merge
            .as_str()
            .map_or(merge[0].as_str().zip(merge[1].as_str()), |both| both.split_once(' '));
        entries.extend(parts.map(|(left, right)| (merge_key(left, right), rank)));
        model.insert("type".into(), "BPE".into());
    }

    // A special token that a text spells out stays text.
    settings["added_tokens"] = json!([]);
    settings["padding"] = Value::Null;
    settings["truncation"] = Value::Null;
    let table = Fst::from_iter_map(entries).map_err(unsupported)?;
    Ok([settings.to_string().as_bytes(), b"\n", table.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_vocabulary_splits_as_the_library_does_with_all_of_it() {
        let ids = |tokens: &[&str]| {
            Value::from_iter(tokens.iter().map(|token| (*token).to_owned()).zip(0..))
        };
        let models = [
            json!({
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 9,
                "vocab": ids(&["<s>", "</s>", "[UNK]", "a", "ab", "b", "##a", "##b", "##bé", "##é"]),
            }),
            json!({
                "type": "BPE", "unk_token": "?",
                "vocab": ids(&["<s>", "</s>", "?", "a", "b", "é", "ab", "ba", "bé", "aba"]),
                "merges": [["b", "a"], ["a", "b"], ["b", "é"], ["a", "ba"]],
            }),
            json!({
                "type": "Unigram", "unk_id": 2,
                "vocab": [
                    ["<s>", 0.0], ["</s>", 0.0], ["<unk>", 0.0], ["b", -2.0], ["a", -3.0], ["ab", -3.5], ["baé", -1.0],
                ],
            }),
        ];
        let mut random = fastrand::Rng::with_seed(26);

        for model in models {
            let settings = json!({
                "model": model, "normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"},
                "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1]},
            });
            let whole: tokenizers::Tokenizer = settings.to_string().parse().unwrap();
            let ours = Tokenizer::read(&prepare(settings).unwrap()).unwrap();

            for _ in 0..200 {
                let text = String::from_iter(
                    (0..12).map(|_| ['a', 'b', 'A', 'b', 'é', ' ', 'x'][random.usize(..7)]),
                );
                assert_eq!(
                    ours.tokenize(&text, 99).unwrap(),
                    whole.encode(&*text, true).unwrap().get_ids(),
                    "{text}"
                );
            }
            assert_eq!(ours.tokenize("a a a a a", 4).unwrap().len(), 4);
        }
    }
}
