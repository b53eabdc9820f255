//! Opens an address in the user's browser.

use crate::screen::terminal;
use std::process::Stdio;

/// The address is on the screen too, so a failure here needs no report.
pub(super) fn open_browser(url: &str) {
    let command = browser_command();
    let Some((program, arguments)) = command.split_first() else {
        return;
    };
    let _ = tokio::process::Command::new(program)
        .args(arguments)
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}

/// It is empty where no browser should be opened.
fn browser_command() -> Vec<String> {
    if let Ok(named) = std::env::var("BROWSER")
        && let Ok(words) = shell_words::split(&named)
    {
        return words;
    }
    if !terminal::has_user() {
        return Vec::new();
    }
    let opener = if cfg!(target_os = "macos") {
        "open"
    } else if cfg!(windows) {
        "explorer"
    } else {
        "xdg-open"
    };
    vec![opener.to_owned()]
}
