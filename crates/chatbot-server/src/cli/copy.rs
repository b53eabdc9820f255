//! `copy --to STORE`.

use super::output::{print_line, progress_bar, show_progress};
use anyhow::{Result, ensure};
use session_core::UserId;
use session_store::SessionStore;

pub(super) fn run(
    source: &SessionStore,
    target: &SessionStore,
    only: Option<&UserId>,
) -> Result<()> {
    let bar = progress_bar("Copying");
    let copied = source.copy_to(target, only, &|progress| show_progress(&bar, progress))?;
    drop(bar);

    ensure!(
        copied.faults.is_empty(),
        "all was copied and verified but for this:\n{}",
        copied.faults.join("\n")
    );
    print_line(format_args!(
        "Copied and verified {} sessions with {} messages, and {} tokens. The source is unchanged.",
        copied.sessions, copied.messages, copied.tokens
    ))?;
    if copied.left_out > 0 {
        print_line(format_args!(
            "Left out {} messages that were erased in the target.",
            copied.left_out
        ))?;
    }
    if copied.erased_sessions > 0 {
        print_line(format_args!(
            "Deleted {} sessions there that were deleted in the source.",
            copied.erased_sessions
        ))?;
    }
    Ok(())
}
