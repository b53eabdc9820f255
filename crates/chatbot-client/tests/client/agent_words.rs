//! Whose words an agent's log holds, and which were undone. The records have the shapes that Claude Code
//! 2.1.358, Codex 0.177.4 and Gemini CLI 0.72.0 write.

use crate::{
    fixture::{ClientFixture, assert_contains, assert_lacks},
    logs::*,
};
use serde_json::{Value, json};

const THIRD: &str = "33333333-3333-4333-8333-333333333333";

/// The words in the user's role, of all sessions.
fn typed(client: &ClientFixture) -> Vec<String> {
    let mut texts = Vec::new();
    for session in client.listed(&["--all"]) {
        let shown =
            client.run(&["show", "--json", session["sessionId"].as_str().unwrap()]).ok().json();
        let own = shown.as_array().unwrap().iter().filter(|one| one["role"] == "user");
        texts.extend(own.map(|one| one["content"].as_str().unwrap().to_owned()));
    }
    texts
}

/// Syncs after each record, and in another home after all of them. Both must come to `talks`.
#[track_caller]
fn synced_both_ways(logs: &[(String, Vec<Value>)], talks: &[&str]) -> ClientFixture {
    let [stepwise, at_once] = [ClientFixture::new(), ClientFixture::new()];
    for (name, records) in logs {
        at_once.log(name, records);
        for record in records {
            stepwise.log(name, std::slice::from_ref(record));
            stepwise.sync();
        }
    }
    assert_lacks(&at_once.sync(), "unknown");
    for client in [&stepwise, &at_once] {
        assert_eq!(client.talks(), talks);
        assert_contains(&client.run(&["sync", "--again"]).ok().out, "Imported 0 new");
    }
    at_once
}

fn after(parent: u32, record: Value) -> Value {
    with(record, "/parentUuid", claude("user", parent, "")["uuid"].clone())
}

fn call(minute: u32, name: &str, input: Value) -> Value {
    claude(
        "assistant",
        minute,
        json!([{"type": "tool_use", "id": format!("t{minute}"), "name": name, "input": input}]),
    )
}

fn result(minute: u32, text: &str, details: Value) -> Value {
    let block =
        json!({"type": "tool_result", "tool_use_id": format!("t{}", minute - 1), "content": text});
    with(claude("user", minute, json!([block])), "/toolUseResult", details)
}

#[test]
fn claude_code_gives_commands_answers_feedback_and_plans_and_no_output() {
    let refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected. \
        To tell you how to proceed, the user said:\nnever force a push";
    let answered = r#"The user answered: "Which queue?"="Redis". Read the answers carefully."#;
    let records = vec![
        claude(
            "user",
            1,
            "<command-message>feature</command-message>\n<command-name>/feature</command-name>\n\
            <command-args>round <b>half</b> to even</command-args>",
        ),
        with(claude("user", 2, "The command's own prompt."), "/isMeta", true),
        claude(
            "user",
            3,
            "<command-name>/model</command-name>\n  <command-args>opus</command-args>",
        ),
        call(4, "AskUserQuestion", json!({})),
        result(
            5,
            answered,
            json!({"answers": {"Which queue?": "Redis"}, "annotations": {"Which queue?": {"notes": "it is small"}}}),
        ),
        call(6, "AskUserQuestion", json!({})),
        result(
            7,
            r#"User has answered your questions: "Port?"="6380", "TLS?"="Yes". You can now continue."#,
            Value::Null,
        ),
        call(8, "Bash", json!({"command": "cat old.log"})),
        result(9, answered, json!({"stdout": answered})),
        call(10, "Bash", json!({"command": "git push -f"})),
        result(11, refusal, "Error".into()),
        call(12, "ExitPlanMode", json!({"plan": "# Move the queue\n"})),
        result(
            13,
            "User has approved your plan. You can now start coding.",
            json!({"plan": "# Move the queue\n"}),
        ),
        claude("user", 14, "<bash-input>ls</bash-input>"),
        claude("user", 15, "<bash-stdout>a.rs</bash-stdout>"),
        json!({"type": "declined-call"}),
    ];
    let talk = "/feature round <b>half</b> to even|Which queue?|Redis\nit is small|Port?|6380|TLS?|Yes|\
        never force a push|# Move the queue|[The user approved this plan.]";
    let client = synced_both_ways(&[(claude_log(FIRST), records)], &[talk]);
    let own = [
        "/feature round <b>half</b> to even",
        "Redis\nit is small",
        "6380",
        "Yes",
        "never force a push",
    ];
    assert_eq!(typed(&client), own);
}

fn two_branches() -> Vec<Value> {
    vec![
        claude("user", 1, "Set up the queue."),
        after(1, claude("assistant", 2, "Which?")),
        after(2, json!({"type": "system", "uuid": claude("user", 3, "")["uuid"]})),
        after(3, claude("user", 4, "We have decided on Kafka.")),
        after(4, claude("assistant", 5, "Kafka it is.")),
        after(3, claude("user", 6, "Use Redis.")),
    ]
}

#[test]
fn what_was_rewound_in_claude_code_is_not_recalled() {
    let mark = json!({"type": "last-prompt", "leafUuid": "00000000-0000-0000-0000-000000000000", "explicit": true});
    let mut marked = [two_branches(), vec![mark]].concat();
    marked[0]["turnPosition"] = json!({"promptIndex": 1});

    for mut records in [two_branches(), marked] {
        records.push(after(6, claude("assistant", 7, "Done.")));
        let client = synced_both_ways(
            &[(claude_log(FIRST), records)],
            &["Set up the queue.|Which?|Use Redis.|Done."],
        );
        client
            .run(&["--project", SHOP, "--recall", "all", "What have we decided on for the queue?"])
            .ok();
        let request = client.take_last_body().to_string();
        assert_contains(&request, "Set up the queue.");
        assert_lacks(&request, "Kafka");
    }
}

#[test]
fn two_terminals_and_parallel_calls_are_no_rewind() {
    let mut newer = two_branches();
    newer[0]["turnPosition"] = json!({"promptIndex": 1});
    newer.extend([
        after(6, call(7, "Read", json!({}))),
        after(7, claude("assistant", 9, "Reading.")),
        after(7, result(8, "text", Value::Null)),
        after(8, claude("user", 10, "Go on.")),
    ]);
    let talk = "Set up the queue.|Which?|We have decided on Kafka.|Kafka it is.|Use Redis.|Reading.|Go on.";
    synced_both_ways(&[(claude_log(FIRST), newer)], &[talk]);

    // In an older log, the first terminal shows itself only when it goes on.
    let client = ClientFixture::new();
    client.log(&claude_log(FIRST), &two_branches());
    client.sync();
    client.log(&claude_log(FIRST), &[after(5, claude("user", 7, "With three brokers."))]);
    client.sync();
    client.run(&["sync", "--again"]).ok();
    assert_eq!(
        typed(&client),
        ["Set up the queue.", "Use Redis.", "With three brokers.", "We have decided on Kafka."]
    );
}

fn item(minute: u32, payload: Value) -> Value {
    json!({"timestamp": at(minute), "type": "response_item", "payload": payload})
}

#[test]
fn codex_gives_requests_goals_and_answers_and_no_wrapper_summary_or_reviewer() {
    let questions = json!({"questions": [{"id": "q", "question": "Which mode?"}]});
    let answers =
        json!({"answers": {"q": {"answers": ["None of the above", "user_note: half even"]}}});
    let review = json!({"type": "EnteredReviewMode", "target": {"type": "custom", "instructions": "mind the cents"}});
    let summary = "Another language model started to solve this problem.\nAn older summary";
    let records = vec![
        codex_meta(FIRST, 0),
        codex("user", 1, "<recommended_plugins>\n- Calendar\n</recommended_plugins>"),
        codex(
            "user",
            2,
            "\n# Files mentioned by the user:\n\n## a.py: /a.py\n\n## My request for Codex:\nFix it.\n",
        ),
        codex(
            "user",
            3,
            "<codex_internal_context source=\"user_goal\">\nUser set the goal: \"no \\\"floats\\\"\"\n\
             </codex_internal_context>",
        ),
        codex("user", 4, "<codex_internal_context source=\"goal\">Go on.</codex_internal_context>"),
        item(
            5,
            json!({"type": "function_call", "name": "request_user_input", "call_id": "c",
                   "arguments": questions.to_string()}),
        ),
        item(
            6,
            json!({"type": "function_call_output", "call_id": "c", "output": answers.to_string()}),
        ),
        with(codex("assistant", 7, "A summary"), "/metadata", json!({"compaction_output": true})),
        codex("assistant", 8, "An older summary"),
        json!({"type": "compacted", "payload": {"message": summary}}),
        json!({"timestamp": at(9), "type": "event_msg", "payload": {"type": "item_completed", "item": review}}),
    ];
    let reviewer = vec![
        with(codex_meta(SECOND, 9), "/payload/thread_source", "guardian_review"),
        codex("user", 10, "tool output"),
        codex("assistant", 11, "allow"),
    ];
    let talk = r#"Fix it.|/goal no "floats"|Which mode?|half even|/review mind the cents"#;
    synced_both_ways(&[(codex_log(FIRST), records), (codex_log(SECOND), reviewer)], &[talk]);
}

#[test]
fn codexs_reverts_fork_points_and_names_are_read() {
    let going_on = |id: &str, minute, base: &str, cut: u32| {
        with(
            codex_meta(id, minute),
            "/payload/history_base",
            json!({"thread_id": base, "end_ordinal_exclusive": cut}),
        )
    };
    let first = vec![
        codex_meta(FIRST, 0),
        codex("user", 1, "kept"),
        codex("user", 2, "Kafka"),
        codex("assistant", 3, "Kafka it is"),
    ];
    let second = vec![
        going_on(FIRST, 4, FIRST, 2),
        codex("user", 5, "Redis"),
        codex("user", 6, "on port 1"),
    ];
    let third = vec![going_on(FIRST, 7, SECOND, 4), codex("user", 8, "on port 2")];
    let fork = vec![
        with(going_on(THIRD, 9, SECOND, 4), "/payload/forked_from_id", FIRST),
        codex("user", 10, "own"),
    ];
    let logs = [
        (codex_log(FIRST), first),
        (codex_log(&format!("{FIRST}_{SECOND}")), second),
        (codex_log(&format!("{FIRST}_{THIRD}")), third),
        (codex_log(THIRD), fork),
    ];
    let client = synced_both_ways(&logs, &["kept|Redis|on port 2", "own"]);

    let names = [
        json!({"id": FIRST, "thread_name": "Old"}),
        json!({"id": FIRST, "thread_name": "The queue"}),
    ];
    client.log(".codex/session_index.jsonl", &names);
    client.sync();
    let [fork, original] = client.listed(&[]).try_into().unwrap();
    assert_eq!(original["title"], "The queue");
    // Its original has stored "kept", two reverted messages, their retraction and "Redis" by then.
    assert_eq!(fork["forkedAt"], 5);
}

#[test]
fn a_log_that_was_rewritten_or_cut_doubles_and_misses_nothing_and_brings_nothing_erased_back() {
    let client = ClientFixture::new();
    let rewrite = |records: &[Value]| {
        client.home.write(&codex_log(FIRST), "");
        client.log(&codex_log(FIRST), &[&[codex_meta(FIRST, 0)], records].concat());
        client.sync();
    };
    let [one, secret, three] =
        [(1, "one"), (2, "zebra"), (3, "three")].map(|(minute, text)| codex("user", minute, text));
    rewrite(&[one.clone(), secret.clone(), three.clone()]);
    client.run_lines(&["--yes"], "/forget zebra\n").ok();

    let state = json!({"type": "turn_context", "payload": {}});
    rewrite(&[state, one.clone(), secret, three, codex("user", 4, "four")]);
    rewrite(&[one]);
    client.log(&codex_log(FIRST), &[codex("user", 5, "five"), codex("user", 6, "one")]);
    client.sync();
    client.run(&["sync", "--again"]).ok();
    let mut texts = typed(&client);
    texts.retain(|text| !text.is_empty());
    assert_eq!(texts, ["one", "three", "four", "five", "one"]);
    assert_lacks(&client.run(&["export"]).ok().out, "zebra");
}

#[test]
fn gemini_gives_answers_and_plans_and_no_shell_output_and_rewinds_through_a_compaction() {
    let response = |name: &str, output: &str| {
        let response = json!({"id": name, "name": name, "response": {"output": output}});
        json!([{"functionResponse": response}])
    };
    let calls = |minute, calls: Value| with(gemini("gemini", minute, ""), "/toolCalls", calls);
    let answer = response("ask_user", r#"{"answers":{"0":"Redis"}}"#);
    let command = with(
        gemini("user", 7, "The template, with tidy"),
        "/displayContent",
        json!([{"text": "/mine tidy"}]),
    );
    let records = vec![
        gemini_header(),
        gemini(
            "user",
            1,
            "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\na.rs",
        ),
        calls(
            2,
            json!([{"id": "ask_user", "name": "ask_user", "args": {"questions": [{"question": "Which?"}]},
                    "result": answer}]),
        ),
        gemini("user", 3, answer.clone()),
        calls(
            4,
            json!([
                {"id": "w", "name": "write_file", "args": {"file_path": "plan.md", "content": "# Plan"}},
                {"id": "exit_plan_mode", "name": "exit_plan_mode", "args": {"plan_filename": "plan.md"}},
            ]),
        ),
        gemini(
            "user",
            5,
            response(
                "exit_plan_mode",
                "Plan rejected. User feedback: shorter\n\nThe plan is stored at: /p",
            ),
        ),
        command,
        gemini("user", 8, "Kafka"),
        gemini("user", 9, "<state_snapshot>x</state_snapshot>"),
        gemini("user", 10, answer),
        gemini("user", 11, "The template, with tidy"),
        gemini("user", 12, "Kafka"),
        json!({"$patch": {"removeIds": ["g7", "g8"]}}),
        json!({"$rewindTo": "g12"}),
    ];
    synced_both_ways(
        &[(GEMINI_LOG.to_owned(), records)],
        &["Which?|Redis|# Plan|shorter|/mine tidy"],
    );
}

#[test]
fn machine_text_that_an_earlier_release_archived_is_taken_back() {
    let client = ClientFixture::new();
    client
        .log(GEMINI_LOG, &[gemini_header(), gemini("user", 1, "one"), gemini("user", 2, "OUTPUT")]);
    client.sync();
    let log =
        client.home.read(GEMINI_LOG).replace("OUTPUT", "I ran the following shell command: ls");
    client.home.write(GEMINI_LOG, log);
    client.sync();
    assert_eq!(client.talks(), ["one"]);
}
