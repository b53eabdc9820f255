//! Every tool, in one table that both lists and dispatches them.
//!
//! To add one: a type in `session_core::tools`, its function in one of these modules, and a row here.

mod classic;
mod erasing;
pub(super) mod for_models;
mod importing;
mod memory;
mod messages;
mod noticing;
mod projects;
mod sessions;

use super::tool::ServedTool;
use session_core::wire::Context;

pub(super) fn all() -> Vec<ServedTool> {
    vec![
        ServedTool::text(classic::start_session),
        ServedTool::text(classic::add_message),
        ServedTool::text(classic::add_system_note),
        ServedTool::text(classic::get_transcript),
        ServedTool::json_text(classic::list_sessions),
        ServedTool::text(classic::end_session),
        ServedTool::structured(messages::append_messages),
        ServedTool::structured(messages::read_messages),
        ServedTool::new(messages::read_context).with_output_schema::<Context>(),
        ServedTool::structured(sessions::browse_sessions),
        ServedTool::structured(messages::search_messages),
        ServedTool::structured(sessions::rename_session),
        ServedTool::structured(sessions::set_session_agent),
        ServedTool::structured(sessions::file_session),
        ServedTool::structured(sessions::fork_session),
        ServedTool::structured(importing::import_session),
        ServedTool::structured(importing::import_sessions),
        ServedTool::structured(importing::start_draft),
        ServedTool::structured(erasing::forget_message),
        ServedTool::structured(erasing::forget_text),
        ServedTool::structured(erasing::delete_session),
        ServedTool::structured(erasing::forget_title),
        ServedTool::json_text(erasing::preview_erasure),
        ServedTool::json_text(erasing::list_erasures),
        ServedTool::structured(erasing::add_erasures),
        ServedTool::structured(memory::remember),
        ServedTool::structured(memory::list_memories),
        ServedTool::structured(erasing::forget_memory),
        ServedTool::text(memory::recall),
        ServedTool::json_text(memory::recall_details),
        ServedTool::structured(memory::index_messages),
        ServedTool::structured(memory::embed_messages),
        ServedTool::structured(memory::describe_meaning),
        ServedTool::structured(noticing::queue_reading),
        ServedTool::structured(noticing::list_unread),
        ServedTool::structured(noticing::read_unread),
        ServedTool::structured(noticing::claim_reading),
        ServedTool::structured(noticing::finish_reading),
        ServedTool::structured(noticing::list_reading_costs),
        ServedTool::structured(noticing::list_noticed),
        ServedTool::structured(noticing::keep_noticed),
        ServedTool::structured(noticing::drop_noticed),
        ServedTool::structured(projects::list_projects),
        ServedTool::structured(projects::read_project),
        ServedTool::structured(projects::save_project),
        ServedTool::structured(projects::attach_file),
        ServedTool::structured(projects::place_session),
        ServedTool::structured(sessions::find_sessions),
        ServedTool::structured(sessions::suggest_title),
        ServedTool::structured(sessions::describe_caller),
        ServedTool::structured(memory::withhold_words),
        ServedTool::structured(memory::list_withheld),
    ]
}
