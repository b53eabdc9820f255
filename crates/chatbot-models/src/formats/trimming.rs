//! Takes out of a prompt the images and tools that the model is known not to take.

use crate::{
    dialect::Dialect,
    event::{EventSink, ModelEvent},
    learned_limits::{self, LearnedLimit},
    prompt::{Prompt, ToolSpec},
    quirk::Quirk,
};
use session_core::{Attachment, Role, limits::MIB, text};
use std::borrow::Cow;

/// Gemini takes 20 MB in a request, and Anthropic 32.
const USUAL_IMAGE_BYTES: usize = 16 * MIB;
const SHORT_DESCRIPTION_BYTES: usize = 1_024;

pub(super) fn acceptable<'a>(
    prompt: &'a Prompt,
    dialect: &Dialect,
    emit: &mut EventSink<'_>,
) -> Cow<'a, Prompt> {
    let mut trimmed = Cow::Borrowed(prompt);
    leave_out_images(&mut trimmed, dialect);
    let has_new_image = prompt
        .messages
        .last()
        .is_some_and(|last| last.role == Role::User && !last.images.is_empty());
    if has_new_image && dialect.facts.images == Some(false) {
        let model = &dialect.model;
        emit(ModelEvent::Warning(format!("{model} does not take images; going on without.")));
    }

    if prompt.tools.iter().any(|tool| !is_taken(tool, dialect)) {
        trimmed.to_mut().tools.retain(|tool| is_taken(tool, dialect));
    }
    if dialect.has(Quirk::ShortDescriptions) {
        for ToolSpec { description, .. } in &mut trimmed.to_mut().tools {
            description.truncate(text::head(description, SHORT_DESCRIPTION_BYTES).len());
        }
    }
    trimmed
}

fn is_taken(tool: &ToolSpec, dialect: &Dialect) -> bool {
    let is_named = |limit: &LearnedLimit| matches!(limit, LearnedLimit::Tool { name, .. } if *name == tool.name);
    let is_refused = dialect.learned_limits.iter().any(is_named)
        && dialect
            .learned_limits
            .contains(&learned_limits::about_tool(&tool.name, &tool.parameters));
    !is_refused && !dialect.has(Quirk::NoTools)
}

/// The newest that fit stay. The model is told of the others, so that it does not make them up.
fn leave_out_images(prompt: &mut Cow<'_, Prompt>, dialect: &Dialect) {
    let learnt = dialect.learned_limits.iter().find_map(|limit| match limit {
        LearnedLimit::ImageBytes(bytes) => Some(*bytes),
        _ => None,
    });
    let mut room = learnt.unwrap_or(USUAL_IMAGE_BYTES);

    for place in (0..prompt.messages.len()).rev() {
        for number in (0..prompt.messages[place].images.len()).rev() {
            let image = &prompt.messages[place].images[number];
            let bytes = image.data.as_ref().map_or(0, String::len);
            if bytes <= room && !is_refused(image, dialect) {
                room -= bytes;
                continue;
            }
            let message = &mut prompt.to_mut().messages[place];
            let name = message.images.remove(number).name;
            message.content += &format!("\n[The image {name} cannot be shown to you.]");
        }
    }
}

fn is_refused(image: &Attachment, dialect: &Dialect) -> bool {
    let is_named = |limit: &LearnedLimit| matches!(limit, LearnedLimit::Image { name, .. } if *name == image.name);
    dialect.has(Quirk::NoImages)
        || (dialect.learned_limits.iter().any(is_named)
            && dialect.learned_limits.contains(&learned_limits::about_image(image)))
}
