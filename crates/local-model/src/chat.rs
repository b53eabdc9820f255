//! A chat model that keeps its attention cache from one reply to the next.

use crate::{
    error::{Error, NO_CHAT_TEMPLATE, Result, unsupported},
    gguf::Gguf,
    llama::Llama,
    locate,
    progress::{Watcher, report},
    sample,
    template::Template,
};
use tokenizers::Tokenizer;

/// A prompt is read in steps, between which it can be stopped.
const STEP_TOKENS: usize = 128;
/// The least room for a reply that makes a prompt worth reading.
const MIN_REPLY_TOKENS: usize = 16;

/// Gets each piece of a reply, and says whether to go on.
type Writer<'a> = &'a mut dyn FnMut(&str) -> bool;

/// How a reply's tokens are chosen. Start from the default, and set what you need.
#[derive(Clone, Debug)]
pub struct Sampling {
    /// At 0 each token is the likeliest. Higher values vary more.
    pub temperature: f32,
    pub max_tokens: usize,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 0.3, max_tokens: 1_024 }
    }
}

#[derive(Clone, Debug)]
pub struct Completion {
    /// The tokens of the messages, in the model's chat template.
    pub prompt: Vec<u32>,
    /// How many of the prompt's tokens were in the cache.
    pub reused: usize,
    /// The reply's tokens, without the one that ended it.
    pub reply: Vec<u32>,
    /// It ended at `max_tokens` or at the end of the window.
    pub is_cut: bool,
}

/// A loaded Llama model. What a prompt shares with the previous prompt and reply is not read again.
pub struct ChatModel {
    llama: Llama,
    tokenizer: Tokenizer,
    template: Template,
    stop_tokens: Vec<u32>,
}

impl ChatModel {
    /// `name` is a model on the Hugging Face hub, a GGUF file, or a folder of safetensors. The
    /// first time, it may be downloaded and quantised.
    pub fn load(name: &str, watcher: Watcher) -> Result<Self> {
        let path = locate::gguf(name, watcher)?;
        report(watcher, "Loading the model", 0, 0)?;

        let file = Gguf::open(&path)?;
        let (llama, tokenizer) = std::thread::scope(|scope| {
            scope.spawn(|| file.read_in());
            Ok::<_, Error>((Llama::load(&file)?, file.tokenizer()?))
        })?;

        let mut stop_tokens = Vec::new();
        let mut control_texts = Vec::new();
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            if token.special {
                stop_tokens.push(id);
                control_texts.push(token.content);
            }
        }
        if let Some(id) = file.token_id("eos") {
            stop_tokens.push(id);
        }

        let Some(source) = file.text("tokenizer.chat_template") else {
            return Err(unsupported(NO_CHAT_TEMPLATE));
        };
        let template = Template {
            source: source.to_owned(),
            bos: token_text(&file, &tokenizer, "bos"),
            eos: token_text(&file, &tokenizer, "eos"),
            control_texts,
        };
        Ok(Self { llama, tokenizer, template, stop_tokens })
    }

    /// How many tokens the model was trained to see.
    pub fn window(&self) -> usize {
        self.llama.window()
    }

    /// Writes the reply to `messages`, each a role and a text. `write` gets each piece, which may
    /// be empty, and says whether to go on.
    pub fn reply(
        &mut self,
        messages: &[(String, String)],
        sampling: &Sampling,
        write: &mut dyn FnMut(&str) -> bool,
    ) -> Result<Completion> {
        let prompt = self.encode(messages)?;
        if prompt.len() + MIN_REPLY_TOKENS > self.window() {
            return Err(Error::Overflow { window: self.window(), prompt: prompt.len() });
        }

        let reused = self.reusable_tokens(&prompt);
        self.llama.keep_first(reused);
        let mut scores = Vec::new();
        for step in prompt[reused..].chunks(STEP_TOKENS) {
            emit(write, "")?;
            scores = self.llama.read(step)?;
        }

        let mut completion = Completion { prompt, reused, reply: Vec::new(), is_cut: false };
        self.generate(&mut completion, scores, sampling, write)?;
        Ok(completion)
    }

    fn encode(&self, messages: &[(String, String)]) -> Result<Vec<u32>> {
        let text = self.template.render(messages)?;
        // The template has written the special tokens already.
        let add_special_tokens = false;
        let encoding = self.tokenizer.encode(text, add_special_tokens).map_err(unsupported)?;
        Ok(encoding.get_ids().to_vec())
    }

    fn reusable_tokens(&self, prompt: &[u32]) -> usize {
        let pairs = self.llama.cached_tokens().iter().zip(prompt);
        let shared = pairs.take_while(|(cached, wanted)| cached == wanted).count();
        // The last token is always read anew, for the scores that follow it.
        shared.min(prompt.len().saturating_sub(1))
    }

    /// Fills in the reply, starting from the scores that follow the prompt.
    fn generate(
        &mut self,
        completion: &mut Completion,
        mut scores: Vec<f32>,
        sampling: &Sampling,
        write: Writer,
    ) -> Result<()> {
        let max_tokens = sampling.max_tokens.min(self.window() - completion.prompt.len());
        let mut random = fastrand::Rng::new();
        let skip_special_tokens = true;
        let mut decoder = self.tokenizer.decode_stream(skip_special_tokens);

        loop {
            let token = sample::next(scores, &completion.reply, sampling.temperature, &mut random);
            if self.stop_tokens.contains(&token) {
                return Ok(());
            }
            completion.reply.push(token);

            let piece = decoder.step(token).map_err(unsupported)?;
            emit(write, &piece.unwrap_or_default())?;

            if completion.reply.len() >= max_tokens {
                completion.is_cut = true;
                return Ok(());
            }
            scores = self.llama.read(&[token])?;
        }
    }
}

/// The text of a token such as `bos`, or nothing if the model has none.
fn token_text(file: &Gguf, tokenizer: &Tokenizer, name: &str) -> String {
    let Some(id) = file.token_id(name) else { return String::new() };
    tokenizer.id_to_token(id).unwrap_or_default()
}

/// Fails if the writer says to stop.
fn emit(write: Writer, piece: &str) -> Result<()> {
    let should_go_on = write(piece);
    if !should_go_on {
        return Err(Error::Stopped);
    }
    Ok(())
}
