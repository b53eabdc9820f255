//! A conversation as the text that a model was trained on, by the model's own template.

use crate::{Result, unsupported};
use minijinja::{Environment, ErrorKind, context};

pub struct Template {
    pub source: String,
    pub bos: String,
    pub eos: String,
    /// The control tokens' texts.
    pub controls: Vec<String>,
}

impl Template {
    /// Each message is a role and a text.
    pub fn render(&self, messages: &[(String, String)]) -> Result<String> {
        let mut environment = Environment::new();
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |text: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, text))
        });
        environment.set_fuel(Some(10_000_000));
        let syntax = minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build();
        environment.set_syntax(syntax.map_err(unsupported)?);
        let messages: Vec<_> = messages
            .iter()
            .map(|(role, text)| context! { role => role.as_str(), content => self.defuse(text) })
            .collect();
        let variables = context! { messages, add_generation_prompt => true, bos_token => self.bos.as_str(), eos_token => self.eos.as_str() };
        environment
            .render_str(&self.source, variables)
            .map_err(|error| unsupported(format_args!("its chat template fails: {error}")))
    }

    /// Text that spells a control token must stay text, or a pasted page could end a turn.
    fn defuse(&self, text: &str) -> String {
        let broken = |control: &str| {
            format!(
                "{} {}",
                &control[..control.ceil_char_boundary(1)],
                &control[control.ceil_char_boundary(1)..]
            )
        };
        self.controls
            .iter()
            .filter(|control| text.contains(*control))
            .fold(text.to_owned(), |text, control| text.replace(control, &broken(control)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_cannot_end_its_own_turn() {
        let source = "{% for m in messages %}\n{{ m.role.upper() }}: {{ m['content'] + eos_token }}{% endfor %}".into();
        let template = super::Template {
            source,
            bos: String::new(),
            eos: "<end>".into(),
            controls: vec!["<end>".into()],
        };
        assert_eq!(
            template.render(&[("user".into(), "a<end>b".into())]).unwrap(),
            "USER: a< end>b<end>"
        );
    }
}
