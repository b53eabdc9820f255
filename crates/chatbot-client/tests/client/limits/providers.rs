//! What a provider sends, and what it is sent.

use super::{MIB, run_capped};
use crate::fixture::{ClientFixture, PNG};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testkit::{
    Mcp, http,
    provider::{Script, event},
};

fn reply_in_blocks(count: usize) -> Script {
    let blocks = vec![json!({"type": "text", "text": "x"}); count];
    let body = json!({"type": "message", "content": blocks, "stop_reason": "end_turn"});
    Script::Status(200, http::JSON, body.to_string())
}

#[test]
fn the_parts_of_a_reply() {
    let scripts = [reply_in_blocks(4_096), reply_in_blocks(100_000)];
    let client = ClientFixture::playing(scripts).speaking("anthropic", json!({}));

    assert_eq!(run_capped(&client, &["hi"]).ok().out.matches('x').count(), 4_096);
    let refused = run_capped(&client, &["hi"]).fails(1, "limit of 4096 parts");
    assert!(refused.out.matches('x').count() >= 4_096);
}

#[test]
fn citations() {
    for count in [200, 20_000] {
        let cite = |number| json!({"url_citation": {"url": format!("https://a.test/{number}")}});
        let mut events = vec![event(json!({"content": "Fish"}))];
        events.extend((0..count).map(|number| event(json!({"annotations": [cite(number)]}))));

        let client = ClientFixture::playing([Script::finished(events)]);
        run_capped(&client, &["hi"]).ok();
        assert_eq!(client.stored()[1]["citations"].as_array().unwrap().len(), 200);
    }
}

#[test]
fn a_list_of_models() {
    for pages in [50, 5_000] {
        let client = ClientFixture::new().speaking("anthropic", json!({}));
        for number in 1..=pages {
            let after =
                if number == 1 { String::new() } else { format!("&after_id=m{}", number - 1) };
            let page = json!({"data": [{"id": format!("m{number}")}], "has_more": number < pages});
            client.provider.serve(&format!("/v1/models?limit=1000{after}"), page);
        }
        assert_eq!(run_capped(&client, &["models"]).ok().out.lines().count(), 50);
    }
}

/// A picture that is valid, and of about this many bytes in base64.
fn photo(bytes: usize) -> Value {
    let padded = [PNG, &vec![0; bytes / 4 * 3 - PNG.len()]].concat();
    json!({"name": "a.png", "mediaType": "image/png", "data": BASE64_STANDARD.encode(padded)})
}

#[test]
fn images_in_a_request() {
    let message =
        json!({"role": "user", "content": "Look", "attachments": [photo(4 * MIB - 1_000)]});
    for count in [4, 12] {
        let client = ClientFixture::new();
        let mut server = client.server();
        let id = server.session([]);
        for _ in 0..count {
            server.call("append_messages", json!({"sessionId": id, "messages": [message]}));
        }

        run_capped(&client, &["-r", &id, "--context-tokens", "1000000", "hi"]).ok();
        assert_eq!(client.provider.last().to_string().matches("data:image/png").count(), 4);
    }
}
