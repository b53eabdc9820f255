//! `hook prompt`. The host holds its user's prompt meanwhile, and exit status 2 erases it. So
//! whatever goes wrong, this ends soon, with 0, and says why only under `-v`.

use super::{app::App, args::CommonArgs};
use crate::{
    screen::{Screen, ScreenOptions},
    signals::Signals,
};
use anyhow::{Context, Result};
use chatbot_engine::HookInput;
use chatbot_env::{Settings, files};
use session_core::{limits::MIB, text};
use std::{
    io::{self, Write},
    process,
    sync::Arc,
    thread,
    time::Duration,
};

const PATIENCE: Duration = Duration::from_secs(2);
const INPUT_BYTES: usize = 64 * MIB;

pub(super) fn prompt(common: CommonArgs) {
    let is_verbose = common.verbose > 0;
    let give_up = move |cause: &str| {
        if is_verbose {
            let _ = writeln!(io::stderr(), "nothing was recalled: {}", text::printable(cause));
        }
        // The server ends with us.
        process::exit(0)
    };
    std::panic::set_hook(Box::new(move |panic| give_up(&panic.to_string())));
    thread::spawn(move || {
        thread::sleep(PATIENCE);
        give_up("the input or the store took too long");
    });

    if let Err(error) = answer(common) {
        give_up(&format!("{error:#}"));
    }
}

fn answer(common: CommonArgs) -> Result<()> {
    let settings = Settings::load()?;
    let input = files::read_bounded(io::stdin(), INPUT_BYTES).context("cannot read stdin")?;
    let input = text::decode(&input).context("stdin is not UTF-8")?;
    let input: HookInput =
        text::parse_json(input.as_bytes()).context("stdin is not a hook's JSON")?;

    let screen = Arc::new(Screen::new(ScreenOptions { quiet: true, json: false }));
    let app = App { common, screen, signals: Signals::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let transcripts = app.connect_transcripts(&settings)?;
        if let Some(output) =
            transcripts.hook_output(&input, app.typed_project(&settings).as_deref()).await?
        {
            writeln!(io::stdout(), "{output}")?;
        }
        transcripts.close().await;
        Ok(())
    })
}
