//! The providers that are set up: listing, trying, adding and removing them, and choosing a model.

use super::{
    first_model::{DEFAULT_ENDPOINT, MODEL_VARIABLE, is_worth_offering},
    secrets::{PlainHttp, check_secret, invalid, plain_name, variable_prefix},
};
use crate::{
    engine::Engine,
    error::{Error, ErrorKind, Result},
};
use chatbot_env::{OPENAI_URL, Settings};
use chatbot_models::{
    CancellationToken, ListedModel, Model, Prompt, PromptMessage, Provider, ReplyEnding, Request,
    Retries, Sampling, built_in_name, providers::KnownProvider,
};
use futures::future::join_all;
use serde_json::{Value, json};
use session_core::Role;
use std::{num::NonZeroU32, time::Duration};
use tokio::time::timeout;

const LISTING_TIME: Duration = Duration::from_secs(5);
/// A server on the user's machine may have to load its model first.
const TRIAL_TIME: Duration = Duration::from_secs(120);
/// The least that every format takes.
const TRIAL_TOKENS: u32 = 16;
const SECRET_KIND: &str = "PROVIDER";
const NOT_OURS: &str =
    "that was given to this program when it was started, so it can only be changed there";

/// A provider that has a key or an address.
#[derive(Clone, Debug)]
pub struct ConnectedProvider {
    /// What precedes the colon in its models' labels.
    pub name: String,
    /// Where it is, with no secret. It is empty if its entry cannot be used.
    pub address: String,
    /// It is in the home's files, and not only in the environment.
    pub is_removable: bool,
}

/// What a user gives to add a provider.
#[derive(Clone, Default)]
pub struct NewProvider {
    /// The address of an OpenAI-compatible server. Without one, it is the issuer of the key.
    pub url: Option<String>,
    /// What to call that server. By default, after its address.
    pub name: Option<String>,
    /// Its key.
    pub key: Option<String>,
    /// One of [`Engine::key_issuers`]. Without it, the key's shape must tell.
    pub issuer: Option<String>,
    /// The model that new chats then use. By default, one of its own.
    pub model: Option<String>,
    /// Whether the key may go to an `http://` address on another machine.
    pub plain_http: PlainHttp,
}

type Variables = Vec<(String, Option<String>)>;

impl Engine {
    /// Nothing is sent to any of them.
    pub fn connected_providers(&self) -> Vec<ConnectedProvider> {
        let config = self.config();
        let has_key = |known: &&KnownProvider| self.setting(known.key_variable).is_some();
        let mut names =
            Vec::from_iter(KnownProvider::all().iter().filter(has_key).map(|known| known.name));
        if self.provider_named(DEFAULT_ENDPOINT).is_ok() {
            names.insert(0, DEFAULT_ENDPOINT);
        }
        let label = self.model_label(&Default::default()).unwrap_or_default();
        let in_use = label.split_once(':').and_then(|(name, _)| KnownProvider::named(name));
        for name in
            config.providers.keys().map(String::as_str).chain(in_use.map(|known| known.name))
        {
            if !names.contains(&name) {
                names.push(name);
            }
        }

        let describe = |name: &str| ConnectedProvider {
            name: name.to_owned(),
            address: self.provider_named(name).map(|server| server.address()).unwrap_or_default(),
            is_removable: config.providers.contains_key(name)
                || !self.removal_of_provider(name).is_empty(),
        };
        names.into_iter().map(describe).collect()
    }

    /// Asks a provider for its models, which costs nothing and shows whether it works.
    pub async fn try_provider(&self, name: &str) -> Result<Vec<ListedModel>> {
        let server = self.provider_named(name)?;
        // It lists its models for anyone.
        if name == "openrouter" {
            server.try_key().await?;
        }
        chat_models_at(&server).await
    }

    /// The chat models of all providers that answer soon.
    pub async fn available_models(&self) -> Vec<ListedModel> {
        let listings = self
            .connected_providers()
            .into_iter()
            .map(async |provider| chat_models_at(&*self.provider_named(&provider.name)?).await);
        let mut models = Vec::from_iter(join_all(listings).await.into_iter().flatten().flatten());
        for model in &mut models {
            // A name with a colon keeps its prefix, or `mistral:7b` would be asked for at Mistral.
            if let Some((DEFAULT_ENDPOINT, name)) = model.name.split_once(':')
                && !name.contains(':')
            {
                model.name = name.to_owned();
            }
        }
        models
    }

    /// Has one of its models answer, and then saves all of it. Otherwise nothing is saved. Returns the
    /// label of that model, which new chats use from now on.
    pub async fn add_provider(&self, new: &NewProvider) -> Result<String> {
        new.key.as_deref().map_or(Ok(()), check_secret)?;
        match (&new.url, &new.key) {
            (Some(url), _) => self.add_own_server(url, new).await,
            (None, Some(key)) => self.add_hosted(key, new).await,
            (None, None) => Err(invalid("give a key, or the address of a server")),
        }
    }

    /// Makes it the model of new chats. One that its provider does not list must answer first.
    pub async fn choose_model(&self, label: &str) -> Result<()> {
        if label.trim().is_empty() {
            return Err(invalid("choose a model first"));
        }
        let model = self.model(label)?;
        if built_in_name(label).is_none() {
            let listed = chat_models_at(&model).await.unwrap_or_default();
            if !listed.iter().any(|listed| listed.name == label) {
                try_reply(&model).await?;
            }
        }
        self.save_provider(Vec::new(), None, label)
    }

    /// Whether the environment or the working folder names the model, so that choosing one has no effect.
    pub fn has_fixed_model(&self) -> bool {
        let saved = self.providers().settings.saved(MODEL_VARIABLE);
        self.setting(MODEL_VARIABLE).is_some_and(|label| Some(label) != saved)
    }

    /// Removes its entry and its key. New chats that would have used it need another model.
    pub fn remove_provider(&self, name: &str) -> Result<()> {
        let mut variables = self.removal_of_provider(name);
        if variables.is_empty() && !self.config().providers.contains_key(name) {
            return Err(invalid(NOT_OURS));
        }
        let is_its = |label: &Option<String>| {
            let provider = label.as_deref().and_then(|label| self.model(label).ok());
            let provider = provider.and_then(|model| Some(model.provider()?.name.clone()));
            provider.is_some_and(|own| own == name || (own.is_empty() && name == DEFAULT_ENDPOINT))
        };
        let mut changes = vec![(vec!["providers", name], Value::Null)];
        if is_its(&self.config().defaults.model) {
            changes.push((vec!["model"], Value::Null));
        }
        if is_its(&self.setting(MODEL_VARIABLE)) {
            variables.push((MODEL_VARIABLE.to_owned(), None));
        }
        self.save_secrets(&variables, || self.save_entries(&changes))
    }

    async fn add_hosted(&self, key: &str, new: &NewProvider) -> Result<String> {
        let (issuer, provider) = self.provider_of_key(key, new.issuer.as_deref())?;
        let known = KnownProvider::named(issuer);
        let usual = known.map_or(Some(chatbot_models::OPENAI_MODEL), |known| known.first_model);
        let name = new.model.as_deref().or(usual).unwrap_or_default();
        let model = Model::at_provider(provider, name, &self.model_options())?;
        model.try_key().await?;
        try_reply(&model).await?;

        let variables = match known {
            Some(known) => vec![(known.key_variable.to_owned(), Some(key.to_owned()))],
            None => owned(Settings::endpoint_variables(None, Some(key))),
        };
        let label = known.map_or(name.to_owned(), |known| format!("{}:{name}", known.name));
        self.save_provider(variables, None, &label)?;
        Ok(label)
    }

    async fn add_own_server(&self, typed_url: &str, new: &NewProvider) -> Result<String> {
        let url = typed_url.trim_end_matches('/').trim_end_matches("/chat/completions");
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        if new.key.is_some() {
            new.plain_http.check(&url)?;
        }
        let name = self.name_for_server(&url, new.name.as_deref())?;

        let mut tried = self.try_server(&name, &url, new).await.map(|model| (url.clone(), model));
        if tried.is_err() && !url.ends_with("/v1") && !url.contains('?') {
            let url = format!("{url}/v1");
            tried = self.try_server(&name, &url, new).await.map(|model| (url, model));
        }
        let (url, model) = tried?;

        let variable = variable_prefix(SECRET_KIND, &name) + "KEY";
        let mut entry = json!({"baseUrl": url});
        if new.key.is_some() {
            entry["apiKey"] = format!("${{{variable}}}").into();
        }
        let label = format!("{name}:{model}");
        self.save_provider(vec![(variable, new.key.clone())], Some((&name, entry)), &label)?;
        Ok(label)
    }

    /// Adding a server again changes its key. Another address never takes over a name, and its chats.
    fn name_for_server(&self, url: &str, given: Option<&str>) -> Result<String> {
        let is_at = |address: &str| address == url || address == format!("{url}/v1");
        let usual = KnownProvider::all().iter().find(|known| is_at(known.base_url));
        let host = url.split('/').nth(2).and_then(|host| host.rsplit('@').next());
        let host = host.unwrap_or_default().replace("127.0.0.1", "localhost");
        let name = plain_name(given.or(usual.map(|known| known.name)).unwrap_or(&host))?;

        let is_taken = self.provider_names().contains(&name) || built_in_name(&name).is_some();
        if is_taken && !self.provider_named(&name).is_ok_and(|server| is_at(&server.address())) {
            return Err(invalid(format!(
                "another provider is called {name}; give this one another name"
            )));
        }
        Ok(name)
    }

    /// Returns the name of the model that answered.
    async fn try_server(&self, name: &str, url: &str, new: &NewProvider) -> Result<String> {
        let provider = Provider::new(name, url, new.key.clone(), "the key");
        let provider = provider.map_err(chatbot_models::Error::from)?;
        let open = |model: &str| Model::at_provider(provider.clone(), model, &self.model_options());

        let model = match &new.model {
            Some(model) => model.clone(),
            None => {
                let server = open("")?;
                server.try_key().await?;
                let first = chat_models_at(&server).await?.into_iter().next();
                first
                    .ok_or_else(|| invalid("that server lists no model; give a model's name"))?
                    .name
            }
        };
        try_reply(&open(&model)?).await?;
        Ok(model)
    }

    fn save_provider(
        &self,
        mut variables: Variables,
        entry: Option<(&str, Value)>,
        label: &str,
    ) -> Result<()> {
        // It would beat the file, and in older chats too.
        variables.push((MODEL_VARIABLE.to_owned(), None));
        let mut changes = vec![(vec!["model"], json!(label))];
        changes.extend(entry.map(|(name, entry)| (vec!["providers", name], entry)));
        self.save_secrets(&variables, || self.save_entries(&changes))
    }

    fn save_entries(&self, changes: &[(Vec<&str>, Value)]) -> Result<()> {
        let changes = changes.iter().map(|(keys, value)| (keys.as_slice(), value.clone()));
        self.config_file().set_all(&Vec::from_iter(changes))?;

        let saved = self.saved_config()?;
        self.change_config(|config| {
            (config.providers, config.defaults.model) = (saved.providers, saved.defaults.model);
        });
        self.drop_models();
        Ok(())
    }

    /// The changes that remove its variables from the home's `.env`.
    fn removal_of_provider(&self, name: &str) -> Variables {
        let mut variables = self.removal_of(&variable_prefix(SECRET_KIND, name));
        if name == DEFAULT_ENDPOINT {
            variables.extend(owned(Settings::endpoint_variables(None, None)));
        }
        variables.extend(KnownProvider::named(name).map(|known| (known.key_variable.into(), None)));
        variables.retain(|(name, _)| self.providers().settings.saved(name).is_some());
        variables
    }

    fn provider_named(&self, name: &str) -> Result<std::sync::Arc<Model>> {
        self.model(&format!("{name}:"))
    }
}

impl ConnectedProvider {
    /// Its name for people.
    pub fn title(&self) -> &str {
        match self.name.as_str() {
            DEFAULT_ENDPOINT if self.address != OPENAI_URL => "Your server",
            name => provider_title(name),
        }
    }
}

/// How a provider spells its own name.
pub fn provider_title(name: &str) -> &str {
    let titles = [
        "OpenAI",
        "Azure",
        "Anthropic",
        "Gemini",
        "OpenRouter",
        "Groq",
        "Mistral",
        "DeepSeek",
        "Ollama",
        "LM Studio",
        "llama.cpp",
        "vLLM",
    ];
    let is_its = |title: &&str| title.replace([' ', '.'], "").eq_ignore_ascii_case(name);
    titles.into_iter().find(is_its).unwrap_or(name)
}

fn owned(variables: [(&str, Option<&str>); 3]) -> Variables {
    variables.map(|(name, value)| (name.to_owned(), value.map(str::to_owned))).into()
}

fn no_answer(model: &Model) -> Error {
    Error::new(ErrorKind::Model, format!("{} did not answer in time", model.address()))
}

pub(super) async fn chat_models_at(server: &Model) -> Result<Vec<ListedModel>> {
    let listing = timeout(LISTING_TIME, server.provider_models()).await;
    let mut models = listing.map_err(|_| no_answer(server))??;
    models.retain(|model| is_worth_offering(&model.name));
    Ok(models)
}

/// Many servers list their models for any key, so only a reply shows that chats will work.
async fn try_reply(model: &Model) -> Result<()> {
    let mut prompt = Prompt::new("Answer in one word.".to_owned());
    prompt.messages.push(PromptMessage::new(Role::User, "Hello"));
    let sampling = Sampling { max_tokens: NonZeroU32::new(TRIAL_TOKENS), ..Sampling::default() };
    let request = Request { retries: Retries::Never, ..Request::new(&prompt, &sampling) };

    let (cancel, mut ignore) = (CancellationToken::new(), |_| {});
    let reply = timeout(TRIAL_TIME, model.complete(&request, &mut ignore, &cancel)).await;
    match reply.map_err(|_| no_answer(model))?.ending {
        ReplyEnding::Failed(error) => Err(error.into()),
        ReplyEnding::Finished | ReplyEnding::Cancelled => Ok(()),
    }
}
