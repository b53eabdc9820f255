//! Other hosts' ways to name a variable.

use chatbot_env::config_text;

/// Gives the value of a variable.
pub(super) type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Fills in all of them. The error says what to write.
pub(super) fn expand(text: &str, lookup: Lookup) -> Result<String, String> {
    let with_workspace = |name: &str| match name {
        "workspaceFolder" | "workspaceRoot" => {
            lookup(name).or_else(|| Some(std::env::current_dir().ok()?.display().to_string()))
        }
        _ => lookup(name),
    };
    config_text::expand(&in_our_form(text), &with_workspace).map_err(|unset| {
        let Some(key) = unset.strip_prefix("input:") else {
            return format!("the variable {unset} is not set; set it, or write ${{{unset}:-default}}");
        };
        let name = key.to_uppercase().replace('-', "_");
        format!("we do not ask for ${{{unset}}}; write ${{{name}}}, and set that variable in the home's .env")
    })
}

/// `{env:X}` is always a variable. `$X` is one only as a whole value, a token or a path's start,
/// since a shell's script or a password may hold the same.
fn in_our_form(text: &str) -> String {
    let text = text.replace("${env:", "{env:").replace("{env:", "${env:");
    let Some((before, rest)) = text.split_once('$') else { return text };
    let (name, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let is_name = name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    if is_name && matches!(before, "" | "Bearer ") {
        return format!("{before}${{{name}}}{after}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hosts_form_is_filled_in_or_explained() {
        let filled = |text| expand(text, &|name| (name == "KEY").then(|| "k".to_owned()));
        for text in ["{env:KEY}", "${env:KEY}", "$KEY"] {
            assert_eq!(filled(text).unwrap(), "k");
        }
        assert_eq!(filled("Bearer $KEY").unwrap(), "Bearer k");
        assert_eq!(filled("echo $KEY pa$SWORD").unwrap(), "echo $KEY pa$SWORD");
        assert_eq!(
            filled("${workspaceFolder}").unwrap(),
            std::env::current_dir().unwrap().to_str().unwrap()
        );
        assert!(filled("${input:api-key}").unwrap_err().contains("write ${API_KEY}"));
    }
}
