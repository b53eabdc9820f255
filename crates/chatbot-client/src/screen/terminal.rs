//! The terminal's own modes, and what it can do.

#[cfg(unix)]
use nix::{
    sys::termios::{FlushArg, LocalFlags, SetArg, Termios, tcflush, tcgetattr, tcsetattr},
    unistd::{getpgrp, tcgetpgrp},
};
use std::io::{IsTerminal, Write, stderr, stdin};

fn is_capable() -> bool {
    std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Whether a stream is a terminal that understands cursor movement.
pub fn is_screen(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && is_capable()
}

/// `None` if it is not a terminal of known width.
pub(super) fn columns_of(stream: &console::Term) -> Option<usize> {
    let (_rows, columns) = stream.is_term().then(|| stream.size_checked())??;
    Some(columns.into())
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    is_screen(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether there is someone to ask.
pub fn has_user() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Undoes what a prompt that was cut short leaves on: bracketed paste, and a hidden cursor.
pub fn reset_modes() {
    if has_user() && is_capable() {
        let _ = stderr().write_all(b"\x1b[?2004l\x1b[?25h");
    }
}

/// Keys that were pressed before a question was shown must not answer it.
pub(super) fn discard_typed_ahead() {
    #[cfg(unix)]
    let _ = tcflush(stdin(), FlushArg::TCIFLUSH);
}

/// Puts the terminal's modes back when it is dropped.
pub struct SavedModes {
    #[cfg(unix)]
    saved: Option<Termios>,
}

impl SavedModes {
    pub fn save() -> Self {
        Self {
            #[cfg(unix)]
            saved: modes_if_ours(),
        }
    }

    /// Keys typed during a reply wait for the prompt, and do not show in the middle of the text.
    pub fn without_echo() -> Self {
        let modes = Self::save();
        #[cfg(unix)]
        if let Some(mut quiet) = modes.saved.clone() {
            quiet.local_flags.remove(LocalFlags::ECHO);
            // Ctrl-C would otherwise throw them away.
            quiet.local_flags.insert(LocalFlags::NOFLSH);
            set_modes(&quiet);
        }
        modes
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(saved) = &self.saved {
            set_modes(saved);
        }
    }
}

/// A background job that touches the terminal is stopped, and in a pipeline a pager may own it.
#[cfg(unix)]
fn modes_if_ours() -> Option<Termios> {
    if !std::io::stdout().is_terminal() || tcgetpgrp(stdin()).ok()? != getpgrp() {
        return None;
    }
    tcgetattr(stdin()).ok()
}

#[cfg(unix)]
fn set_modes(modes: &Termios) {
    let _ = tcsetattr(stdin(), SetArg::TCSANOW, modes);
}
