//! A chat model that keeps its attention caches from one reply to the next.

use crate::{
    cache::{Cache, shared_length},
    error::{Error, Result, unsupported},
    gguf::Gguf,
    grammar::{Grammar, Grammars},
    kept_starts::KeptStarts,
    llama::Llama,
    locate, nonlinear,
    progress::{Watcher, report},
    prompt::{Choice, Completion, Prompt, Purpose, Sampling},
    sample,
    template::Template,
    vocabulary::Vocabulary,
};
use serde_json::Value;
use std::sync::Arc;

/// A prompt is read in steps whose numbers stay in the processor's cache.
const STEP_TOKENS: usize = 128;
/// The least room for a reply that makes a prompt worth reading.
const MIN_REPLY_TOKENS: usize = 16;
/// What a [`Watcher`] hears while a prompt is read. It counts tokens.
pub const READING: &str = "Reading";
const READING_FIXED_START: &str = "Reading its instructions, once";

/// Gets each piece of a reply, and says whether to go on.
type Writer<'a> = &'a mut dyn FnMut(&str) -> bool;

/// A loaded model. What a prompt shares with the previous prompt and reply is not read again.
pub struct ChatModel {
    llama: Llama,
    vocabulary: Arc<Vocabulary>,
    template: Template,
    chat_cache: Cache,
    aside_cache: Cache,
    kept_starts: KeptStarts,
    /// Made for the first schema.
    grammars: Option<Grammars>,
}

impl ChatModel {
    /// `name` is a model on the Hugging Face hub, a GGUF file, or a folder of safetensors. The
    /// first time, it may be downloaded and quantised.
    pub fn load(name: &str, watcher: Watcher) -> Result<Self> {
        let path = locate::gguf(name, watcher)?;
        report(watcher, "Loading the model", 0, 0)?;

        let file = Gguf::open(&path)?;
        let (llama, vocabulary) = std::thread::scope(|scope| {
            scope.spawn(|| file.read_in());
            Ok::<_, Error>((Llama::load(&file)?, Vocabulary::load(&file)?))
        })?;

        Ok(Self {
            template: Template::load(&file, &vocabulary)?,
            vocabulary: Arc::new(vocabulary),
            chat_cache: llama.empty_cache(),
            aside_cache: llama.empty_cache(),
            kept_starts: KeptStarts::of_model(&path),
            grammars: None,
            llama,
        })
    }

    /// How many tokens the model was trained to see.
    pub fn window(&self) -> usize {
        self.llama.window()
    }

    /// Writes the reply. `watcher` follows the reading of the prompt. `write` gets each piece, which
    /// may be empty, and says whether to go on.
    pub fn reply(
        &mut self,
        prompt: &Prompt,
        sampling: &Sampling,
        watcher: Watcher,
        write: Writer,
    ) -> Result<Completion> {
        let mut grammar =
            sampling.schema.as_ref().map(|schema| self.grammar(schema)).transpose()?;
        let (mut completion, mut scores) = self.read_prompt(prompt, watcher)?;

        let max_tokens = sampling.max_tokens.min(self.window() - completion.prompt.len());
        let mut random = fastrand::Rng::new();
        let vocabulary = self.vocabulary.clone();
        // Tokens such as `<code>` count as special, and are part of the reply.
        let skip_special_tokens = false;
        let mut decoder = vocabulary.tokenizer.decode_stream(skip_special_tokens);

        loop {
            let mut tokens = Vec::new();
            // JSON must be free to repeat its quotes and keys.
            let unwanted = if grammar.is_some() { &[] } else { &completion.reply[..] };
            if let Some(grammar) = &mut grammar {
                grammar.rule_out(&mut scores)?;
            }
            let token = sample::next(scores, unwanted, sampling.temperature, &mut random);
            if vocabulary.ends_reply(token) {
                return Ok(completion);
            }
            tokens.push(token);
            if let Some(grammar) = &mut grammar {
                grammar.take(token)?;
                tokens.extend(grammar.take_forced());
            }

            for token in &tokens {
                if completion.reply.len() == max_tokens {
                    return Ok(Completion { is_cut: true, ..completion });
                }
                completion.reply.push(*token);
                if !write(&decoder.step(*token).map_err(unsupported)?.unwrap_or_default()) {
                    return Err(Error::Stopped);
                }
            }
            if grammar.as_ref().is_some_and(Grammar::is_complete) {
                return Ok(completion);
            }
            if completion.reply.len() == max_tokens {
                return Ok(Completion { is_cut: true, ..completion });
            }
            scores = self.read_more(prompt.purpose, &tokens)?;
        }
    }

    /// Has the model choose its reply among `options`, of which there must be some. It writes only as
    /// far as it takes to tell them apart.
    pub fn choose(
        &mut self,
        prompt: &Prompt,
        options: &[&str],
        watcher: Watcher,
    ) -> Result<Choice> {
        let mut candidates = Vec::new();
        for (index, option) in options.iter().enumerate() {
            let mut tokens = self.vocabulary.encode(&self.template.escape(option))?;
            tokens.push(self.vocabulary.end);
            candidates.push((index, tokens));
        }

        let (mut completion, mut scores) = self.read_prompt(prompt, watcher)?;
        let mut probability = 1.0;
        loop {
            let place = completion.reply.len();
            let mut possible = Vec::from_iter(candidates.iter().map(|(_, tokens)| tokens[place]));
            possible.sort_unstable();
            possible.dedup();
            let score_of = |token: &u32| scores.get(*token as usize).copied().unwrap_or(f32::MIN);
            let mut shares = Vec::from_iter(possible.iter().map(score_of));
            nonlinear::softmax(&mut shares, possible.len().max(1), 1.0);

            let likeliest =
                possible.into_iter().zip(shares).max_by(|one, other| one.1.total_cmp(&other.1));
            let (token, share) =
                likeliest.ok_or_else(|| unsupported("it was given nothing to choose from"))?;
            probability *= share;
            candidates.retain(|(_, tokens)| tokens[place] == token);
            completion.reply.push(token);

            let (index, first) = &candidates[0];
            let shared = candidates.iter().map(|(_, tokens)| shared_length(first, tokens)).min();
            let Some(shared) = shared.filter(|shared| *shared < first.len()) else {
                return Ok(Choice { index: *index, probability, completion });
            };
            completion.reply = first[..shared].to_vec();
            scores = self.read_more(prompt.purpose, &first[place..shared])?;
        }
    }

    fn grammar(&mut self, schema: &Value) -> Result<Grammar> {
        let grammars = match &mut self.grammars {
            Some(grammars) => grammars,
            none => {
                none.insert(Grammars::new(self.vocabulary.clone(), self.llama.vocabulary_size())?)
            }
        };
        grammars.for_schema(schema)
    }

    /// Returns a completion with no reply yet, and the scores of its first token.
    fn read_prompt(&mut self, prompt: &Prompt, watcher: Watcher) -> Result<(Completion, Vec<f32>)> {
        let text = self.template.render(&prompt.messages)? + &prompt.reply_start;
        let tokens = self.vocabulary.encode(&text)?;
        if tokens.len() + MIN_REPLY_TOKENS > self.window() {
            return Err(Error::Overflow { window: self.window(), prompt: tokens.len() });
        }
        // The last token is always read anew, for the scores that follow it.
        let Some((_, reusable)) = tokens.split_last() else {
            return Err(unsupported("its chat template writes nothing"));
        };

        let mut read_for_start = 0;
        let cache = match prompt.purpose {
            Purpose::Chat => &mut self.chat_cache,
            Purpose::Aside { fixed_messages } => {
                let fixed = &prompt.messages[..fixed_messages.min(prompt.messages.len())];
                if !fixed.is_empty() {
                    let start = self.vocabulary.encode(&self.template.render_start(fixed)?)?;
                    read_for_start =
                        self.begin_aside(&reusable[..shared_length(&start, reusable)], watcher)?;
                }
                &mut self.aside_cache
            }
        };

        let cached = shared_length(cache.tokens(), reusable);
        cache.keep_first(cached);
        let scores = read_in_steps(&self.llama, cache, &tokens[cached..], READING, watcher)?;
        let reused = cached - read_for_start;
        Ok((Completion { prompt: tokens, reused, reply: Vec::new(), is_cut: false }, scores))
    }

    /// Makes the asides' cache begin with `start`, and says how many tokens had to be read for that.
    fn begin_aside(&mut self, start: &[u32], watcher: Watcher) -> Result<usize> {
        let cache = &mut self.aside_cache;
        if cache.tokens().starts_with(start) || self.kept_starts.restore(start, cache) {
            return Ok(0);
        }

        let cached = shared_length(cache.tokens(), start);
        cache.keep_first(cached);
        read_in_steps(&self.llama, cache, &start[cached..], READING_FIXED_START, watcher)?;
        self.kept_starts.keep(cache);
        Ok(start.len() - cached)
    }

    fn read_more(&mut self, purpose: Purpose, tokens: &[u32]) -> Result<Vec<f32>> {
        let cache = match purpose {
            Purpose::Chat => &mut self.chat_cache,
            Purpose::Aside { .. } => &mut self.aside_cache,
        };
        self.llama.read(cache, tokens, &|_| Ok(()))
    }
}

/// The watcher is asked before each layer of each step, so it can stop the work at once.
fn read_in_steps(
    llama: &Llama,
    cache: &mut Cache,
    tokens: &[u32],
    doing: &str,
    watcher: Watcher,
) -> Result<Vec<f32>> {
    let mut scores = Vec::new();
    for (number, step) in tokens.chunks(STEP_TOKENS).enumerate() {
        scores = llama.read(cache, step, &|share| {
            let done = number * STEP_TOKENS + (share * step.len() as f32) as usize;
            report(watcher, doing, done as u64, tokens.len() as u64)
        })?;
    }
    Ok(scores)
}
