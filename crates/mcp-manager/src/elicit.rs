//! A server's requests for input from the user.

use futures::future::BoxFuture;
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// Asks the user. While it does, the call that caused the question does not time out.
pub type Questioner = Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

/// What a server wants to know from the user.
#[derive(Clone, Debug)]
pub struct Question {
    /// The name of the server that asks.
    pub server: String,
    /// The question, in the server's words.
    pub message: String,
    /// A flat JSON schema of the fields that are wanted.
    pub schema: Value,
    /// A page that the user should open instead.
    pub url: Option<String>,
}

/// What the user made of a [`Question`].
#[derive(Clone, Debug)]
pub enum Answer {
    /// The user gave these fields. Those that are left out get their schema's default.
    Accept(Map<String, Value>),
    /// The user said no.
    Decline,
    /// The user dismissed the question without choosing.
    Cancel,
}

/// Turns the parameters of `elicitation/create` into its result. With nobody to ask, it declines.
pub(crate) async fn answer(questioner: Option<&Questioner>, server: &str, params: &Value) -> Value {
    let Some(questioner) = questioner else {
        return json!({"action": "decline"});
    };

    let schema = &params["requestedSchema"];
    let question = Question {
        server: server.to_owned(),
        message: params["message"].as_str().unwrap_or_default().to_owned(),
        schema: schema.clone(),
        url: params["url"].as_str().map(str::to_owned),
    };

    match questioner(question).await {
        Answer::Accept(fields) => acceptance(fields, schema),
        Answer::Decline => json!({"action": "decline"}),
        Answer::Cancel => json!({"action": "cancel"}),
    }
}

fn acceptance(mut fields: Map<String, Value>, schema: &Value) -> Value {
    if schema.is_null() {
        return json!({"action": "accept"});
    }

    if let Some(properties) = schema["properties"].as_object() {
        for (name, property) in properties {
            if let Some(default) = property.get("default") {
                fields.entry(name).or_insert_with(|| default.clone());
            }
        }
    }
    json!({"action": "accept", "content": fields})
}
