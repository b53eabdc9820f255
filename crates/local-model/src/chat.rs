//! A chat model that keeps its attention cache from one reply to the next.

use crate::{
    Error, Result, Watcher, gguf::Gguf, llama::Llama, locate, report, sample, template::Template,
    unsupported,
};
use tokenizers::Tokenizer;

/// A prompt is read in steps, between which it can be stopped.
const STEP_TOKENS: usize = 64;
/// The least room for a reply that makes a prompt worth reading.
const REPLY_ROOM: usize = 16;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampling {
    pub temperature: f32,
    pub max_tokens: usize,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 0.3, max_tokens: 1_024 }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completion {
    pub prompt: Vec<u32>,
    /// How many of the prompt's tokens were in the cache.
    pub reused: usize,
    pub reply: Vec<u32>,
    /// It ended at `max_tokens` or at the end of the window.
    pub is_cut: bool,
}

pub struct ChatModel {
    llama: Llama,
    tokenizer: Tokenizer,
    template: Template,
    stops: Vec<u32>,
}

impl ChatModel {
    /// `name` is a model on the Hugging Face hub, a GGUF file, or a folder of safetensors.
    pub fn load(name: &str, watcher: Watcher) -> Result<Self> {
        let path = locate::gguf(name, watcher)?;
        report(watcher, "Loading the model", 0, 0)?;
        let mut file = Gguf::open(&path)?;
        let (llama, tokenizer) = (Llama::load(&mut file)?, file.tokenizer()?);
        let id = |name: &str| {
            file.number(&format!("tokenizer.ggml.{name}_token_id")).map(|id| id as u32)
        };
        let text =
            |name: &str| id(name).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default();
        let controls: Vec<_> = tokenizer
            .get_added_tokens_decoder()
            .into_iter()
            .filter(|(_, token)| token.special)
            .collect();
        let template = Template {
            source: file
                .text("tokenizer.chat_template")
                .ok_or_else(|| unsupported("it has no chat template; choose an Instruct model"))?
                .to_owned(),
            bos: text("bos"),
            eos: text("eos"),
            controls: controls.iter().map(|(_, token)| token.content.clone()).collect(),
        };
        let stops = controls.iter().map(|(id, _)| *id).chain(id("eos")).collect();
        Ok(Self { llama, tokenizer, template, stops })
    }

    /// How many tokens the model was trained to see.
    pub fn window(&self) -> usize {
        self.llama.window
    }

    /// Writes the reply to `messages`, each a role and a text. `write` gets each piece, which may be
    /// empty, and says whether to go on.
    pub fn reply(
        &mut self,
        messages: &[(String, String)],
        sampling: &Sampling,
        write: &mut dyn FnMut(&str) -> bool,
    ) -> Result<Completion> {
        let prompt = self
            .tokenizer
            .encode(self.template.render(messages)?, false)
            .map_err(unsupported)?
            .get_ids()
            .to_vec();
        if prompt.len() + REPLY_ROOM > self.window() {
            return Err(Error::Overflow { window: self.window(), prompt: prompt.len() });
        }
        // The last token is always read anew, for the scores that follow it.
        let shared = self
            .llama
            .tokens
            .iter()
            .zip(&prompt)
            .take_while(|(cached, wanted)| cached == wanted)
            .count();
        let reused = shared.min(prompt.len().saturating_sub(1));
        self.llama.keep_first(reused);
        let mut scores = Vec::new();
        for step in prompt[reused..].chunks(STEP_TOKENS) {
            write("").then_some(()).ok_or(Error::Stopped)?;
            scores = self.llama.read(step)?;
        }
        let (mut reply, mut random, mut decoder) =
            (Vec::new(), fastrand::Rng::new(), self.tokenizer.decode_stream(true));
        let is_cut = loop {
            let token = sample::next(scores, &reply, sampling.temperature, &mut random);
            if self.stops.contains(&token) {
                break false;
            }
            reply.push(token);
            write(&decoder.step(token).map_err(unsupported)?.unwrap_or_default())
                .then_some(())
                .ok_or(Error::Stopped)?;
            if reply.len() >= sampling.max_tokens.min(self.llama.window - prompt.len()) {
                break true;
            }
            scores = self.llama.read(&[token])?;
        };
        Ok(Completion { prompt, reused, reply, is_cut })
    }
}
