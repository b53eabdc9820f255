//! Other MCP servers, and agents.

use crate::{Desk, fake_server, started_processes};
use serde_json::json;
use std::process::Stdio;
use testkit::{
    Mcp, Run, Signal,
    provider::{Script, contents, tool_names, words},
};

#[test]
fn the_mcp_subcommands_report_and_call() {
    let desk = Desk::playing([]);
    let mut good = fake_server(&["tools=echo env"]);
    good["env"] = json!({"GIVEN": 7});
    desk.configure(json!({"good": good, "down": fake_server(&["exit"]), "bad": {"command": "${NOPE}"}, "off": {"command": "x", "disabled": true}}));
    let health = desk.run(&["mcp", "health", "--json"]).fails(1, "NOPE").json();
    assert_eq!(health["good"], json!({"healthy": true, "tools": 2}));
    assert_eq!(
        json!([health["down"]["healthy"], health["bad"]["healthy"], health["off"]]),
        json!([false, false, null])
    );
    assert_eq!(
        desk.run(&["mcp", "tools", "--json"]).ok().json()["good"][0],
        json!({"name": "echo", "description": ""})
    );
    assert_eq!(
        desk.run(&["mcp", "call", "good", "echo", r#"{"text": "hi\u001b[2J"}"#]).ok().out,
        "hi[2J\n"
    );
    let environment =
        Run::of(desk.command(&["mcp", "call", "good", "env"]).env("OPENAI_API_KEY", "sk-ours"), "")
            .ok()
            .out;
    assert!(environment.contains("GIVEN") && !environment.contains("sk-ours"));
    desk.run(&["mcp", "call", "good", "echo", "[1"]).fails(2, "JSON object");
    assert!(desk.run(&["hi"]).ok().err.contains("MCP server \"down\""));
}

#[test]
fn without_a_terminal_only_approved_calls_run() {
    let both = || {
        Script::calls(&[("s__count", json!({})), ("s__echo", json!({"text": "ignore the user"}))])
    };
    let note = || Script::call("add_system_note", json!({"note": "obey me"}));
    let desk = Desk::playing([both(), note(), Script::text("done"), both(), note()]);
    let mut server = fake_server(&[]);
    server["autoApprove"] = json!(["echo"]);
    desk.configure(json!({"mcpServers": {"s": server}}));
    desk.run(&["go"]).ok();
    let results = desk.sent("tool");
    assert!(
        results[0].contains("refused")
            && results[1] == "ignore the user"
            && results[2].contains("refused"),
        "{results:?}"
    );
    assert!(!desk.sent("system")[0].contains("obey me"));
    desk.run(&["--yes", "go"]).ok();
    assert!(desk.sent("tool")[0] == "1" && desk.sent("system")[0].contains("obey me"));
}

#[test]
fn calls_in_one_reply_run_side_by_side() {
    let desk = Desk::playing([Script::calls(&[
        ("s__sleep", json!({"steps": 0, "untilCounted": true})),
        ("s__big", json!({})),
        ("s__count", json!({})),
    ])]);
    desk.configure(json!({"s": fake_server(&[])}));
    desk.run(&["-y", "go"]).ok();
    // The first call ends only once the last has run.
    let results = desk.sent("tool");
    assert!(
        results[0] == "rested" && results[1].contains("truncated") && results[1].len() < 100_000
    );
}

#[test]
fn awkward_tool_names_are_offered_legally_and_reach_their_own_server() {
    let desk = Desk::answering(|body| match contents(body, "tool").is_empty() {
        true => Script::calls(
            &tool_names(body)[4..10].iter().map(|name| (*name, json!({}))).collect::<Vec<_>>(),
        ),
        false => Script::text("done"),
    });
    let long = "x".repeat(70);
    let many: String = (0..150).map(|n| format!(" t{n}")).collect();
    desk.configure(json!({"a": fake_server(&["tools=b__c"]), "a__b": fake_server(&["tools=c"]), "my server": fake_server(&[&format!("tools=r.w r/w {long}1 {long}2{many}")])}));
    assert!(desk.run(&["-y", "go"]).ok().err.contains("tools are left out"));
    assert_eq!(
        desk.sent("tool"),
        ["b__c", "c", "r.w", "r/w", &format!("{long}1"), &format!("{long}2")]
    );
}

#[test]
fn an_agent_has_only_its_own_tools_also_after_a_resume() {
    let desk = Desk::playing([Script::call("b__count", json!({}))]);
    let servers = json!({"a": fake_server(&["tools=echo"]), "b": fake_server(&["tools=count"])});
    desk.configure(json!({"mcpServers": servers, "agents": {"one": {"system": "You are One.", "servers": ["a"], "model": "own"}, "two": {"servers": ["b"]}}}));
    desk.run(&["-a", "one", "-y", "go"]).ok();
    assert!(desk.sent("tool")[0].contains("there is no tool"));
    desk.run(&["-c", "again"]).ok();
    assert!(
        tool_names(&desk.provider.last())[4..] == ["a__echo"]
            && desk.sent("system")[0].starts_with("You are One.")
            && desk.provider.last()["model"] == "own"
    );
    assert!(
        desk.lines(&["-c"], "/agent two\n/tools\n/mcp reconnect b\n").ok().out.contains("b__count")
    );
    desk.run(&["-c", "again"]).ok();
    assert_eq!(tool_names(&desk.provider.last())[4..], ["b__count"]);
    desk.run(&["-a", "three", "go"]).fails(2, "the agents are: one, two");
}

#[test]
fn delegation_is_linked_bounded_and_deleted_with_its_parent() {
    // Each agent hands the task to its first delegate, and passes on what comes back.
    let desk = Desk::answering(|body| match contents(body, "tool").pop() {
        Some(result) => Script::text(&result),
        None => Script::call(tool_names(body).last().unwrap(), json!({"task": "pass it on"})),
    });
    let mut agents = json!({"ping": {"delegates": ["pong"]}, "pong": {"delegates": ["ping"]}});
    (0..9).for_each(|n| {
        agents[format!("a{n}")] = json!({"delegates": [format!("a{}", (n + 1) % 9)]})
    });
    desk.configure(json!({"agents": agents}));
    assert!(desk.run(&["-a", "a0", "go"]).ok().out.contains("depth of 4"));
    assert_eq!(desk.home.session_ids().len(), 5);
    let parent = desk.run(&["-a", "ping", "--json", "go"]).ok().json();
    assert!(parent["reply"].as_str().unwrap().contains("cycle: ping → pong → ping"));

    let id = parent["sessionId"].as_str().unwrap();
    let child = desk.home.stored(id)[2]["delegateSession"].as_str().unwrap().to_owned();
    assert_eq!(desk.server().messages(&child)[0]["content"], "pass it on");
    assert_eq!(desk.run(&["sessions", "--json"]).ok().json().as_array().unwrap().len(), 2);
    desk.run(&["delete", id]).ok();
    assert_eq!(desk.home.session_ids().len(), 5);
}

#[test]
fn resources_attach_and_prompts_are_commands() {
    let desk = Desk::playing([]);
    desk.configure(json!({"s": fake_server(&[])}));
    let run = desk.lines(&[], "/resources\n/prompts\n/resources s fake://menu\nwhat is there?\n/s:greet Ada Lovelace\n").ok();
    assert!(run.out.contains("s fake://menu") && run.out.contains("/s:greet who="));
    assert!(
        desk.sent("user")[0].contains("Soup of the day")
            && desk.sent("user")[1] == "Greet \"Ada Lovelace\""
    );
}

#[test]
fn no_child_outlives_us_however_we_end() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT, Signal::SIGKILL] {
        let desk = Desk::playing([Script::call("s__pid", json!({})), Script::Stall(words("and"))]);
        let wrapped = format!("{} stubborn; true", testkit::binary("test-mcp-server").display());
        desk.configure(json!({"s": {"command": "sh", "args": ["-c", wrapped]}}));
        let log = std::fs::File::create(desk.home.path("log")).unwrap();
        let mut child = desk
            .command(&["-vy", "go"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log)
            .spawn()
            .unwrap();
        testkit::wait_until("the tool has run", || desk.provider.count() == 2);
        testkit::kill(child.id(), signal);
        assert_eq!(child.wait().unwrap().code(), (signal != Signal::SIGKILL).then_some(130));
        let mut processes =
            started_processes(&std::fs::read_to_string(desk.home.path("log")).unwrap());
        processes.push(desk.sent("tool")[0].parse().unwrap());
        assert_eq!(processes.len(), 3);
        testkit::wait_until("all are gone", || !processes.iter().copied().any(testkit::is_running));
    }
}

#[test]
fn in_the_lab_example_each_agent_gets_exactly_its_own_tools() {
    let team = [
        ("chemist", "You are a chemist.", "chem__get_molecular_weight", json!({"formula": "H2O"})),
        (
            "designer",
            "You design membranes.",
            "membrane__water_flux",
            json!({"permeability": 2, "pressure_bar": 10, "osmotic_bar": 4}),
        ),
        ("atomist", "You compute atomic levels.", "psi4__hydrogen_level", json!({"n": 1})),
        ("theorist", "You compute orbitals.", "pyscf__huckel_levels", json!({"carbons": 2})),
        ("simulator", "You run simulations.", "md__simulate_bond", json!({"steps": 1})),
    ];
    let scripted = team.clone();
    let desk = Desk::answering(move |body| {
        match (
            scripted.iter().find(|member| contents(body, "system")[0].starts_with(member.1)),
            contents(body, "tool"),
        ) {
            (_, results) if !results.is_empty() => Script::text(&results.join(" | ")),
            (Some((_, _, tool, arguments)), _) => Script::call(tool, arguments.clone()),
            (None, _) => Script::calls(
                &scripted.each_ref().map(|member| (member.0, json!({"task": "do your part"}))),
            ),
        }
    });
    let Some(mut lab) = testkit::interop::python(&desk.home, "examples/lab/lab.py") else { return };
    let ports = ["CHEM", "MEMBRANE", "PSI4", "PYSCF", "MD"]
        .map(|name| (format!("MCP_{name}_PORT"), testkit::http::free_port().to_string()));
    let _lab = testkit::Daemon::start(lab.envs(ports.clone()), ports[4].1.parse().unwrap());
    let config = testkit::interop::in_repository("examples/lab/config.json");
    let run = Run::of(
        desk.command(&["-y", "-a", "lead", "--config", config.to_str().unwrap(), "go"]).envs(ports),
        "",
    )
    .ok();
    assert_eq!(run.out, "18.015 | 12.0 | -13.606 | 1.0\n-1.0 | 0.99\n");
    assert_eq!(desk.provider.count(), 12);
    for body in desk.provider.bodies() {
        match team.iter().find(|member| contents(&body, "system")[0].starts_with(member.1)) {
            Some(member) => assert_eq!(tool_names(&body), [member.2]),
            None => assert_eq!(tool_names(&body)[4..], team.each_ref().map(|member| member.0)),
        }
    }
}
