//! Labels, by which users name models: `MODEL`, `PROVIDER:MODEL`, `builtin` or `builtin:MODEL`.

use crate::providers::{Configured, Providers};

/// The model to start with at OpenAI.
pub const OPENAI_MODEL: &str = "gpt-6-luna";
/// Scripts and gateways have come to rely on this name.
pub(crate) const CUSTOM_URL_MODEL: &str = "gpt-4o-mini";
const BUILT_IN: &str = "builtin";

/// The model that is used when none is named.
pub fn default_model(providers: &Providers) -> &'static str {
    match providers.resolve(&Configured::new(), OPENAI_MODEL) {
        Ok((provider, _)) if !provider.is_at("api.openai.com") => CUSTOM_URL_MODEL,
        _ => OPENAI_MODEL,
    }
}

/// The label of the built-in model, or of another that runs in its place.
pub fn built_in_label(name: Option<&str>) -> String {
    match name {
        Some(name) => format!("{BUILT_IN}:{name}"),
        None => BUILT_IN.to_owned(),
    }
}

/// A built-in model that a first run offers.
#[derive(Clone, Debug)]
pub struct BuiltInOffer {
    pub label: String,
    /// What it is good for, and what it costs.
    pub description: &'static str,
}

/// The default comes first. A build without the `local` feature has none.
pub fn built_in_offers() -> Vec<BuiltInOffer> {
    #[cfg(feature = "local")]
    return Vec::from_iter(local_model::CHAT_MODELS.map(
        |local_model::KnownModel { name, description, .. }| {
            let is_plain = name == local_model::DEFAULT_CHAT_MODEL
                && name == local_model::default_chat_model();
            BuiltInOffer { label: built_in_label((!is_plain).then_some(name)), description }
        },
    ));
    #[cfg(not(feature = "local"))]
    Vec::new()
}

/// The name in a built-in model's label, which is empty for the default one.
pub fn built_in_name(label: &str) -> Option<&str> {
    let (prefix, name) = label.split_once(':').unwrap_or((label, ""));
    (prefix == BUILT_IN).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_built_in_prefix_names_a_model_on_this_machine() {
        assert_eq!(built_in_name(&built_in_label(None)), Some(""));
        assert_eq!(built_in_name(&built_in_label(Some("a/b:c"))), Some("a/b:c"));
        assert_eq!(built_in_name("builtins:a"), None);
        assert_eq!(built_in_name("ollama:builtin"), None);
    }
}
