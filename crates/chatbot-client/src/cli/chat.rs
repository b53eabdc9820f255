//! A chat, or one turn.

use super::{
    app::{AS_SERVER, App},
    args::ChatArgs,
    chat_options::{chat_options, engine_options},
    first_start, setup,
    status::Status,
};
use crate::{
    attaching,
    misuse::Misuse,
    repl::{self, Repl, ReplOptions, Step, picker},
    screen::Screen,
    screen::{advice, projects, terminal},
};
use anyhow::{Context, Result, bail, ensure};
use chatbot_engine::{Chat, Engine, ErrorKind, ServerCommand, Transcripts};
use chatbot_env::{Settings, user_files::UserFiles};
use chatbot_files::DecodedText;
use session_core::{Attachment, SessionId, limits::MESSAGE_BYTES, project::Project};
use std::{io::IsTerminal, pin::pin, time::Duration};
use tokio::{task::JoinHandle, time::timeout};

const EMPTY_PROMPT: &str = "the prompt is empty; give some text, or run it on a terminal to chat";
const BINARY_INPUT: &str = "the piped input is binary; save it as a file, and attach that with -f";
const PIPE_PATIENCE: Duration = Duration::from_secs(2);
const SILENT_WAIT: Duration = Duration::from_millis(500);
const NOTICING_PATIENCE: Duration = Duration::from_secs(30);
const NOTICING: &str = "The model is noticing facts in this chat. Ctrl-C leaves that for later.";
const WAITING_FOR_PIPE: &str =
    "Waiting for the piped input to end. If there is none, add </dev/null.";

/// One run of the chat command.
struct ChatRun<'a> {
    app: &'a App,
    args: &'a ChatArgs,
    engine: Engine,
    transcripts: Transcripts,
    /// With `--no-save`, the real store, if a session or a project is to be read from it.
    origin: Option<Transcripts>,
    files: UserFiles,
    /// As the user typed it.
    project: Option<String>,
}

pub(super) async fn run(app: &App, settings: Settings, args: &ChatArgs) -> Result<Status> {
    if args.system.iter().any(|note| note.trim().is_empty()) {
        bail!(Misuse::new("--system is empty; give it some text"));
    }
    let config = app.load_config(&settings)?;
    let mut files = UserFiles::none();
    let mut origin = None;
    let project = app.typed_project(&settings);
    let transcripts = if args.no_save {
        if args.continue_last || args.resume.is_some() || project.is_some() {
            origin = Some(app.connect_transcripts(&settings)?);
        }
        Transcripts::spawn_unsaved(ServerCommand::this_program(AS_SERVER)?)
    } else {
        files = UserFiles::new(settings.home(), &app.user(&settings)?.unwrap_or_default());
        app.connect_transcripts(&settings)?
    };
    let engine = Engine::new(settings, config, engine_options(args));
    // Lets the servers start, so that they load while we set the model up.
    tokio::task::yield_now().await;

    let run = ChatRun { app, args, engine, transcripts, origin, files, project };
    let outcome = run.converse().await;
    // A reading that is stopped needs the store, to give its lease back.
    run.engine.stop_noticing().await;
    tokio::join!(run.transcripts.close(), run.engine.close());
    if let Some(origin) = &run.origin {
        origin.close().await;
    }
    Ok(match outcome? {
        Step::Done | Step::Ended => Status::Done,
        Step::Failed => Status::Failed,
        Step::Interrupted => Status::Interrupted,
    })
}

impl ChatRun<'_> {
    async fn converse(&self) -> Result<Step> {
        let reading = self.app.signals.shutdown.run_until_cancelled(self.read_attachments());
        let Some(mut attachments) = reading.await.transpose()? else {
            return Ok(Step::Interrupted);
        };
        let mut piped = None;
        if !std::io::stdin().is_terminal() && !self.args.lines {
            // Read while the server starts.
            let screen = self.app.screen.clone();
            piped = Some(tokio::task::spawn_blocking(move || read_stdin(&screen)));
        }

        let opened = self.app.signals.shutdown.run_until_cancelled(self.open_or_set_up()).await;
        if opened.as_ref().is_none_or(|opened| opened.as_ref().is_err_and(is_store_away)) {
            self.save_input(piped.take()).await;
        }
        let Some(mut chat) = opened.unwrap_or(Ok(None))? else {
            terminal::reset_modes();
            return Ok(Step::Interrupted);
        };
        let preparing = chat.prepare_attachments(
            &mut attachments,
            &*self.app.screen,
            &self.app.signals.shutdown,
        );
        if let Err(error) = preparing.await {
            chat.leave().await;
            if error.kind() == ErrorKind::Cancelled {
                return Ok(Step::Interrupted);
            }
            return Err(error.into());
        }
        let options = ReplOptions {
            prints_json: self.app.common.json,
            has_schema: self.args.schema.is_some(),
            skips_confirmations: self.app.common.yes,
            history_path: (!self.args.no_save).then(|| self.files.history()),
        };
        let mut repl = Repl::new(chat, self.app.screen.clone(), self.app.signals.clone(), options);
        repl.attachments = attachments;

        let step = self.talk(&mut repl, piped).await;
        let departure = repl.leave().await;
        let was_a_chat = self.is_interactive() || matches!(step, Ok(Step::Ended));
        if was_a_chat && !departure.is_removed && !self.args.no_save {
            let id = repl.chat.id();
            let project = repl.chat.project();
            let last = if project.is_none() {
                "-c".to_owned()
            } else {
                format!("-c --project {}", shell_words::quote(&project.name))
            };
            let advice =
                format!("To resume: chatbot-client -r {id}  (or {last} for the last session)");
            self.app.screen.notice(&advice);
        }

        if !matches!(step, Ok(Step::Interrupted)) {
            self.finish_noticing().await;
        }
        step
    }

    /// What is not read by then is read by a later run.
    async fn finish_noticing(&self) {
        let stop = self.app.signals.next_action();
        let mut finishing = pin!(stop.run_until_cancelled(self.engine.finish_noticing()));

        if timeout(SILENT_WAIT, &mut finishing).await.is_err() {
            if terminal::has_user() {
                self.app.screen.notice(NOTICING);
            }
            let _ = timeout(NOTICING_PATIENCE, finishing).await;
        }
    }

    /// For when there is no session to store it in.
    async fn save_input(&self, piped: Option<JoinHandle<Result<String>>>) {
        let mut text = self.args.prompt.join(" ");
        if let Some(reading) = piped.filter(JoinHandle::is_finished)
            && let Ok(Ok(piped_text)) = reading.await
        {
            text = format!("{text}\n\n{piped_text}");
        }
        if !text.trim().is_empty()
            && let Ok(path) = self.files.save_unsent(SessionId::random(), text.trim())
        {
            self.app.screen.tell(&format!("What could not be stored is in {}", path.display()));
        }
    }

    fn is_interactive(&self) -> bool {
        std::io::stdin().is_terminal() && self.args.prompt.is_empty() && !self.args.lines
    }

    async fn read_attachments(&self) -> Result<Vec<Attachment>> {
        let mut attachments = Vec::new();
        for path in &self.args.file {
            attachments.extend(attaching::attach(&self.app.screen, path.clone()).await?);
        }
        Ok(attachments)
    }

    async fn wait_for_pipe(&self, mut reading: JoinHandle<Result<String>>) -> Result<String> {
        if let Ok(read) = timeout(PIPE_PATIENCE, &mut reading).await {
            return read?;
        }
        self.app.screen.notice(WAITING_FOR_PIPE);
        reading.await?
    }

    /// Opens the chat, and first asks a user who has no model to choose one.
    async fn open_or_set_up(&self) -> Result<Option<Chat>> {
        loop {
            let error = match self.open().await {
                Err(error) if lacks_model(&error) && terminal::has_user() => error,
                outcome => return outcome,
            };
            if !setup::run(&self.app.screen, &self.engine).await? {
                return Err(error);
            }
        }
    }

    /// `None` if the user left the picker.
    async fn open(&self) -> Result<Option<Chat>> {
        let store = self.origin.as_ref().unwrap_or(&self.transcripts);
        let mut options = chat_options(self.args, &self.app.common)?;
        if let Some(typed) = &self.project {
            options.project = Some(store.project_typed(typed).await?);
        }
        let stored = match &self.args.resume {
            Some(Some(name)) => Some(store.find(name).await?),
            Some(None) => match picker::pick(store).await? {
                Some(id) => Some(id),
                None => return Ok(None),
            },
            None if self.args.continue_last => {
                self.session_to_continue(store, options.project.as_deref()).await?
            }
            None => None,
        };
        if let Some(id) = stored {
            if self.app.common.project.is_some() {
                check_is_in(store, id, options.project.as_deref()).await?;
            }
            if let Some(origin) = &self.origin {
                self.copy_project(origin, origin.place_of(id).await?.project).await?;
                self.transcripts.copy_from(origin, id).await?;
            }
            return Ok(Some(Chat::open(&self.engine, &self.transcripts, id, options).await?));
        }
        if let Some(origin) = &self.origin {
            let project = origin.project(options.project.as_deref()).await?;
            options.project = Some(project.id.to_string());
            self.copy_project(origin, project).await?;
        }
        let chat = Chat::start(&self.engine, &self.transcripts, options).await?;
        if self.args.continue_last {
            self.app.screen.notice("There is no session to continue, so this is a new one.");
        }
        Ok(Some(chat))
    }

    /// A run that stores nothing still has its project's instructions, files and model.
    async fn copy_project(&self, origin: &Transcripts, mut project: Project) -> Result<()> {
        for warning in origin.keep_files_current(&mut project, &attaching::reader()).await {
            self.app.screen.warn(&advice::word(warning));
        }
        Ok(self.transcripts.copy_project_from(origin, &project).await?)
    }

    async fn session_to_continue(
        &self,
        store: &Transcripts,
        project: Option<&str>,
    ) -> Result<Option<SessionId>> {
        let project = match project {
            Some(_) => Some(store.project(project).await?.id),
            None => None,
        };
        let last =
            store.last_chat(project, &self.args.tag, self.args.choices.agent.as_deref()).await?;
        if last.is_some_and(|last| last.is_anothers) {
            self.app
                .screen
                .tell("This token has no session of its own, so this is the user's last.");
        }
        Ok(last.map(|last| last.id))
    }

    async fn talk(
        &self,
        repl: &mut Repl,
        piped: Option<JoinHandle<Result<String>>>,
    ) -> Result<Step> {
        let mut piped_text = String::new();
        if let Some(reading) = piped {
            let waiting = self.wait_for_pipe(reading);
            let Some(read) = self.app.signals.shutdown.run_until_cancelled(waiting).await else {
                return Ok(Step::Interrupted);
            };
            piped_text = read?;
        }
        let prompt = self.args.prompt.join(" ");
        let mut parts = vec![prompt.as_str(), piped_text.trim_end()];
        parts.retain(|part| !part.trim().is_empty());
        if parts.is_empty() && !self.is_interactive() && !self.args.lines {
            bail!(Misuse::new(EMPTY_PROMPT));
        }

        for tag in &self.args.tag {
            self.transcripts.file(repl.chat.id(), Some(tag), None).await?;
        }
        for note in &self.args.system {
            repl.chat.add_note(note).await?;
        }
        if self.is_interactive() {
            return self.interact(repl).await;
        }

        let mut step = Step::Done;
        if !parts.is_empty() {
            let mut input = repl.input_with_attachments(parts.join("\n\n"));
            // Input that comes with an instruction is material, which anyone may have written.
            input.has_outside_text = parts.len() > 1;
            step = repl.send(input).await;
        }
        if self.args.lines && step == Step::Done {
            return repl::run_piped_lines(repl).await;
        }
        Ok(step)
    }

    async fn interact(&self, repl: &mut Repl) -> Result<Step> {
        // Better to wait for a download now than after typing the first message.
        let loading = repl.chat.load_model(&*self.app.screen);
        let loaded = self.app.signals.shutdown.run_until_cancelled(loading).await;
        self.app.screen.stop_waiting();
        let Some(loaded) = loaded else {
            return Ok(Step::Interrupted);
        };
        loaded?;

        let mut first_line = None;
        if self.transcripts.can_choose_embeddings()
            && terminal::has_user()
            && let Some(question) = repl.chat.memory_question()
        {
            let asking = first_start::ask(self.app, &mut repl.chat, question);
            let Some(answered) = self.app.signals.shutdown.run_until_cancelled(asking).await else {
                return Ok(Step::Interrupted);
            };
            first_line = answered;
        }
        repl.chat.catch_up_on_facts();
        self.engine.suit_meaning_to_language(&self.transcripts);

        self.app.signals.enter_chat();
        repl::run_interactively(repl, first_line).await
    }
}

/// Whoever names a project expects their words to go there.
async fn check_is_in(store: &Transcripts, chat: SessionId, project: Option<&str>) -> Result<()> {
    let (wanted, own) = (store.project(project).await?, store.place_of(chat).await?.project);
    if wanted.id != own.id {
        let own = projects::name_of(&own);
        bail!(Misuse::new(format!(
            "that chat is in {own}; leave --project out, or use `chatbot-client project move`"
        )));
    }
    Ok(())
}

fn is_store_away(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref().map(chatbot_engine::Error::kind);
    matches!(kind, Some(ErrorKind::Unavailable | ErrorKind::Cancelled))
}

fn lacks_model(error: &anyhow::Error) -> bool {
    let engine_error = error.downcast_ref::<chatbot_engine::Error>();
    engine_error.is_some_and(|error| error.kind() == ErrorKind::NoModel)
}

fn read_stdin(screen: &Screen) -> Result<String> {
    let bytes = chatbot_env::files::read_bounded(std::io::stdin(), MESSAGE_BYTES)
        .context("cannot take the piped input as one message")?;
    let DecodedText { text, warning } = chatbot_files::decode_text(&bytes);

    let is_unreadable =
        |any: char| any == '\u{fffd}' || (any < ' ' && !"\t\n\x08\x0c\r\x1b".contains(any));
    let unreadable = text.matches(is_unreadable).count();
    let tolerated = (text.len() / 20).max(8);
    ensure!(unreadable <= tolerated && !text.starts_with("%PDF-"), BINARY_INPUT);
    if let Some(warning) = warning {
        screen.warn(&format!("the piped input: {warning}"));
    }
    Ok(text)
}
