//! Projects from the terminal: their settings, files and models, and what carries them.

use crate::{
    fixture::{ClientFixture, PNG, assert_contains, assert_lacks},
    logs::{FIRST, SECOND, claude, claude_log, with},
};
use serde_json::{Value, json};
use testkit::{
    Daemon, FileSync, Mcp, Rpc, Run, http,
    postgres::Postgres,
    provider::{Provider, Script},
};

impl ClientFixture {
    #[track_caller]
    fn project(&self, arguments: &[&str]) -> Run {
        self.run(&[&["project"], arguments].concat()).ok()
    }

    /// The request of one turn in a new chat.
    #[track_caller]
    fn request_in(&self, project: &str, text: &str) -> String {
        self.run(&["--project", project, "--recall", "all", text]).ok();
        self.provider.last().to_string()
    }

    fn project_list(&self, flags: &[&str]) -> Vec<String> {
        let listed = self.project(&[&["--json"], flags].concat()).json();
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["name"].as_str().unwrap(), one["chats"]))
            .collect()
    }

    fn memory_texts(&self, project: &str) -> Vec<String> {
        let memories = self.run(&["memory", "--json", "--project", project]).ok().json();
        memories
            .as_array()
            .unwrap()
            .iter()
            .map(|memory| memory["text"].as_str().unwrap().to_owned())
            .collect()
    }
}

#[test]
fn a_project_is_made_changed_renamed_and_continued() {
    let client = ClientFixture::new();
    client.project(&["add", "Acme", "--instructions", "Use British spelling."]);
    client.run(&["project", "add", "acme"]).fails(1, "already a project");
    client.run(&["project", "add", "none"]).fails(1, "no project");
    client.run(&["--project", "acne", "Hello"]).fails(2, "no project named \"acne\"");
    client.run(&["--project", "./nowhere", "Hello"]).fails(2, "no folder ./nowhere");
    client.run(&["project", "set", "acme", "colour", "red"]).fails(2, "instructions");

    assert_contains(&client.request_in("acme", "First"), "British");
    let outside = client.run(&["--json", "Elsewhere"]).ok().json();
    assert_lacks(&client.sent_system(), "British");
    client
        .run(&["-r", outside["sessionId"].as_str().unwrap(), "--project", "acme", "Hi"])
        .fails(2, "in no project");
    client.project(&["rename", "acme", "Acme Ltd"]);
    client.project(&["set", "acme ltd", "instructions", ""]);
    Run::of(client.command(&["-c", "Second"]).env("CHATBOT_PROJECT", "Acme Ltd"), "").ok();
    assert_eq!(client.sent("user"), ["First", "Second"]);
    assert_lacks(&client.sent_system(), "British");
    client.run(&["--project", "none", "-c", "More"]).ok();
    assert_eq!(client.sent("user"), ["Elsewhere", "More"]);

    client.project(&["add", "acme"]);
    assert_eq!(client.project_list(&[]), ["acme 0", "Acme Ltd 1"]);
    assert_eq!(client.listed(&["--project", "Acme Ltd"])[0]["title"], "First");
    assert_eq!(client.run(&["search", "First", "--json"]).ok().json()[0]["content"], "First");
    assert_eq!(client.run(&["project", "my", "voice"]).ok().out, "ok\n");
}

#[test]
fn its_words_go_to_another_model_or_address_only_after_a_yes() {
    let client = ClientFixture::new();
    let other = Provider::playing([]);
    client.project(&[
        "add",
        "clinic",
        "--model",
        "small",
        "--instructions",
        "The patient has gout.",
    ]);
    client.run(&["--project", "clinic", "Hello"]).ok();
    assert_eq!(client.take_last_body()["model"], "small");

    for flags in
        [&["-m", "large"][..], &["--base-url", &other.url()], &["-m", "large", "--no-save", "-c"]]
    {
        client
            .run(&[&["--project", "clinic", "Again"], flags].concat())
            .fails(1, "nothing was sent");
    }
    client
        .run_lines(&["--project", "clinic", "-c", "-m", "large"], "/compact\n")
        .fails(1, "nothing was sent");
    assert_eq!((client.provider.count(), other.count()), (0, 0));

    let mut terminal = client.terminal(&["--project", "clinic", "-m", "large"]);
    terminal.enter("One");
    terminal.expect("Also send them to large at");
    terminal.press("y\r");
    terminal.enter("Two");
    terminal.enter("quit");
    assert_eq!(terminal.finish(), 0);
    assert_eq!((client.provider.count(), &client.provider.last()["model"]), (2, &json!("large")));
}

#[test]
fn a_delegate_and_an_embedding_provider_get_nothing_that_is_kept_from_them() {
    let client = ClientFixture::playing([Script::call("helper", json!({"task": "Look up gout"}))]);
    let embedder = Provider::answering(|body| {
        let rows = vec![json!({"embedding": [1.0, 0.0]}); body["input"].as_array().unwrap().len()];
        Script::Status(200, http::JSON, json!({"data": rows}).to_string())
    });
    let agents = json!({"lead": {"delegates": ["helper"]}, "helper": {"model": "large"}});
    client.configure(json!({"agents": agents, "providers": {"far": {"baseUrl": embedder.url()}}}));
    client.project(&["add", "clinic", "--model", "small"]);
    client.run(&["memory", "embeddings", "-m", "far:vectors"]).ok();

    client.run(&["--project", "clinic", "-a", "lead", "--recall", "all", "My gout is back"]).ok();
    client.run(&["--recall", "off", "My gout is private"]).ok();
    client.run(&["The garden is open"]).ok();
    client.run(&["memory", "embeddings"]).ok();

    assert!(client.provider.bodies().iter().all(|body| body["model"] != "large"));
    let embedded = json!(embedder.bodies()).to_string();
    assert_contains(&embedded, "garden");
    assert_lacks(&embedded, "gout");
}

#[test]
fn standing_files_are_kept_current_only_from_where_they_were_attached() {
    let client = ClientFixture::new();
    client.project(&["add", "acme"]);
    client.home.write("a/notes.md", "The colour is teal.");
    client.home.write("b/notes.md", "The font is Futura.");
    client.home.write("logo.png", PNG);
    client.project(&["attach", "acme", "a/notes.md", "b/notes.md", "logo.png"]);
    client.home.write("a/notes.md", "The colour is ochre.");

    let request = client.request_in("acme", "Which colour?");
    for part in ["ochre", "Futura", "data:image/png"] {
        assert_contains(&request, part);
    }
    assert_eq!(client.home.files_holding("teal").len(), 0);

    std::fs::remove_file(client.home.path("b/notes.md")).unwrap();
    assert_contains(
        &client.run(&["--project", "acme", "Which font?"]).ok().err,
        "b/notes.md stays as it was last read",
    );
    assert_contains(&client.sent_system(), "Futura");
    client.project(&["detach", "acme", "b/notes.md"]);
    assert_eq!(client.home.files_holding("Futura").len(), 0);

    let replacement =
        json!([{"name": "notes.md", "mediaType": "text/plain", "text": "A colleague's notes"}]);
    let mut host = Rpc::start(&mut client.bare_command(&["--as-server", "--project", "acme"]));
    host.call(
        "attach_file",
        json!({"project": "acme", "name": "notes.md", "attachments": replacement}),
    );
    client.home.write("a/notes.md", "The colour is puce.");
    assert_lacks(&client.request_in("acme", "Which colour?"), "puce");
}

#[test]
fn a_move_takes_the_memories_along_and_back() {
    let client =
        ClientFixture::playing([Script::call("remember", json!({"text": "Launches in May"}))]);
    client.project(&["add", "acme"]);
    client.run(&["memory", "add", "Likes tea"]).ok();
    client
        .run_lines(&["--recall", "all"], "The quokka launch is in May\n/remember Costs 49\n")
        .ok();
    let before = client.run(&["export"]).ok().out;

    for _ in 0..2 {
        client.project(&["move", "quokka", "acme"]);
        assert_eq!(client.memory_texts("none"), ["Likes tea"]);
        assert_eq!(client.memory_texts("acme"), ["Launches in May", "Costs 49"]);
        client.run_lines(&["-r", "quokka"], "/project none\n").ok();
        assert_eq!((client.memory_texts("none").len(), client.memory_texts("acme").len()), (3, 0));
    }
    client.project(&["move", "quokka", "acme"]);
    client.run(&["import", client.home.write("before.json", before).to_str().unwrap()]).ok();
    assert_lacks(&client.request_in("none", "When is the launch?"), "May");
    assert_contains(&client.request_in("acme", "When is the launch?"), "quokka launch is in May");

    client.run(&["delete", "The quokka launch is in May", "--yes"]).ok();
    assert_eq!(client.memory_texts("acme"), ["Costs 49"]);
}

#[test]
fn a_chats_branches_move_and_become_private_with_it() {
    let client = ClientFixture::new();
    client.project(&["add", "acme"]);
    client
        .run_lines(&[], "The quokka contract is worth 49\n/fork\nMake it shorter\n/project acme\n")
        .ok();
    assert_eq!(client.project_list(&[]), ["acme 2"]);
    assert_lacks(&client.request_in("none", "What is the contract worth?"), "quokka");

    client.run_lines(&[], "My diagnosis is lupus\n/fork\nGo on\n/private on\n").ok();
    assert_lacks(&client.request_in("none", "What is my diagnosis?"), "lupus");
}

#[test]
fn pruning_a_private_chat_does_not_release_its_memories() {
    let client = ClientFixture::playing([Script::call("remember", json!({"text": "Has lupus"}))]);
    client.run_lines(&["--recall", "all"], "I have lupus\n/remember Likes tea\n/private on\n").ok();
    assert_eq!(client.memory_texts("none"), ["Has lupus", "Likes tea"]);

    let chat = client
        .home
        .path(&format!("sessions/{}.json", client.listed(&[])[0]["sessionId"].as_str().unwrap()));
    std::fs::File::open(chat).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    client.run(&["--as-server", "prune", "--older-than", "1y", "--yes"]).ok();
    assert_eq!(client.listed(&[]).len(), 0);
    assert_eq!(client.memory_texts("none"), ["Likes tea"]);
}

#[test]
fn a_plain_continue_stays_in_the_last_chats_project() {
    let client = ClientFixture::new();
    client.run(&["My salary is 91000"]).ok();
    client.project(&["add", "acme", "--instructions", "Use British spelling."]);
    client.request_in("acme", "Draft an offer");
    client.run(&["-c", "--recall", "all", "What salary do we offer?"]).ok();
    assert_contains(&client.sent_system(), "British");
    assert_lacks(&client.provider.last().to_string(), "91000");
}

#[test]
fn an_editors_server_keeps_to_its_folder_and_a_models_tools_reach_nothing_private() {
    let client = ClientFixture::new();
    client.run(&["My salary is 91000"]).ok();
    client.run(&["--recall", "off", "My salary was 80000"]).ok();
    let shop = client.home.write("shop/README", "").with_file_name("");
    client.run(&["--project", "./shop", "The salary table has 4 columns"]).ok();
    let search = json!({"query": "salary"});

    let block = client.run(&["--as-server", "host-config", "--host", "cursor"]).ok().json();
    let entry = &block["mcpServers"]["chatbot"];
    assert_eq!(entry["env"], json!({"CHATBOT_FOLDER": "${workspaceFolder}"}));
    let arguments: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    let mut editors = Rpc::start(
        client
            .home
            .command(entry["command"].as_str().unwrap())
            .args(arguments)
            .env("CHATBOT_FOLDER", shop),
    );
    let found = editors.text("search_messages", search.clone());
    assert_contains(&found, "4 columns");
    assert_lacks(&found, "My salary");

    let mut models = Rpc::start(&mut client.bare_command(&[
        "--as-server",
        "--project",
        "all",
        "--tools",
        "read-only",
    ]));
    let found = models.text("search_messages", search) + &models.text("browse_sessions", json!({}));
    assert_contains(&found, "91000");
    assert_lacks(&found, "80000");
}

#[test]
fn only_the_user_clears_the_private_mark() {
    let client = ClientFixture::new();
    client.run(&["--recall", "off", "My diagnosis is lupus"]).ok();
    client.run(&["-c", "--recall", "all", "Go on"]).ok();
    assert!(!client.offered_tools().contains(&"remember".to_owned()));
    assert_lacks(&client.request_in("none", "What is my diagnosis? Write a tagline."), "lupus");
    assert_contains(&client.run(&["search", "lupus"]).ok().out, "lupus");
    let id = client.listed(&[]).pop().unwrap()["sessionId"].take();
    Rpc::start(&mut client.bare_command(&["--as-server"]))
        .error("place_session", json!({"sessionId": id, "private": false}));

    client.run_lines(&["-r", "lupus"], "/private off\n").ok();

    assert_contains(&client.request_in("none", "What is my diagnosis?"), "lupus");
}

#[test]
fn export_import_copy_and_erasing_carry_projects_on_every_store() {
    let postgres = Postgres::start();
    for store in ["other".to_owned(), "sqlite:a.db".to_owned()]
        .into_iter()
        .chain(postgres.as_ref().map(Postgres::url))
    {
        let client = ClientFixture::new();
        let there =
            |arguments: &[&str]| client.run(&[arguments, &["--store", &store]].concat()).ok();
        client.home.write("terms.md", "Notice is ninety days.");
        client.project(&["add", "acme", "--instructions", "Sign as Wombat."]);
        client.project(&["attach", "acme", "terms.md"]);
        std::fs::remove_file(client.home.path("terms.md")).unwrap();
        client.run(&["memory", "add", "--project", "acme", "Pays in zloty"]).ok();
        client.request_in("acme", "The launch is on Michaelmas");
        client.run(&["--project", "acme", "--recall", "off", "A hushed launch"]).ok();
        client.run(&["Outside"]).ok();

        let exported = client.run(&["export"]).ok().out;
        client
            .run(&[
                "import",
                client.home.write("all.json", &exported).to_str().unwrap(),
                "--store",
                "imported",
            ])
            .ok();
        let [own, imported] = [&exported, &client.run(&["export", "--store", "imported"]).ok().out]
            .map(|json| serde_json::from_str::<Vec<Value>>(json).unwrap());
        assert_eq!(own, imported);
        assert_eq!(own.iter().filter(|element| element["sessionId"].is_string()).count(), 3);
        assert_lacks(&client.run(&["export", "--project", "acme"]).ok().out, "Outside");

        let copy = || client.run(&["--as-server", "copy", "--to", &store]).ok();
        copy();
        client.project(&["move", "Outside", "acme"]);
        there(&["-r", "Outside", "--tag", "later", "Tagged"]);
        copy();
        assert_eq!(client.project_list(&["--store", &store]), ["acme 3"]);
        there(&["--project", "acme", "--recall", "all", "--json", "When is the launch?"]);
        let request = client.provider.last().to_string();
        for part in ["Wombat", "ninety days", "zloty", "Michaelmas"] {
            assert_contains(&request, part);
        }
        assert_lacks(&request, "hushed");

        client.run(&["project", "delete", "acme", "--store", &store]).fails(1, "--yes");
        there(&["project", "delete", "acme", "--yes"]);
        there(&["import", "all.json"]);
        assert_eq!(client.project_list(&["--store", &store]), [""; 0]);
        for part in ["Wombat", "ninety days", "zloty", "Michaelmas", "hushed"] {
            assert_lacks(&there(&["export"]).out, part);
        }
    }
}

#[test]
fn a_move_and_a_private_mark_reach_another_machine() {
    let client = ClientFixture::new();
    let mut sync = FileSync::new(client.home.path("sessions"), client.home.path("far"));
    let far = |text| {
        client.run(&["--store", "far", "--recall", "all", text]).ok();
        client.provider.last().to_string()
    };
    client.run(&["--tag", "a", "The wombat costs 49"]).ok();
    client.run(&["--tag", "b", "The numbat costs 12"]).ok();
    sync.run();
    assert_contains(&far("What does the wombat cost?"), "costs 49");

    client.project(&["add", "acme"]);
    client.project(&["move", "wombat costs", "acme"]);
    client.run_lines(&["-r", "numbat costs"], "/private on\n").ok();
    client.run_lines(&["--store", "far", "-r", "numbat costs"], "/tag later\n").ok();
    sync.run();

    assert_lacks(&far("What do the wombat and the numbat cost?"), " costs ");
}

#[test]
fn a_logs_project_is_its_repository() {
    let client = ClientFixture::new();
    let git =
        |arguments: &str| Run::of(client.home.command("git").args(arguments.split(' ')), "").ok();
    for arguments in ["init .", "init work/shop", "init play/shop"] {
        git(arguments);
    }
    git("-C work/shop -c user.name=a -c user.email=a@example.com commit --allow-empty -m first");
    git("-C work/shop worktree add ../../fix");
    client.home.write("work/shop/src/main.rs", "");
    client.home.write("notes/a.txt", "");
    let said_in = |session: &str, folder: &str, text: &str| {
        let record =
            with(claude("user", 1, text), "/cwd", client.home.path(folder).to_str().unwrap());
        client.log(
            &claude_log(session),
            &[with(with(record, "/sessionId", session), "/uuid", session)],
        );
    };
    said_in(FIRST, "fix", "Never run the tests here, they wipe the database");
    said_in(SECOND, "play/shop", "The tests take an hour");
    said_in("33333333-3333-4333-8333-333333333333", "", "The tests of my dotfiles fail");
    client.sync();
    client.run(&["--recall", "all", "My salary is 91000, and my tests came back positive"]).ok();
    let hook = |folder: &str, prompt: &str| {
        let input = json!({"prompt": prompt, "cwd": client.home.path(folder)}).to_string();
        Run::of(&mut client.bare_command(&["hook", "prompt"]), input).ok().out
    };

    let output = hook("work/shop/src", "Can I run the tests?");
    assert_contains(&output, "wipe the database");
    assert_eq!(output.matches("tests").count(), 1, "{output}");
    assert_lacks(&hook("play/shop", "Can I run the tests?"), "wipe");
    assert_eq!(
        (hook("notes", "Can I run the tests?"), hook("play/shop", "yes")),
        (String::new(), String::new())
    );
    client.run(&["--project", "shop", "Hello"]).fails(1, "several projects are named");
    assert_contains(&client.request_in("./fix", "Can I run the tests?"), "wipe the database");

    let mut command =
        client.bare_command(&["--as-server", "--project", "here", "--tools", "memory"]);
    let mut host = Rpc::start(command.current_dir(client.home.path("work/shop/src")));
    assert_contains(&host.text("recall", json!({"query": "run the tests"})), "wipe the database");
    client.project(&["set", "./work/shop", "model", "small"]);
    assert_contains(&host.error("recall", json!({"query": "run the tests"})), "names a model");
    assert_eq!(hook("work/shop", "Can I run the tests?"), "");
}

#[test]
fn imports_keep_their_projects_flags_tags_and_documents() {
    let client = ClientFixture::new();
    let of_chatgpt = |id: &str, text: &str, mut fields: Value| {
        let message = json!({"author": {"role": "user"}, "create_time": 1_790_000_000, "content": {"parts": [text]}});
        (fields["id"], fields["mapping"]) = (id.into(), json!({"a": {"message": message}}));
        fields
    };
    let plain = json!([
        of_chatgpt("1", "Therapy helps my gambling", json!({})),
        of_chatgpt("2", "My arrest for gambling", json!({}))
    ]);
    client
        .run(&["import", client.home.write("old.json", plain.to_string()).to_str().unwrap()])
        .ok();
    let chatgpt = json!([
        of_chatgpt(
            "1",
            "Therapy helps my gambling",
            json!({"gizmo_id": "g-p-therapy", "gizmo_type": "snorlax"})
        ),
        of_chatgpt("2", "My arrest for gambling", json!({"is_do_not_remember": true})),
        of_chatgpt(
            "3",
            "A custom GPT on gambling",
            json!({"gizmo_id": "g-poet", "gizmo_type": "gpt"})
        ),
    ]);
    let chat = json!({"messages": [{"id": "a", "role": "user", "content": "A gambling brief"}]});
    let open_webui =
        json!([{"id": "w", "folder_id": "f1", "meta": {"tags": ["Acme"]}, "chat": chat}]);
    let said = json!([{"uuid": "m", "sender": "human", "text": "Two hives"}]);
    let documents =
        ["A Thorne", "A smoker"].map(|text| json!({"filename": "notes.md", "content": text}));
    client.home.write("in/chatgpt.json", chatgpt.to_string());
    client.home.write("in/webui.json", open_webui.to_string());
    client.home.write(
        "in/conversations.json",
        json!([{"uuid": "c", "project_uuid": "p", "chat_messages": said}]).to_string(),
    );
    let honey = json!({"uuid": "p", "name": "Honey", "prompt_template": "Use metric units.", "docs": documents});
    client.home.write("in/projects/p.json", honey.to_string());

    for _ in 0..2 {
        client.run(&["import", "in"]).ok();
        assert_eq!(client.project_list(&[]), ["chatgpt-therapy 1", "Honey 1", "open-webui-f1 1"]);
    }

    assert_eq!(client.listed(&["--tag", "acme"]).len(), 1);
    let outside = client.request_in("none", "What about gambling?");
    assert_contains(&outside, "custom GPT");
    for part in ["Therapy", "arrest", "brief"] {
        assert_lacks(&outside, part);
    }
    let inside = client.request_in("Honey", "How many hives?");
    for part in ["metric", "Thorne", "smoker", "Two hives"] {
        assert_contains(&inside, part);
    }

    client.project(&["add", "all of it", "--store", "other"]);
    client.run(&["import", "in/chatgpt.json", "--project", "all of it", "--store", "other"]).ok();
    assert_eq!(client.project_list(&["--store", "other"]), ["all of it 3"]);
}

#[test]
fn on_a_teams_user_roles_hold_and_a_colleagues_words_are_theirs() {
    let client = ClientFixture::new();
    client.project(&["add", "desk"]);
    let token = |name: &str, flags: &[&str]| {
        client
            .run(&[&["--as-server", "token", "add", name, "--user", "default"], flags].concat())
            .ok()
            .out
    };
    let [ada, bob] = [token("ada", &[]), token("bob", &["--role", "writer"])];
    let [cy, di] = [token("cy", &["--role", "reader"]), token("di", &["--project", "desk"])];
    let server =
        Daemon::http(&mut client.bare_command(&["--as-server", "--max-user-sessions", "9"]));
    let run_as = |token: &str, arguments: &[&str]| {
        Run::of(
            client
                .command(arguments)
                .args(["--server", &server.url()])
                .env("CHATBOT_TOKEN", token.trim()),
            "",
        )
    };

    run_as(&bob, &["I'm diabetic."]).ok();
    run_as(&bob, &["memory", "add", "I am vegan"]).ok();
    run_as(&ada, &["memory", "add", "I am vegan"]).ok();
    run_as(&ada, &["--recall", "all", "Suggest a dinner menu for me. Am I diabetic?"]).ok();
    let system = client.sent_system();
    let (own, colleagues) = system.split_once("Colleagues said").unwrap();
    assert_contains(own, "who is asking is ada");
    assert_contains(own, "I am vegan");
    assert_lacks(own, "diabetic");

    assert_contains(colleagues, "bob: I am vegan");
    let asked = client.sent("user").concat();
    assert!(
        asked.lines().any(|line| line.contains(", bob") && line.ends_with("diabetic.\"")),
        "{asked}"
    );

    run_as(&ada, &["project", "set", "desk", "instructions", "Be brief."]).ok();
    run_as(&bob, &["project", "set", "desk", "personal", "true"]).fails(1, "owner's token");
    run_as(&bob, &["project", "move", "dinner menu", "desk"]).fails(1, "owner's token");
    run_as(&bob, &["project", "move", "I'm diabetic", "desk"]).ok();
    run_as(&bob, &["project", "delete", "desk", "--yes"]).fails(1, "role");
    run_as(&cy, &["project", "add", "mine"]).fails(1, "role");
    run_as(&di, &["project", "set", "desk", "personal", "true"]).fails(1, "one project");
    run_as(&di, &["--recall", "off", "Hush"]).ok();
    assert_contains(&client.sent_system(), "Be brief.");
    for number in 0..5 {
        run_as(&bob, &["project", "add", &format!("own {number}")]).ok();
    }
    run_as(&bob, &["project", "add", "one more"]).fails(1, "quota");
}
