//! The dialog in which a model is picked.

use super::{
    frame::{Page, dialog},
    words,
};
use crate::{failure::Result, visitor::Visitor};
use askama::Template;
use chatbot_models::{BuiltInOffer, ListedModel, built_in_offers};

#[derive(Template)]
#[template(path = "models.html")]
struct Picker {
    models: Vec<ListedModel>,
    built_in: Vec<BuiltInOffer>,
    /// The label of the one that new chats use.
    usual: String,
}

pub(super) async fn picker(visitor: Visitor) -> Result<Page> {
    let mut models = visitor.site.models().await;
    let usual = visitor.site.default_model(visitor.transcripts());
    if let Ok(usual) = &usual
        && !(usual.is_built_in() && visitor.is_operator())
    {
        models.retain(|model| model.name != usual.label());
        models.insert(0, ListedModel { name: usual.label().to_owned(), facts: usual.facts() });
    }
    let built_in = if visitor.is_operator() { built_in_offers() } else { Vec::new() };
    let usual = usual.map(|model| model.label().to_owned()).unwrap_or_default();
    dialog(&visitor, "Choose a model", &Picker { models, built_in, usual }).await
}

fn facts_of(model: &ListedModel) -> String {
    let facts = &model.facts;
    let known = [
        facts
            .context_tokens
            .map(|tokens| format!("Reads {} at once", words::counted(&tokens, "token", "tokens"))),
        (facts.images == Some(true)).then(|| "Sees images".to_owned()),
        facts.price.map(|price| {
            format!("${:.2} in and ${:.2} out for a million tokens", price.input, price.output)
        }),
    ];
    Vec::from_iter(known.into_iter().flatten()).join(" · ")
}
