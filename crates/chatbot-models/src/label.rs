//! Labels, by which users name models: `MODEL`, `PROVIDER:MODEL`, `builtin` or `builtin:MODEL`.

use crate::providers::{Configured, Providers};

const OPENAI_MODEL: &str = "gpt-6-luna";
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
