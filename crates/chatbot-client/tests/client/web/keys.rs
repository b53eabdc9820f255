//! A key goes only to the server that it was given for.

use super::served::{KEY, SERVE, Served, history};
use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use serde_json::json;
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
        let hello = json!({"model": "default", "messages": history(&["Hello"])["messages"]});
        let save = |fields: String| served.post_as(KEY, "/setup", &fields);

        save(format!("url={}&key=of-the-first", first.url()));
        served.filed_in(&hello);
        assert_eq!(keys_sent_to(&first), "Bearer of-the-first".repeat(2), "a trial and a turn");

        save(format!("url={}&key=", second.url()));
        served.filed_in(&hello);
        assert_eq!(second.count(), 2);
        assert_eq!(keys_sent_to(&second), "");

        let refusal = save("key=of-unknown-shape".into());
        assert_contains(&refusal.text(), "does not show whose it is");
        assert_contains(&save("key=sk-proj-of-openai".into()).text(), "Nothing was saved");
        assert_eq!(client.home.files_holding("sk-proj-of-openai").len(), 0);
        assert_lacks(&(keys_sent_to(&first) + &keys_sent_to(&second)), "sk-");
    }
}

#[test]
fn a_key_crosses_a_network_in_the_clear_only_when_that_is_asked_for() {
    let client = ClientFixture::new();
    let mut command = client.command(&SERVE);
    // The other machine is this proxy, so nothing leaves this one.
    command.env("HTTP_PROXY", client.provider.url().replace("/v1", ""));
    let served = Served::start(command.env("CHATBOT_SERVE_KEY", KEY));
    let provider = "url=http://desk.invalid/v1&key=hunter2&model=small";

    for (path, fields) in
        [("/setup", provider), ("/setup/tools", "name=kit&place=http://desk.invalid&token=hunter2")]
    {
        assert_contains(&served.post_as(KEY, path, fields).text(), "could read the key");
    }
    assert_eq!(keys_sent_to(&client.provider), "");

    served.post_as(KEY, "/setup", &format!("{provider}&plain_http=true"));
    assert_eq!(keys_sent_to(&client.provider), "Bearer hunter2");
}
