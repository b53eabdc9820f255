//! The limits of one model at one provider, as learned from its errors. Each expires.

use crate::{demands::Demands, quirk::Quirk};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use session_core::Attachment;
use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
};

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const DAY: SignedDuration = SignedDuration::from_hours(24);
const WEEK: SignedDuration = SignedDuration::from_hours(24 * 7);
const MOST_WISHES: usize = 64;
/// These differ from request to request, and are no reason to refuse another field.
const INCIDENTAL_WISHES: [&str; 4] = ["seed", "user", "safety_identifier", "prompt_cache_key"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum LearnedLimit {
    /// A limit on the window. If what was reported or chosen then changes, it is stale.
    Window {
        tokens: usize,
        reported: Option<usize>,
        chosen: Option<usize>,
    },
    /// The window that a server gave the model when it last had it loaded.
    LoadedWindow(usize),
    /// The largest request that the user's plan allows in a minute.
    Rate(usize),
    OutputTokens(usize),
    /// The most base64 that all images of a request may take.
    ImageBytes(usize),
    Quirk(Quirk),
    Image {
        name: String,
        fingerprint: u64,
    },
    Tool {
        name: String,
        fingerprint: u64,
    },
    /// A schema for the reply.
    Schema {
        fingerprint: u64,
    },
    /// A program's field. It may be refused only for its value, or beside another, so this holds only for
    /// the same wishes.
    Wish {
        name: String,
        fingerprint: u64,
    },
}

impl LearnedLimit {
    /// How long it holds from one run to the next. A part that was refused is tried anew in each
    /// run, so that nobody is left without tools or images in silence.
    fn stored_lifetime(&self) -> Option<SignedDuration> {
        match self {
            Self::Window { .. } | Self::LoadedWindow(_) | Self::OutputTokens(_) => Some(WEEK),
            Self::ImageBytes(_) | Self::Quirk(Quirk::NeedsResponses) => Some(DAY),
            _ => None,
        }
    }

    fn replaces(&self, older: &Self) -> bool {
        match self {
            Self::Quirk(_)
            | Self::Image { .. }
            | Self::Tool { .. }
            | Self::Schema { .. }
            | Self::Wish { .. } => self == older,
            _ => discriminant(self) == discriminant(older),
        }
    }

    /// Completes the sentence "We are going on …".
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Quirk(Quirk::NeedsResponses) => "with the Responses API",
            Self::Quirk(Quirk::ReasoningOnEveryReply) => "with that field",
            Self::Quirk(Quirk::NoLaterSystem) => "with it at the start",
            Self::Quirk(Quirk::OnlyDirectSearch) => "with plain searches",
            Self::OutputTokens(_) => "with that limit",
            Self::ImageBytes(_) => "without the oldest",
            Self::Schema { .. } => "to check the reply here",
            _ => "without",
        }
    }
}

/// Completes the sentence "The model …".
impl fmt::Display for LearnedLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Window { tokens, .. } => write!(f, "does not take more than {tokens} tokens"),
            Self::LoadedWindow(tokens) => write!(f, "was last loaded with {tokens} tokens"),
            Self::Rate(tokens) => write!(f, "does not take more than {tokens} tokens a minute"),
            Self::OutputTokens(tokens) => write!(f, "writes at most {tokens} tokens"),
            Self::ImageBytes(bytes) => {
                write!(f, "does not take more than {} kB of images at once", bytes / 1_000)
            }
            Self::Quirk(quirk) => write!(f, "does not take {}", quirk.refused_part()),
            Self::Image { name, .. } => write!(f, "refuses the image {name}"),
            Self::Tool { name, .. } => write!(f, "refuses the schema of the tool {name}"),
            Self::Schema { .. } => write!(f, "does not take this schema for its reply"),
            Self::Wish { name, .. } => write!(f, "refuses the {name} that a program sent"),
        }
    }
}

/// Something that was learnt about a model, for its user to see.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LimitReport {
    /// Completes the sentence "The model …".
    pub text: String,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct DatedLimit {
    #[serde(rename = "lesson")]
    limit: LearnedLimit,
    until: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LearnedLimits(Vec<DatedLimit>);

impl LearnedLimits {
    pub fn add(&mut self, limit: LearnedLimit, now: Timestamp) {
        self.retain(|older| !limit.replaces(older));
        let is_wish = |dated: &DatedLimit| matches!(dated.limit, LearnedLimit::Wish { .. });
        if self.0.iter().filter(|dated| is_wish(dated)).count() >= MOST_WISHES
            && let Some(oldest) = self.0.iter().position(is_wish)
        {
            self.0.remove(oldest);
        }
        let until = now + limit.stored_lifetime().unwrap_or(HOUR);
        self.0.push(DatedLimit { limit, until });
    }

    pub fn retain(&mut self, is_kept: impl Fn(&LearnedLimit) -> bool) {
        self.0.retain(|dated| is_kept(&dated.limit));
    }

    pub fn expire(&mut self, now: Timestamp) {
        self.0.retain(|dated| dated.until > now);
    }

    /// Those that hold from one run to the next.
    pub fn stored(&self) -> Self {
        let mut stored = self.clone();
        stored.retain(|limit| limit.stored_lifetime().is_some());
        stored
    }

    pub fn iter(&self) -> impl Iterator<Item = &LearnedLimit> {
        self.0.iter().map(|dated| &dated.limit)
    }

    pub fn contains(&self, limit: &LearnedLimit) -> bool {
        self.iter().any(|known| known == limit)
    }

    pub fn described(&self) -> Vec<LimitReport> {
        let describe =
            |dated: &DatedLimit| LimitReport { text: dated.limit.to_string(), until: dated.until };
        self.0.iter().map(describe).collect()
    }
}

pub(crate) fn about_image(image: &Attachment) -> LearnedLimit {
    LearnedLimit::Image { name: image.name.clone(), fingerprint: fingerprint(&image.data) }
}

pub(crate) fn about_tool(name: &str, parameters: &Value) -> LearnedLimit {
    LearnedLimit::Tool { name: name.to_owned(), fingerprint: fingerprint(&parameters.to_string()) }
}

pub(crate) fn about_schema(schema: &Value) -> LearnedLimit {
    LearnedLimit::Schema { fingerprint: fingerprint(&schema.to_string()) }
}

pub(crate) fn about_wish(name: &str, demands: &Demands) -> LearnedLimit {
    let bears_on_it = |other: &str| other == name || !INCIDENTAL_WISHES.contains(&other);
    let wishes = Vec::from_iter(demands.wishes.iter().filter(|(other, _)| bears_on_it(other)));
    LearnedLimit::Wish { name: name.to_owned(), fingerprint: fingerprint(&wishes) }
}

fn fingerprint(content: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_expires_in_its_time_and_a_newer_limit_replaces_an_older() {
        let start = Timestamp::UNIX_EPOCH;
        let mut learned_limits = LearnedLimits::default();
        let no_tools = LearnedLimit::Quirk(Quirk::NoTools);
        for limit in [LearnedLimit::ImageBytes(9), LearnedLimit::ImageBytes(5), no_tools.clone()] {
            learned_limits.add(limit, start);
        }
        assert_eq!(
            Vec::from_iter(learned_limits.iter()),
            [&LearnedLimit::ImageBytes(5), &no_tools]
        );
        assert_eq!(Vec::from_iter(learned_limits.stored().iter()), [&LearnedLimit::ImageBytes(5)]);

        learned_limits.expire(start + HOUR);
        assert_eq!(Vec::from_iter(learned_limits.iter()), [&LearnedLimit::ImageBytes(5)]);
        learned_limits.expire(start + DAY);
        assert_eq!(learned_limits, LearnedLimits::default());
    }
}
