//! Things that are opened once for each user.

use session_core::UserId;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

/// Each holds open files, so a server with many users keeps only this many.
const OPEN_USERS: usize = 32;

pub(crate) struct PerUser<T>(Mutex<HashMap<UserId, Arc<T>>>);

impl<T> Default for PerUser<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerUser<T> {
    pub fn get(&self, user: &UserId, open: impl FnOnce() -> T) -> Arc<T> {
        let mut users = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if users.len() >= OPEN_USERS && !users.contains_key(user) {
            users.retain(|_, open| Arc::strong_count(open) > 1);
        }
        users.entry(user.clone()).or_insert_with(|| Arc::new(open())).clone()
    }
}

/// A user's name as a file name that differs from all others even where letter case does not count.
pub(crate) fn file_name(user: &UserId) -> String {
    let safe = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    user.as_str().bytes().map(safe).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_user_name_never_leaves_its_folder() {
        assert_eq!(super::file_name(&"../Ada".parse().unwrap()), "%2e%2e%2f%41da");
    }
}
