//! Has the official `openai` and `anthropic` SDKs check requests and scripted replies.

use crate::{home::Home, interop, rpc::Rpc};
use serde_json::Value;
use std::sync::{LazyLock, Mutex, PoisonError};

/// The SDKs take seconds to load, so all tests share one process. It ends when its input does.
static CHECKER: LazyLock<Option<Mutex<Rpc>>> = LazyLock::new(|| {
    let mut python = interop::python(&Home::default(), "interop/sdk_formats.py")?;
    Some(Mutex::new(Rpc::spawn(python.current_dir(interop::in_repository("interop")))))
});

/// Why the SDK disagrees with an exchange, if it does. `interop/sdk_formats.py` has its fields.
pub(super) fn fault_in(exchange: &Value) -> Option<String> {
    let mut checker = CHECKER.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
    checker.write(&format!("{exchange}\n"));
    let verdict = checker.receive().expect("the SDKs answer; run interop/install");
    verdict["fault"].as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_sdks_find_what_is_wrong() {
        if CHECKER.is_none() {
            return;
        }
        let fault_of = |block: Value| {
            let request = json!({
                "model": "m",
                "max_tokens": 9,
                "messages": [{"role": "user", "content": [block]}],
            });
            fault_in(&json!({"api": "anthropic", "beta": false, "request": request}))
        };
        assert_eq!(fault_of(json!({"type": "text", "text": "a"})), None);
        assert_ne!(fault_of(json!({"type": "text", "text": 1})), None);
        assert_ne!(fault_of(json!({"type": "text", "text": "a", "cache": true})), None);

        let request = json!({"model": "m", "input": "a"});
        let exchange =
            json!({"api": "responses", "request": request, "response": "{}", "expected": {}});
        assert_ne!(fault_in(&exchange), None);
    }
}
