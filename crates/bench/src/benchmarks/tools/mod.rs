//! Whether the built-in model calls a tool when one is wanted, and only then. Half of the prompts want one,
//! and half only sound as if they did. They are model-written and model-labelled.

use super::local::{client_with_model, find_model};
use crate::{
    measure::{mean, time_program},
    options::Options,
    programs,
    report::{self, at_least},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::process::Command;
use testkit::{Daemon, Home, Mcp, http::free_port, interop};

const PROMPTS: &str = include_str!("prompts.json");
const LAB_SERVERS: [&str; 5] = ["CHEM", "MEMBRANE", "PSI4", "PYSCF", "MD"];

#[derive(Deserialize)]
struct Case {
    prompt: String,
    tool: Option<String>,
    /// A number must be that number, and a text must hold this one.
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Case {
    /// Each call is a tool's name and its arguments. Any call beyond the wanted one is wrong.
    fn is_met_by(&self, calls: &[(String, Value)]) -> bool {
        let is_usable = |wanted: &Value, given: &Value| match (wanted.as_str(), given.as_str()) {
            (Some(wanted), Some(given)) => given.to_lowercase().contains(&wanted.to_lowercase()),
            _ => wanted.as_f64().is_some_and(|wanted| Some(wanted) == given.as_f64()),
        };
        match (&self.tool, calls) {
            (None, []) => true,
            (Some(wanted), [(tool, given)]) => {
                wanted == tool
                    && self.arguments.iter().all(|(name, wanted)| is_usable(wanted, &given[name]))
            }
            _ => false,
        }
    }

    fn calls(&self, options: &Options, set_up: &dyn Fn(&mut Command)) -> Vec<(String, Value)> {
        let home = Home::default();
        let mut client = client_with_model(&home, options);
        set_up(client.args(["--yes", "--json", "--max-tokens", "1", &self.prompt]));
        let report: Value = serde_json::from_str(&time_program(&mut client).answer).unwrap();

        let stored =
            programs::start_server(&home, &[]).messages(report["sessionId"].as_str().unwrap());
        let calls = stored.iter().filter_map(|message| message["toolCalls"].as_array()).flatten();
        let read = |call: &Value| {
            let arguments = serde_json::from_str(call["arguments"].as_str().unwrap()).unwrap();
            (call["name"].as_str().unwrap().to_owned(), arguments)
        };
        calls.map(read).collect()
    }
}

/// Every second case was tuned on.
fn measure(label: &str, cases: &[(usize, Case)], options: &Options, set_up: &dyn Fn(&mut Command)) {
    for (half, parity) in [("tuned on", 0), ("held out", 1)] {
        let (mut wanting, mut others) = (Vec::new(), Vec::new());
        for (_, case) in cases.iter().filter(|(place, _)| place % 2 == parity) {
            let calls = case.calls(options, set_up);
            let is_right = case.is_met_by(&calls);
            if !is_right {
                println!("  wrong: {} → {}", case.prompt, json!(calls));
            }
            if case.tool.is_some() { &mut wanting } else { &mut others }
                .push(f64::from(u8::from(is_right)));
        }
        at_least(
            &format!("{label}, {half}: the right call, of {}", wanting.len()),
            mean(&wanting),
            0.85,
        );
        at_least(&format!("{label}, {half}: no call, of {}", others.len()), mean(&others), 0.95);
    }
}

pub fn run(options: &Options) {
    if find_model(options).is_none() {
        return;
    }
    let all: Vec<Case> = serde_json::from_str(PROMPTS).unwrap();
    let mut cases = Vec::from_iter(all.into_iter().enumerate());

    let home = Home::default();
    match interop::python(&home, "examples/lab/lab.py") {
        Some(mut lab) => {
            let ports = LAB_SERVERS.map(|server| (format!("MCP_{server}_PORT"), free_port()));
            let variables = ports.clone().map(|(name, port)| (name, port.to_string()));
            let _lab = Daemon::start(lab.envs(variables.clone()), ports[LAB_SERVERS.len() - 1].1);

            let config = interop::in_repository("examples/lab/config.json");
            measure("with the lab and all chats", &cases, options, &|client| {
                client.args(["--recall", "all", "--config"]).arg(&config).envs(variables.clone());
            });
        }
        None => report::skipped("the lab's servers need interop/install"),
    }

    cases.retain(|(_, case)| {
        case.tool.as_ref().is_none_or(|tool| tool != "remember" && !tool.contains("__"))
    });
    measure("with nothing set up", &cases, options, &|_| {});
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_one_wanted_call_with_its_values_counts() {
        let case: Case = serde_json::from_value(
            json!({"prompt": "", "tool": "t", "arguments": {"n": 3, "q": "oslo"}}),
        )
        .unwrap();
        let call = |n: f64| ("t".to_owned(), json!({"n": n, "q": "in Oslo"}));

        assert!(case.is_met_by(&[call(3.0)]));
        assert!(
            ![vec![], vec![call(4.0)], vec![call(3.0), call(3.0)]]
                .iter()
                .any(|calls| case.is_met_by(calls))
        );
    }
}
