//! The first run: asks for a key, a URL or the built-in model, and saves the choice.

use crate::screen::{Screen, masked_input};
use anyhow::Result;
use chatbot_engine::Engine;
use chatbot_models::{Provider, built_in_label};

const MENU: &str = "No model is set up yet. Paste a key or a URL, or type a number:
  1. An OpenAI API key. It is hidden as you type.
  2. The URL of an OpenAI-compatible server, such as http://localhost:11434/v1";
const BUILT_IN_CHOICE: &str = "  3. The built-in model. It is private and free, but small: \
    it often gets things wrong, and uses no tools.
     It downloads 1 to 3.5 GB once, and needs about 3 GB of memory.";
const HAS_BUILT_IN_MODEL: bool = cfg!(feature = "local");

struct Setting {
    name: &'static str,
    value: String,
}

/// Says whether anything was saved.
pub(super) async fn run(screen: &Screen, engine: &Engine) -> Result<bool> {
    let Some(Setting { name, value }) = ask(screen).await? else {
        return Ok(false);
    };
    let path = engine.save_setting(name, &value)?;
    screen.tell(&format!("Saved as {name} in {}, which only you can read.", path.display()));
    Ok(true)
}

/// `None` if the user gives up.
async fn ask(screen: &Screen) -> Result<Option<Setting>> {
    screen.tell(MENU);
    if HAS_BUILT_IN_MODEL {
        screen.tell(BUILT_IN_CHOICE);
    }

    let mut prompt = "Your choice: ";
    while let Some(line) = masked_input::read(prompt).await? {
        let answer = line.trim().trim_matches(['"', '\'']);
        match answer {
            "1" => prompt = "API key: ",
            "2" => prompt = "URL: ",
            "3" | "local" if HAS_BUILT_IN_MODEL => {
                return Ok(Some(Setting { name: "OPENAI_MODEL", value: built_in_label(None) }));
            }
            slip if slip.len() <= 1 => {}
            pasted => match url_or_key(pasted) {
                Ok(setting) => return Ok(Some(setting)),
                Err(error) => screen.warn(&error.to_string()),
            },
        }
    }
    Ok(None)
}

fn url_or_key(pasted: &str) -> Result<Setting> {
    let value = pasted.to_owned();
    if pasted.contains([':', '/']) {
        Provider::new("", pasted, None, "")?;
        return Ok(Setting { name: "OPENAI_BASE_URL", value });
    }
    Provider::new("", "https://api.openai.com", Some(value.clone()), "the key")?;
    Ok(Setting { name: "OPENAI_API_KEY", value })
}
