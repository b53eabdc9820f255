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
}

pub(super) async fn picker(visitor: Visitor) -> Result<Page> {
    let mut models = visitor.site.models().await;
    if let Ok(usual) = visitor.site.default_model(visitor.transcripts())
        && !(usual.is_built_in() && visitor.is_operator())
    {
        models.retain(|model| model.name != usual.label());
        models.insert(0, ListedModel { name: usual.label().to_owned(), facts: usual.facts() });
    }
    let built_in = if visitor.is_operator() { built_in_offers() } else { Vec::new() };
    dialog(&visitor, "Choose a model", &Picker { models, built_in }).await
}

fn facts_of(model: &ListedModel) -> String {
    let facts = &model.facts;
    let known = [
        facts
            .context_tokens
            .map(|tokens| format!("Reads {}", words::counted(&tokens, "token", "tokens"))),
        (facts.images == Some(true)).then(|| "Sees images".to_owned()),
        facts.price.map(|price| {
            format!("${:.2} in and ${:.2} out for a million", price.input, price.output)
        }),
    ];
    Vec::from_iter(known.into_iter().flatten()).join(" · ")
}
