//! PostgreSQL as it is hosted: behind a pooler, and with the TLS modes and URLs that `psql` takes.

use crate::{
    site::Site,
    support::{Calls, said},
};
use std::fs;
use testkit::{
    Mcp, Run,
    postgres::{PASSWORD, Postgres},
};

#[test]
fn nothing_is_left_on_a_poolers_connections() {
    let Some(site) = Site::pooled() else { return };
    let url = site.store.clone().unwrap();
    let changed =
        "SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'
        UNION SELECT name FROM pg_prepared_statements";
    let left = || site.database().run("psql", &["-XAt", &url, "-c", changed]);
    let before = left();

    for _ in 0..2 {
        let mut server = site.serve();
        server.session([said("otter")]);
        assert!(!server.search("otter", "id").is_empty());
    }
    site.run(&["check", "--store", &format!("{url}?pgbouncer=true")]).ok();
    assert_eq!(left(), before);
}

/// `signed` has an alternative name, and `old` is of version 1; `ca` issued both. `self` is its own
/// root, as the manual makes it. `client` is for the user `chat`.
const MAKE_CERTIFICATES: &str = "
    key='-newkey rsa:2048 -nodes'
    for name in ca other; do openssl req -x509 $key -subj /CN=$name -keyout $name.key -out $name.crt; done
    openssl req -x509 $key -subj /CN=localhost -keyout self.key -out self.crt
    issue='openssl x509 -req -CA ca.crt -CAkey ca.key'
    echo subjectAltName=DNS:localhost > names
    openssl req -new $key -subj /CN=db -keyout signed.key | $issue -extfile names -out signed.crt
    openssl req -new $key -subj /CN=chat -keyout client.key | $issue -extfile names -out client.crt
    # From OpenSSL 3.2 on, only `req` still makes version 1.
    openssl req -new $key -subj /CN=localhost -keyout old.key -out old.csr
    openssl req -x509v1 -in old.csr -CA ca.crt -CAkey ca.key -out old.crt || $issue -in old.csr -out old.crt
    printf '[ca]\\ndefault_ca=own\\n[own]\\ndatabase=issued\\ncrlnumber=number\\ndefault_md=sha256\\n' > ca.cnf
    touch issued; echo 01 > number
    authority='openssl ca -config ca.cnf -cert ca.crt -keyfile ca.key'
    $authority -gencrl -crldays 1 -out empty.crl
    $authority -revoke signed.crt
    $authority -gencrl -crldays 1 -out revoked.crl
    chown --reference data *.key";

/// The server's certificate and the kind of its line in `pg_hba.conf`; the file that lies at
/// `~/.postgresql/root.crt`; the host and the URL's parameters; and what comes of it.
const CASES: &[(&str, &str, &str, &str)] = &[
    ("none host", "", "localhost?", "plain"),
    ("none host", "", "localhost?sslmode=allow", "plain"),
    ("none host", "", "localhost?sslmode=require", "refused"),
    ("none host", "", "localhost?ssl=true", "refused"),
    ("none host", "", "localhost?sslrootcert=system", "refused"),
    ("none host", "", "localhost?sslmode=bogus", "refused"),
    ("none host", "", "localhost?bogus=1", "refused"),
    ("none host", "", "localhost?connect_timeout=30", "plain"),
    ("none host", "", "localhost?keepalives_count=3&tcp_user_timeout=9000", "plain"),
    ("none host", "", "localhost?target_session_attrs=primary", "plain"),
    ("none host", "", "localhost?target_session_attrs=prefer-standby", "plain"),
    ("none host", "", "localhost?target_session_attrs=standby", "refused"),
    ("none host", "", "localhost?channel_binding=require", "refused"),
    ("signed host", "", "localhost?", "tls"),
    ("signed host", "", "localhost?sslmode=disable", "plain"),
    ("signed host", "", "localhost?sslmode=allow", "plain"),
    ("signed host", "", "localhost?ssl=true", "tls"),
    ("signed host", "", "localhost?sslmode=require&sslsni=0", "tls"),
    ("signed host", "", "localhost?sslmode=require&channel_binding=require", "tls"),
    ("signed host", "", "localhost?sslmode=require&ssl_max_protocol_version=TLSv1.2", "tls"),
    ("signed host", "", "localhost?sslmode=require&sslrootcert=missing.crt", "tls"),
    ("signed host", "", "localhost?sslmode=require&sslrootcert=other.crt", "refused"),
    ("signed host", "", "localhost?sslmode=prefer&sslrootcert=other.crt", "plain"),
    ("signed host", "", "localhost?sslrootcert=system", "refused"),
    ("signed host", "", "localhost?sslrootcert=system&sslmode=require", "refused"),
    ("signed host", "", "localhost?sslmode=verify-full", "refused"),
    ("signed host", "", "localhost?sslmode=verify-ca&sslrootcert=missing.crt", "refused"),
    ("signed host", "", "localhost?sslmode=verify-full&sslrootcert=ca.crt", "tls"),
    ("signed host", "", "127.0.0.1?sslmode=verify-full&sslrootcert=ca.crt", "refused"),
    ("signed host", "", "127.0.0.1?sslmode=verify-ca&sslrootcert=ca.crt", "tls"),
    ("signed host", "", "localhost?sslmode=verify-ca&sslrootcert=signed.crt", "refused"),
    ("signed host", "ca.crt", "localhost?sslmode=verify-full", "tls"),
    ("signed host", "ca.crt", "localhost?sslmode=verify-full&sslcrl=empty.crl", "tls"),
    ("signed host", "ca.crt", "localhost?sslmode=verify-full&sslcrl=revoked.crl", "refused"),
    ("signed host", "", "localhost?gssencmode=require", "refused"),
    ("signed host", "", "localhost?service=absent", "refused"),
    ("signed host", "ca.crt", "127.0.0.1?sslmode=require", "tls"),
    ("signed host", "other.crt", "localhost?sslmode=require", "refused"),
    ("signed hostssl", "", "localhost?sslmode=allow", "tls"),
    ("signed hostssl", "", "localhost?sslmode=disable", "refused"),
    ("signed hostnossl", "", "localhost?", "plain"),
    ("signed hostssl clientcert=verify-full", "", "localhost?", "refused"),
    (
        "signed hostssl clientcert=verify-full",
        "",
        "localhost?sslcert=client.crt&sslkey=client.key",
        "tls",
    ),
    ("old host", "", "localhost?", "tls"),
    ("old host", "", "localhost?sslmode=verify-full&sslrootcert=ca.crt", "tls"),
    ("old host", "", "127.0.0.1?sslmode=verify-full&sslrootcert=ca.crt", "refused"),
    ("old host", "", "localhost?sslmode=verify-ca&sslrootcert=other.crt", "refused"),
    ("self host", "", "localhost?sslmode=verify-full&sslrootcert=self.crt", "tls"),
    ("self host", "", "localhost?sslmode=verify-ca&sslrootcert=ca.crt", "refused"),
];

fn restart_as(site: &Site, server: &str) {
    let database = site.database();
    let mut words = server.split(' ');
    let certificate = words.next().unwrap();
    let kind = words.next().unwrap();
    let line =
        format!("{kind} all all 127.0.0.1/32 scram-sha-256 {}\n", words.next().unwrap_or_default());
    database.home.write("data/pg_hba.conf", line);

    let mut options = "-c log_connections=on".to_owned();
    if certificate != "none" {
        options += &format!(
            " -l -c ssl_cert_file=../{certificate}.crt -c ssl_key_file=../{certificate}.key -c ssl_ca_file=../ca.crt"
        );
    }
    database.crash();
    database.up(&options);
}

/// What the server logged of the connection that a run made.
fn outcome_of(site: &Site, run: Run) -> &'static str {
    if run.code != 0 {
        return "refused";
    }
    let log = site.database().home.read("log");
    let last = log.lines().rfind(|line| line.contains("connection authorized")).unwrap();
    if last.contains("SSL enabled") { "tls" } else { "plain" }
}

#[test]
fn each_url_does_what_it_does_in_psql() {
    // An older `psql` takes `sslrootcert=system` for the name of a file.
    let Some(site) = Postgres::start_at_least(16).map(Site::on) else { return };
    let database = site.database();
    let home = &database.home;
    let Some(()) = database.make_certificates(MAKE_CERTIFICATES) else { return };

    let mut running = "";
    let mut differences = Vec::new();
    for &(server, usual_root, place, expected) in CASES {
        if std::mem::replace(&mut running, server) != server {
            restart_as(&site, server);
        }
        let _ = fs::remove_file(home.path(".postgresql/root.crt"));
        if !usual_root.is_empty() {
            home.write(".postgresql/root.crt", home.read(usual_root));
        }

        let (host, parameters) = place.split_once('?').unwrap();
        let url =
            format!("postgres://chat:{PASSWORD}@{host}:{}/postgres?{parameters}", database.port);
        let of_psql =
            outcome_of(&site, Run::of(database.command("psql").args(["-Xc", "", &url]), ""));
        let mut check = home.command(crate::site::SERVER);
        let ours = outcome_of(&site, Run::of(check.args(["check", "--store", &url]), ""));
        if [of_psql, ours] != [expected; 2] {
            differences.push(format!("{server}, {usual_root}, {place}: psql {of_psql}, we {ours}"));
        }
    }
    assert_eq!(differences, Vec::<String>::new());
}

#[test]
fn a_variable_that_cannot_be_honoured_is_refused_by_name() {
    let site = Site::default();
    for (variable, value) in
        [("PGSERVICE", "shop"), ("PGGSSENCMODE", "require"), ("PGSSLCRL", "absent.crl")]
    {
        let url = "postgres://chat@localhost:1/chat";
        let run = Run::of(site.command(&["check", "--store", url]).env(variable, value), "");
        assert!(run.err.contains(variable) || run.err.contains(value), "{}", run.err);
    }
}
