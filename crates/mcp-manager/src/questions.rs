//! Decides whose question it is, so that no caller is asked what was meant for another.
//!
//! A question in an `input_required` result belongs to the call that got the result. An older
//! server sends `elicitation/create` as a request of its own, which names no call, so it is put to
//! a caller only if no other caller can be meant.

use crate::{
    elicit::{self, Questioner},
    lock::lock,
};
use serde_json::Value;
use std::sync::{Arc, Mutex};

/// Routes the questions of one connection.
pub(crate) struct QuestionRouter {
    server: String,
    /// The manager's questioner, for calls that bring none.
    fallback: Option<Questioner>,
    running_calls: QuestionerList,
    open_questions: QuestionerList,
}

impl QuestionRouter {
    pub fn new(server: String, fallback: Option<Questioner>) -> Self {
        Self {
            server,
            fallback,
            running_calls: QuestionerList::default(),
            open_questions: QuestionerList::default(),
        }
    }

    /// Whether the server is told that it may ask.
    pub fn invites_questions(&self) -> bool {
        self.fallback.is_some()
    }

    /// Counts a call as running until the registration is dropped.
    pub fn register_call(&self, own: Option<&Questioner>) -> Registration<'_> {
        self.running_calls.register(self.questioner_for(own).cloned())
    }

    /// Whether a call with this questioner may be waiting for its user. Another user's open
    /// question must not keep it from timing out.
    pub fn is_asking(&self, own: Option<&Questioner>) -> bool {
        self.open_questions.contains(self.questioner_for(own))
    }

    /// Answers a question that came in the result of a call with this questioner.
    pub async fn answer_for_call(&self, own: Option<&Questioner>, params: &Value) -> Value {
        elicit::answer(self.questioner_for(own), &self.server, params).await
    }

    /// Answers a question that names no call.
    pub async fn answer_unattributed(&self, params: &Value) -> Value {
        let questioner = self.only_possible_questioner();
        let _open_question = self.open_questions.register(questioner.clone());
        elicit::answer(questioner.as_ref(), &self.server, params).await
    }

    fn questioner_for<'a>(&'a self, own: Option<&'a Questioner>) -> Option<&'a Questioner> {
        own.or(self.fallback.as_ref())
    }

    fn only_possible_questioner(&self) -> Option<Questioner> {
        let running = lock(&self.running_calls.0);
        let Some((first, others)) = running.split_first() else {
            return self.fallback.clone();
        };

        if others.iter().all(|other| is_same(first.as_ref(), other.as_ref())) {
            return first.clone();
        }
        tracing::debug!("{}: declined a question that may be any of several callers'", self.server);
        None
    }
}

/// A questioner for each of some things in progress. `None` is one that has nobody to ask.
#[derive(Default)]
struct QuestionerList(Mutex<Vec<Option<Questioner>>>);

impl QuestionerList {
    fn register(&self, questioner: Option<Questioner>) -> Registration<'_> {
        lock(&self.0).push(questioner.clone());
        Registration { list: self, questioner }
    }

    fn contains(&self, questioner: Option<&Questioner>) -> bool {
        lock(&self.0).iter().any(|listed| is_same(listed.as_ref(), questioner))
    }
}

/// Takes its questioner off the list when it is dropped.
pub(crate) struct Registration<'a> {
    list: &'a QuestionerList,
    questioner: Option<Questioner>,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        let mut list = lock(&self.list.0);
        let own = self.questioner.as_ref();
        if let Some(index) = list.iter().position(|listed| is_same(listed.as_ref(), own)) {
            list.swap_remove(index);
        }
    }
}

fn is_same(left: Option<&Questioner>, right: Option<&Questioner>) -> bool {
    match (left, right) {
        (Some(left), Some(right)) => Arc::ptr_eq(left, right),
        (None, None) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::elicit::Answer;
    use serde_json::json;

    #[tokio::test]
    async fn a_question_outside_any_call_goes_to_the_managers_questioner() {
        let fallback: Questioner = Arc::new(|_| Box::pin(async { Answer::Cancel }));
        let router = QuestionRouter::new("s".into(), Some(fallback));

        assert_eq!(router.answer_unattributed(&json!({})).await, json!({"action": "cancel"}));
    }
}
