//! The terminal's own settings, and what it can do.

use std::io::{IsTerminal, Write};

fn is_capable() -> bool {
    std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Whether a stream is a terminal that understands cursor movement.
pub fn is_screen(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && is_capable()
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    is_screen(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Whether there is someone to ask.
pub fn has_user() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Puts the terminal's settings back when it is dropped.
pub struct Settings {
    #[cfg(unix)]
    saved: Option<nix::sys::termios::Termios>,
}

impl Settings {
    pub fn save() -> Self {
        Self {
            #[cfg(unix)]
            saved: in_foreground()
                .then(|| nix::sys::termios::tcgetattr(std::io::stdin()).ok())
                .flatten(),
        }
    }

    /// Keys typed during a reply wait for the prompt, and do not show in the middle of the text.
    pub fn without_echo() -> Self {
        let settings = Self::save();
        #[cfg(unix)]
        if let Some(mut quiet) = settings.saved.clone() {
            quiet.local_flags.remove(nix::sys::termios::LocalFlags::ECHO);
            set(&quiet);
        }
        settings
    }
}

/// A background job that touches the terminal is stopped, and in a pipeline a pager may own it.
#[cfg(unix)]
fn in_foreground() -> bool {
    std::io::stdout().is_terminal()
        && nix::unistd::tcgetpgrp(std::io::stdin())
            .is_ok_and(|group| group == nix::unistd::getpgrp())
}

#[cfg(unix)]
fn set(settings: &nix::sys::termios::Termios) {
    let _ = nix::sys::termios::tcsetattr(
        std::io::stdin(),
        nix::sys::termios::SetArg::TCSANOW,
        settings,
    );
}

impl Drop for Settings {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.saved.iter().for_each(set);
    }
}

/// Undoes what a prompt that was cut short leaves on: bracketed paste, and a hidden cursor.
pub fn reset_modes() {
    if has_user() && is_capable() {
        let _ = std::io::stderr().write_all(b"\x1b[?2004l\x1b[?25h");
    }
}
