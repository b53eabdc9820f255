//! Twenty ordinary users of a shared server, alone and beside one who behaves badly.

mod bad;
mod site;

use crate::{options::Options, report::at_most, resident};
use bad::NEIGHBOURS;
use fastrand::Rng;
use serde_json::json;
use site::Site;
use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};
use testkit::{Mcp, http::Client};

const USERS: usize = 20;
const ROUNDS: usize = 3;
const ROUND_TIME: Duration = Duration::from_secs(3);
/// Each user waits up to this long between two messages.
const LONGEST_PAUSE_MILLISECONDS: u64 = 100;

struct User {
    client: Client,
    session_id: String,
    sent: usize,
}

impl User {
    /// Returns the time of each append in milliseconds. One that fails ends the benchmark.
    fn chat_until(&mut self, stop: &AtomicBool) -> Vec<f64> {
        let mut random = Rng::new();
        let mut times = Vec::new();
        while !stop.load(Relaxed) {
            thread::sleep(Duration::from_millis(random.u64(..LONGEST_PAUSE_MILLISECONDS)));
            let message = json!({"role": "user", "content": "A message of an ordinary length"});
            let arguments = json!({"sessionId": self.session_id, "messages": [message]});

            let started = Instant::now();
            let answer = self.client.call("append_messages", arguments);
            times.push(started.elapsed().as_secs_f64() * 1e3);
            self.sent += 1;
            assert_eq!(answer["count"], self.sent);
        }
        times
    }
}

/// The times of all users' appends while `beside` runs.
fn appends_during(users: &mut [User], beside: impl FnOnce()) -> Vec<f64> {
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let chats =
            Vec::from_iter(users.iter_mut().map(|user| scope.spawn(|| user.chat_until(&stop))));
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(beside));
        stop.store(true, Relaxed);
        ended.unwrap();
        chats.into_iter().flat_map(|chat| chat.join().unwrap()).collect()
    })
}

fn p99(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * 99 / 100]
}

pub fn run(_: &Options) {
    for neighbour in NEIGHBOURS {
        let Some(site) = Site::new(neighbour) else { continue };
        let mut users = Vec::new();
        for number in 0..USERS {
            let mut client =
                Client::new(site.server.port, &site.add_token(&format!("user{number}")));
            users.push(User { session_id: client.session([]), client, sent: 0 });
        }

        let mut quiet = Vec::new();
        let mut disturbed = Vec::new();
        for _ in 0..ROUNDS {
            quiet.extend(appends_during(&mut users, || thread::sleep(ROUND_TIME)));
            let until = Instant::now() + ROUND_TIME;
            disturbed.extend(appends_during(&mut users, || (neighbour.misbehave)(&site, until)));
        }

        let name = neighbour.name;
        let appends = disturbed.len();
        let [quiet, disturbed] = [quiet, disturbed].map(p99);
        println!(
            "  {name}: p99 {quiet:.2} ms quiet, {disturbed:.2} ms beside it; {appends} appends, none failed"
        );
        at_most(&format!("p99 beside {name}"), disturbed / quiet, 5.0);
        at_most(
            &format!("the server's MiB beside {name}"),
            resident::own_peak(site.server.child.id()),
            400.0,
        );
    }
}
