//! One reply: the choice of a tool, and then its arguments or the answer.

use super::{
    chat_prompt, invention,
    tool_choice::{self, Demand, NONE},
};
use crate::{
    demands::Feature,
    event::{ModelEvent, StopReason},
    failure::Failure,
    prompt::{Prompt, ToolSpec},
    request::Request,
};
use local_model::{Choice, Completion, Sampling};
use serde_json::{Value, json};
use session_core::{ToolCall, Usage};

/// A missed call costs the user another message, and a wrong one may do harm. So a tool must be this
/// likely, and more so after the first of a turn.
const LEAST_FOR_FIRST_CALL: f32 = 0.6;
const LEAST_FOR_LATER_CALL: f32 = 0.75;
const MOST_CALLS_IN_A_TURN: usize = 4;
const MOST_ARGUMENT_TOKENS: usize = 1_024;

/// What the steps need of a model.
pub(super) trait Speaker {
    fn choose(&mut self, prompt: &local_model::Prompt, options: &[&str])
    -> Result<Choice, Failure>;

    fn write(
        &mut self,
        prompt: &local_model::Prompt,
        sampling: &Sampling,
        on_piece: &mut dyn FnMut(&str),
    ) -> Result<Completion, Failure>;
}

/// A request that can go to another thread.
#[derive(Default)]
pub(super) struct Question {
    prompt: Prompt,
    sampling: Sampling,
    demand: Demand,
    /// A program may write anything into their descriptions, also what its users have said.
    has_tools_of_a_program: bool,
}

impl Question {
    pub fn of(request: &Request<'_>) -> Self {
        let demanded = |name: &str| request.demands?.parameters.get(name);
        let wished =
            request.demands.and_then(|demands| demands.wishes.get("temperature")?.as_f64());
        let usual = Sampling::default();
        let sampling = Sampling {
            temperature: wished
                .or(request.sampling.temperature)
                .map_or(usual.temperature, |given| given as f32),
            max_tokens: request
                .sampling
                .max_tokens
                .map_or(usual.max_tokens, |given| given.get() as usize),
            schema: request
                .schema
                .cloned()
                .or_else(|| schema_of_format(demanded("response_format")?)),
        };

        Self {
            prompt: request.prompt.clone(),
            sampling,
            demand: demanded("tool_choice").and_then(Demand::read).unwrap_or_default(),
            has_tools_of_a_program: request
                .demands
                .is_some_and(|all| all.features.contains(&Feature::Tools)),
        }
    }
}

/// What a program's `response_format` asks for.
pub(super) fn schema_of_format(format: &Value) -> Option<Value> {
    match format["type"].as_str()? {
        "json_object" => Some(json!({"type": "object"})),
        "json_schema" => format["json_schema"].get("schema").cloned(),
        _ => None,
    }
}

pub(super) fn reply(
    question: &Question,
    speaker: &mut dyn Speaker,
    emit: &dyn Fn(ModelEvent),
) -> Result<(), Failure> {
    let mut steps = Steps { question, speaker, usage: Usage::default() };

    let reason = match steps.call()? {
        Some(call) => {
            emit(ModelEvent::ToolCall(call));
            StopReason::Complete
        }
        None => steps.answer(emit)?,
    };
    emit(ModelEvent::Usage(steps.usage));
    emit(ModelEvent::Stopped(reason));
    Ok(())
}

struct Steps<'a> {
    question: &'a Question,
    speaker: &'a mut dyn Speaker,
    /// Of all steps so far.
    usage: Usage,
}

impl<'a> Steps<'a> {
    fn call(&mut self) -> Result<Option<ToolCall>, Failure> {
        let Question { prompt, demand, .. } = self.question;
        let made =
            tool_choice::turns(&prompt.messages).pop().map(|turn| turn.calls).unwrap_or_default();

        let tool = match demand {
            _ if prompt.tools.is_empty() => None,
            Demand::None => None,
            Demand::Named(name) => prompt.tools.iter().find(|tool| tool.name == *name),
            Demand::Required => self.choose(&[], 0.0)?,
            Demand::Auto if made.is_empty() => self.choose(&[NONE], LEAST_FOR_FIRST_CALL)?,
            Demand::Auto if made.len() < MOST_CALLS_IN_A_TURN => {
                self.choose(&[NONE], LEAST_FOR_LATER_CALL)?
            }
            Demand::Auto => None,
        };
        let Some(tool) = tool else { return Ok(None) };

        let mut arguments = self.arguments_of(tool)?;
        if tool.is_own && *demand == Demand::Auto {
            let Some(said) = invention::keep_to_said(arguments, &prompt.messages) else {
                return Ok(None);
            };
            arguments = said;
        }
        let is_repeated =
            made.iter().any(|call| call.name == tool.name && call.arguments == arguments);
        if is_repeated && *demand == Demand::Auto {
            return Ok(None);
        }
        let id = format!("call_{}", uuid::Uuid::new_v4().simple());
        Ok(Some(ToolCall { id, name: tool.name.clone(), arguments, ..ToolCall::default() }))
    }

    /// `others` are options that are no tools.
    fn choose(&mut self, others: &[&str], least: f32) -> Result<Option<&'a ToolSpec>, Failure> {
        let Question { prompt, has_tools_of_a_program, .. } = self.question;
        let names = prompt.tools.iter().map(|tool| tool.name.as_str());
        let options = Vec::from_iter(others.iter().copied().chain(names));

        let question = tool_choice::question(prompt, !has_tools_of_a_program);
        let Choice { index, probability, completion } = self.speaker.choose(&question, &options)?;
        tracing::debug!("the built-in model chose {} at {probability:.2}", options[index]);
        self.count(&completion);

        let tool = index.checked_sub(others.len()).map(|place| &prompt.tools[place]);
        Ok(tool.filter(|_| probability >= least))
    }

    fn arguments_of(&mut self, tool: &ToolSpec) -> Result<String, Failure> {
        let mut schema = tool.parameters.as_object().cloned().unwrap_or_default();
        let has_properties =
            schema.get("properties").and_then(Value::as_object).map(|all| !all.is_empty());
        schema.insert("type".into(), "object".into());
        // JSON Schema allows any further argument, and a small model would invent some.
        if has_properties.is_some() {
            schema.entry("additionalProperties").or_insert(false.into());
        }
        if has_properties == Some(false) && schema["additionalProperties"] == false {
            return Ok("{}".to_owned());
        }

        let sampling = Sampling {
            temperature: 0.0,
            max_tokens: MOST_ARGUMENT_TOKENS,
            schema: Some(schema.into()),
        };
        let prompt = chat_prompt::for_arguments(&self.question.prompt, tool);
        let mut arguments = String::new();
        let completion = self.speaker.write(&prompt, &sampling, &mut |piece| arguments += piece)?;
        self.count(&completion);

        if completion.is_cut {
            return Err(Failure::new(format!(
                "the built-in model did not finish the arguments of {} in {MOST_ARGUMENT_TOKENS} tokens, \
                 so it was not called; ask for less, or choose another model",
                tool.name
            )));
        }
        Ok(arguments)
    }

    fn answer(&mut self, emit: &dyn Fn(ModelEvent)) -> Result<StopReason, Failure> {
        let Question { prompt, sampling, .. } = self.question;
        let mut on_piece = |piece: &str| emit(ModelEvent::Text(piece.to_owned()));
        let completion =
            self.speaker.write(&chat_prompt::for_answer(prompt), sampling, &mut on_piece)?;
        self.count(&completion);

        Ok(if completion.is_cut { StopReason::Cut("length".into()) } else { StopReason::Complete })
    }

    fn count(&mut self, Completion { prompt, reused, reply, .. }: &Completion) {
        tracing::debug!("the built-in model reused {reused} of {} prompt tokens", prompt.len());
        self.usage.prompt_tokens += prompt.len() as u64;
        self.usage.completion_tokens += reply.len() as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prompt::PromptMessage;
    use local_model::Purpose;
    use session_core::Role;
    use std::cell::RefCell;

    /// It always makes the same choice, and writes the same text.
    struct Scripted {
        choice: (&'static str, f32),
        text: &'static str,
        is_cut: bool,
        asked: Vec<(local_model::Prompt, Option<Value>)>,
    }

    impl Scripted {
        fn new(option: &'static str, probability: f32) -> Self {
            Self {
                choice: (option, probability),
                text: r#"{"q": "oslo"}"#,
                is_cut: false,
                asked: Vec::new(),
            }
        }

        fn completion(&self) -> Completion {
            Completion { prompt: vec![0; 10], reused: 0, reply: vec![0], is_cut: self.is_cut }
        }

        /// The call as its name and arguments, or `None` if it answered.
        fn call_for(&mut self, question: &Question) -> Result<Option<String>, Failure> {
            let calls = RefCell::new(Vec::new());
            reply(question, self, &|event| {
                if let ModelEvent::ToolCall(call) = event {
                    calls.borrow_mut().push(format!("{} {}", call.name, call.arguments));
                }
            })?;
            Ok(calls.take().pop())
        }
    }

    impl Speaker for Scripted {
        fn choose(
            &mut self,
            prompt: &local_model::Prompt,
            options: &[&str],
        ) -> Result<Choice, Failure> {
            self.asked.push((prompt.clone(), None));
            let index = options.iter().position(|option| *option == self.choice.0).unwrap_or(0);
            Ok(Choice { index, probability: self.choice.1, completion: self.completion() })
        }

        fn write(
            &mut self,
            prompt: &local_model::Prompt,
            sampling: &Sampling,
            on_piece: &mut dyn FnMut(&str),
        ) -> Result<Completion, Failure> {
            self.asked.push((prompt.clone(), sampling.schema.clone()));
            on_piece(self.text);
            Ok(self.completion())
        }
    }

    /// After a search for each of `sought`.
    fn question_after(sought: &[&str]) -> Question {
        let mut prompt = Prompt::new("MEMORY");
        let mut search =
            ToolSpec::new("search", "Looks.", json!({"properties": {"q": {"type": "string"}}}));
        search.examples = &["Look it up."];
        prompt.tools = vec![search, ToolSpec::new("end", "Ends.", json!({"properties": {}}))];
        let asking = PromptMessage::new(Role::User, "QUOTED\nTYPED");
        prompt.messages.push(PromptMessage { recalled_bytes: "QUOTED\n".len(), ..asking });

        for words in sought {
            let arguments = format!(r#"{{"q": "{words}"}}"#);
            let tool_calls =
                vec![ToolCall { name: "search".into(), arguments, ..ToolCall::default() }];
            prompt
                .messages
                .push(PromptMessage { tool_calls, ..PromptMessage::new(Role::Assistant, "") });
            prompt.messages.push(PromptMessage::new(Role::Tool, "RETURNED"));
        }
        Question { prompt, ..Question::default() }
    }

    #[test]
    fn a_tool_is_called_only_if_it_is_likely_new_and_within_the_limit() {
        let call = |option, probability, sought: &[&str]| {
            Scripted::new(option, probability).call_for(&question_after(sought)).unwrap()
        };

        assert_eq!(call("search", 0.7, &[]).unwrap(), r#"search {"q": "oslo"}"#);
        assert_eq!(call("end", 0.9, &["rome"]).unwrap(), "end {}");
        assert_eq!(call(NONE, 0.9, &[]), None);
        assert_eq!(call("end", 0.5, &[]), None);
        assert_eq!(call("end", 0.7, &["rome"]), None);
        assert_eq!(call("search", 1.0, &["oslo"]), None);
        assert_eq!(call("search", 1.0, &["a", "b", "c", "d"]), None);
    }

    #[test]
    fn a_tool_that_is_own_is_not_called_with_others() {
        let mut question = question_after(&[]);
        question.prompt.tools[0].is_own = true;
        let call =
            |text| Scripted { text, ..Scripted::new("search", 1.0) }.call_for(&question).unwrap();

        assert_eq!(call(r#"{"q": "oslo"}"#), None);
        assert_eq!(call(r#"{"q": "typed"}"#).unwrap(), r#"search {"q": "typed"}"#);
    }

    #[test]
    fn a_program_can_force_a_call_or_forbid_any() {
        let call = |demand: Value, option| {
            let question =
                Question { demand: Demand::read(&demand).unwrap(), ..question_after(&[]) };
            Scripted::new(option, 0.1).call_for(&question).unwrap()
        };

        assert_eq!(
            call(json!({"type": "function", "function": {"name": "end"}}), NONE).unwrap(),
            "end {}"
        );
        assert!(call(json!("required"), NONE).unwrap().starts_with("search"));
        assert_eq!(call(json!("none"), "end"), None);
    }

    #[test]
    fn only_what_was_typed_has_a_say_in_the_choice_and_none_of_it_is_kept() {
        let mut model = Scripted::new(NONE, 1.0);
        model.call_for(&question_after(&["rome"])).unwrap();

        let [(choice, _), (answer, _)] = &model.asked[..] else { panic!("{:?}", model.asked) };
        let seen_in = |messages: &[(String, String)]| {
            ["MEMORY", "QUOTED", "RETURNED", "TYPED", "Look it up."]
                .map(|word| messages.iter().any(|(_, text)| text.contains(word)))
        };
        let Purpose::Aside { fixed_messages } = choice.purpose else {
            panic!("it would evict the chat")
        };
        assert_eq!(seen_in(&choice.messages[..fixed_messages]), [false, false, false, false, true]);
        assert_eq!(seen_in(&choice.messages[fixed_messages..]), [false, false, false, true, false]);
        assert_eq!(seen_in(&answer.messages), [true, true, true, true, false]);
        assert_eq!(answer.purpose, Purpose::Chat);
        assert!(answer.messages.iter().all(|(role, _)| role != "assistant"), "{answer:?}");
    }

    #[test]
    fn quotations_are_left_out_only_around_a_tool_of_our_own() {
        let is_quoted = |is_own, option, sought: &[&str]| {
            let mut question = question_after(sought);
            question.prompt.tools[0].is_own = is_own;
            let mut model = Scripted::new(option, 1.0);
            model.call_for(&question).unwrap();
            model.asked[1].0.messages.iter().any(|(_, text)| text.contains("QUOTED"))
        };

        assert!(!is_quoted(true, "search", &[]) && !is_quoted(true, NONE, &["rome"]));
        assert!(is_quoted(false, "search", &[]) && is_quoted(false, NONE, &["rome"]));
        assert!(is_quoted(true, NONE, &[]));
    }

    #[test]
    fn the_tools_of_a_program_are_never_kept() {
        let mut model = Scripted::new(NONE, 1.0);
        model.call_for(&Question { has_tools_of_a_program: true, ..question_after(&[]) }).unwrap();

        assert_eq!(model.asked[0].0.purpose, Purpose::Aside { fixed_messages: 0 });
    }

    #[test]
    fn arguments_are_held_to_their_schema_and_cut_ones_make_no_call() {
        let mut model = Scripted { is_cut: true, ..Scripted::new("search", 1.0) };

        let failure = model.call_for(&question_after(&[])).unwrap_err();

        assert!(failure.to_string().contains("so it was not called"), "{failure}");
        let closed = json!({"properties": {"q": {"type": "string"}}, "type": "object", "additionalProperties": false});
        assert_eq!(model.asked[1].1, Some(closed));
    }
}
