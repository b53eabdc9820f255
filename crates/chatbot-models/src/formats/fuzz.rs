//! Mutated streams in the Responses and Messages formats must read alike whole and in pieces.

use super::format_of;
use crate::{dialect::Dialect, event::ModelEvent, http::BodyReader, providers::Api};

const RESPONSES: &str = r#"
data: {"type":"response.output_item.added","output_index":0,"item":{"type":"reasoning","id":"r"}}

data: {"type":"response.reasoning_summary_text.delta","output_index":0,"delta":"hm"}

data: {"type":"response.output_text.delta","output_index":1,"delta":"héron"}

data: {"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","name":"f"}}

data: {"type":"response.function_call_arguments.delta","output_index":2,"delta":"{}"}

data: {"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","call_id":"c"}}

data: {"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":1}}}

"#;
const MESSAGES: &str = r#"
event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":2}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"hm"}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}

data: {"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}

data: {"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"héron"}}

data: {"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"c","name":"f"}}

data: {"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}

data: {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}

data: {"type":"message_stop"}

"#;

/// The reply's text, and whether the stream was read to its end.
fn read(api: Api, pieces: &[&[u8]]) -> (String, bool) {
    let mut text = String::new();
    let mut emit = |event| {
        if let ModelEvent::Text(piece) = event {
            text += &piece;
        }
    };
    let mut chunks = format_of(api).reader(&Dialect::for_test(api, &[]));
    let mut body = BodyReader::new(&mut *chunks);
    let is_whole = pieces.iter().all(|piece| body.push(piece, &mut emit).is_ok())
        && body.finish(&mut emit).is_ok();
    (text, is_whole)
}

#[test]
fn fuzz_whole_and_split_streams_agree() {
    for (api, stream) in [(Api::Responses, RESPONSES), (Api::Anthropic, MESSAGES)] {
        assert_eq!(read(api, &[stream.as_bytes()]), ("héron".to_owned(), true));
        testkit::fuzz(&[stream], |body| {
            assert_eq!(read(api, &[body]), read(api, &Vec::from_iter(body.chunks(3))));
        });
    }
}
