//! `memory learn`.

use super::{app::App, meaning, status::Status};
use crate::{
    misuse::Misuse,
    screen::{Choice, Confirmation, remembered},
};
use anyhow::{Context, Result, bail};
use chatbot_engine::{Learner, Transcripts};
use session_core::{noticing::NoticedFact, text};

const NOBODY_TO_ASK: &str = "there is no terminal to ask on, so nothing was sent; \
    add --no-review to only read, or --yes to also keep every fact as a memory";
const RESUMABLE: &str = "`chatbot-client memory learn` goes on from here";
const SOURCE_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Review {
    EachFact,
    None,
}

pub(super) async fn run(
    app: &App,
    transcripts: &Transcripts,
    mut learner: Learner,
    review: Review,
) -> Result<Status> {
    if learner.workload().requests == 0 {
        app.screen.notice("There is nothing new to read. --again reads all chats once more.");
        return Ok(Status::Done);
    }
    if !agrees_to_send(app, &learner, review).await? {
        return Ok(Status::Failed);
    }

    let status = read_all(app, transcripts, &mut learner, review).await.context(RESUMABLE)?;
    meaning::make_searchable(app, transcripts).await;
    Ok(status)
}

async fn agrees_to_send(app: &App, learner: &Learner, review: Review) -> Result<bool> {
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
        Confirmation::NobodyToAsk if review == Review::None => Ok(true),
        Confirmation::NobodyToAsk => bail!(Misuse::new(NOBODY_TO_ASK)),
        answer => Ok(answer == Confirmation::Yes),
    }
}

fn counted(count: usize, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}

async fn read_all(
    app: &App,
    transcripts: &Transcripts,
    learner: &mut Learner,
    review: Review,
) -> Result<Status> {
    let total = learner.workload().requests;
    let (mut noticed, mut saved) = (0, 0);

    loop {
        if let left @ 1.. = learner.workload().requests {
            app.screen
                .notice(&format!("Reading part {} of {total}.", total.saturating_sub(left) + 1));
        }
        let Some(facts) = learner.read_next(&app.signals.shutdown).await? else { break };
        noticed += facts.len();

        for fact in facts.iter().filter(|_| review == Review::EachFact) {
            match decide(app, fact).await {
                Choice::Yes => {
                    let id = transcripts.keep_noticed(&fact.id, Some(fact.session_id)).await?;
                    app.screen.say(&remembered(&id, &fact.text));
                    saved += 1;
                }
                Choice::No | Choice::Other(_) => {}
                Choice::None => {
                    app.screen.notice(&format!(
                        "Stopped. {RESUMABLE}, and `memory noticed` lists what waits for you."
                    ));
                    return Ok(Status::Interrupted);
                }
            }
        }
    }

    let left = noticed - saved;
    app.screen.notice(&format!(
        "Memories saved: {saved}. Facts left for `chatbot-client memory noticed`: {left}."
    ));
    Ok(Status::Done)
}

async fn decide(app: &App, fact: &NoticedFact) -> Choice {
    if app.common.yes {
        return Choice::Yes;
    }

    app.screen.tell(&format!("\n{}", fact.text));
    app.screen.tell(&format!("  You typed: \"{}\"", text::one_line(&fact.quote, SOURCE_CHARS)));
    app.screen.choose("Remember this?").await
}
