//! `token add`, `list` and `revoke`.

use super::output::print_line;
use anyhow::{Result, bail};
use session_core::UserId;
use session_store::{SessionStore, Token, TokenRole};

#[derive(clap::Subcommand)]
pub(super) enum Action {
    /// Print a new bearer token, once. It reaches the sessions of --user, or else of NAME
    Add {
        name: UserId,
        /// owner may erase, writer may add, and reader may only read
        #[arg(long, default_value = "owner", value_parser = parse_role)]
        role: TokenRole,
    },
    /// List the tokens' names, users, roles and projects
    List { name: Option<UserId> },
    /// End one token
    Revoke { name: UserId },
}

pub(super) fn run(
    store: &SessionStore,
    action: Action,
    user: Option<UserId>,
    project: Option<&str>,
) -> Result<()> {
    match action {
        Action::Add { name, role } => add(store, name, user, role, project),
        Action::List { name } => list(store, name, user),
        Action::Revoke { name } => revoke(store, &name),
    }
}

fn parse_role(name: &str) -> Result<TokenRole, &'static str> {
    TokenRole::named(name).ok_or("a role is owner, writer or reader")
}

fn add(
    store: &SessionStore,
    name: UserId,
    user: Option<UserId>,
    role: TokenRole,
    project: Option<&str>,
) -> Result<()> {
    let user = user.unwrap_or_else(|| name.clone());
    let within = store.sessions(user.clone()).narrowed(project, None)?;
    let project = project.map(|_| within.project_id());
    let Some(secret) = store.add_token(name.clone(), user, role, project)? else {
        bail!("there is already a token named {name}; revoke it first, or choose another name");
    };
    print_line(secret)?;
    Ok(())
}

fn list(store: &SessionStore, name: Option<UserId>, user: Option<UserId>) -> Result<()> {
    let mut tokens = store.tokens()?;
    if let Some(name) = name {
        tokens.retain(|token| token.name == name);
    }
    if let Some(user) = user {
        tokens.retain(|token| token.user == user);
    }
    tokens.sort_by(|first, second| first.name.cmp(&second.name));

    for Token { name, user, created_at, role, project, .. } in tokens {
        let mut role = role.name().to_owned();
        if let Some(id) = project {
            let name = store.sessions(user.clone()).confined_to(id).project()?.name;
            role += &format!("\tproject {}", if name.is_empty() { "none" } else { &name });
        }
        print_line(format_args!("{name}\tuser {user}\tadded {created_at:.0}\t{role}"))?;
    }
    Ok(())
}

fn revoke(store: &SessionStore, name: &UserId) -> Result<()> {
    if !store.revoke_token(name)? {
        bail!("there is no token named {name}; `token list` names them");
    }
    Ok(())
}
