//! Limits that both ends of the transcript protocol rely on. `docs/limits.md` lists them.

pub const MIB: usize = 1 << 20;
/// A message as JSON, with its attachments.
pub const MESSAGE_BYTES: usize = 6 * MIB;
/// Messages in one `append_messages` call.
pub const BATCH_MESSAGES: usize = 1_000;
/// A message id.
pub(crate) const MESSAGE_ID_BYTES: usize = 128;
/// A session's title, or an agent's name.
pub const TITLE_CHARS: usize = 500;
/// A project's folder, or the name of a source program.
pub const PATH_BYTES: usize = 4_096;
/// The name that someone gives a project.
pub const PROJECT_NAME_CHARS: usize = 100;
pub const INSTRUCTIONS_CHARS: usize = 32_000;
/// The standing files of one project. A folder counts as one.
pub const PROJECT_FILES: usize = 200;
pub const TAG_CHARS: usize = 64;
/// The tags of one session.
pub const MOST_TAGS: usize = 32;
pub const QUERY_BYTES: usize = 16 * 1024;
pub const MEMORY_CHARS: usize = 1_000;
/// The prose of one recollection, unless the caller says otherwise.
pub const RECALL_BYTES: usize = 8_800;
