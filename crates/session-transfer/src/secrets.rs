//! Masks keys and tokens of well-known shapes. The rules are `leakguard`'s, and a few of our own
//! for what it lacks.
//!
//! The crate that bundles gitleaks' larger rule set compiles hundreds of patterns at its start, and by
//! its own figures takes several times the 100 MiB that a sync may use.

use crate::report::Report;
use leakguard::{FnDetector, Kind, Match, Redactor};
use session_core::text;
use std::sync::LazyLock;

/// Its other rules are for personal data, such as addresses, which people mean to keep.
const KINDS: [Kind; 12] = [
    Kind::AwsAccessKey,
    Kind::AzureConnectionString,
    Kind::DiscordToken,
    Kind::GitHubToken,
    Kind::GoogleApiKey,
    Kind::Jwt,
    Kind::OpenAiKey,
    Kind::PrivateKey,
    Kind::SlackToken,
    Kind::StripeKey,
    Kind::TelegramToken,
    Kind::UrlCredentials,
];
const TOKEN: Kind = Kind::Custom("TOKEN");
/// Those of Slack's webhooks, GitLab, Hugging Face, npm, PyPI, Groq, xAI, Perplexity, Replicate, Stripe's webhooks,
/// SendGrid, DigitalOcean, Docker, Shopify, Linear, Notion, Google's OAuth, Gemini and age.
const PREFIXES: [&str; 20] = [
    "hooks.slack.com/services/",
    "glpat-",
    "hf_",
    "npm_",
    "pypi-AgE",
    "gsk_",
    "xai-",
    "pplx-",
    "r8_",
    "whsec_",
    "SG.",
    "dop_v1_",
    "dckr_pat_",
    "shpat_",
    "lin_api_",
    "ntn_",
    "ya29.",
    "GOCSPX-",
    "AQ.",
    "AGE-SECRET-KEY-",
];
/// A token of any shape follows these, which are in lower case.
const LABELS: [&str; 4] = ["bearer", "basic", "secret_access_key", "secretaccesskey"];
/// How the name of a setting ends, in lower case and without `_` or `-`, if its value is a secret.
const SECRET_NAMES: [&str; 9] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
];
const SHORTEST_ASSIGNED: usize = 6;
const LONGEST_ASSIGNED: usize = 500;
const SHORTEST_TOKEN: usize = 20;
const JUDGED_BYTES: usize = 100;

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| {
    Redactor::only(&KINDS)
        .with_detector(FnDetector::new(TOKEN, find_tokens))
        .with_detector(FnDetector::new(Kind::Custom("SECRET"), find_assigned))
        .with_detector(FnDetector::new(Kind::PrivateKey, find_cut_keys))
});

pub(crate) fn mask(text: &mut String, report: &mut Report) {
    if !may_hold_secret(text) {
        return;
    }
    // In pasted JSON or a string of code, an escape would join a key to the word before it.
    let plain = text.replace(r"\n", "  ").replace(r"\r", "  ").replace(r"\t", "  ");
    let mut masked = String::new();
    let mut copied = 0;
    for found in REDACTOR.find(&plain) {
        masked += &text[copied..found.start];
        masked += &format!("[REDACTED:{}]", found.kind.label());
        copied = found.end;
        report.masked += 1;
    }
    *text = masked + &text[copied..];
}

/// Every rule needs a long word, one of two signs or an assignment, and most prose has none.
fn may_hold_secret(text: &str) -> bool {
    let mut words = text.as_bytes().split(u8::is_ascii_whitespace);
    words.any(|word| word.len() >= 15)
        || text.contains("://")
        || text.contains("-----")
        || assigned_in(text).next().is_some()
}

fn find_assigned(text: &str, found: &mut Vec<Match>) {
    for value in assigned_in(text) {
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        found.push(Match::new(Kind::Custom("SECRET"), start, start + value.len()));
    }
}

/// The values in `DB_PASSWORD=…`, `"apiKey": "…"` and the like.
fn assigned_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['=', ':']).filter_map(|(at, _)| {
        let before = text[..at].trim_end_matches([' ', '"', '\'', '\\']);
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let name = &before[before.trim_end_matches(is_in_name).len()..];
        let plain = name.to_ascii_lowercase().replace(['_', '-'], "");
        let is_secret = SECRET_NAMES.iter().any(|end| plain.ends_with(end))
            || name.ends_with("_PASS")
            || name.ends_with("_PWD");
        let is_variable = !name.contains(char::is_lowercase);
        is_secret.then(|| value_at_start(&text[at + 1..], is_variable))?
    })
}

/// Code assigns names and calls to such settings too, and those are no secrets.
fn value_at_start(after_sign: &str, is_variable: bool) -> Option<&str> {
    let rest = text::head(after_sign, LONGEST_ASSIGNED).trim_start_matches([' ', '\\']);
    let is_quoted = rest.starts_with(['"', '\'']);
    let value = if is_quoted {
        rest[1..].split([char::from(rest.as_bytes()[0]), '\n']).next()?.trim_end_matches('\\')
    } else {
        rest.split(|letter: char| letter.is_whitespace() || "\"'`".contains(letter))
            .next()?
            .trim_end_matches([',', ';', '.', '\\'])
    };

    let has_digit_and_letter = value.contains(|letter: char| letter.is_ascii_digit())
        && value.contains(char::is_alphabetic);
    let is_code = value.starts_with(['$', '<', '{', '%', '*', '=', ':', '['])
        || (!is_quoted && value.contains(['(', '[', '<']));
    let is_literal =
        is_quoted || has_digit_and_letter || (is_variable && !after_sign.starts_with(' '));
    (value.len() >= SHORTEST_ASSIGNED && is_literal && !is_code).then_some(value)
}

fn find_tokens(text: &str, found: &mut Vec<Match>) {
    let mut follows_label = false;
    for word in text.split(|character| !is_in_token(character)).filter(|word| !word.is_empty()) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let word = word.trim_end_matches('.');
        let token = if follows_label && looks_random(word) { Some(0) } else { prefixed_in(word) };
        found.extend(token.map(|offset| Match::new(TOKEN, start + offset, start + word.len())));

        follows_label = LABELS.iter().any(|label| {
            let end = word.get(word.len().saturating_sub(label.len())..);
            end.is_some_and(|end| end.eq_ignore_ascii_case(label))
        });
    }
}

/// Where a token with a known prefix starts in a word, which may be a path or an address.
fn prefixed_in(word: &str) -> Option<usize> {
    if word.len() < SHORTEST_TOKEN {
        return None;
    }
    let mut starts = [0].into_iter().chain(word.match_indices(['/', '.']).map(|(at, _)| at + 1));
    starts.find(|start| {
        let body = PREFIXES.iter().find_map(|prefix| word[*start..].strip_prefix(prefix));
        body.is_some_and(|body| looks_random(text::head(body, JUDGED_BYTES)))
    })
}

/// A private key that was pasted without its last line.
fn find_cut_keys(text: &str, found: &mut Vec<Match>) {
    for (at, heading) in text.match_indices("PRIVATE KEY-----") {
        let start = at + heading.len();
        let lines = text[start..].split_inclusive(char::is_whitespace).take_while(|line| {
            let line = line.trim_end();
            let is_base64 = line.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
            line.is_empty() || (is_base64 && line.len() >= SHORTEST_TOKEN)
        });
        let body = &text[start..start + lines.map(str::len).sum::<usize>()];
        if !body.trim().is_empty() {
            found.push(Match::new(Kind::PrivateKey, start, start + body.trim_end().len()));
        }
    }
}

fn is_in_token(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.' | '+' | '/')
}

/// `hf_hub_download_with_progress` and `npm_config_registry_address` are names.
fn looks_random(body: &str) -> bool {
    let has_digit = body.contains(|character: char| character.is_ascii_digit());
    let has_both_cases = body.contains(char::is_uppercase) && body.contains(char::is_lowercase);
    body.len() >= SHORTEST_TOKEN && (has_digit || has_both_cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(text: &str) -> String {
        let mut text = text.to_owned();
        mask(&mut text, &mut Report::default());
        text
    }

    #[test]
    fn well_known_shapes_are_masked_and_the_words_around_them_stay() {
        let body = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
        let prefixes = ["sk-", "sk-ant-api03-", "ghp_", "github_pat_11", "xoxb-12-", "sk_live_"];
        for prefix in
            prefixes.into_iter().chain(PREFIXES).chain(["Bearer ", "SECRET_ACCESS_KEY=\""])
        {
            let text = masked(&format!("Use é {prefix}{body}. Thanks"));
            assert!(!text.contains(&body[20..]), "{text}");
            assert!(text.starts_with("Use é "), "{text}");
            assert!(text.ends_with(" Thanks"), "{text}");
        }
        for before in
            [r"x\nghp_", r"x\nhf_", "https://h.example/api/glpat-", "-----BEGIN PRIVATE KEY-----\n"]
        {
            assert!(!masked(&format!("{before}{body}")).contains(body), "{before}");
        }
        assert!(!masked("postgres://ada:hunter2@db/shop").contains("hunter2"));
        let key = format!("-----BEGIN {0}-----\nQUJD\n-----END {0}-----", "PRIVATE KEY");
        assert!(!masked(&key).contains("QUJD"));
    }

    #[test]
    fn a_value_that_is_assigned_to_a_secrets_name_is_masked_and_code_stays() {
        for (before, value, after) in [
            ("DB_PASSWORD=", "hunter2hunter2", " is set"),
            ("export PGPASSWORD=", "swordfish", ""),
            ("password: ", "s3cret!x", "\nuser: ada"),
            (r#"{"apiKey": ""#, "correct horse", r#""}"#),
            (r#"{\"client_secret\":\""#, "abcdef", r#"\"}"#),
        ] {
            assert_eq!(
                masked(&format!("{before}{value}{after}")),
                format!("{before}[REDACTED:SECRET]{after}")
            );
        }
        for code in [
            "connect(password=password, max_token=100000)",
            "DB_PASSWORD=${SECRET} and API_TOKEN=<yours>",
            "TOKEN = os.environ['X1']; let token = sha256(x);",
            "if password == other1 { Token::Number2 }",
            "The secret: patience. PWD=/home/ada",
        ] {
            assert_eq!(masked(code), code);
        }
    }

    #[test]
    fn names_hashes_and_addresses_stay() {
        let text = "hf_hub_download_with_progress_bar at 10.0.0.1, by ada@example.com, in commit \
            3f6a2a3c192b85def581d5b1e5fad6e54b342162; see task-management-system-overview and \
            Bearer authentication_is_required_here at https://example.com/a";
        assert_eq!(masked(text), text);
    }
}
