//! A form's fields, as the person meant them.

/// A form sends a field that was left empty too.
pub(super) fn given(field: &str) -> Option<String> {
    Some(field.trim().to_owned()).filter(|field| !field.is_empty())
}

/// A form sends each line break as two characters.
pub(super) fn as_typed(field: &str) -> String {
    field.replace("\r\n", "\n")
}
