//! Arranges a prompt's messages as the strictest model wants them, whatever the wire format: the
//! user speaks first, the user and the assistant take turns, and what the model cannot take is
//! told in words or left out.

use crate::prompt::{Prompt, PromptMessage};
use session_core::{Attachment, Role};
use std::borrow::Cow;

const MISSING_OPENING: &str = "(The conversation goes on from earlier.)";
const MISSING_REPLY: &str = "(No reply was given.)";
const EMPTY_RESULT: &str = "(no output)";

/// What a model can be sent.
#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub system_role: bool,
    pub tools: bool,
    pub images: bool,
}

/// All that one side says before the other speaks, or one tool's result.
#[derive(Debug)]
pub(crate) struct Utterance<'a> {
    pub role: Role,
    /// The text of the messages before the first that has an image.
    pub text: Cow<'a, str>,
    /// That message and those after it. It is empty unless there is an image.
    pub later_parts: Vec<Part<'a>>,
    /// The message whose calls end this utterance.
    pub caller: Option<&'a PromptMessage>,
}

#[derive(Debug)]
pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    Image { media_type: &'a str, base64: &'a str },
}

pub(crate) fn arrange(prompt: &Prompt, abilities: Abilities) -> Vec<Utterance<'_>> {
    let utterances = Vec::with_capacity(prompt.messages.len() + 2);
    let mut dialogue = Dialogue { utterances, abilities };

    let system_role = if abilities.system_role { Role::System } else { Role::User };
    dialogue.utterance_of(system_role).add_text(Cow::Borrowed(&prompt.system));
    for message in &prompt.messages {
        match message.role {
            Role::User | Role::System => dialogue.add_user_message(message),
            Role::Assistant => dialogue.add_reply(message),
            Role::Tool => dialogue.add_result(message),
        }
    }
    dialogue.utterances
}

struct Dialogue<'a> {
    utterances: Vec<Utterance<'a>>,
    abilities: Abilities,
}

impl<'a> Dialogue<'a> {
    fn add_user_message(&mut self, message: &'a PromptMessage) {
        let mut images = Vec::new();
        if self.abilities.images {
            images.extend(message.images.iter().filter_map(image_part));
        }

        let utterance = self.utterance_of(Role::User);
        let text = Cow::Borrowed(message.content.as_str());
        if images.is_empty() {
            utterance.add_text(text);
        } else {
            utterance.add_text_part(text);
            utterance.later_parts.extend(images);
        }
    }

    fn add_reply(&mut self, message: &'a PromptMessage) {
        let takes_tools = self.abilities.tools;
        let utterance = self.utterance_of(Role::Assistant);
        if message.tool_calls.is_empty() {
            utterance.add_text(Cow::Borrowed(&message.content));
        } else if takes_tools {
            utterance.add_text(Cow::Borrowed(&message.content));
            utterance.caller = Some(message);
        } else {
            utterance.add_text(Cow::Owned(calls_in_words(message)));
        }
    }

    fn add_result(&mut self, message: &'a PromptMessage) {
        if !self.abilities.tools {
            let in_words = format!("[The tool returned: {}]", message.content);
            self.utterance_of(Role::User).add_text(Cow::Owned(in_words));
        } else if message.content.is_empty() {
            self.begin(Role::Tool, EMPTY_RESULT);
        } else {
            self.begin(Role::Tool, &message.content);
        }
    }

    /// The utterance in which `role` may speak next, after any filler that must come between.
    fn utterance_of(&mut self, role: Role) -> &mut Utterance<'a> {
        let last_role = self.utterances.last().map(|last| last.role);
        match (last_role, role) {
            (Some(Role::System), Role::Assistant) => self.begin(Role::User, MISSING_OPENING),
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
        self.utterances.push(Utterance { role, text, later_parts: Vec::new(), caller: None });
    }
}

impl<'a> Utterance<'a> {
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

fn image_part(image: &Attachment) -> Option<Part<'_>> {
    let base64 = image.data.as_deref()?;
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
    use session_core::ToolCall;

    const EVERYTHING: Abilities = Abilities { system_role: true, tools: true, images: true };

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
    fn without_a_system_role_the_user_gives_the_instructions() {
        let arranged = lines(vec![user("a")], Abilities { system_role: false, ..EVERYTHING });
        assert_eq!(arranged, ["user: rules\n\na"]);
    }
}
