//! A key goes only to the server that it was given for.

use super::served::{KEY, SERVE, Served, history};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use testkit::provider::Provider;

fn keys_sent_to(server: &Provider) -> String {
    server.take_requests().iter().map(|request| request.header("authorization")).collect()
}

#[test]
fn a_new_server_gets_neither_the_last_ones_key_nor_openais() {
    for key_in_environment in ["", "sk-of-the-shell"] {
        let (client, first, second) =
            (ClientFixture::new(), Provider::playing([]), Provider::playing([]));
        client.configure(client.with_no_local_server());
        let mut command = client.bare_command(&SERVE);
        command.env("CHATBOT_SERVE_KEY", KEY).env("OPENAI_API_KEY", key_in_environment);
        // It keeps any request to OpenAI on this machine.
        let served =
            Served::start(command.env("HTTPS_PROXY", client.provider.url().replace("/v1", "")));
        let save = |fields: String| served.post_as(KEY, "/setup", &fields);

        save(format!("url={}&key=of-the-first", first.url()));
        save(format!("url={}&key=&model=small", first.url()));
        served.filed_in(&history(&["Hello"]));
        assert_eq!(keys_sent_to(&first), "Bearer of-the-first");

        save(format!("url={}&key=", second.url()));
        served.filed_in(&history(&["Hello"]));
        assert_eq!(keys_sent_to(&second), "");

        let refusal = save("key=of-unknown-shape".into());
        assert_contains(&refusal.text(), "does not show whose it is");
        assert_eq!(save("key=sk-proj-of-openai".into()).status(), 200);
        let saved = client.home.read(".env");
        assert_contains(&saved, "OPENAI_API_KEY=sk-proj-of-openai");
        assert_lacks(&saved, &second.url());
    }
}
