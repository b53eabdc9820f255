//! The providers that the user has configured.

use super::facts::{Api, ModelFacts};
use std::collections::BTreeMap;

/// One entry under `providers` in `config.json`.
#[derive(Clone, Default, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProviderConfig {
    #[serde(alias = "base_url", alias = "baseURL")]
    pub(crate) base_url: Option<String>,
    #[serde(alias = "api_key_env")]
    pub(crate) api_key_env: Option<String>,
    #[serde(alias = "api_key")]
    pub(crate) api_key: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) context_tokens: Option<usize>,
    pub(crate) api: Option<Api>,
    pub(crate) models: BTreeMap<String, ModelFacts>,
}

/// The entries by name. A bad one is kept as its error, so that its name is never taken for a
/// model's.
pub type Configured = BTreeMap<String, Result<ProviderConfig, String>>;
