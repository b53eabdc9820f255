//! `token add`, `list` and `revoke`.

use super::say;
use anyhow::{Result, bail, ensure};
use session_core::UserId;
use session_store::SessionStore;

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Print a new bearer token, once. It reaches the sessions of --user, or else of NAME
    Add { name: UserId },
    /// List the tokens' names and users
    List { name: Option<UserId> },
    /// End one token
    Revoke { name: UserId },
}

pub(super) fn run(store: &SessionStore, action: Action, user: Option<UserId>) -> Result<()> {
    match action {
        Action::Add { name } => {
            let user = user.unwrap_or_else(|| name.clone());
            let Some(secret) = store.add_token(name.clone(), user)? else {
                bail!(
                    "there is already a token named {name}; revoke it first, or choose another name"
                );
            };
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
