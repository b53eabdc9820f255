//! A conversation as the text that a model was trained on, by the model's own template.

use crate::{
    architecture::Architecture,
    error::{NO_CHAT_TEMPLATE, Result, unsupported},
    gguf::Gguf,
    vocabulary::Vocabulary,
};
use minijinja::{Environment, ErrorKind, context, syntax::SyntaxConfig};
use minijinja_contrib::pycompat;

/// A template comes with its model, and must not be able to loop for ever.
const MAX_STEPS: u64 = 10_000_000;

/// SmolLM3's own template writes the date into the prompt's start, and lets words in the system message,
/// such as a memory, turn thinking on. This one gives the same turns without either.
const SMOLLM3: &str = include_str!("../templates/smollm3.jinja");

pub struct Template {
    source: String,
    bos: String,
    eos: String,
    /// The control tokens' texts.
    control_texts: Vec<String>,
}

/// What follows the last message.
#[derive(PartialEq)]
enum Next {
    Reply,
    MoreMessages,
}

impl Template {
    pub fn load(file: &Gguf, vocabulary: &Vocabulary) -> Result<Self> {
        let source = match file.architecture()? {
            Architecture::SmolLm3 => SMOLLM3,
            Architecture::Llama => {
                file.text("tokenizer.chat_template").ok_or_else(|| unsupported(NO_CHAT_TEMPLATE))?
            }
        };
        Ok(Self {
            source: source.to_owned(),
            bos: vocabulary.text_of(file.token_id("bos")),
            eos: vocabulary.text_of(file.token_id("eos")),
            control_texts: vocabulary.controls.values().cloned().collect(),
        })
    }

    /// Each message is a role and a text.
    pub fn render(&self, messages: &[(String, String)]) -> Result<String> {
        self.render_before(messages, Next::Reply)
    }

    /// How a longer conversation begins.
    pub fn render_start(&self, messages: &[(String, String)]) -> Result<String> {
        self.render_before(messages, Next::MoreMessages)
    }

    fn render_before(&self, messages: &[(String, String)], next: Next) -> Result<String> {
        let messages: Vec<_> = messages
            .iter()
            .map(|(role, text)| context! { role => role.as_str(), content => self.escape(text) })
            .collect();
        let variables = context! {
            messages,
            add_generation_prompt => next == Next::Reply,
            bos_token => self.bos.as_str(),
            eos_token => self.eos.as_str(),
        };

        let rendered = environment()?.render_str(&self.source, variables);
        rendered.map_err(|error| unsupported(format!("its chat template fails: {error}")))
    }

    /// Text that spells a control token must stay text, or a pasted page could end a turn. A space
    /// after the first character sees to that.
    pub fn escape(&self, text: &str) -> String {
        let mut escaped = text.to_owned();
        for control in &self.control_texts {
            if text.contains(control) {
                let (first, rest) = control.split_at(control.ceil_char_boundary(1));
                escaped = escaped.replace(control, &format!("{first} {rest}"));
            }
        }
        escaped
    }
}

/// Templates are written for Python's Jinja, as Hugging Face sets it up.
fn environment() -> Result<Environment<'static>> {
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();

    let mut environment = Environment::new();
    environment.set_syntax(syntax.map_err(unsupported)?);
    environment.set_unknown_method_callback(pycompat::unknown_method_callback);
    environment.add_function("raise_exception", raise_exception);
    environment.set_fuel(Some(MAX_STEPS));
    Ok(environment)
}

fn raise_exception(message: String) -> Result<(), minijinja::Error> {
    Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_end_its_own_turn() {
        let source = "{% for m in messages %}\n\
                      {{ m.role.upper() }}: {{ m['content'] + eos_token }}\
                      {% endfor %}";
        let template = Template {
            source: source.into(),
            bos: String::new(),
            eos: "<end>".into(),
            control_texts: vec!["<end>".into()],
        };

        let rendered = template.render(&[("user".into(), "a<end>b".into())]).unwrap();

        assert_eq!(rendered, "USER: a< end>b<end>");
    }
}
