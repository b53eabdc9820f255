//! The first run: offers what it finds, asks for a key, a URL or a choice, and saves that.

use crate::screen::{Screen, masked_input};
use anyhow::Result;
use chatbot_engine::{Engine, ErrorKind, FoundModel};
use chatbot_models::{Provider, built_in_label};
use std::path::PathBuf;

const MENU: &str = "No model is set up yet. Paste a key or a URL, or type a number:
  1. An API key of OpenAI, Anthropic, Gemini, OpenRouter or Groq. It is hidden as you type.
  2. The URL of an OpenAI-compatible server, such as http://localhost:11434/v1";
const BUILT_IN_CHOICE: &str = "  3. The built-in model. It is private and free, but small: \
    it often gets things wrong, and uses no tools.
     It downloads 1 to 3.5 GB once, and needs about 3 GB of memory.";
const HAS_BUILT_IN_MODEL: bool = cfg!(feature = "local");
const FIRST_FOUND_NUMBER: usize = 4;

enum Choice {
    Key(String),
    Url(String),
    Model(String),
}

/// Says whether anything was saved.
pub(super) async fn run(screen: &Screen, engine: &Engine) -> Result<bool> {
    let found = engine.find_models().await;
    screen.tell(MENU);
    if HAS_BUILT_IN_MODEL {
        screen.tell(BUILT_IN_CHOICE);
    }
    for (number, FoundModel { label, reason, .. }) in (FIRST_FOUND_NUMBER..).zip(&found) {
        screen.tell(&format!("  {number}. {label}, since {reason}."));
    }

    while let Some(choice) = ask(&found).await? {
        match try_and_save(screen, engine, choice).await {
            Ok((name, path)) => {
                screen.tell(&format!(
                    "Saved as {name} in {}, which only you can read.",
                    path.display()
                ));
                return Ok(true);
            }
            Err(error) => screen.warn(&format!("nothing was saved: {error}")),
        }
    }
    Ok(false)
}

/// `None` if the user gives up.
async fn ask(found: &[FoundModel]) -> Result<Option<Choice>> {
    let mut prompt = "Your choice: ";
    while let Some(line) = masked_input::read(prompt).await? {
        let answer = line.trim().trim_matches(['"', '\'']);
        let mut numbered = (FIRST_FOUND_NUMBER..).zip(found);
        if let Some((_, model)) = numbered.find(|(number, _)| number.to_string() == answer) {
            return Ok(Some(Choice::Model(model.label.clone())));
        }
        match answer {
            "1" => prompt = "API key: ",
            "2" => prompt = "URL: ",
            "3" | "local" if HAS_BUILT_IN_MODEL => {
                return Ok(Some(Choice::Model(built_in_label(None))));
            }
            slip if slip.len() <= 2 => {}
            url if url.contains([':', '/']) => return Ok(Some(Choice::Url(url.to_owned()))),
            key => return Ok(Some(Choice::Key(key.to_owned()))),
        }
    }
    Ok(None)
}

/// Returns the variable's name and the file's path.
async fn try_and_save(
    screen: &Screen,
    engine: &Engine,
    choice: Choice,
) -> Result<(&'static str, PathBuf)> {
    match choice {
        Choice::Url(url) => {
            Provider::new("", &url, None, "")?;
            Ok(("OPENAI_BASE_URL", engine.save_setting("OPENAI_BASE_URL", &url)?))
        }
        Choice::Key(key) => {
            check_trial(screen, engine.try_key(&key).await)?;
            Ok(engine.save_key(&key)?)
        }
        Choice::Model(label) => {
            check_trial(screen, engine.try_key_of(&label).await)?;
            Ok(engine.save_model(&label)?)
        }
    }
}

/// A provider that is out of reach says nothing against the key.
fn check_trial(screen: &Screen, trial: Result<(), chatbot_engine::Error>) -> Result<()> {
    match trial {
        Err(error) if error.kind() == ErrorKind::Configuration => return Err(error.into()),
        Err(error) => screen.warn(&format!("the key could not be tried: {error}")),
        Ok(()) => {}
    }
    Ok(())
}
