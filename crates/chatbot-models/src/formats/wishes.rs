//! Which of a program's wishes one attempt sends.

use super::wire_format::WireFormat;
use crate::{
    demands::Demands,
    dialect::Dialect,
    event::{EventSink, ModelEvent},
    learned_limits,
    quirk::Quirk,
    request::Request,
};
use serde_json::Value;

/// Those that the format has a field for, and that the model has not refused. It tells of the others.
pub(super) fn to_send<'a>(
    request: &Request<'a>,
    format: &dyn WireFormat,
    dialect: &Dialect,
    emit: &mut EventSink<'_>,
) -> Vec<&'a str> {
    let Some(demands) = request.demands else { return Vec::new() };
    let takes_effort = !dialect.has(Quirk::NoReasoningEffort)
        && (request.prompt.tools.is_empty() || !dialect.has(Quirk::ToolsWithoutReasoning));

    let mut sent = Vec::new();
    for (name, value) in &demands.wishes {
        let has_field = if name == Demands::EFFORT {
            takes_effort
        } else {
            format.add_parameter(name, value, &mut Value::Null)
        };
        if has_field && !dialect.learned_limits.contains(&learned_limits::about_wish(name, demands))
        {
            sent.push(name.as_str());
        } else if name != Demands::STOP {
            emit(ModelEvent::LeftOut(name.clone()));
        }
    }
    sent
}

/// Calls `change` with each part of that type among the messages.
pub(super) fn change_parts(messages: &mut Value, kind: &str, change: impl Fn(&mut Value)) {
    let messages = messages.as_array_mut().into_iter().flatten();
    let contents = messages.filter_map(|message| message.get_mut("content")?.as_array_mut());
    contents.flatten().filter(|part| part["type"] == kind).for_each(change);
}
