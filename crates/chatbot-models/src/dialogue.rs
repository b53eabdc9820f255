//! Arranges a prompt's messages as the strictest model wants them, whatever the wire format: the
//! user speaks first, the user and the assistant take turns, and what the model cannot take is
//! told in words or left out.

use crate::prompt::{Prompt, PromptMessage};
use session_core::{Attachment, Role, ToolCall};
use std::borrow::Cow;

const MISSING_OPENING: &str = "(The conversation goes on from earlier.)";
const MISSING_REPLY: &str = "(No reply was given.)";
const BEFORE_RESULT_IMAGES: &str = "(The images of these results follow.)";
const RESULT_IMAGES: &str = "[The images that the tools returned. They are not from the user.]";
/// What the user is made to say, if a program wants an answer to its instructions alone.
pub const MISSING_QUESTION: &str = "(Go on, as your instructions say.)";
const EMPTY_RESULT: &str = "(no output)";

/// Where a system message may stand, apart from the start.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LaterSystem {
    Nowhere,
    /// Just before the model speaks.
    BeforeReply,
    Anywhere,
}

/// What a model can be sent.
#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub system_role: bool,
    pub later_system: LaterSystem,
    pub tools: bool,
    /// Otherwise the user shows the images that tools returned.
    pub images_in_results: bool,
}

/// All that one side says before the other speaks, or one tool's result.
#[derive(Debug)]
pub(crate) struct Utterance<'a> {
    pub role: Role,
    /// The text of the messages before the first that has an image.
    pub text: Cow<'a, str>,
    /// That message and those after it. It is empty unless there is an image.
    pub later_parts: Vec<Part<'a>>,
    /// The assistant's message that ends this utterance, unless its calls are told in words.
    pub reply: Option<&'a PromptMessage>,
    /// Later requests will not repeat all of it.
    pub is_transient: bool,
}

#[derive(Debug)]
pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    Image { media_type: &'a str, base64: &'a str },
    Pdf { name: &'a str, base64: &'a str },
}

pub(crate) fn arrange(prompt: &Prompt, abilities: Abilities) -> Vec<Utterance<'_>> {
    let utterances = Vec::with_capacity(prompt.messages.len() + 2);
    let mut dialogue = Dialogue { utterances, abilities, result_images: Vec::new() };

    let system_role = if abilities.system_role { Role::System } else { Role::User };
    dialogue.utterance_of(system_role).add_text(Cow::Borrowed(&prompt.system));
    for (place, message) in prompt.messages.iter().enumerate() {
        if message.role != Role::Tool {
            dialogue.show_result_images();
        }
        match message.role {
            Role::System => dialogue.add_system_message(message, prompt.messages.get(place + 1)),
            Role::User => dialogue.add_user_message(message),
            Role::Assistant => dialogue.add_reply(message),
            Role::Tool => dialogue.add_result(message),
        }
    }
    dialogue.show_result_images();

    if prompt.messages.last().is_some_and(|last| last.role == Role::System)
        && dialogue.utterances.last().is_some_and(|last| last.role == Role::Assistant)
    {
        dialogue.begin(Role::User, MISSING_QUESTION);
    }
    dialogue.utterances
}

struct Dialogue<'a> {
    utterances: Vec<Utterance<'a>>,
    abilities: Abilities,
    /// They wait for the last result of their round.
    result_images: Vec<Part<'a>>,
}

impl<'a> Dialogue<'a> {
    fn add_system_message(&mut self, message: &'a PromptMessage, next: Option<&PromptMessage>) {
        let stays = match self.abilities.later_system {
            LaterSystem::Nowhere => false,
            LaterSystem::BeforeReply => {
                self.utterances
                    .last()
                    .is_some_and(|last| matches!(last.role, Role::User | Role::Tool))
                    && next.is_none_or(|next| next.role == Role::Assistant)
            }
            LaterSystem::Anywhere => true,
        };
        let utterance =
            if stays { self.utterance_of(Role::System) } else { &mut self.utterances[0] };
        utterance.add_text(Cow::Borrowed(&message.content));
    }

    fn add_user_message(&mut self, message: &'a PromptMessage) {
        let utterance = self.utterance_of(Role::User);
        utterance.is_transient |= message.recalled_bytes > 0;
        utterance.add(Cow::Borrowed(&message.content), images_of(message));
    }

    fn add_reply(&mut self, message: &'a PromptMessage) {
        let takes_tools = self.abilities.tools;
        let utterance = self.utterance_of(Role::Assistant);
        if message.tool_calls.is_empty() || takes_tools {
            utterance.add_text(Cow::Borrowed(&message.content));
            utterance.reply = Some(message);
        } else {
            utterance.add_text(Cow::Owned(calls_in_words(message)));
            utterance.reply = None;
        }
    }

    fn add_result(&mut self, message: &'a PromptMessage) {
        let images = images_of(message);
        if !self.abilities.tools {
            let in_words = format!("[The tool returned: {}]", message.content);
            self.utterance_of(Role::User).add(Cow::Owned(in_words), images);
            return;
        }

        let is_empty = message.content.trim().is_empty();
        self.begin(Role::Tool, if is_empty { EMPTY_RESULT } else { &message.content });
        match self.utterances.last_mut() {
            Some(result) if self.abilities.images_in_results => result.later_parts = images,
            _ => self.result_images.extend(images),
        }
    }

    fn show_result_images(&mut self) {
        if self.result_images.is_empty() {
            return;
        }
        let images = std::mem::take(&mut self.result_images);
        self.begin(Role::Assistant, BEFORE_RESULT_IMAGES);
        self.utterance_of(Role::User).add(Cow::Borrowed(RESULT_IMAGES), images);
    }

    /// The utterance in which `role` may speak next, after any filler that must come between.
    fn utterance_of(&mut self, role: Role) -> &mut Utterance<'a> {
        let last_role = self.utterances.last().map(|last| last.role);
        match (last_role, role) {
            (Some(Role::System), Role::Assistant) if self.utterances.len() == 1 => {
                self.begin(Role::User, MISSING_OPENING)
            }
            (Some(Role::Tool), Role::User) => self.begin(Role::Assistant, MISSING_REPLY),
            _ => {}
        }
        if last_role != Some(role) {
            self.begin(role, "");
        }
        let last = self.utterances.len() - 1;
        &mut self.utterances[last]
    }

    fn begin(&mut self, role: Role, text: &'a str) {
        let text = Cow::Borrowed(text);
        self.utterances.push(Utterance {
            role,
            text,
            later_parts: Vec::new(),
            reply: None,
            is_transient: false,
        });
    }
}

impl<'a> Utterance<'a> {
    /// The calls that end it.
    pub fn calls(&self) -> &'a [ToolCall] {
        self.reply.map_or(&[], |reply| &reply.tool_calls)
    }

    /// All that it says and shows, in order.
    pub fn into_parts(self) -> Vec<Part<'a>> {
        let mut parts = self.later_parts;
        if !self.text.is_empty() {
            parts.insert(0, Part::Text(self.text));
        }
        parts
    }

    /// All that it says, without its images.
    pub fn into_text(self) -> String {
        let mut texts = Vec::new();
        for part in self.into_parts() {
            if let Part::Text(text) = part {
                texts.push(text);
            }
        }
        texts.join("\n\n")
    }

    fn add(&mut self, text: Cow<'a, str>, images: Vec<Part<'a>>) {
        if images.is_empty() {
            self.add_text(text);
        } else {
            self.add_text_part(text);
            self.later_parts.extend(images);
        }
    }

    fn add_text(&mut self, text: Cow<'a, str>) {
        if !self.later_parts.is_empty() {
            self.add_text_part(text);
        } else if self.text.is_empty() {
            self.text = text;
        } else if !text.is_empty() {
            let joined = self.text.to_mut();
            joined.push_str("\n\n");
            joined.push_str(&text);
        }
    }

    fn add_text_part(&mut self, text: Cow<'a, str>) {
        if !text.is_empty() {
            self.later_parts.push(Part::Text(text));
        }
    }
}

fn images_of(message: &PromptMessage) -> Vec<Part<'_>> {
    message.images.iter().filter_map(image_part).collect()
}

fn image_part(image: &Attachment) -> Option<Part<'_>> {
    let base64 = image.data.as_deref()?;
    if image.is_pdf() {
        return Some(Part::Pdf { name: &image.name, base64 });
    }
    Some(Part::Image { media_type: &image.media_type, base64 })
}

fn calls_in_words(message: &PromptMessage) -> String {
    let mut text = message.content.clone();
    for call in &message.tool_calls {
        text += &format!("[I called {} with {}]", call.name, call.arguments);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVERYTHING: Abilities = Abilities {
        system_role: true,
        later_system: LaterSystem::Nowhere,
        tools: true,
        images_in_results: true,
    };

    fn lines(messages: Vec<PromptMessage>, abilities: Abilities) -> Vec<String> {
        let prompt = Prompt { messages, ..Prompt::new("rules") };
        let utterances = arrange(&prompt, abilities);
        utterances.iter().map(|said| format!("{}: {}", said.role.as_str(), said.text)).collect()
    }

    fn user(text: &str) -> PromptMessage {
        PromptMessage::new(Role::User, text)
    }

    fn tool_round(result: &str) -> Vec<PromptMessage> {
        let mut reply = PromptMessage::new(Role::Assistant, "Wait.");
        let call = ToolCall { name: "sky".into(), arguments: "{}".into(), ..ToolCall::default() };
        reply.tool_calls.push(call);
        vec![user("Rain?"), reply, PromptMessage::new(Role::Tool, result), user("Well?")]
    }

    #[test]
    fn neighbours_of_one_role_are_joined() {
        let arranged = lines(vec![user("a"), user(""), user("b")], EVERYTHING);
        assert_eq!(arranged, ["system: rules", "user: a\n\nb"]);
    }

    #[test]
    fn the_user_speaks_first() {
        let arranged = lines(vec![PromptMessage::new(Role::Assistant, "a")], EVERYTHING);
        let opening = format!("user: {MISSING_OPENING}");
        assert_eq!(arranged, ["system: rules", &opening, "assistant: a"]);
    }

    #[test]
    fn a_result_is_never_empty_and_is_answered_before_the_user_speaks() {
        let arranged = lines(tool_round(""), EVERYTHING);
        let expected = ["tool: (no output)", "assistant: (No reply was given.)", "user: Well?"];
        assert_eq!(arranged[3..], expected);
    }

    #[test]
    fn without_tools_calls_and_results_are_told_in_words() {
        let arranged = lines(tool_round("yes"), Abilities { tools: false, ..EVERYTHING });
        let expected =
            ["assistant: Wait.[I called sky with {}]", "user: [The tool returned: yes]\n\nWell?"];
        assert_eq!(arranged[2..], expected);
    }

    #[test]
    fn where_a_result_holds_no_image_the_user_shows_it() {
        let mut messages = tool_round("a chart");
        messages[2].images.push(Attachment { data: Some("AAAA".into()), ..Attachment::default() });
        let prompt = Prompt { messages, ..Prompt::new("rules") };
        let roles_with_images = |images_in_results| {
            let mut said = arrange(&prompt, Abilities { images_in_results, ..EVERYTHING });
            said.retain(|utterance| !utterance.later_parts.is_empty());
            Vec::from_iter(said.iter().map(|utterance| utterance.role))
        };
        assert_eq!(roles_with_images(true), [Role::Tool]);
        assert_eq!(roles_with_images(false), [Role::User]);
    }

    #[test]
    fn without_a_system_role_the_user_gives_the_instructions() {
        let arranged = lines(vec![user("a")], Abilities { system_role: false, ..EVERYTHING });
        assert_eq!(arranged, ["user: rules\n\na"]);
    }
}
