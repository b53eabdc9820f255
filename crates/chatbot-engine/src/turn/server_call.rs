//! One call to a tool of an MCP server.

use super::{
    controls::TurnControls,
    result::{CallError, CallResult},
};
use crate::{attach::attach_resource, context::Origin, error::Error, event::Event};
use mcp_manager::{CallOptions, Content, Progress};
use serde_json::Value;
use session_core::{Attachment, limits::MIB};
use std::sync::Arc;

/// In base64. The rest of a message is left for the text.
const IMAGE_BYTES: usize = 5 * MIB;
const MOST_IMAGES: usize = 20;

pub(super) async fn run(
    controls: &TurnControls,
    tool: &mcp_manager::Tool,
    arguments: Value,
    call_id: &str,
) -> Result<CallResult, CallError> {
    let frontend = controls.frontend.clone();
    let call_id = call_id.to_owned();
    let on_progress = move |Progress { done, total, message, .. }| {
        frontend.show(Event::CallProgress { call_id: call_id.clone(), done, total, message });
    };
    let mut options = CallOptions::default();
    options.on_progress = Some(Arc::new(on_progress));
    options.questioner = Some(controls.questioner.clone());

    let answer = tool.call_with(arguments, &options).await.map_err(Error::from);
    let answer = answer.inspect_err(|error| controls.pass_on_advice(error))?;
    let mut text = answer.full_text();
    if answer.is_error && !text.starts_with("Error") {
        text.insert_str(0, "Error: ");
    }
    Ok(CallResult {
        text,
        failed: answer.is_error,
        origin: Origin::Outside,
        images: images_in(&answer.content, tool.name()),
        delegate_session: None,
    })
}

/// Those that a model can be shown, while they fit in a message. The text describes them all.
fn images_in(blocks: &[Content], tool: &str) -> Vec<Attachment> {
    let mut images = Vec::new();
    let mut room = IMAGE_BYTES;
    for block in blocks {
        let Content::Binary { data, .. } = block else {
            continue;
        };
        let name = format!("{tool} #{}", images.len() + 1);
        if data.len() <= room
            && images.len() < MOST_IMAGES
            && let Ok(image) = attach_resource(&name, block)
            && image.data.is_some()
        {
            room -= data.len();
            images.push(image);
        }
    }
    images
}
