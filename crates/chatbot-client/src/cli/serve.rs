//! `serve`: the page and the API.

use super::{
    app::{AS_SERVER, App},
    args::{ChatArgs, ServeArgs},
    browser::open_browser,
    chat_options::{choice_options, model_options},
    status::Status,
};
use crate::{attaching, misuse::Misuse};
use anyhow::Result;
use chatbot_engine::{ApprovalPolicy, Engine, ServerCommand};
use chatbot_env::{Settings, net};
use chatbot_web::{Options, PhoneLink, QrCode, Server, Users};
use std::{io::IsTerminal, time::Duration};

const BAD_ADDRESS: &str = "--listen takes an address and a port, such as 127.0.0.1:8765";
const BAD_PHONE_ADDRESS: &str =
    "--phone takes nothing, or an address and a port, such as --phone=192.168.1.20:8765";
const UNENCRYPTED: &str = "others can reach this address, and it speaks plain HTTP; \
    --phone encrypts, and docs/deploy.md shows how to put it behind TLS";

pub(super) async fn run(
    app: &App,
    settings: Settings,
    args: &ServeArgs,
    leading: &ChatArgs,
) -> Result<Status> {
    let address = net::listening_address(&args.listen).ok_or_else(|| Misuse::new(BAD_ADDRESS))?;
    let phone_address =
        args.phone.clone().flatten().map(|typed| {
            net::listening_address(&typed).ok_or_else(|| Misuse::new(BAD_PHONE_ADDRESS))
        });
    let phone_address = phone_address.transpose()?;
    let config = app.load_config(&settings)?;
    if let Some(name) = &args.choices.agent {
        config.agent(name)?;
    }
    let (users, about_key) = users(app, &settings).await?;

    let mut engine_options = model_options(&args.choices.model);
    engine_options.model.streams = !leading.no_stream;
    engine_options.model.stall_timeout = Duration::from_secs(leading.timeout.into());
    let mut project = None;
    if let Users::One { transcripts, .. } = &users {
        // On a team's server, the files of this machine are nobody's.
        engine_options.file_reader = Some(attaching::reader());
        project = app.project(&settings, transcripts).await?;
        transcripts.project(project.as_deref()).await?;
    } else if app.common.project.is_some() {
        return Err(Misuse::new(
            "on a team's server each token decides; use `token add --project`",
        )
        .into());
    }
    let engine = Engine::new(settings, config, engine_options);

    let mut options = Options::new(attaching::reader(), ServerCommand::this_program(AS_SERVER)?);
    options.chat = choice_options(&args.choices);
    options.chat.usual_model = options.chat.model.take();
    options.chat.usual_web = options.chat.web.take();
    options.chat.project = project;
    options.allowed_hosts.clone_from(&args.allow_host);
    options.allowed_origins.clone_from(&args.allow_origin);
    if app.common.yes {
        options.chat.approval = ApprovalPolicy::AllowAll;
    }
    let server = Server::bind(address, engine.clone(), users, options).await?;
    let phone = args.phone.is_some().then(|| server.open_for_phone(phone_address)).transpose()?;

    app.screen.print_verbatim(&server.login_url());
    if let Some(link) = phone {
        show_phone_link(app, &link);
    }
    // These lines are copied from, so they are not wrapped.
    eprintln!("The API is at {}/v1. Ctrl-C stops the server.\n{about_key}", server.url());
    if !address.ip().is_loopback() {
        app.screen.warn(UNENCRYPTED);
    }
    if !args.no_open {
        open_browser(&server.login_url());
    }
    server.run(&app.signals.shutdown).await;
    engine.close().await;
    Ok(Status::Done)
}

fn show_phone_link(app: &App, PhoneLink { url, fingerprint }: &PhoneLink) {
    app.screen.print_verbatim(url);
    // A scanner needs black on white, whatever the terminal's colours are.
    let (start, end) =
        if std::io::stderr().is_terminal() { ("\x1b[30;107m", "\x1b[0m") } else { ("", "") };
    for line in QrCode::of(url).iter().flat_map(QrCode::lines) {
        eprintln!("{start}{line}{end}");
    }
    eprintln!(
        "Scan that with a phone on the same Wi-Fi, within ten minutes. Its browser will warn that it\n\
         does not know the certificate. Go on if the SHA-256 fingerprint begins\n{fingerprint}"
    );
}

/// Also says what their key is.
async fn users(app: &App, settings: &Settings) -> Result<(Users, String)> {
    if let Some(url) = app.named_server(settings)
        && (url.starts_with("http://") || url.starts_with("https://"))
        && Users::are_checked_by(&url).await?
    {
        let users = Users::Team { url, own_token: settings.get("CHATBOT_TOKEN") };
        return Ok((users, "Each person's key is their own token.".to_owned()));
    }

    let (key, about_key) =
        match settings.get("CHATBOT_SERVE_KEY").filter(|key| !key.trim().is_empty()) {
            Some(key) => (key, "The key is that of CHATBOT_SERVE_KEY.".to_owned()),
            None => {
                let key = chatbot_web::saved_key(settings.home())?;
                (key.clone(), format!("The key is {key}"))
            }
        };
    Ok((Users::One { transcripts: app.connect_transcripts(settings)?, key }, about_key))
}
