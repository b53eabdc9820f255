//! With no subcommand and no `--http`: one user's sessions, on stdio.

use crate::{
    mcp::{Handler, OrderedCalls, Reach, ToolSet},
    transport::stdio,
};
use anyhow::Result;
use session_recall::Searcher;
use session_store::{Location, Sessions};
use tokio::runtime::Runtime;

pub(super) fn on_stdio(
    runtime: Runtime,
    sessions: Sessions,
    searcher: Searcher,
    location: &Location,
    tool_set: ToolSet,
    reach: Reach,
) -> Result<()> {
    let recover_replies = || {
        if tool_set != ToolSet::ReadOnly {
            sessions.recover_replies();
        }
    };
    recover_replies();
    // Beside the handshake, this takes no time. Without the thread, the first call does the work.
    let to_warm = sessions.clone();
    let _ = std::thread::Builder::new().spawn(move || to_warm.warm_up());

    let ordered_calls = if location.has_own_runtime() {
        OrderedCalls::OffThread
    } else {
        OrderedCalls::OnThisThread
    };
    let handler = Handler::for_one_user(sessions.clone(), searcher, ordered_calls, tool_set, reach);
    if let Err(error) = runtime.block_on(stdio::serve(handler)) {
        // After a failed handshake, a thread may still be reading stdin.
        runtime.shutdown_background();
        return Err(error.into());
    }
    // The input also ends when our client is killed in mid-reply.
    recover_replies();
    Ok(())
}
