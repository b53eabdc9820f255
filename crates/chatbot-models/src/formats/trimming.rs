//! Takes out of a prompt the images and tools that the model is known not to take.

use crate::{
    dialect::Dialect,
    event::{EventSink, ModelEvent},
    learned_limits::{self, LearnedLimit},
    prompt::{Prompt, ToolSpec, not_shown},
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
    let question = prompt.messages.last().filter(|last| last.role == Role::User);
    let new_files = question.map_or(&[][..], |question| &question.images);
    let model = &dialect.model;
    if new_files.iter().any(|file| !file.is_pdf()) && dialect.facts.images == Some(false) {
        emit(ModelEvent::Warning(format!("{model} does not take images; going on without.")));
    }
    let mut files = prompt.messages.iter().flat_map(|message| &message.images);
    // A refusal has been told already.
    if !dialect.facts.takes_pdfs() && !dialect.has(Quirk::NoPdfs) && files.any(Attachment::is_pdf) {
        emit(ModelEvent::Warning(format!(
            "{model} does not take PDFs; going on without the scan."
        )));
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

/// The newest that fit stay.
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
            let file = message.images.remove(number);
            message.content += &not_shown(&file);
        }
    }
}

fn is_refused(image: &Attachment, dialect: &Dialect) -> bool {
    let is_named = |limit: &LearnedLimit| matches!(limit, LearnedLimit::Image { name, .. } if *name == image.name);
    let is_kind_refused =
        if image.is_pdf() { !dialect.facts.takes_pdfs() } else { dialect.has(Quirk::NoImages) };
    is_kind_refused
        || (dialect.learned_limits.iter().any(is_named)
            && dialect.learned_limits.contains(&learned_limits::about_image(image)))
}
