//! The handle on one user's sessions, and what all handles on a store share.

use super::bookmarks::Bookmarks;
use crate::{
    audit::{self, AuditRecord},
    backend::Backend,
    error::Result,
    index::Index,
    quota::{Accounts, Amount},
    store::Store,
    token::{Token, TokenRole},
};
use chatbot_env::user_files::UserFiles;
use session_core::{SessionId, UserId, project::ProjectId};
use std::{
    path::PathBuf,
    sync::{Arc, Once, atomic::AtomicBool},
};

/// Its action in the audit record, whose detail begins with the token's name and a space.
pub(crate) const REVOKE_TOKEN: &str = "revoke token";

/// What there is one of for each open store.
pub(crate) struct Shared {
    pub backend: Backend,
    pub bookmarks: Bookmarks,
    pub accounts: Accounts,
    pub home: Option<PathBuf>,
    /// Who acts where no token does.
    pub operator: String,
    /// If not, nothing is merged or erased unasked.
    pub may_repair: bool,
    pub has_unfinished_erasure: AtomicBool,
    /// Starts the thread that finishes those.
    pub finisher: Once,
}

impl Shared {
    /// Says whether the name was free.
    pub fn add_token(&self, token: &Token) -> Result<bool> {
        let was_added = self.backend.store.add_token(token)?;
        if was_added {
            self.record("add token", token)?;
        }
        Ok(was_added)
    }

    /// Says whether there was one.
    pub fn revoke_token(&self, name: &UserId) -> Result<bool> {
        let token = self.backend.store.tokens()?.into_iter().find(|token| token.name == *name);
        let was_revoked = self.backend.store.revoke_token(name)?;
        if was_revoked && let Some(token) = token {
            self.record(REVOKE_TOKEN, &token)?;
        }
        Ok(was_revoked)
    }

    fn record(&self, action: &str, token: &Token) -> Result<()> {
        let detail = format!("{} ({})", token.name, token.role.name());
        let record = AuditRecord::new(self.operator.clone(), token.user.clone(), action, detail);
        audit::put(&*self.backend.store, &record.new_name(), &record)
    }
}

/// What a handle reaches. The default is all of its user's, which is for a person.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// `None` for all.
    pub project: Option<NamedProject>,
    pub hides_private: bool,
    /// The wall is a token's own, so its holder has no other way to the private chats that they began.
    pub is_tokens: bool,
    /// The chat whose model asks. It sees itself even if it is private, and none of its other branches.
    pub asking: Option<SessionId>,
    /// A further project, of which only the standing files are reached.
    pub files_of: Option<ProjectId>,
}

/// A project that may be yet to be made.
#[derive(Clone, Default)]
pub(super) struct NamedProject {
    pub id: ProjectId,
    /// The title that it then gets.
    pub title: Option<String>,
}

/// One user's sessions in one store, from
/// [`SessionStore::sessions`](crate::SessionStore::sessions). Clones are cheap.
///
/// A call that names a session fails with [`Error::NotFound`](crate::Error::NotFound) unless this
/// user has it.
#[derive(Clone)]
pub struct Sessions {
    pub(super) shared: Arc<Shared>,
    pub(super) user: UserId,
    pub(super) author: Option<String>,
    pub(super) role: TokenRole,
    pub(super) scope: Scope,
}

impl Sessions {
    pub(crate) fn new(shared: Arc<Shared>, user: UserId) -> Self {
        Self { shared, user, author: None, role: TokenRole::Owner, scope: Scope::default() }
    }

    /// Records `author`, such as the name of the caller's token, on each message that is added.
    #[must_use]
    pub fn with_author(mut self, author: String) -> Self {
        self.author = Some(author);
        self
    }

    /// With less than an owner's role, the author can neither take back what others wrote nor restore
    /// what was erased.
    #[must_use]
    pub fn with_role(mut self, role: TokenRole) -> Self {
        self.role = role;
        self
    }

    pub fn user(&self) -> &UserId {
        &self.user
    }

    /// The name of the caller's token, if they have one.
    pub fn author(&self) -> Option<&str> {
        self.author.as_deref()
    }

    /// Opens now what the first call would have to. It only saves time.
    pub fn warm_up(&self) {
        self.store().warm_up(&self.user);
    }

    /// The name of the caller's token, unless that speaks for an end user.
    pub(crate) fn asker(&self) -> Option<&str> {
        self.author.as_deref().filter(|_| !self.project_id().is_end_users())
    }

    pub(super) fn files(&self) -> Option<UserFiles> {
        Some(UserFiles::new(self.shared.home.as_ref()?, &self.user))
    }

    pub(super) fn charge(&self, added: Amount) -> Result<()> {
        self.shared.accounts.charge(self.store(), &self.user, added)
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.shared.backend.store
    }

    pub(crate) fn index(&self) -> Arc<dyn Index> {
        self.shared.backend.indexes.of(&self.user)
    }
}
