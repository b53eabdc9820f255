//! A tool's schemas, derived from its type. They are flat, because hosts reject `$ref`, nullable
//! unions and formats that they do not know.

use rmcp::model::JsonObject;
use schemars::{
    JsonSchema, Schema,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

/// What a type's doc comments and fields say.
pub(super) struct Parameters {
    pub description: String,
    pub all: Vec<Parameter>,
}

pub(super) struct Parameter {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    /// Flat, but still with its `format`.
    pub schema: Schema,
}

impl Parameters {
    pub fn of<Arguments: JsonSchema>() -> Self {
        let schema = derive::<Arguments>(SchemaSettings::default().for_deserialize());
        let schema = schema.as_value();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);

        let mut all = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            all.push(Parameter {
                name: name.clone(),
                description: description_of(property),
                is_required: required.contains(&json!(name)),
                schema: property.clone().try_into().unwrap_or_default(),
            });
        }
        Self { description: description_of(schema), all }
    }

    pub fn input_schema(&self) -> JsonObject {
        let mut properties = JsonObject::new();
        let mut required = Vec::new();
        for parameter in &self.all {
            let mut property = for_hosts(parameter.schema.clone());
            if parameter.is_required {
                required.push(&parameter.name);
                if property["type"] == "string" && !property.contains_key("enum") {
                    property.insert("minLength".into(), 1.into());
                }
            }
            property.insert("description".into(), json!(parameter.description));
            properties.insert(parameter.name.clone(), property.into());
        }
        rmcp::object!({"type": "object", "properties": properties, "required": required})
    }
}

pub(super) fn output_schema<Answer: JsonSchema>() -> JsonObject {
    for_hosts(derive::<Answer>(SchemaSettings::default().for_serialize()))
}

fn derive<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.with_transform(RecursiveTransform(flatten)).into_generator().root_schema_for::<T>()
}

fn flatten(schema: &mut Schema) {
    // An `Option` is a field that may be left out, and never null.
    if let Some(Value::Array(mut branches)) = schema.remove("anyOf")
        && let Value::Object(some) = branches.swap_remove(0)
    {
        for (keyword, value) in some {
            schema.ensure_object().entry(keyword).or_insert(value);
        }
    }
    if let Some(Value::Array(names)) = schema.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    // An enum has a branch for each variant with a doc comment, and one for all others.
    if let Some(Value::Array(branches)) = schema.remove("oneOf") {
        let names = branches.iter().flat_map(|branch| match branch["enum"].as_array() {
            Some(names) => names.clone(),
            None => vec![branch["const"].clone()],
        });
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), names.collect());
    }
    if schema.get("type").is_some_and(|kind| kind == "object") {
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
}

/// The doc comments of nested types are written for Rust's readers, and would only cost tokens.
fn for_hosts(mut schema: Schema) -> JsonObject {
    let mut strip = RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["default", "description", "format", "title", "uniqueItems"] {
            schema.remove(keyword);
        }
    });
    strip.transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

fn description_of(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is read")]
    enum Size {
        Small,
        /// It has a comment.
        Large,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is read")]
    struct Order {
        /// Which one,
        /// if any.
        size: Option<Size>,
        count: Option<u32>,
    }

    #[test]
    fn options_and_enums_are_flat_whatever_their_comments() {
        let size = json!({"type": "string", "enum": ["Small", "Large"], "description": "Which one, if any."});
        let count = json!({"type": "integer", "minimum": 0, "description": ""});
        let properties = &Parameters::of::<Order>().input_schema()["properties"];
        assert_eq!(properties, &json!({"size": size, "count": count}));
    }
}
