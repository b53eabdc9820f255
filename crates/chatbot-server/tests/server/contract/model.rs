//! Random operations through two processes, against vectors in memory.

use crate::{
    site::Site,
    support::{Calls, contents, items_of, said_with_id, text_of},
};
use fastrand::Rng;
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use testkit::{Mcp, Rpc};

/// How many different messages there are: few, so that appends repeat them.
const WORDS: u32 = 20;

#[derive(Clone)]
struct ModelMessage {
    id: u32,
    content: String,
    /// Which append made it. A fork's copy has the same.
    serial: u64,
}

struct ModelSession {
    id: String,
    messages: Vec<ModelMessage>,
}

struct Model {
    random: Rng,
    /// Last used first.
    sessions: Vec<ModelSession>,
    appended: u64,
}

pub fn it_matches_a_plain_model(site: &Site) {
    let mut servers = [site.serve(), site.serve()];
    let mut model = Model { random: Rng::with_seed(21), sessions: Vec::new(), appended: 0 };

    for _ in 0..250 {
        let server = &mut servers[model.random.usize(..2)];
        model.step(server);

        let ids: Vec<_> = model.sessions.iter().map(|session| &session.id).collect();
        assert_eq!(server.session_ids(), json!(ids));
    }
}

fn word(id: u32) -> String {
    format!("word{id}")
}

impl Model {
    fn step(&mut self, server: &mut Rpc) {
        if self.sessions.is_empty() || self.random.u8(..12) == 0 {
            self.sessions.insert(0, ModelSession { id: server.session([]), messages: Vec::new() });
        }

        let place = self.random.usize(..self.sessions.len());
        match self.random.u8(..12) {
            0 => self.delete(server, place),
            1 => self.fork(server, place),
            2 if !self.sessions[place].messages.is_empty() => self.forget(server, place),
            3 | 4 => self.read(server, place),
            5 | 6 => self.search(server),
            _ => self.append(server, place),
        }
    }

    fn delete(&mut self, server: &mut Rpc, place: usize) {
        let session = self.sessions.remove(place);
        server.call("delete_session", json!({"sessionId": session.id}));
    }

    fn fork(&mut self, server: &mut Rpc, place: usize) {
        let original = &self.sessions[place];
        let mut messages = original.messages.clone();
        messages.truncate(self.random.usize(..8));

        let arguments = json!({"sessionId": original.id, "count": messages.len()});
        let id = text_of(&server.call("fork_session", arguments)["sessionId"]).to_owned();
        self.sessions.insert(0, ModelSession { id, messages });
    }

    fn forget(&mut self, server: &mut Rpc, place: usize) {
        let session = &mut self.sessions[place];
        let index = self.random.usize(..session.messages.len());
        server.call("forget_message", json!({"sessionId": session.id, "index": index}));
        session.messages[index].content.clear();
    }

    fn read(&mut self, server: &mut Rpc, place: usize) {
        let session = &self.sessions[place];
        let from = self.random.usize(..6);
        let limit = self.random.usize(..6);
        let arguments = json!({"sessionId": session.id, "from": from, "limit": limit});
        let page = server.call("read_messages", arguments);

        let expected = session.messages.iter().skip(from).take(limit);
        let expected: Vec<_> = expected.map(|message| &message.content).collect();
        assert_eq!(contents(items_of(&page["messages"])), expected);
    }

    /// Of the copies that forks hold, any one is found.
    fn search(&mut self, server: &mut Rpc) {
        let query = word(self.random.u32(..WORDS));
        let mut places = HashMap::new();
        for session in &self.sessions {
            let messages = &session.messages;
            if let Some(index) = messages.iter().position(|message| message.content == query) {
                places.insert(&session.id, (messages[0].serial, index));
            }
        }
        let expected: BTreeSet<_> = places.values().collect();

        let hits = server.found(json!({"query": query, "limit": 200}), "sessionId");
        let mut found: Vec<_> = hits.iter().map(|session| &places[session]).collect();
        found.sort();
        assert_eq!(found, Vec::from_iter(expected));
    }

    fn append(&mut self, server: &mut Rpc, place: usize) {
        let session = &mut self.sessions[place];
        let old_count = session.messages.len();

        let mut batch = Vec::new();
        for _ in 0..self.random.usize(..4) {
            let id = self.random.u32(..WORDS);
            self.appended += 1;
            let serial = self.appended;
            batch.push(said_with_id(&word(id), &id.to_string()));
            if !session.messages.iter().any(|message| message.id == id) {
                session.messages.push(ModelMessage { id, content: word(id), serial });
            }
        }
        assert_eq!(server.append(&session.id, &batch), session.messages.len());

        // An append that adds nothing does not count as a use.
        if session.messages.len() > old_count {
            let session = self.sessions.remove(place);
            self.sessions.insert(0, session);
        }
    }
}
