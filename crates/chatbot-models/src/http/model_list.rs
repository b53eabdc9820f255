//! A provider's list of models, in any of the shapes that providers give it.

use serde_json::Value;

const SMALLEST_WINDOW: usize = 128;
/// Where providers put a model's window. The first that is there counts.
const WINDOW_POINTERS: [&str; 7] = [
    "/meta/n_ctx",
    "/loaded_context_length",
    "/context_length",
    "/context_window",
    "/max_model_len",
    "/max_context_length",
    "/max_input_tokens",
];

pub(super) struct ModelList(pub Value);

impl ModelList {
    pub fn names(&self) -> Vec<String> {
        self.entries().iter().filter_map(name_of).map(str::to_owned).collect()
    }

    pub fn window_of(&self, model: &str) -> Option<usize> {
        let entry = self.entry_of(model)?;
        let window = WINDOW_POINTERS.iter().find_map(|pointer| entry.pointer(pointer)?.as_u64())?;
        let window = usize::try_from(window).ok()?;
        (window >= SMALLEST_WINDOW).then_some(window)
    }

    fn entry_of(&self, model: &str) -> Option<&Value> {
        // A server with one model serves it under any name. Ollama, known by `size_vram`, does not.
        if let [only] = self.entries()
            && only.get("size_vram").is_none()
        {
            return Some(only);
        }
        self.entries().iter().find(|entry| is_named(entry, model))
    }

    fn entries(&self) -> &[Value] {
        let places = [&self.0["data"], &self.0["models"], &self.0];
        match places.into_iter().find_map(Value::as_array) {
            Some(entries) => entries,
            None => &[],
        }
    }
}

fn name_of(entry: &Value) -> Option<&str> {
    let name = [&entry["id"], &entry["name"], entry].into_iter().find_map(Value::as_str)?;
    Some(name.trim_start_matches("models/"))
}

fn is_named(entry: &Value, model: &str) -> bool {
    let Some(name) = name_of(entry) else {
        return false;
    };
    name == model || name.strip_suffix(":latest") == Some(model)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_lone_model_has_any_name_except_on_ollama() {
        let llama_cpp = ModelList(json!({"data": [{"id": "a.gguf", "meta": {"n_ctx": 512}}]}));
        assert_eq!(llama_cpp.window_of("other"), Some(512));

        let loaded = json!({"name": "qwen3:latest", "size_vram": 1, "context_length": 4096});
        let ollama = ModelList(json!({"models": [loaded]}));
        assert_eq!(ollama.window_of("qwen3"), Some(4_096));
        assert_eq!(ollama.window_of("other"), None);
    }
}
