//! The kind of a failure that is final, for a program that acts on it.

use super::{cause::Failure, kind::FailureKind, limits};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Fault {
    /// The request is larger than the model's window.
    Overflow,
    RateLimit {
        /// As the provider named it, rounded up.
        wait_seconds: Option<u32>,
    },
    NoCredit,
    NoSuchModel,
    /// The provider finds something wrong with the request itself.
    BadRequest,
    /// The provider, its key or the way to it.
    #[default]
    Other,
}

impl Failure {
    pub(crate) fn fault(&self) -> Fault {
        let is_bad_request = matches!(self.status, Some(400 | 415 | 422)) || self.is_moderated();
        let is_over_rate = self.status == Some(429)
            || (self.mentions(&["rate_limit"]) && !is_bad_request)
            || limits::rate_in(&self.detail).is_some();
        if self.is_out_of_credit() {
            Fault::NoCredit
        } else if matches!(self.kind(), FailureKind::Overflow { .. }) {
            Fault::Overflow
        } else if is_over_rate {
            Fault::RateLimit {
                wait_seconds: self.retry_after.map(|wait| wait.as_secs_f64().ceil() as u32),
            }
        } else if self.is_about_missing_model() {
            Fault::NoSuchModel
        } else if is_bad_request && !self.is_about_wrong_key() {
            Fault::BadRequest
        } else {
            Fault::Other
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_error_keeps_its_kind() {
        for (status, body, fault) in [
            (
                429,
                "Slow down. Please try again in 2.5s.",
                Fault::RateLimit { wait_seconds: Some(3) },
            ),
            (
                429,
                r#"{"type":"rate_limit_error","error_code":"enforced_spend_limit_reached"}"#,
                Fault::NoCredit,
            ),
            (404, "model 'x' not found", Fault::NoSuchModel),
            (400, "That prompt is against our policy", Fault::BadRequest),
            (400, "The property rate_limit has no type", Fault::BadRequest),
            (403, "Your input was flagged by moderation", Fault::BadRequest),
            (400, "API key not valid", Fault::Other),
            (503, "Overloaded", Fault::Other),
        ] {
            assert_eq!(Failure::from_body(Some(status), body).fault(), fault, "{body}");
        }
    }
}
