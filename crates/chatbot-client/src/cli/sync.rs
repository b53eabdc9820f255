//! `sync`: archives other agents' logs, once or for as long as it runs.

use super::{app::App, args::SyncArgs, meaning, status::Status};
use crate::{
    misuse::Misuse,
    screen::{Confirmation, advice},
};
use anyhow::{Context, Result};
use chatbot_engine::Transcripts;
use chatbot_env::{Settings, user_files::UserFiles};
use indicatif::HumanBytes;
use session_transfer::{AgentFolders, FoundLogs, Report, Syncer};
use std::time::Duration;

const WATCH_PAUSE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

struct Sync<'a> {
    app: &'a App,
    settings: &'a Settings,
    /// Started only when there is something to store.
    transcripts: Option<Transcripts>,
}

pub(super) async fn run(app: &App, settings: &Settings, args: &SyncArgs) -> Result<Status> {
    if app.common.project.is_some() {
        return Err(Misuse::new(
            "each log goes to the project of its own folder; leave --project out",
        )
        .into());
    }
    let mut sync = Sync { app, settings, transcripts: None };
    let outcome = app.signals.shutdown.run_until_cancelled(sync.run(args)).await;
    if let Some(transcripts) = sync.transcripts {
        transcripts.close().await;
    }
    outcome.unwrap_or(Ok(Status::Interrupted))
}

impl Sync<'_> {
    async fn run(&mut self, args: &SyncArgs) -> Result<Status> {
        let screen = &self.app.screen;
        let mut syncer = self.syncer()?;
        if args.again {
            syncer.start_over();
        }
        let mut found = syncer.look();
        for problem in syncer.unreadable_folders() {
            screen.warn(&format!("cannot look into {problem}"));
        }
        if syncer.is_first() && !self.agrees_to(&found).await {
            screen.notice("Nothing was archived.");
            return Ok(Status::Failed);
        }

        if !has_files(&found) {
            self.tell_of_nothing(&syncer, &found);
        } else if !args.watch {
            let (_, report) = self.read(syncer).await?;
            self.show(&report?);
            return Ok(Status::Done);
        }
        if !args.watch {
            return Ok(Status::Done);
        }

        screen.notice("Watching for new messages. Ctrl-C stops it.");
        loop {
            let mut pause = WATCH_PAUSE;
            if has_files(&found) {
                let report;
                (syncer, report) = self.read(syncer).await?;
                match report {
                    Ok(report) if report.added == 0 && report.problems.is_empty() => {}
                    Ok(report) => self.show(&report),
                    Err(error) => {
                        screen.warn(&format!("{error:#}; it will be tried again"));
                        pause = PAUSE_AFTER_FAILURE;
                    }
                }
            }
            tokio::time::sleep(pause).await;
            found = syncer.look();
        }
    }

    fn syncer(&self) -> Result<Syncer> {
        let home = std::env::home_dir().context("cannot find your home folder; set HOME")?;
        let folders = AgentFolders::new(&home, &|name| std::env::var_os(name));
        let user = self.app.user(self.settings)?.unwrap_or_default();
        let files = UserFiles::new(self.settings.home(), &user);
        Ok(Syncer::new(folders, &files, self.app.place_of_transcripts(self.settings)))
    }

    async fn agrees_to(&self, found: &[FoundLogs]) -> bool {
        let screen = &self.app.screen;
        for FoundLogs { program, folder, files, bytes } in
            found.iter().filter(|logs| logs.files > 0)
        {
            let noun = if *files == 1 { "log" } else { "logs" };
            let logs = format!("{files} {noun} of {}", program.title());
            screen.notice(&format!(
                "Found {logs} in {} ({}).",
                folder.display(),
                HumanBytes(*bytes)
            ));
        }
        if self.app.common.yes || !has_files(found) {
            return true;
        }
        let question =
            "Archive what was said in them? Keys are masked, and the logs stay as they are.";
        screen.confirm(question).await != Confirmation::No
    }

    /// The inner error leaves the syncer fit for another try.
    async fn read(&mut self, syncer: Syncer) -> Result<(Syncer, Result<Report>)> {
        let transcripts = match &self.transcripts {
            Some(transcripts) => transcripts.clone(),
            None => self.transcripts.insert(self.app.connect_transcripts(self.settings)?).clone(),
        };
        let (syncer, report) =
            transcripts.sync(syncer, self.app.screen.progress_bar("Archiving")).await?;
        if report.is_ok() {
            meaning::make_searchable(self.app, &transcripts).await;
        }
        Ok((syncer, report.map_err(Into::into)))
    }

    fn show(&self, report: &Report) {
        if self.app.common.json {
            self.app.screen.print_json(report);
        } else if !self.app.common.quiet || !report.problems.is_empty() {
            self.app.screen.say(&advice::word(report));
        }
    }

    fn tell_of_nothing(&self, syncer: &Syncer, found: &[FoundLogs]) {
        if self.app.common.json {
            self.show(&Report::default());
        } else if syncer.is_first() {
            let folders: Vec<_> =
                found.iter().map(|logs| logs.folder.display().to_string()).collect();
            self.app.screen.notice(&format!("Found no logs in {}.", folders.join(", ")));
        } else {
            self.app.screen.notice("Nothing is new.");
        }
    }
}

fn has_files(found: &[FoundLogs]) -> bool {
    found.iter().any(|logs| logs.files > 0)
}
