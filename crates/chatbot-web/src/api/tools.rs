//! A request's tools.

use crate::failure::{Failure, Result};
use chatbot_models::ToolSpec;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const MOST_TOOLS: usize = 128;
const DESCRIPTION_BYTES: usize = 16 * 1024;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Tool {
    Function { function: Function },
}

#[derive(Deserialize)]
pub(super) struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Map<String, Value>>,
    strict: Option<bool>,
}

pub(super) fn read_tools(tools: Vec<Tool>) -> Result<Vec<ToolSpec>> {
    if tools.len() > MOST_TOOLS {
        return Err(Failure::in_field("tools", format!("the limit is {MOST_TOOLS} tools")));
    }
    let mut specs: Vec<ToolSpec> = Vec::new();
    for Tool::Function { function } in tools {
        let parameters =
            function.parameters.map_or(json!({"type": "object", "properties": {}}), Value::Object);
        let mut spec =
            ToolSpec::new(&function.name, function.description.unwrap_or_default(), parameters);
        spec.strict = function.strict == Some(true);

        let is_repeated = specs.iter().any(|other| other.name == spec.name);
        if spec.name != function.name || is_repeated || spec.description.len() > DESCRIPTION_BYTES {
            let message = format!(
                "the tool {} needs a name of its own, of up to 64 letters, digits, _ and -, \
                 and a description of at most {DESCRIPTION_BYTES} bytes",
                spec.name
            );
            return Err(Failure::in_field("tools", message));
        }
        specs.push(spec);
    }
    Ok(specs)
}
