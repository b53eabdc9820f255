//! One request of a program that keeps its own history, and sends all of it each time.

use super::history::{Relation, Step, relate, relate_to_named, steps_of_sent, steps_of_stored};
use crate::{
    chat::{Chat, ChatOptions, ChatSetup, Program},
    context::tokens,
    engine::Engine,
    error::{Error, ErrorKind, Result},
    event::Outcome,
    frontend::Frontend,
    transcripts::{SessionKinds, Transcripts},
    turn::prepare::ask_about_model,
};
use chatbot_models::CancellationToken;
use jiff::Timestamp;
use session_core::{Message, Role, SessionId, arguments::SearchMessages, text, view};
use std::sync::Arc;

/// A history's session is looked for by its title among this many of the latest, and then by its words.
const SESSIONS_LISTED: usize = 50;
const QUERY_BYTES: usize = 500;
const BUSY: &str = "a reply is still being written in this session; wait for it, and try again";

/// What a program sends.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exchange {
    /// The conversation as the program has it, with no system messages. It ends with a user's
    /// message or a tool's result. Results must have no `name`.
    pub messages: Vec<Message>,
    /// The session that it belongs to. Without one, the history is recognised.
    pub session: Option<SessionId>,
    /// Nothing is written, and what is stored is still recalled.
    pub is_unstored: bool,
    /// Its system prompt, tools and parameters.
    pub program: Program,
}

/// A stored session that a history may belong to.
struct Candidate {
    id: SessionId,
    relation: Relation,
    /// How many messages a branch would take from it.
    shared_count: u64,
}

impl Chat {
    /// The chat that `exchange` belongs in, ready for [`Self::answer`]: the session that its history
    /// continues, a branch of one that it has changed, or a new one.
    ///
    /// `claim` is asked before a stored session is taken up, and says no if another turn has it.
    pub async fn for_exchange(
        engine: &Engine,
        transcripts: &Transcripts,
        options: ChatOptions,
        mut exchange: Exchange,
        claim: impl FnOnce(SessionId) -> bool,
    ) -> Result<Self> {
        let setup = ChatSetup::new(engine, transcripts, options);
        let sent = steps_of_sent(&exchange.messages);
        let mut chat = setup.clone().start_unstored(None).await?;
        check_instructions(&chat, &exchange.program).await?;

        let mut relation = Relation::Unrelated;
        if exchange.is_unstored {
            let has_history = sent.iter().any(|step| step.role == Role::Assistant);
            if exchange.session.is_some() && !has_history {
                chat = setup.start_unstored(exchange.session).await?;
            }
        } else {
            (chat, relation) = open_stored(setup, &exchange, &sent, claim).await?;
        }

        let known = relation.known().checked_sub(1).map_or(0, |last| sent[last].end);
        let mut messages = exchange.messages.split_off(known);
        if let Relation::AsksAgain(_) = relation {
            messages = super::turns::retraction_of(chat.last_turn().await?.reply_keys);
        }
        if let Err(refused) = chat.view.queue(messages) {
            chat.leave().await;
            return Err(refused.error);
        }
        chat.program = Some(exchange.program);
        Ok(chat)
    }

    /// Stores what is new in the exchange, and gets its reply. Calls to the program's own tools end
    /// the turn, and are in [`Outcome::calls`].
    pub async fn answer(
        &mut self,
        frontend: Arc<dyn Frontend>,
        cancel: &CancellationToken,
    ) -> Outcome {
        self.run_turn_on(Vec::new(), frontend, cancel).await
    }
}

/// A person is warned when their instructions are cut, and a program would never know.
async fn check_instructions(chat: &Chat, program: &Program) -> Result<()> {
    let size = program.instructions.as_deref().map_or(0, tokens::of_text);
    if size > chat.budget().request / 2 {
        ask_about_model(chat, &|_| {}).await;
    }
    if size > chat.budget().request / 2 {
        let message = "the system prompt takes more than half of the model's window; \
            shorten it, or start the server with a larger --context-tokens";
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    Ok(())
}

async fn open_stored(
    setup: ChatSetup,
    exchange: &Exchange,
    sent: &[Step],
    claim: impl FnOnce(SessionId) -> bool,
) -> Result<(Chat, Relation)> {
    // So that a history that cannot be stored leaves no branch behind.
    for message in &exchange.messages {
        message.clone().stamped(Timestamp::now()).validate()?;
    }
    let ChatSetup { engine, transcripts, options, .. } = setup;
    let found = match exchange.session {
        Some(id) => Some(examine(&transcripts, id, sent, relate_to_named).await?),
        None => recognise(&transcripts, &exchange.messages, sent).await?,
    };
    let Some(Candidate { mut id, mut relation, shared_count }) = found else {
        return Ok((Chat::start(&engine, &transcripts, options).await?, Relation::Unrelated));
    };

    if matches!(relation, Relation::Branches(_)) || !claim(id) {
        if exchange.session.is_some() {
            return Err(Error::new(ErrorKind::Busy, BUSY));
        }
        if sent.len() == 1 {
            return Ok((Chat::start(&engine, &transcripts, options).await?, Relation::Unrelated));
        }
        id = transcripts.fork(id, Some(shared_count)).await?;
        relation = Relation::Branches(relation.known());
    }
    Ok((Chat::open(&engine, &transcripts, id, options).await?, relation))
}

async fn examine(
    transcripts: &Transcripts,
    id: SessionId,
    sent: &[Step],
    relate: fn(&[Step], &[Step]) -> Relation,
) -> Result<Candidate> {
    let stored = steps_of_stored(&transcripts.read_from(id, 0).await?);
    let relation = relate(&stored, sent);
    let last_shared = match relation {
        Relation::Continues(_) => stored.last(),
        _ => relation.known().checked_sub(1).and_then(|last| stored.get(last)),
    };
    Ok(Candidate { id, relation, shared_count: last_shared.map_or(0, |step| step.end as u64) })
}

/// The session that holds most of the history.
async fn recognise(
    transcripts: &Transcripts,
    messages: &[Message],
    sent: &[Step],
) -> Result<Option<Candidate>> {
    let mut search = Recognition { transcripts, sent, seen: Vec::new(), best: None };
    let title = messages.iter().find_map(view::title_from).unwrap_or_default();
    for session in transcripts.sessions(SessionKinds::Chats, SESSIONS_LISTED).await? {
        // A first message belongs only to a session that holds nothing else.
        let may_fit = sent.len() > 1 || session.count == 1;
        if may_fit
            && session.title.starts_with(&title)
            && search.try_session(session.session_id).await?
        {
            return Ok(search.best);
        }
    }

    let mut replies =
        messages.iter().filter(|one| one.role == Role::Assistant && !one.content.is_empty());
    for reply in [replies.next_back(), replies.next()].into_iter().flatten() {
        for hit in
            transcripts.search(SearchMessages::new(text::head(&reply.content, QUERY_BYTES))).await?
        {
            if search.try_session(hit.session_id).await? {
                return Ok(search.best);
            }
        }
    }
    Ok(search.best)
}

struct Recognition<'a> {
    transcripts: &'a Transcripts,
    sent: &'a [Step],
    seen: Vec<SessionId>,
    best: Option<Candidate>,
}

impl Recognition<'_> {
    /// Says whether the session holds all up to the last reply and no more, so that none is better.
    async fn try_session(&mut self, id: SessionId) -> Result<bool> {
        if self.seen.contains(&id) {
            return Ok(false);
        }
        self.seen.push(id);
        let candidate = match examine(self.transcripts, id, self.sent, relate).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Damaged) => {
                return Ok(false);
            }
            candidate => candidate?,
        };

        let relation = candidate.relation;
        let rank = |relation: Relation| (relation.known(), relation);
        let best = self.best.as_ref().map_or(Relation::Unrelated, |best| best.relation);
        if rank(relation) > rank(best) {
            self.best = Some(candidate);
        }
        let has_every_reply =
            self.sent[relation.known()..].iter().all(|step| step.role != Role::Assistant);
        Ok(matches!(relation, Relation::Continues(_)) && has_every_reply)
    }
}
