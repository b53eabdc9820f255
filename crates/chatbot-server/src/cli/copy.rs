//! `copy --to STORE`.

use super::{maintain, say};
use anyhow::{Result, ensure};
use session_core::UserId;
use session_store::SessionStore;

pub(super) fn run(
    source: &SessionStore,
    target: &SessionStore,
    only: Option<&UserId>,
) -> Result<()> {
    let bar = maintain::progress_bar("Copying");
    let copied = source.copy_to(target, only, &|progress| maintain::show(&bar, progress))?;
    drop(bar);

    ensure!(
        copied.faults.is_empty(),
        "all was copied and verified but for this:\n{}",
        copied.faults.join("\n")
    );
    say(format_args!(
        "Copied and verified {} sessions with {} messages, and {} tokens. The source is unchanged.",
        copied.sessions, copied.messages, copied.tokens
    ))?;
    Ok(())
}
