//! What every store must do. Each test runs once for each store.

mod erasing;
mod memory;
mod messages;
mod model;
mod search;
mod sessions;
mod trust;
mod whole;

macro_rules! on_every_store {
    ($($module:ident::$test:ident),* $(,)?) => {
        mod json {
            $(#[test]
            fn $test() {
                super::$module::$test(&crate::site::Site::default());
            })*
        }

        mod sqlite {
            $(#[test]
            fn $test() {
                super::$module::$test(&crate::site::Site::sqlite());
            })*
        }

        mod postgres {
            $(#[test]
            fn $test() {
                if let Some(site) = crate::site::Site::postgres() {
                    super::$module::$test(&site);
                }
            })*
        }

        mod pgbouncer {
            $(#[test]
            fn $test() {
                if let Some(site) = crate::site::Site::pooled() {
                    super::$module::$test(&site);
                }
            })*
        }
    };
}

on_every_store!(
    messages::classic_tools_answer_with_their_exact_texts,
    messages::bad_input_is_named_and_adds_nothing,
    messages::any_text_and_any_field_round_trip,
    messages::eight_processes_lose_nothing,
    messages::pipelined_appends_keep_their_order,
    messages::kill_9_loses_no_acknowledged_message,
    sessions::browsing_pages_by_last_use,
    sessions::context_is_notes_summary_and_tail,
    sessions::finding_follows_what_another_process_changes,
    sessions::a_suggested_title_yields_to_the_users_and_goes_with_its_message,
    sessions::users_never_see_each_other,
    search::a_query_is_words_never_syntax,
    search::a_query_that_is_being_typed_finds_the_words_that_it_begins,
    search::search_sees_other_processes_and_filters,
    memory::memories_are_superseded_exported_and_erased,
    memory::recall_gives_memories_then_passages_and_days,
    memory::withheld_words_are_not_recalled_until_that_is_undone,
    erasing::delete_and_forget_leave_no_trace,
    erasing::prune_says_what_it_will_remove_and_asks,
    trust::a_role_lists_and_runs_only_its_own_tools,
    trust::the_audit_record_says_who_and_when_and_holds_no_text,
    whole::a_fork_that_is_killed_leaves_nothing,
    whole::an_import_and_a_copy_that_are_killed_leave_no_part_of_a_session,
    whole::importing_again_does_not_set_the_date_back,
    whole::many_sessions_are_imported_at_once_and_what_was_erased_can_stay_out,
    model::it_matches_a_plain_model,
);
