//! A server's requests for input from the user.

use futures::future::BoxFuture;
use serde_json::{Map, Value, json};
use std::sync::Arc;

/// Asks the user. While it does, the call that caused the question does not time out.
pub type Questioner = Arc<dyn Fn(Question) -> BoxFuture<'static, Answer> + Send + Sync>;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    pub server: String,
    pub message: String,
    /// A flat JSON schema of the fields that are wanted.
    pub schema: Value,
    /// A page that the user should open instead.
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// Fields that are left out get their schema's default.
    Accept(Map<String, Value>),
    Decline,
    Cancel,
}

/// Turns the parameters of `elicitation/create` into its result.
pub(crate) async fn answer(questioner: Option<&Questioner>, server: &str, params: &Value) -> Value {
    let schema = &params["requestedSchema"];
    let question = Question {
        server: server.to_owned(),
        message: params["message"].as_str().unwrap_or_default().to_owned(),
        schema: schema.clone(),
        url: params["url"].as_str().map(str::to_owned),
    };
    let Some(questioner) = questioner else { return json!({"action": "decline"}) };
    match questioner(question).await {
        Answer::Accept(_) if schema.is_null() => json!({"action": "accept"}),
        Answer::Accept(mut fields) => {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = field.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
            }
            json!({"action": "accept", "content": fields})
        }
        Answer::Decline => json!({"action": "decline"}),
        Answer::Cancel => json!({"action": "cancel"}),
    }
}
