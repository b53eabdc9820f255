//! Schemas, choices and stopping, with a model that is too small to do any of it by itself.

use local_model::{ChatModel, Error, Prompt, Sampling};
use serde_json::{Value, json};
use std::cell::Cell;

/// Skips the test if the model cannot be downloaded.
fn small_model() -> Option<ChatModel> {
    match ChatModel::load(testkit::SMALL_MODEL, &|_| true) {
        Err(error @ (Error::Download { .. } | Error::Offline(_))) => {
            testkit::skip(&error.to_string());
            None
        }
        loaded => Some(loaded.unwrap()),
    }
}

fn asking(question: &str) -> Prompt {
    Prompt::new(vec![("user".into(), question.into())])
}

fn written(model: &mut ChatModel, question: &str, sampling: &Sampling) -> String {
    let mut text = String::new();
    let mut write = |piece: &str| {
        text += piece;
        true
    };
    model.reply(&asking(question), sampling, &|_| true, &mut write).unwrap();
    text
}

fn json_for(model: &mut ChatModel, schema: Value, temperature: f32) -> Value {
    let sampling = Sampling { temperature, max_tokens: 200, schema: Some(schema) };
    let text = written(model, "Tell me a story.", &sampling);
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

#[test]
fn a_reply_fits_its_schema_whatever_is_asked() {
    let Some(mut model) = small_model() else { return };
    let odd = "そば \"<|im_end|>\"\n";
    let schema = json!({
        "type": "object", "required": ["odd", "size", "tags"], "additionalProperties": false,
        "$defs": {"size": {"type": "integer", "minimum": 7, "maximum": 9}},
        "properties": {
            "odd": {"const": odd},
            "size": {"$ref": "#/$defs/size"},
            "tags": {"type": "array", "minItems": 2, "maxItems": 2, "items": {"enum": ["é", "ß"]}},
        },
    });

    for temperature in [0.0, 2.0] {
        let reply = json_for(&mut model, schema.clone(), temperature);

        assert_eq!(reply["odd"], odd);
        assert!((7..=9).contains(&reply["size"].as_u64().unwrap()), "{reply}");
        let tags = reply["tags"].as_array().unwrap();
        assert!(tags.len() == 2 && tags.iter().all(|tag| tag == "é" || tag == "ß"), "{reply}");
    }
    let no_grammar = json!({"type": "boolean", "$ref": "#/nowhere"});
    assert!(json_for(&mut model, no_grammar, 0.0).is_boolean());
}

#[test]
fn a_choice_follows_the_question_among_options_that_begin_alike() {
    let Some(mut model) = small_model() else { return };
    let options = [
        "The capital of France is Rome.",
        "The capital of France is Paris.",
        "The capital of France",
    ];

    let choice =
        model.choose(&asking("What is the capital of France?"), &options, &|_| true).unwrap();

    assert_eq!(choice.index, 1);
    assert!(choice.probability > 0.5 && choice.probability <= 1.0, "{choice:?}");
}

#[test]
fn a_reading_stops_within_a_layer_and_spoils_no_later_reply() {
    let Some(mut model) = small_model() else { return };
    let question = format!("{}What is the capital of France?", "Here is a question. ".repeat(40));
    let greedy = Sampling { temperature: 0.0, max_tokens: 8, schema: None };
    let undisturbed = written(&mut small_model().unwrap(), &question, &greedy);

    let asked = Cell::new(0);
    let stop_soon = |_: local_model::Progress| asked.replace(asked.get() + 1) < 40;
    let stopped = model.reply(&asking(&question), &greedy, &stop_soon, &mut |_| true);

    assert!(matches!(stopped, Err(Error::Stopped)), "{stopped:?}");
    assert_eq!(asked.get(), 41);
    assert_eq!(written(&mut model, &question, &greedy), undisturbed);
}
