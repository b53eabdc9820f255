//! Finds misspelt keys. Other hosts' files have keys of their own, so only near misses of ours
//! are reported.

use serde_json::{Map, Value};

const LEAST_LIKENESS: f64 = 0.88;
const TOP_KEYS: &[&str] = &[
    "providers",
    "mcpServers",
    "servers",
    "agents",
    "model",
    "system",
    "recall",
    "learn",
    "web",
    "transcription",
    "contextTokens",
    "temperature",
    "maxTokens",
    "reasoningEffort",
    "showReasoning",
    "compactAt",
    "maxCalls",
    "maxTime",
];
const PROVIDER_KEYS: &[&str] = &[
    "baseUrl",
    "base_url",
    "baseURL",
    "apiKeyEnv",
    "api_key_env",
    "apiKey",
    "api_key",
    "headers",
    "contextTokens",
    "api",
    "models",
];
const AGENT_KEYS: &[&str] = &[
    "description",
    "system",
    "model",
    "servers",
    "delegates",
    "recall",
    "learn",
    "web",
    "temperature",
    "maxTokens",
    "reasoningEffort",
    "showReasoning",
];

pub(super) fn warnings(root: &Map<String, Value>) -> Vec<String> {
    let mut warnings = Vec::new();
    for key in root.keys() {
        // The list of servers is read under the name that any host gives it.
        let names_servers = key.to_lowercase().ends_with("servers");
        if !names_servers && let Some(meant) = near_miss(key, TOP_KEYS) {
            warnings.push(warning(key, "the top level", meant));
        }
    }
    check_entries(root.get("providers"), PROVIDER_KEYS, &mut warnings);
    check_entries(root.get("agents"), AGENT_KEYS, &mut warnings);
    warnings
}

/// The parts of a key such as `agents.tutor.max-tokens`, as the file has them.
pub(super) fn keys_named(dotted: &str) -> Result<Vec<&str>, String> {
    let mut keys: Vec<&str> = dotted.split('.').collect();
    keys[0] = known_as(keys[0], TOP_KEYS)?;
    match keys.as_mut_slice() {
        ["providers", _, key, ..] => *key = known_as(key, PROVIDER_KEYS)?,
        ["agents", _, key, ..] => *key = known_as(key, AGENT_KEYS)?,
        _ => {}
    }
    Ok(keys)
}

fn known_as(key: &str, known: &[&'static str]) -> Result<&'static str, String> {
    let plain = key.replace(['-', '_'], "");
    let found = known.iter().find(|name| name.eq_ignore_ascii_case(&plain));
    found
        .copied()
        .ok_or_else(|| format!("there is no setting \"{key}\"; there are: {}", known.join(", ")))
}

fn check_entries(section: Option<&Value>, known: &[&'static str], warnings: &mut Vec<String>) {
    let Some(Value::Object(entries)) = section else {
        return;
    };
    for (name, entry) in entries {
        let Value::Object(fields) = entry else {
            continue;
        };
        for key in fields.keys() {
            if let Some(meant) = near_miss(key, known) {
                warnings.push(warning(key, &format!("\"{name}\""), meant));
            }
        }
    }
}

fn near_miss(key: &str, known: &[&'static str]) -> Option<&'static str> {
    if known.contains(&key) {
        return None;
    }
    let key = key.to_lowercase();
    let mut candidates = known.iter().copied();
    candidates.find(|name| strsim::jaro_winkler(&name.to_lowercase(), &key) > LEAST_LIKENESS)
}

fn warning(key: &str, place: &str, meant: &str) -> String {
    format!("config.json: \"{key}\" in {place} is ignored; did you mean \"{meant}\"?")
}
