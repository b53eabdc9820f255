//! The work before a model call: waiting for servers, choosing tools and measuring.

use crate::{
    chat::{ApprovalPolicy, Chat},
    config::Recall,
    context::{Plan, SectionInputs, tokens},
    error::Result,
    event::Event,
    frontend::Frontend,
    notice::Notice,
    reply_schema::ReplySchema,
    time,
    tools::{ToolRegistry, own::OwnTool},
};
use futures::future::join_all;
use jiff::{Timestamp, ToSpan, civil::Date};
use session_core::{Advice, Role};

/// Below this a chat fits any window, so the provider is not asked for its own.
const SHORT_CHAT_TOKENS: usize = 200;
const SHUTDOWN_NOTICE_DAYS: i32 = 30;

/// The enabled servers whose tools the chat gets.
pub fn server_names(chat: &Chat) -> Vec<String> {
    let mut names = chat.engine().tool_servers().server_names();
    if let Some(agent) = &chat.agent {
        names.retain(|name| agent.servers.contains(name));
    }
    names
}

/// Waits for the chat's servers that are still connecting, and names those that are missing.
pub async fn wait_for_servers(chat: &Chat, frontend: &dyn Frontend) {
    let servers = chat.engine().tool_servers();
    let names = server_names(chat);
    let mut waits = Vec::new();
    for name in &names {
        if servers.get_tools(name).is_empty() {
            waits.push(servers.wait_until_ready(name));
        }
    }
    if !waits.is_empty() {
        frontend.show(Event::waiting("connecting to MCP servers"));
    }

    for outcome in join_all(waits).await {
        if let Err(error) = outcome {
            let warning =
                Notice::because_of("going on without its tools until it is up", &error.into());
            chat.setup.warn_once(frontend, warning);
        }
    }
    for name in &names {
        if let Some(warning) = servers.warning(name) {
            chat.setup.warn_once(frontend, warning.to_string());
        }
    }
}

/// The chat's tools as they are now, as many as its window has room for.
pub fn tools(chat: &Chat, frontend: &dyn Frontend) -> ToolRegistry {
    let mut registry = ToolRegistry::default();
    if let Some(program) = &chat.program {
        registry.add_program_tools(&program.tools);
        if program.steers_calls() {
            return registry;
        }
    }
    let mut own = own_tools(chat).to_vec();
    // No other chat would be given it.
    own.retain(|tool| {
        *tool != OwnTool::Remember || !(chat.is_private() || chat.transcripts().is_unsaved)
    });
    let spec_of = if chat.model.is_built_in() { OwnTool::simple_spec } else { OwnTool::spec };
    registry.add_own_tools(&own, |tool| {
        spec_of(tool, chat.recall_in_force(), chat.project.files().next().is_some())
    });
    if chat.is_restricted() {
        return registry;
    }
    // A delegate works in a stored session.
    for name in chat.agent.iter().flat_map(|agent| &agent.delegates).filter(|_| chat.view.is_stored)
    {
        match chat.engine().config().agent(name) {
            Ok(delegate) => registry.add_delegate(delegate),
            Err(error) => chat.setup.warn_once(frontend, error.to_string()),
        }
    }

    let servers = chat.engine().tool_servers();
    let mut server_tools: Vec<_> =
        server_names(chat).into_iter().flat_map(|name| servers.get_tools(&name)).collect();
    if chat.program.is_some() && chat.setup.options.approval != ApprovalPolicy::AllowAll {
        server_tools.retain(mcp_manager::Tool::is_auto_approved);
    }
    registry.add_server_tools(server_tools);
    registry.keep_within(chat.budget().tools(), tokens::of_tool);
    registry
}

/// A delegate has no user, so it gets none of the tools that act for one.
fn own_tools(chat: &Chat) -> &'static [OwnTool] {
    if chat.is_delegate() || !chat.view.is_stored {
        &[]
    } else if chat.program.is_some() {
        &OwnTool::FOR_PROGRAMS
    } else if chat.is_restricted() {
        &OwnTool::WITHIN_ONE_CHAT
    } else {
        &OwnTool::ALL
    }
}

pub async fn ask_about_model(chat: &Chat, frontend: &dyn Frontend) {
    let mut on_event = |event| {
        if let Some(event) = Event::from_model(event) {
            frontend.show(event);
        }
    };
    chat.model.ask_for_facts(&mut on_event).await;
}

/// Tells once that the session goes to another provider, or that its model cannot search or will be shut down.
pub fn warn_about_model(chat: &mut Chat, frontend: &dyn Frontend) {
    if let Some(warning) = chat.model_notice.take() {
        frontend.show(Event::warning(warning));
    }
    if let Some(warning) = chat.lack_of_search() {
        chat.setup.warn_once(frontend, warning);
    }
    let today = time::local(Timestamp::now()).date();
    if let Some(date) = chat.model.facts().shutdown_date
        && let Ok(date) = date.parse::<Date>()
        && date <= today.saturating_add(SHUTDOWN_NOTICE_DAYS.days())
    {
        let label = chat.model.label();
        let text = format!("the shutdown date of {label} is {date}");
        chat.setup.warn_once(frontend, Notice::new(text, Advice::ChooseModel));
    }
}

/// Measures what could be sent. The chat's view must be up to date.
pub async fn plan(chat: &mut Chat, frontend: &dyn Frontend) -> Result<(Plan, ToolRegistry)> {
    if !fits_any_window(chat) {
        ask_about_model(chat, frontend).await;
    }
    chat.read_back().await?;
    let (transcripts, budget) = (chat.transcripts().clone(), chat.budget());
    chat.project.read_small_files(&transcripts, budget).await?;

    let registry = tools(chat, frontend);
    if registry.left_out > 0 {
        let warning = format!(
            "{} tools are left out, past the limit of 128 or the window; \
             choose some with priority_tools or an agent",
            registry.left_out
        );
        chat.setup.warn_once(frontend, warning);
    }
    for name in &registry.cut_short {
        let warning = format!("the description of {name} is cut at the limit of 16 KiB");
        chat.setup.warn_once(frontend, warning);
    }
    let mut offered = Vec::new();
    if chat.model.takes_tools() {
        offered.extend(registry.specs().cloned());
    }

    let plan = Plan::new(&section_inputs(chat, ""), offered, chat.budget(), chat.recall_in_force());
    for warning in &plan.system.warnings {
        chat.setup.warn_once(frontend, warning.clone());
    }
    Ok((plan, registry))
}

pub fn section_inputs<'a>(chat: &'a Chat, about_user: &'a str) -> SectionInputs<'a> {
    SectionInputs {
        view: &chat.view.context,
        instructions: chat.instructions.as_deref(),
        program_instructions: chat
            .program
            .as_ref()
            .and_then(|program| program.instructions.as_deref()),
        later_instructions: chat
            .program
            .as_ref()
            .map_or(&[], |program| &program.later_instructions),
        needs_question: chat.program.as_ref().is_none_or(|program| !program.asks_no_question),
        project: chat.project.section(),
        asker: asker(chat),
        server_instructions: server_instructions(chat),
        schema: chat.schema().map(ReplySchema::json),
        today: time::local(Timestamp::now()).date(),
        about_user,
    }
}

/// A program's token may speak for anyone, and a delegate's "user" is another model.
fn asker(chat: &Chat) -> Option<&str> {
    let question =
        chat.view.context.messages.iter().rfind(|entry| entry.message.role == Role::User)?;
    question.message.author.as_deref().filter(|_| chat.program.is_none() && !chat.is_delegate())
}

fn server_instructions(chat: &Chat) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for name in server_names(chat) {
        if let Some(instructions) = chat.engine().tool_servers().instructions(&name)
            && !instructions.trim().is_empty()
            && chat.model.takes_tools()
            // It does not have the system message before it when it chooses a tool.
            && !chat.model.is_built_in()
            && !chat.is_restricted()
        {
            all.push((name, instructions));
        }
    }
    all
}

fn fits_any_window(chat: &Chat) -> bool {
    // Recall from other chats can fill a small window by itself.
    let has_more_than_messages = !chat.project().is_none()
        || chat.agent.is_some()
        || chat.program.is_some()
        || !server_names(chat).is_empty();
    if chat.recall == Recall::All || has_more_than_messages {
        return false;
    }
    let view = &chat.view.context;
    let mut total = 0;
    for entry in view.messages.iter().chain(&view.notes).chain(&view.summary) {
        total += tokens::of_stored(&entry.message);
        if total > SHORT_CHAT_TOKENS {
            return false;
        }
    }
    true
}
