//! The first run: offers what it finds, asks for a key, a URL or a choice, and saves that.

use crate::screen::{Screen, advice, masked_input};
use anyhow::Result;
use chatbot_engine::{Engine, ErrorKind, FoundModel, ModelChoice, Notice, SavedChoice};
use chatbot_models::{BuiltInOffer, built_in_name, built_in_offers};

const MENU: &str = "No model is set up yet. Paste a key or a URL, or type a number:
  1. An API key of OpenAI, Anthropic, Gemini, OpenRouter or Groq. It is hidden as you type.
  2. The URL of an OpenAI-compatible server, such as http://localhost:11434/v1";
const BUILT_IN_NOTE: &str =
    "A built-in model is private and free, but small: it often gets things wrong.";
const FIRST_MODEL_NUMBER: usize = 3;

/// A numbered line of the menu.
struct Offer {
    label: String,
    words: String,
}

/// The default built-in model, those that were found, and the other built-in one.
async fn offers(engine: &Engine) -> Vec<Offer> {
    let mut built_in =
        built_in_offers().into_iter().map(|BuiltInOffer { label, description }| Offer {
            label,
            words: format!("A built-in model. {}", description.replace(". ", ".\n     ")),
        });
    let found = engine.find_models().await.into_iter();
    let found = found.map(|FoundModel { label, reason }| Offer {
        words: format!("{label}, since {reason}."),
        label,
    });

    built_in.next().into_iter().chain(found).chain(built_in).collect()
}

fn is_built_in(offer: &Offer) -> bool {
    built_in_name(&offer.label).is_some()
}

/// Says whether anything was saved.
pub(super) async fn run(screen: &Screen, engine: &Engine) -> Result<bool> {
    let offers = offers(engine).await;
    screen.tell(MENU);
    for (number, offer) in (FIRST_MODEL_NUMBER..).zip(&offers) {
        screen.tell(&format!("  {number}. {}", offer.words));
    }
    if offers.iter().any(is_built_in) {
        screen.tell(BUILT_IN_NOTE);
    }

    while let Some(choice) = ask(&offers).await? {
        let mut saved = engine.set_up(&choice).await;
        if saved.as_ref().is_err_and(|error| error.kind() == ErrorKind::UnknownKey)
            && let ModelChoice::Key { key, .. } = choice
        {
            let Some(choice) = ask_whose(screen, key).await? else { break };
            saved = engine.set_up(&choice).await;
        }

        match saved {
            Ok(SavedChoice { name, path, warning, model }) => {
                if let Some(warning) = warning {
                    screen.warn(&warning);
                }
                screen.tell(&format!(
                    "Saved as {name} in {}, which only you can read.",
                    path.display()
                ));
                if let Some(model) = model {
                    screen.tell(&format!("You will chat with {model}; /model chooses another."));
                }
                return Ok(true);
            }
            Err(error) => {
                screen.warn(&advice::word(Notice::because_of("nothing was saved", &error)))
            }
        }
    }
    Ok(false)
}

/// `None` if the user gives up.
async fn ask_whose(screen: &Screen, key: String) -> Result<Option<ModelChoice>> {
    let issuers = Engine::key_issuers();
    screen
        .tell("Whose key is this? It has been sent nowhere. Type a number, or your server's URL:");
    for (number, name) in (1..).zip(&issuers) {
        screen.tell(&format!("  {number}. {name}"));
    }

    while let Some(line) = masked_input::read("Its provider: ").await? {
        let answer = line.trim();
        let is_meant = |(number, name): &(usize, &&str)| {
            number.to_string() == answer || name.eq_ignore_ascii_case(answer)
        };
        if let Some((_, name)) = (1..).zip(&issuers).find(is_meant) {
            return Ok(Some(ModelChoice::Key { key, issuer: Some((*name).to_owned()) }));
        }
        if answer.contains("://") {
            return Ok(Some(ModelChoice::Server { url: answer.to_owned(), key: Some(key) }));
        }
    }
    Ok(None)
}

/// `None` if the user gives up.
async fn ask(offers: &[Offer]) -> Result<Option<ModelChoice>> {
    let mut prompt = "Your choice: ";
    while let Some(line) = masked_input::read(prompt).await? {
        let answer = line.trim().trim_matches(['"', '\'']);
        let is_meant = |(number, offer): &(usize, &Offer)| {
            number.to_string() == answer || (answer == "local" && is_built_in(offer))
        };
        if let Some((_, offer)) = (FIRST_MODEL_NUMBER..).zip(offers).find(is_meant) {
            return Ok(Some(ModelChoice::Model(offer.label.clone())));
        }
        match answer {
            "1" => prompt = "API key: ",
            "2" => prompt = "URL: ",
            slip if slip.len() <= 2 => {}
            url if url.contains([':', '/']) => {
                return Ok(Some(ModelChoice::Server { url: url.to_owned(), key: None }));
            }
            key => return Ok(Some(ModelChoice::Key { key: key.to_owned(), issuer: None })),
        }
    }
    Ok(None)
}
