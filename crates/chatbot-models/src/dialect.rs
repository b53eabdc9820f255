//! Who a request is for: one model's format, facts and learned limits, as they stand for one attempt.

use crate::{
    dialogue::{Abilities, LaterSystem},
    learned_limits::{LearnedLimit, LearnedLimits},
    prompt::{Prompt, PromptMessage},
    providers::{Api, ModelFacts},
    quirk::Quirk,
};
use session_core::ProviderFields;

#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub model: String,
    /// The provider's, with no secret.
    pub address: String,
    pub api: Api,
    /// The user chose the format, so no error changes it.
    pub is_api_configured: bool,
    pub facts: ModelFacts,
    /// The provider's own limit, and not a smaller one that was chosen or guessed.
    pub true_window: Option<usize>,
    /// Those that are known without an error.
    pub quirks: Vec<Quirk>,
    pub learned_limits: LearnedLimits,
}

impl Dialect {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk) || self.learned_limits.contains(&LearnedLimit::Quirk(quirk))
    }

    /// A model that is offered no tool is told of earlier calls in words, so that it makes none.
    pub fn abilities(&self, prompt: &Prompt) -> Abilities {
        let later_system = match self.api {
            _ if self.has(Quirk::NoSystemRole) || self.has(Quirk::NoLaterSystem) => {
                LaterSystem::Nowhere
            }
            Api::Chat | Api::Responses => LaterSystem::Anywhere,
            Api::Anthropic if self.facts.later_system == Some(true) => LaterSystem::BeforeReply,
            Api::Anthropic => LaterSystem::Nowhere,
        };
        Abilities {
            system_role: !self.has(Quirk::NoSystemRole),
            later_system,
            tools: !prompt.tools.is_empty(),
            images_in_results: self.api != Api::Chat,
        }
    }

    /// Marks the fields that only this provider gets back, and only in this format.
    pub fn fields_owner(&self) -> String {
        match self.api {
            Api::Chat => self.address.clone(),
            api => format!("{} {api}", self.address),
        }
    }

    pub fn fields_to_return<'m>(&self, message: &'m PromptMessage) -> Option<&'m ProviderFields> {
        let fields = message.provider_fields.as_deref()?;
        let is_wanted =
            fields.provider == self.fields_owner() && !self.has(Quirk::NoProviderFields);
        is_wanted.then_some(fields)
    }

    /// A server at "here" that takes everything but what `quirks` say.
    #[cfg(test)]
    pub fn for_test(api: Api, quirks: &[Quirk]) -> Self {
        Self {
            model: "m".into(),
            address: "here".into(),
            api,
            is_api_configured: false,
            facts: ModelFacts::default(),
            true_window: None,
            quirks: quirks.to_vec(),
            learned_limits: LearnedLimits::default(),
        }
    }
}
