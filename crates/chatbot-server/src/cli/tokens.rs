//! `token add`, `list` and `revoke`.

use super::say;
use crate::store::{Store, Token};
use anyhow::{Result, ensure};
use session_core::UserId;

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Print a new bearer token, once. It reaches the sessions of --user, or else of NAME
    Add { name: UserId },
    /// List the tokens' names and users
    List { name: Option<UserId> },
    /// End one token
    Revoke { name: UserId },
}

pub(super) fn run(store: &dyn Store, action: Action, user: Option<UserId>) -> Result<()> {
    match action {
        Action::Add { name } => {
            let secret =
                format!("cbt_{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple());
            let token = Token {
                user: user.unwrap_or_else(|| name.clone()),
                name,
                hash: Token::hash_of(&secret),
                created_at: jiff::Timestamp::now(),
            };
            ensure!(
                store.add_token(&token)?,
                "there is already a token named {}; revoke it first, or choose another name",
                token.name
            );
            say(secret)?;
        }
        Action::List { name } => {
            let mut tokens = store.tokens()?;
            tokens.retain(|token| {
                name.as_ref().is_none_or(|name| *name == token.name)
                    && user.as_ref().is_none_or(|user| *user == token.user)
            });
            tokens.sort_by(|a, b| a.name.cmp(&b.name));
            tokens.iter().try_for_each(|token| {
                say(format_args!(
                    "{}\tuser {}\tadded {:.0}",
                    token.name, token.user, token.created_at
                ))
            })?;
        }
        Action::Revoke { name } => ensure!(
            store.revoke_token(&name)?,
            "there is no token named {name}; `token list` names them"
        ),
    }
    Ok(())
}
