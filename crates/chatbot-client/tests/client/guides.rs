//! The guides for projects, run as they are written.

use crate::fixture::{CLIENT, ClientFixture, assert_contains, assert_lacks};
use std::net::TcpListener;
use testkit::{Run, interop::in_repository, pdf};

/// The fenced blocks under a heading.
fn blocks_of(heading: &str) -> Vec<String> {
    let guides = std::fs::read_to_string(in_repository("docs/guides.md")).unwrap();
    let guide = guides.split("\n## ").find(|guide| guide.starts_with(heading)).unwrap();
    guide
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.trim_start_matches("sh").to_owned())
        .collect()
}

/// Returns the requests that it made.
fn run_script(client: &ClientFixture, script: &str) -> Vec<String> {
    let path =
        format!("{}:{}", CLIENT.trim_end_matches("chatbot-client"), std::env::var("PATH").unwrap());
    let mut shell = client.home.command("sh");
    Run::of(
        shell.args(["-ec", script]).env("PATH", path).env("OPENAI_BASE_URL", client.provider.url()),
        "",
    )
    .ok();
    client.provider.bodies().iter().map(ToString::to_string).collect()
}

fn long_text(line: &str) -> String {
    let filler = String::from_iter(
        (0..2_000).map(|number| format!("Paragraph {number} is about tides and gulls.\n\n")),
    );
    format!("{filler}{line}\n\n{filler}")
}

#[test]
fn a_freelancer_with_two_clients() {
    let client = ClientFixture::new();
    client.home.write("contract.md", "Acme may cancel with 45 days of notice.");

    let [acme, bolt, again] =
        run_script(&client, &blocks_of("A freelancer")[0]).try_into().unwrap();

    for part in ["British", "45 days", "600 euros"] {
        assert_contains(&acme, part);
    }
    assert_contains(&bolt, "600 euros");
    for part in ["British", "45 days", "49 euros"] {
        assert_lacks(&bolt, part);
    }
    assert_contains(&again, "Draft the announcement");
}

#[test]
fn a_novelist() {
    let client = ClientFixture::new();
    client.home.write("cast.md", "Mira keeps the lighthouse.\n");
    client
        .home
        .write("chapters/one.md", long_text("Mira hid the brass key under the third stair."));
    let [shell, typed, export] = blocks_of("A novelist").try_into().unwrap();

    let [first, second] = run_script(&client, &shell).try_into().unwrap();
    client.run_lines(&["--project", "lighthouse", "-c"], &typed.replace("> ", "")).ok();
    run_script(&client, &export);

    assert_contains(&first, "the project's file chapters/one.md");
    assert_contains(&first, "third stair");
    assert_lacks(&first, "brother");
    assert_contains(&second, "Tomas is Mira's brother");
    assert_contains(&client.home.read("story.html"), "into the sea");
}

#[test]
fn a_course() {
    let client = ClientFixture::new();
    let mut pages =
        vec!["A line of a textbook on lines, slopes and other matters.\n".repeat(40); 40];
    pages[16] += "The discriminant tells how many roots a quadratic has.";
    client.home.write("textbook.pdf", pdf::with_pages(&pages));

    let [_, second] = run_script(&client, &blocks_of("A course")[0]).try_into().unwrap();

    for part in ["patient maths tutor", "textbook.pdf, page 17", "how many roots", "sign wrong"] {
        assert_contains(&second, part);
    }
}

#[test]
fn a_support_desk() {
    let client = ClientFixture::new();
    client.home.write("manual.md", "ERR_4012 means that the lease has run out.");
    let free_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script = blocks_of("A support desk")[0].replace("8765", &free_port.to_string());

    let [_, lee, kim] = run_script(&client, &script).try_into().unwrap();

    assert_contains(&lee, "support our routers");
    assert_contains(&lee, "lease has run out");
    assert_lacks(&lee, "7731,");
    assert_contains(&kim, "serial 7731");
    assert_eq!(client.home.files_holding("serial 7731").len(), 0);
}
