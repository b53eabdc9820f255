//! The body of a request. Its input is any prompt; its output is what the strictest server accepts.

use super::own_fields::THINK_TAG;
use crate::{
    dialect::Dialect,
    dialogue::{self, Part, Utterance},
    formats::{
        call_ids::CallIds,
        wire_format::{
            MOST_SEARCHES, SCHEMA_NAME, data_url, is_strict, output_limit, whole_arguments,
        },
    },
    lenient::text,
    prompt::{PromptMessage, ToolSpec},
    quirk::Quirk,
    request::Request,
};
use serde::Serialize;
use serde_json::{Map, Value, json};
use session_core::{Attachment, ProviderFields, Role, ToolCall};
use std::borrow::Cow;

#[derive(Default, Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum WireTool<'a> {
    #[serde(rename = "function")]
    Function { function: &'a ToolSpec },
    #[serde(rename = "openrouter:web_search")]
    WebSearch { parameters: Value },
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

/// A JSON object for each of thousands of messages would take ten times the memory.
#[derive(Serialize)]
struct WireMessage<'a> {
    role: Role,
    content: WireContent<'a>,
    /// The calls and the provider's own fields, or the id of the call that a result answers.
    #[serde(flatten)]
    fields: Option<Box<Map<String, Value>>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum WireContent<'a> {
    Text(Cow<'a, str>),
    /// Many servers take only text, so a list is sent only for images and caching.
    Parts(Vec<WirePart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WirePart<'a> {
    Text {
        text: Cow<'a, str>,
    },
    #[serde(rename = "text")]
    CachedText {
        text: Cow<'a, str>,
        cache_control: Value,
    },
    ImageUrl {
        image_url: ImageUrl,
    },
    File {
        file: Value,
    },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

pub(super) fn build<'a>(request: &Request<'a>, dialect: &'a Dialect) -> Body<'a> {
    let sampling = request.sampling;
    let messages = wire_messages(request, dialect);
    let mut body = Body { model: &dialect.model, messages, ..Body::default() };

    body.tools =
        request.prompt.tools.iter().map(|function| WireTool::Function { function }).collect();
    if request.web_search {
        body.tools.push(WireTool::WebSearch { parameters: json!({"max_uses": MOST_SEARCHES}) });
    }
    body.stream = !dialect.has(Quirk::NoStreaming);
    if body.stream && !dialect.has(Quirk::NoStreamOptions) {
        body.stream_options = Some(StreamOptions { include_usage: true });
    }
    if !dialect.has(Quirk::NoTemperature) {
        body.temperature = sampling.temperature;
    }
    if dialect.has(Quirk::ToolsWithoutReasoning) && !body.tools.is_empty() {
        body.reasoning_effort = Some("none");
    } else if !dialect.has(Quirk::NoReasoningEffort) {
        body.reasoning_effort = sampling.reasoning_effort.as_deref();
    }
    if dialect.has(Quirk::MaxCompletionTokens) {
        body.max_completion_tokens = output_limit(request, dialect);
    } else {
        body.max_tokens = output_limit(request, dialect);
    }
    if let Some(schema) = request.schema {
        let format = json!({"name": SCHEMA_NAME, "schema": schema, "strict": is_strict(schema)});
        body.response_format = Some(json!({"type": "json_schema", "json_schema": format}));
    }
    if !dialect.has(Quirk::NoCacheControl) {
        body.cache_control = Some(json!({"type": "ephemeral"}));
    }
    body
}

fn wire_messages<'a>(request: &Request<'a>, dialect: &Dialect) -> Vec<WireMessage<'a>> {
    let utterances = dialogue::arrange(request.prompt, dialect.abilities(request.prompt));
    let wants_reasoning = dialect.has(Quirk::ReasoningOnEveryReply);

    let mut call_ids = CallIds::default();
    let mut messages: Vec<WireMessage> = Vec::with_capacity(utterances.len());
    for mut utterance in utterances {
        let role = utterance.role;
        let mut fields = Map::new();
        if let Some(reply) = utterance.reply {
            fields = reply_fields(reply, dialect, &mut call_ids);
        } else if role == Role::Tool {
            fields.insert("tool_call_id".to_owned(), call_ids.answer().into());
        }
        if role == Role::Assistant && wants_reasoning {
            fields.entry("reasoning_content").or_insert_with(|| "".into());
        }
        if let Some(thought) = fields.remove(THINK_TAG) {
            utterance.text =
                format!("<think>{}</think>\n\n{}", text(&thought), utterance.text).into();
        }
        if utterance.is_transient
            && !dialect.has(Quirk::NoCacheControl)
            && let Some(before) = messages.last_mut()
        {
            end_cache_at(before);
        }

        let fields = (!fields.is_empty()).then(|| Box::new(fields));
        messages.push(WireMessage { role, content: wire_content(utterance), fields });
    }
    messages
}

/// Caching up to the request's end would never hit, since the next request lacks the quotations.
fn end_cache_at(message: &mut WireMessage<'_>) {
    if let WireContent::Text(text) = &mut message.content {
        let text = std::mem::take(text);
        let part = WirePart::CachedText { text, cache_control: json!({"type": "ephemeral"}) };
        message.content = WireContent::Parts(vec![part]);
    }
}

fn wire_content(utterance: Utterance<'_>) -> WireContent<'_> {
    if utterance.later_parts.is_empty() {
        return WireContent::Text(utterance.text);
    }
    WireContent::Parts(utterance.into_parts().into_iter().map(wire_part).collect())
}

fn wire_part(part: Part<'_>) -> WirePart<'_> {
    match part {
        Part::Text(text) => WirePart::Text { text },
        Part::Image { media_type, base64 } => {
            WirePart::ImageUrl { image_url: ImageUrl { url: data_url(media_type, base64) } }
        }
        Part::Pdf { name, base64 } => WirePart::File {
            file: json!({"filename": name, "file_data": data_url(Attachment::PDF, base64)}),
        },
    }
}

/// What a reply has beside its role and content.
fn reply_fields(
    message: &PromptMessage,
    dialect: &Dialect,
    call_ids: &mut CallIds,
) -> Map<String, Value> {
    let returned = dialect.fields_to_return(message);
    let mut fields = returned.map(|returned| returned.message.clone()).unwrap_or_default();
    fields.retain(|name, _| !matches!(name.as_str(), "role" | "content" | "tool_calls"));

    let mut calls = Vec::new();
    for call in &message.tool_calls {
        let id = call_ids.assign(&call.id, dialect);
        calls.push(wire_call(call, id, returned));
    }
    if !calls.is_empty() {
        fields.insert("tool_calls".to_owned(), calls.into());
    }
    fields
}

fn wire_call(call: &ToolCall, id: String, returned: Option<&ProviderFields>) -> Value {
    let name = ToolSpec::legal_name(&call.name);
    let function = json!({"name": name, "arguments": whole_arguments(call)});
    let mut sent = json!({"id": id, "type": "function", "function": function});

    if let Some(returned) = returned
        && let Some(Value::Object(own_fields)) = returned.calls.get(&call.id)
    {
        for (name, value) in own_fields {
            sent[name] = value.clone();
        }
    }
    sent
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers::Api;
    use crate::{formats::trimming, prompt::Prompt, request::Sampling};
    use std::num::NonZeroU32;

    fn body(messages: Vec<PromptMessage>, quirks: &[Quirk]) -> Value {
        let tools = vec![ToolSpec::new("sky", "Weather", json!({"type": "object"}))];
        let prompt = Prompt { messages, tools, ..Prompt::new("rules") };
        let sampling = Sampling {
            temperature: Some(0.5),
            max_tokens: NonZeroU32::new(9),
            reasoning_effort: Some("low".into()),
            show_reasoning: None,
        };
        let dialect = Dialect::for_test(Api::Chat, &[quirks, &[Quirk::NoCacheControl]].concat());
        let prompt = trimming::acceptable(&prompt, &dialect, &mut |_| {});
        json!(build(&Request::new(&prompt, &sampling), &dialect))
    }

    fn user(text: &str) -> PromptMessage {
        PromptMessage::new(Role::User, text)
    }

    /// A question, a reply with one call for each id, and their results.
    fn tool_round(ids: &[&str]) -> Vec<PromptMessage> {
        let mut messages = vec![user("Rain?"), PromptMessage::new(Role::Assistant, "")];
        for &id in ids {
            let call = json!({"id": id, "name": "sky.today", "arguments": "{\"a\":1}"});
            messages[1].tool_calls.push(serde_json::from_value(call).unwrap());
            messages.push(PromptMessage::new(Role::Tool, "yes"));
        }
        messages
    }

    /// The ids of the calls, after checking that the results have the same.
    fn sent_ids(ids: &[&str], quirks: &[Quirk]) -> Vec<String> {
        let body = body(tool_round(ids), quirks);
        let mut sent = Vec::new();
        for place in 0..ids.len() {
            let id = &body["messages"][2]["tool_calls"][place]["id"];
            assert_eq!(id, &body["messages"][3 + place]["tool_call_id"]);
            sent.push(id.as_str().unwrap().to_owned());
        }
        sent
    }

    #[test]
    fn a_server_with_no_quirk_gets_every_part() {
        let function =
            json!({"name": "sky", "description": "Weather", "parameters": {"type": "object"}});
        let called = json!({"name": "sky_today", "arguments": "{\"a\":1}"});
        let call = json!({"id": "c", "type": "function", "function": called});
        let expected = json!({
            "model": "m",
            "tools": [{"type": "function", "function": function}],
            "stream": true,
            "stream_options": {"include_usage": true},
            "temperature": 0.5,
            "reasoning_effort": "low",
            "max_tokens": 9,
            "messages": [
                {"role": "system", "content": "rules"},
                {"role": "user", "content": "Rain?"},
                {"role": "assistant", "content": "", "tool_calls": [call]},
                {"role": "tool", "content": "yes", "tool_call_id": "c"},
            ],
        });
        assert_eq!(body(tool_round(&["c"]), &[]), expected);
    }

    #[test]
    fn a_server_with_every_quirk_gets_text_alone() {
        let messages = [
            json!({"role": "user", "content": "rules\n\nRain?"}),
            json!({
                "role": "assistant",
                "content": "[I called sky.today with {\"a\":1}]",
                "reasoning_content": "",
            }),
            json!({"role": "user", "content": "[The tool returned: yes]"}),
        ];
        let expected = json!({"model": "m", "max_completion_tokens": 9, "messages": messages});
        assert_eq!(body(tool_round(&["c"]), &Quirk::ALL), expected);
    }

    #[test]
    fn stream_options_go_only_with_a_stream_that_takes_them() {
        let without_options = body(vec![user("a")], &[Quirk::NoStreamOptions]);
        assert_eq!(without_options["stream"], true);
        assert_eq!(without_options.get("stream_options"), None);
        assert_eq!(body(vec![user("a")], &[Quirk::NoStreaming]).get("stream_options"), None);
    }

    #[test]
    fn images_keep_their_place_among_the_texts() {
        let mut shown = user("this");
        let data = Some("AAAA".to_owned());
        let media_type = "image/png".to_owned();
        shown.images.push(Attachment { name: "a.png".into(), media_type, data, text: None });
        let messages = vec![user("Look at"), shown, user(""), user("closely")];

        let parts = json!([
            {"type": "text", "text": "Look at"},
            {"type": "text", "text": "this"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
            {"type": "text", "text": "closely"},
        ]);
        assert_eq!(body(messages.clone(), &[])["messages"][1]["content"], parts);

        let text_alone = body(messages, &[Quirk::NoImages]);
        let told = "Look at\n\nthis\n[The image a.png cannot be shown to you.]\n\nclosely";
        assert_eq!(text_alone["messages"][1]["content"], told);
    }

    #[test]
    fn call_ids_are_replaced_only_when_they_must_be() {
        let longest = "a".repeat(40);
        assert_eq!(sent_ids(&["call_1-a", &longest], &[]), ["call_1-a", &longest]);
        assert_eq!(sent_ids(&["abcDEF123"], &[Quirk::ShortCallIds]), ["abcDEF123"]);

        for unfit in ["", "a b", &"a".repeat(41)] {
            assert_eq!(sent_ids(&[unfit], &[])[0].len(), 9, "{unfit}");
        }
        for unfit in ["call_1234", "abc"] {
            assert_ne!(sent_ids(&[unfit], &[Quirk::ShortCallIds]), [unfit]);
        }
    }

    #[test]
    fn a_repeated_id_gets_the_same_stand_in_every_time() {
        let ids = sent_ids(&["c", "c"], &[]);
        assert_eq!(ids[0], "c");
        assert_ne!(ids[1], "c");
        assert_eq!(sent_ids(&["c", "c"], &[]), ids);
    }

    #[test]
    fn broken_arguments_are_sent_as_an_empty_object() {
        let mut messages = tool_round(&["c"]);
        messages[1].tool_calls[0].arguments = "{\"a\":".into();
        let call = &body(messages, &[])["messages"][2]["tool_calls"][0];
        assert_eq!(call["function"]["arguments"], "{}");
    }

    #[test]
    fn provider_fields_go_back_only_to_a_provider_that_sent_and_takes_them() {
        let reply = |provider: &str, quirks: &[Quirk]| {
            let own = json!({"reasoning_content": "hm", "role": "robot", "content": "other"});
            let fields = json!({"provider": provider, "message": own, "calls": {"c": {"sig": 1}}});
            let mut messages = tool_round(&["c"]);
            messages[1].provider_fields = serde_json::from_value(fields).unwrap();
            body(messages, quirks)["messages"][2].clone()
        };

        let returned = reply("here", &[]);
        assert_eq!(returned["reasoning_content"], "hm");
        assert_eq!(returned["tool_calls"][0]["sig"], 1);
        assert_eq!(returned["role"], "assistant");
        assert_eq!(returned["content"], "");

        let plain = &body(tool_round(&["c"]), &[])["messages"][2];
        assert_eq!(&reply("elsewhere", &[]), plain);
        assert_eq!(&reply("here", &[Quirk::NoProviderFields]), plain);
    }
}
