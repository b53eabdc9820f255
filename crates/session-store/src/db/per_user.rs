//! Files that there is one of for each user: their names, and keeping them open.

use session_core::UserId;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

/// Each holds open files, so a server with many users keeps only this many.
const OPEN_USERS: usize = 32;

/// Things that are opened once for each user.
pub(crate) struct PerUser<T>(Mutex<HashMap<UserId, Arc<T>>>);

impl<T> Default for PerUser<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerUser<T> {
    pub fn get(&self, user: &UserId, open: impl FnOnce() -> T) -> Arc<T> {
        let mut users = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = users.get(user) {
            return known.clone();
        }

        if users.len() >= OPEN_USERS {
            // Only those that a call is using stay.
            users.retain(|_, known| Arc::strong_count(known) > 1);
        }
        let opened = Arc::new(open());
        users.insert(user.clone(), opened.clone());
        opened
    }
}

/// A user's name as a file name that differs from all others even where letter case does not count.
pub(crate) fn file_name(user: &UserId) -> String {
    let mut name = String::new();
    for byte in user.as_str().bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => name.push(char::from(byte)),
            _ => name.push_str(&format!("%{byte:02x}")),
        }
    }
    name
}

/// The user whose [`file_name`] this is.
pub(crate) fn user_named(file_name: &str) -> Option<UserId> {
    let name = percent_encoding::percent_decode_str(file_name).decode_utf8().ok()?;
    name.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(name: impl ToString) -> UserId {
        name.to_string().parse().unwrap()
    }

    #[test]
    fn a_user_name_never_leaves_its_folder() {
        assert_eq!(file_name(&user("../Ada")), "%2e%2e%2f%41da");
        assert_eq!(user_named("%2e%2e%2f%41da"), Some(user("../Ada")));
    }

    #[test]
    fn among_many_users_only_what_is_in_use_stays_open() {
        let open = PerUser::default();
        let _in_use = open.get(&user("busy"), || "first");
        open.get(&user("idle"), || "first");
        assert_eq!(*open.get(&user("idle"), || "second"), "first");

        for number in 0..OPEN_USERS {
            open.get(&user(number), || "first");
        }
        assert_eq!(*open.get(&user("busy"), || "second"), "first");
        assert_eq!(*open.get(&user("idle"), || "second"), "second");
    }
}
