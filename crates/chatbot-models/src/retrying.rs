//! One reply, in as many attempts as it takes and may have. It is the same for all formats.

use crate::{
    call_budget::CallBudget,
    demands::Demands,
    error::Error,
    event::{EventSink, ModelEvent},
    failure::{Failure, FailureKind},
    model::Model,
    prompt::{Prompt, PromptMessage},
    reply::{PAUSED, Reply, ReplyEnding},
    request::{Request, Retries},
    stop_filter::StopFilter,
};
use session_core::Role;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const RETRIES: u32 = 3;
const MOST_REFUSALS: u32 = 32;
const MOST_PAUSES: usize = 8;
/// All waits together, under [`Retries::Briefly`].
const BRIEF_WAITS: Duration = Duration::from_secs(4);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A limit on tokens a minute asks for no more than this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A longer wait is not kept to, but some providers ask for far more than they need.
const WAIT_IN_PLACE_OF_LONGER: Duration = Duration::from_secs(20);

/// What has gone wrong with one request so far.
#[derive(Default)]
struct Setbacks {
    busy: u32,
    waited: Duration,
    refusals: u32,
    bad_calls: u32,
}

enum NextAttempt {
    Now,
    After(Duration),
    WithoutTools,
}

impl Model {
    /// Gets one reply, and passes its events to `emit` as they come. Whatever came of it is
    /// returned, also after a failure or a cancellation.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        emit: &mut EventSink<'_>,
        cancel: &CancellationToken,
    ) -> Reply {
        let (mut reply, mut latest) = (Reply::default(), Reply::default());
        let ending = tokio::select! {
            biased;
            () = cancel.cancelled() => ReplyEnding::Cancelled,
            () = run_out(request.call_budget) => ReplyEnding::Failed(Error::OutOfTime),
            outcome = self.go_on_past_pauses(request, &mut reply, &mut latest, emit) => {
                outcome.map_or_else(ReplyEnding::Failed, |()| ReplyEnding::Finished)
            }
        };
        reply.append(latest);
        reply.cite_sources_if_uncited();
        if matches!(ending, ReplyEnding::Finished) { reply } else { reply.unfinished(ending) }
    }

    /// `earlier` is what came before the last pause, and `latest` what has come since.
    async fn go_on_past_pauses(
        &self,
        request: &Request<'_>,
        earlier: &mut Reply,
        latest: &mut Reply,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Error> {
        self.attempt_until_done(request, latest, emit).await?;
        for _ in 0..MOST_PAUSES {
            if latest.cut_reason.as_deref() != Some(PAUSED) {
                break;
            }
            earlier.append(std::mem::take(latest));
            let mut so_far = PromptMessage::new(Role::Assistant, &earlier.text);
            so_far.provider_fields = earlier.provider_fields.clone().map(Box::new);
            let mut prompt = request.prompt.clone();
            prompt.messages.push(so_far);
            self.attempt_until_done(&Request { prompt: &prompt, ..*request }, latest, emit).await?;
        }
        if latest.cut_reason.as_deref() == Some(PAUSED) {
            // It ends in a search with no result, which would be refused in the next turn.
            latest.provider_fields = None;
        }
        Ok(())
    }

    async fn attempt_until_done(
        &self,
        request: &Request<'_>,
        reply: &mut Reply,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Error> {
        let mut setbacks = Setbacks::default();
        let mut without_tools = None;
        loop {
            if request.call_budget.is_some_and(|call_budget| !call_budget.take_call()) {
                return Err(Error::OutOfCalls);
            }
            *reply = Reply::default();
            let attempt =
                Request { prompt: without_tools.as_ref().unwrap_or(request.prompt), ..*request };
            let Err(failure) = self.attempt(&attempt, reply, emit).await else {
                return Ok(());
            };

            // The user has seen the text, so a second attempt would say it twice.
            if !reply.text.is_empty() {
                return Err(self.failed(&failure));
            }
            match self.recover_from(&failure, request, &mut setbacks, emit)? {
                NextAttempt::Now => {}
                NextAttempt::After(wait) => tokio::time::sleep(wait).await,
                NextAttempt::WithoutTools => {
                    without_tools = Some(Prompt { tools: Vec::new(), ..request.prompt.clone() });
                }
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        reply: &mut Reply,
        emit: &mut EventSink<'_>,
    ) -> Result<(), Failure> {
        let mut record = |event: ModelEvent| {
            reply.record(&event);
            emit(event);
        };
        let mut filter = StopFilter::new(request.demands.map(Demands::stops).unwrap_or_default());
        let stopped = filter.stopped.clone();
        let mut pass = |event| filter.pass(event).into_iter().for_each(&mut record);
        let outcome = stopped.run_until_cancelled(self.backend.complete(request, &mut pass)).await;
        filter.finish().into_iter().for_each(record);
        outcome.filter(|_| !stopped.is_cancelled()).unwrap_or(Ok(()))
    }

    /// Learns what the failure teaches, and tells the user what is done about it.
    fn recover_from(
        &self,
        failure: &Failure,
        request: &Request<'_>,
        setbacks: &mut Setbacks,
        emit: &mut EventSink<'_>,
    ) -> Result<NextAttempt, Error> {
        let label = self.label();
        let mut warn = |text| emit(ModelEvent::Warning(text));
        match failure.kind() {
            FailureKind::Overflow { limit } => {
                self.entry.record_overflow(limit, request.estimated_tokens);
                Err(Error::Overflow(self.explain(failure)))
            }
            FailureKind::OverRate { limit, requested } => {
                self.entry.record_rate(limit, requested, request.estimated_tokens);
                Err(Error::Overflow(self.explain(failure)))
            }
            FailureKind::Refused(limit)
                if request.demands.is_some_and(|demands| demands.are_broken_by(&limit)) =>
            {
                Err(self.failed(failure))
            }
            FailureKind::Refused(limit) if setbacks.refusals < MOST_REFUSALS => {
                setbacks.refusals += 1;
                warn(format!("{label} {limit}; going on {}.", limit.remedy()));
                self.entry.learn(limit);
                Ok(NextAttempt::Now)
            }
            FailureKind::BadCall if setbacks.bad_calls == 0 => {
                setbacks.bad_calls += 1;
                warn(format!("{label} wrote a call that could not be read; asking again."));
                Ok(NextAttempt::Now)
            }
            FailureKind::BadCall if setbacks.bad_calls == 1 => {
                setbacks.bad_calls += 1;
                warn(format!("{label} did so again; asking for this reply without tools."));
                Ok(NextAttempt::WithoutTools)
            }
            FailureKind::Busy if request.retries != Retries::Never && setbacks.busy < RETRIES => {
                setbacks.busy += 1;
                let retry = setbacks.busy;
                let wait = wait_before(retry, failure);
                setbacks.waited += wait;
                if request.retries == Retries::Briefly && setbacks.waited > BRIEF_WAITS {
                    return Err(self.failed(failure));
                }
                let cause = self.without_secrets(failure);
                let seconds = wait.as_secs_f32();
                warn(format!("{cause} - retrying in {seconds:.1} s ({retry} of {RETRIES})"));
                Ok(NextAttempt::After(wait))
            }
            _ => Err(self.failed(failure)),
        }
    }
}

/// `retry` counts from 1.
fn wait_before(retry: u32, failure: &Failure) -> Duration {
    match failure.retry_after {
        Some(wait) if wait > LONGEST_WAIT => WAIT_IN_PLACE_OF_LONGER,
        Some(wait) => wait,
        None => FIRST_BACKOFF * 2_u32.pow(retry - 1),
    }
}

async fn run_out(call_budget: Option<&CallBudget>) {
    match call_budget {
        Some(call_budget) => call_budget.run_out().await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        backend::{Backend, BoxFuture},
        options::ModelOptions,
        request::Sampling,
    };
    use session_core::ToolCall;
    use std::{collections::VecDeque, sync::Mutex};

    type Attempt = (Vec<ModelEvent>, Result<(), Failure>);

    struct ScriptedBackend(Mutex<VecDeque<Attempt>>);

    impl Backend for ScriptedBackend {
        fn complete<'a>(
            &'a self,
            _request: &'a Request<'a>,
            emit: &'a mut EventSink<'_>,
        ) -> BoxFuture<'a, Result<(), Failure>> {
            let (events, outcome) = self.0.lock().unwrap().pop_front().expect("too many attempts");
            for event in events {
                emit(event);
            }
            Box::pin(std::future::ready(outcome))
        }
    }

    fn text(piece: &str) -> ModelEvent {
        ModelEvent::Text(piece.into())
    }

    fn busy() -> Result<(), Failure> {
        let mut failure = Failure::from_body(Some(503), "busy");
        failure.retry_after = Some(Duration::ZERO);
        Err(failure)
    }

    async fn complete(attempts: Vec<Attempt>, retries: Retries) -> Reply {
        let backend = ScriptedBackend(Mutex::new(attempts.into()));
        let model = Model::with_backend("own", Box::new(backend), &ModelOptions::default());
        let prompt = Prompt::default();
        let sampling = Sampling::default();
        let request = Request { retries, ..Request::new(&prompt, &sampling) };
        model.complete(&request, &mut |_| {}, &CancellationToken::new()).await
    }

    fn error_of(reply: &Reply) -> String {
        match &reply.ending {
            ReplyEnding::Failed(error) => error.to_string(),
            other => panic!("it did not fail: {other:?}"),
        }
    }

    #[tokio::test]
    async fn a_busy_backend_is_tried_again_three_times() {
        let mut attempts = vec![(Vec::new(), busy()); 3];
        attempts.push((vec![text("at last")], Ok(())));
        assert_eq!(complete(attempts, Retries::WhileBusy).await.text, "at last");

        let always_busy = vec![(Vec::new(), busy()); 4];
        assert_eq!(error_of(&complete(always_busy, Retries::WhileBusy).await), "HTTP 503: busy");
    }

    #[tokio::test]
    async fn retries_can_be_turned_off() {
        let reply = complete(vec![(Vec::new(), busy())], Retries::Never).await;
        assert_eq!(error_of(&reply), "HTTP 503: busy");
    }

    #[tokio::test]
    async fn a_reply_that_breaks_off_keeps_its_text_and_loses_its_calls() {
        let events = vec![text("half"), ModelEvent::ToolCall(ToolCall::default())];
        let reply = complete(vec![(events, busy())], Retries::WhileBusy).await;
        assert_eq!(reply.text, "half");
        assert_eq!(reply.tool_calls, []);
        assert_eq!(error_of(&reply), "HTTP 503: busy");
    }
}
