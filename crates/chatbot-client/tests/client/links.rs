//! `-f URL`.

use crate::fixture::{ClientFixture, assert_contains, assert_lacks};
use std::io::Write;
use testkit::{http::Server, pdf};

pub fn site() -> Server {
    Server::start(0, |request, mut stream| {
        let (status, headers, body) = match request.path().split('?').next().unwrap() {
            "/news" => (
                200,
                "Content-Type: text/html; charset=koi8-r",
                b"<script>x()</script><h1>\xed\xc9\xd2</h1>".to_vec(),
            ),
            "/get" => (302, "Location: /lease", Vec::new()),
            "/lease" => (
                200,
                "Content-Type: application/octet-stream",
                pdf::with_pages(&["The rent is 900.".to_owned()]),
            ),
            "/huge" => (200, "Content-Length: 104857601", Vec::new()),
            _ => (404, "Content-Type: text/html", b"Not here".to_vec()),
        };
        let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n\r\n");
        let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    })
}

#[test]
fn a_page_and_a_file_are_attached_without_the_secrets_in_their_addresses() {
    let (client, site) = (ClientFixture::new(), site());
    let page = format!("http://ada:hunter2@127.0.0.1:{}/news?token=swordfish", site.port);
    client.run_lines(&["-f", &page], &format!("/attach {}/get\nSum up\n", site.origin())).ok();

    let sent = &client.sent("user")[0];
    assert_contains(sent, &format!("<file name=\"{}/news\">\n# Мир", site.origin()));
    assert_contains(sent, "The rent is 900.");
    assert_lacks(sent, "x()");
    assert!(client.home.files_holding("hunter2").is_empty());
    assert!(client.home.files_holding("swordfish").is_empty());
}

#[test]
fn a_page_that_cannot_be_had_sends_nothing() {
    let (client, site) = (ClientFixture::new(), site());
    for (path, cause) in
        [("/gone?key=swordfish", "its server answered 404"), ("/huge", "limit of 104857600 bytes")]
    {
        let run =
            client.run(&["-f", &format!("{}{path}", site.origin()), "Sum up"]).fails(1, cause);
        assert_lacks(&run.err, "swordfish");
    }
    assert_eq!((client.provider.count(), client.session_count()), (0, 0));
}
