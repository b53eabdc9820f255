//! The kinds of chat model that run here.

/// In SmolLM3, the last of each so many layers has no rotary positions.
const SMOLLM3_PERIOD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Architecture {
    Llama,
    SmolLm3,
}

impl Architecture {
    /// GGUF files and `config.json` have the same names.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Llama, Self::SmolLm3].into_iter().find(|known| known.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::SmolLm3 => "smollm3",
        }
    }

    /// Whether this layer, counted from 0, rotates its queries and keys by their positions.
    pub fn rotates(self, layer: usize) -> bool {
        match self {
            Self::Llama => true,
            Self::SmolLm3 => !(layer + 1).is_multiple_of(SMOLLM3_PERIOD),
        }
    }
}
