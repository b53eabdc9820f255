//! The ways to name a project. No text can be read in two of them.

use super::id::ProjectId;
use crate::{limits::PROJECT_NAME_CHARS, text};

/// For a server: the project of the folder in which its host works.
pub const HERE: &str = "here";
const RESERVED: [&str; 3] = ["none", "all", HERE];
const END_USER: &str = "user:";
const END_USER_BYTES: usize = 480;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidName {
    #[error(
        "a project's name has 1 to {PROJECT_NAME_CHARS} characters, does not begin with /, ., ~ or user:, \
         and is not none, all or here; choose another"
    )]
    Given,
    #[error(
        "the end user's name is longer than the limit of {END_USER_BYTES} bytes; send a hash of it"
    )]
    EndUser,
}

/// What a text says of a project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProjectName<'a> {
    Id(ProjectId),
    /// A whole path, perhaps another system's.
    Folder(&'a str),
    /// As [`end_user_name`] gives it.
    EndUser(&'a str),
    /// A name that someone gave it, or the name of its folder.
    Given(&'a str),
}

impl<'a> ProjectName<'a> {
    pub fn of(text: &'a str) -> Self {
        let has_drive = matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
        if let Ok(id) = text.parse() {
            Self::Id(id)
        } else if text.starts_with(['/', '\\']) || has_drive {
            Self::Folder(text)
        } else if text.starts_with(END_USER) {
            Self::EndUser(text)
        } else {
            Self::Given(text.trim())
        }
    }

    /// For a given name, this is only the id that a project gets when it is made under that name.
    pub fn id(self) -> ProjectId {
        match self {
            Self::Id(id) => id,
            Self::Folder(root) => ProjectId::of_folder(root),
            Self::EndUser(name) => ProjectId::of_end_user(name),
            Self::Given(name) => ProjectId::derived_from(&format!("name:{}", name.to_lowercase())),
        }
    }

    /// A name that someone wants to give, as it is stored.
    pub fn checked(given: &str) -> Result<String, InvalidName> {
        let name = text::one_line(given, PROJECT_NAME_CHARS + 2);
        let lowercase = name.to_lowercase();
        let is_usable = (1..=PROJECT_NAME_CHARS).contains(&name.chars().count())
            && matches!(ProjectName::of(&lowercase), ProjectName::Given(_))
            && !name.starts_with(['.', '~'])
            && !RESERVED.contains(&lowercase.as_str());
        if is_usable { Ok(name) } else { Err(InvalidName::Given) }
    }
}

/// The name of the project of a person whom a program names in one way or several. Two requests are
/// one person's only if they agree in all of those. `None` if it names nobody.
pub fn end_user_name(names: &[&str]) -> Result<Option<String>, InvalidName> {
    let mut parts =
        Vec::from_iter(names.iter().filter(|name| !name.is_empty()).map(|name| escaped(name)));
    parts.sort();
    parts.dedup();
    let joined = parts.join("+");
    if joined.len() > END_USER_BYTES {
        return Err(InvalidName::EndUser);
    }
    Ok((!joined.is_empty()).then(|| format!("{END_USER}{joined}")))
}

/// Names that differ in anything, even a space, must stay apart and be printable.
fn escaped(name: &str) -> String {
    let mut plain = String::new();
    for character in name.chars() {
        if character.is_alphanumeric() || "-_.@:=|/".contains(character) {
            plain.push(character);
        } else {
            plain.extend(character.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_given_name_can_pass_for_a_folder_an_end_user_or_a_scope() {
        let id = ProjectId::random().to_string();
        let long = "x".repeat(101);
        for name in
            ["", " ", "None", "ALL", "here", "/srv", "C:\\code", "./x", "~", "User:ada", &id, &long]
        {
            assert_eq!(ProjectName::checked(name), Err(InvalidName::Given), "{name}");
        }
        assert_eq!(ProjectName::checked(" A/B  tests\n").unwrap(), "A/B tests");
    }

    #[test]
    fn end_users_are_one_only_if_all_their_names_agree() {
        let name = |names: &[&str]| end_user_name(names).unwrap();

        assert_eq!(name(&["ada", "", "ada"]).unwrap(), "user:ada");
        assert_eq!(name(&["b", "a"]), name(&["a", "b"]));
        assert_eq!(name(&[""]), None);
        let all =
            [&["a", "b"][..], &["a+b"], &["a b"], &["a%20b"], &["a"], &["A"], &["a "]].map(name);
        assert_eq!(std::collections::HashSet::from(all).len(), 7);
        assert_eq!(end_user_name(&[&"x".repeat(481)]), Err(InvalidName::EndUser));
    }
}
