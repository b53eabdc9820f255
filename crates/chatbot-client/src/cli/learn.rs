//! `memory learn`.

use super::{
    app::App,
    args::ModelArgs,
    chat_options::{model_label, model_options},
    status::Status,
};
use crate::{
    misuse::Misuse,
    screen::{Choice, Confirmation, remembered},
};
use anyhow::{Context, Result, bail};
use chatbot_engine::{ChatOptions, Engine, Learner, LearningStart, Proposal, Transcripts};
use chatbot_env::Settings;
use session_core::text;

const NOBODY_TO_ASK: &str = "there is no terminal to ask on, so nothing was sent; \
    add --yes to send it and keep every proposal";
const RESUMABLE: &str = "`chatbot-client memory learn` goes on from here";
const SOURCE_CHARS: usize = 200;

pub(super) async fn run(
    app: &App,
    settings: Settings,
    transcripts: &Transcripts,
    project: Option<String>,
    model: &ModelArgs,
    start: LearningStart,
) -> Result<Status> {
    let owner = owner_of_transcripts(app, &settings)?;
    let mut config = app.load_config(&settings)?;
    config.servers.clear();
    let engine = Engine::new(settings, config, model_options(model));

    let mut options = ChatOptions::default();
    options.model = model_label(model);
    options.project = project;
    let mut learner = Learner::prepare(&engine, transcripts, options, &owner, start).await?;
    if learner.workload().requests == 0 {
        app.screen.notice("There is nothing new to read. --again reads all chats once more.");
        return Ok(Status::Done);
    }

    if !agrees_to_send(app, &learner).await? {
        return Ok(Status::Failed);
    }
    review_all(app, &mut learner).await.context(RESUMABLE)
}

/// It differs for each user of each store.
fn owner_of_transcripts(app: &App, settings: &Settings) -> Result<String> {
    let store = app.named_store(settings);
    let owner =
        (app.named_server(settings), settings.get("CHATBOT_TOKEN"), store, app.user(settings)?);
    Ok(serde_json::to_string(&owner)?)
}

async fn agrees_to_send(app: &App, learner: &Learner) -> Result<bool> {
    let work = learner.workload();
    let model = learner.model();
    app.screen.tell(&format!(
        "This sends {} of your messages from {}, about {} tokens in {}, to {} ({}).",
        work.messages,
        counted(work.chats, "chat"),
        work.tokens,
        counted(work.requests, "request"),
        model.label(),
        model.address(),
    ));
    if app.common.yes {
        return Ok(true);
    }
    match app.screen.confirm("Send them?").await {
        Confirmation::NobodyToAsk => bail!(Misuse::new(NOBODY_TO_ASK)),
        answer => Ok(answer == Confirmation::Yes),
    }
}

fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

async fn review_all(app: &App, learner: &mut Learner) -> Result<Status> {
    let total = learner.workload().requests;
    let mut saved = 0;
    for number in 1..=total {
        app.screen.notice(&format!("Reading part {number} of {total}."));
        for proposal in learner.propose(&app.signals.shutdown).await?.unwrap_or_default() {
            match decide(app, &proposal).await {
                Choice::Yes => {
                    let id = learner.accept(&proposal).await?;
                    app.screen.say(&remembered(&id, &proposal.text));
                    saved += 1;
                }
                Choice::No | Choice::Other(_) => {}
                Choice::None => {
                    app.screen.notice(&format!("Stopped. {RESUMABLE}."));
                    return Ok(Status::Interrupted);
                }
            }
        }
        learner.advance()?;
    }
    app.screen.notice(&format!("Memories saved: {saved}. `chatbot-client memory` lists them."));
    Ok(Status::Done)
}

async fn decide(app: &App, proposal: &Proposal) -> Choice {
    if app.common.yes {
        return Choice::Yes;
    }
    app.screen.tell(&format!("\n{}", proposal.text));
    app.screen.tell(&format!("  You said: \"{}\"", text::one_line(&proposal.said, SOURCE_CHARS)));
    if let Some(old) = &proposal.replaces {
        app.screen.tell(&format!("  It replaces: {}", old.text));
    }
    app.screen.choose("Remember this?").await
}
