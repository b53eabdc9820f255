//! The chat models that we offer by name.

#[derive(Clone, Copy, Debug)]
pub struct KnownModel {
    /// On the hub.
    pub name: &'static str,
    /// What it is good for, and what it costs, in words for a user who chooses.
    pub description: &'static str,
    /// Its makers' own GGUF file, if that is not in the usual place.
    pub(crate) gguf: Option<&'static str>,
}

pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
pub const SMALLER_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// The default comes first.
pub const CHAT_MODELS: [KnownModel; 2] = [
    KnownModel {
        name: DEFAULT_CHAT_MODEL,
        description: "SmolLM3-3B uses tools, knows six languages, and writes about 12 words a second on two cores. \
            It downloads 1.9 GB once, or 6.2 GB if no ready-made file can be had, and needs 3 GB of memory.",
        gguf: Some("ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf"),
    },
    KnownModel {
        name: SMALLER_CHAT_MODEL,
        description: "SmolLM2-1.7B is for a slow machine: it is nearly twice as fast, weaker, and uses no tools. \
            It downloads 1.1 GB once, or else 3.4 GB, and needs 1.3 to 2.7 GB of memory.",
        gguf: None,
    },
];

pub fn known(name: &str) -> Option<KnownModel> {
    CHAT_MODELS.into_iter().find(|model| model.name == name)
}

/// Only SmolLM3 has been shown to call a tool when one is wanted, and not otherwise. This is asked before
/// any file is read, so its name must say so, as those of its GGUF files do.
pub fn calls_tools(name: &str) -> bool {
    name.to_lowercase().contains("smollm3")
}
