//! The settings that a new chat would have, and where each comes from.

use crate::{
    chat::ChatOptions,
    config::{Agent, Recall},
    engine::Engine,
    error::Result,
    notice::Notice,
};
use chatbot_models::{Model, WindowSource, default_model};
use serde::Serialize;
use serde_json::{Value, json};
use session_core::noticing::Learn;

const FLAG: &str = "a flag";
const AGENT: &str = "the agent";
const FILE: &str = "config.json";
const DEFAULT: &str = "the default";
const CATALOGUE: &str = "our catalogue";

/// One setting. It holds no secret.
#[derive(Clone, Debug, PartialEq)]
pub struct SettingInForce {
    /// Its key in `config.json`, where it has one.
    pub name: &'static str,
    /// Null where it is left to the provider, or is not known.
    pub value: Value,
    /// Where it comes from, or why it has no value.
    pub source: Notice,
}

impl SettingInForce {
    /// For a setting of the front end's own.
    pub fn new(name: &'static str, value: impl Serialize, source: impl Into<Notice>) -> Self {
        Self { name, value: json!(value), source: source.into() }
    }
}

/// The first that is set of a flag's value, the agent's and the file's.
fn first_set<T: Serialize>(
    name: &'static str,
    values: [Option<T>; 3],
    usual: impl Serialize,
) -> SettingInForce {
    let mut sources = values.into_iter().zip([FLAG, AGENT, FILE]);
    match sources.find(|(value, _)| value.is_some()) {
        Some((value, source)) => SettingInForce::new(name, value, source),
        None => SettingInForce::new(name, usual, DEFAULT),
    }
}

impl Engine {
    /// The label of the model that a new chat with these options would have.
    pub fn model_label(&self, options: &ChatOptions) -> Result<String> {
        Ok(self.label_and_source(options, &self.agent_of(options)?).0)
    }

    /// What a new chat with these options would be set to. It sends nothing, so a provider's own
    /// report on the model is not in it.
    pub fn settings_in_force(&self, options: &ChatOptions) -> Result<Vec<SettingInForce>> {
        let agent = self.agent_of(options)?;
        let file = &self.config().defaults;
        let (label, source) = self.label_and_source(options, &agent);
        let mut settings = vec![SettingInForce::new("model", &label, source)];
        let model = self.model(&label);
        match &model {
            Ok(model) => settings.extend(self.settings_of(model, options)),
            Err(error) => settings.push(SettingInForce::new("endpoint", (), error)),
        }

        let layers = [&options.sampling, &agent.sampling, &file.sampling];
        let limits = options.limits.or(file.limits);
        let time = limits.time(self.model_options().stall_timeout).as_secs();
        settings.extend([
            first_set("agent", [options.agent.as_ref(), None, None], ()),
            first_set("recall", [options.recall, agent.recall, file.recall], Recall::default()),
            match self.config().learn_variable {
                Some(learn) => SettingInForce::new("learn", learn, "CHATBOT_LEARN"),
                None => first_set("learn", [None, agent.learn, file.learn], Learn::default()),
            },
            first_set("web", [options.web, agent.web, file.web], false),
            first_set("transcription", [None, None, file.transcription.as_ref()], ()),
            first_set("temperature", layers.map(|layer| layer.temperature), ()),
            first_set("maxTokens", layers.map(|layer| layer.max_tokens), ()),
            first_set("reasoningEffort", layers.map(|layer| layer.reasoning_effort.as_ref()), ()),
            first_set("showReasoning", layers.map(|layer| layer.show_reasoning), ()),
            first_set(
                "maxCalls",
                [options.limits.max_calls, None, file.limits.max_calls],
                limits.calls(),
            ),
            first_set("maxTime", [options.limits.max_time, None, file.limits.max_time], time),
        ]);
        Ok(settings)
    }

    fn agent_of(&self, options: &ChatOptions) -> Result<Agent> {
        match &options.agent {
            Some(name) => self.config().agent(name).cloned(),
            None => Ok(Agent::default()),
        }
    }

    fn label_and_source(&self, options: &ChatOptions, agent: &Agent) -> (String, String) {
        let providers = self.providers();
        let variable_source = providers.settings.source_of("OPENAI_MODEL").unwrap_or_default();
        let chosen = [
            (options.model.clone(), FLAG),
            (agent.model.clone(), AGENT),
            (providers.settings.get("OPENAI_MODEL"), &variable_source),
            (self.config().defaults.model.clone(), FILE),
        ];
        let first =
            chosen.into_iter().find_map(|(label, source)| Some((label?, source.to_owned())));
        first.unwrap_or_else(|| (default_model(&providers).to_owned(), DEFAULT.to_owned()))
    }

    fn settings_of(&self, model: &Model, options: &ChatOptions) -> Vec<SettingInForce> {
        let facts = model.facts();
        let window = model.window();
        let window_source = match window.source {
            WindowSource::Chosen if self.model_options().context_tokens.is_some() => FLAG.into(),
            WindowSource::Chosen => FILE.into(),
            source => Notice::from(source),
        };
        let file = self.config().defaults.limits;
        let compaction = options.limits.or(file).compaction_tokens(window).min(window.tokens);

        let mut settings = self.connection_of(model);
        settings.extend([
            SettingInForce::new("api", facts.api, CATALOGUE),
            SettingInForce::new("contextTokens", window.tokens, window_source),
            first_set("compactAt", [options.limits.compact_at, None, file.compact_at], compaction),
            SettingInForce::new("outputTokens", facts.output_tokens, CATALOGUE),
            SettingInForce::new("images", facts.images, CATALOGUE),
            SettingInForce::new("pdfs", facts.pdfs, CATALOGUE),
            SettingInForce::new("tools", facts.tools, CATALOGUE),
            SettingInForce::new("price", facts.price, CATALOGUE),
            SettingInForce::new(
                "learnt",
                model.learned_limits(),
                "earlier runs, in state/models.json",
            ),
        ]);
        let configured = json!(model.configured_facts());
        for setting in &mut settings {
            if setting.source.text == CATALOGUE && configured.get(setting.name).is_some() {
                setting.source = FILE.into();
            } else if setting.source.text == CATALOGUE && setting.value.is_null() {
                setting.source = "not known".into();
            }
        }
        settings
    }

    fn connection_of(&self, model: &Model) -> Vec<SettingInForce> {
        let Some(provider) = model.provider() else {
            return vec![SettingInForce::new("endpoint", model.address(), "the model's name")];
        };
        let providers = self.providers();
        let endpoint_source = match provider.name.as_str() {
            "" if providers.base_url_flag.is_some() => FLAG.to_owned(),
            "" => providers.settings.source_of("OPENAI_BASE_URL").unwrap_or(DEFAULT.to_owned()),
            name if self.config().providers.contains_key(name) => FILE.to_owned(),
            _ => "the model's name".to_owned(),
        };
        let key = if provider.has_key() {
            let source = providers.settings.source_of(&provider.key_variable);
            SettingInForce::new("key", "set", source.unwrap_or(FILE.to_owned()))
        } else {
            SettingInForce::new("key", (), DEFAULT)
        };
        vec![SettingInForce::new("endpoint", model.address(), endpoint_source), key]
    }
}
