//! The first run: asks for a key, a URL or the built-in model, and saves the choice.

use crate::{
    model::{Provider, built_in_label},
    screen::Screen,
};
use anyhow::Result;
use chatbot_env::Settings;
use rustyline::{
    ColorMode, Editor,
    highlight::{CmdKind, Highlighter},
    history::DefaultHistory,
};
use std::borrow::Cow;

/// Shows stars for anything that could be a key.
struct Mask;

fn is_public(text: &str) -> bool {
    text.len() <= 1
        || ["http://", "https://", "local"]
            .iter()
            .any(|start| start.starts_with(text) || text.starts_with(start))
}

impl Highlighter for Mask {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        if is_public(line) { line.into() } else { "*".repeat(line.chars().count()).into() }
    }

    fn highlight_char(&self, _: &str, _: usize, _: CmdKind) -> bool {
        true
    }
}

impl rustyline::completion::Completer for Mask {
    type Candidate = String;
}
impl rustyline::hint::Hinter for Mask {
    type Hint = String;
}
impl rustyline::validate::Validator for Mask {}
impl rustyline::Helper for Mask {}

async fn read_hidden(prompt: &'static str) -> Result<Option<String>> {
    let read = move || {
        // A terminal that rustyline cannot drive echoes by itself.
        let _hidden = crate::screen::terminal::Settings::without_echo();
        let config = rustyline::Config::builder()
            .color_mode(ColorMode::Forced)
            .behavior(rustyline::Behavior::PreferTerm)
            .build();
        let mut editor = Editor::<Mask, DefaultHistory>::with_config(config)?;
        editor.set_helper(Some(Mask));
        editor.readline(prompt)
    };
    Ok(tokio::task::spawn_blocking(read)
        .await?
        .ok()
        .map(|answer| answer.trim().trim_matches(['"', '\'']).to_owned()))
}

/// Says whether anything was saved.
pub(super) async fn run(screen: &Screen, settings: &mut Settings) -> Result<bool> {
    screen.tell("No model is set up yet. Paste a key or a URL, or type a number:");
    screen.tell("  1. An OpenAI API key. It is hidden as you type.");
    screen.tell("  2. The URL of an OpenAI-compatible server, such as http://localhost:11434/v1");
    if cfg!(feature = "local") {
        screen.tell("  3. The built-in model. It is private and free, but small: it often gets things wrong, and uses no tools.");
        screen.tell("     It downloads 1 to 3.5 GB once, and needs about 3 GB of memory.");
    }
    let mut prompt = "Your choice: ";
    loop {
        let Some(mut answer) = read_hidden(prompt).await? else { return Ok(false) };
        let (name, checked) = match answer.as_str() {
            "3" | "local" if cfg!(feature = "local") => {
                answer = built_in_label(None);
                ("OPENAI_MODEL", Ok(()))
            }
            choice if choice.len() <= 1 => {
                prompt = [("1", "API key: "), ("2", "URL: ")]
                    .into_iter()
                    .find(|(number, _)| *number == choice)
                    .map_or(prompt, |(_, next)| next);
                continue;
            }
            url if url.contains([':', '/']) => {
                ("OPENAI_BASE_URL", Provider::new("", url, None, "").map(drop))
            }
            key => (
                "OPENAI_API_KEY",
                Provider::new("", "https://api.openai.com", Some(key.to_owned()), "the key")
                    .map(drop),
            ),
        };
        match checked {
            Ok(()) => {
                let path = settings.save(name, &answer)?;
                screen.tell(&format!(
                    "Saved as {name} in {}, which only you can read.",
                    path.display()
                ));
                return Ok(true);
            }
            Err(error) => screen.warn(&error.to_string()),
        }
    }
}
