//! What the user can do about a failure.

use super::cause::Failure;
use session_core::Advice;

const GONE_WORDS: &[&str] = &[
    "model_not_found",
    "decommissioned",
    "has been deprecated",
    "been retired",
    "shut down",
    "deploymentnotfound",
    "not a valid model",
    "invalid model",
    "unknown model",
    "no such model",
];

impl Failure {
    /// What can be said of it in every front end.
    pub(crate) fn hint(&self, model: &str) -> Option<String> {
        if self.is_out_of_credit() {
            return Some("Add credit, or check the billing of this account.".to_owned());
        }
        if self.is_about_missing_model() {
            return Some(format!(
                "The model \"{model}\" is gone, or was never there. Nothing is lost."
            ));
        }
        match self.status? {
            404 if model.is_empty() => {
                Some("Check the address, which usually ends in /v1.".to_owned())
            }
            404 => Some(format!(
                "Check the model name \"{model}\" and the base URL, which usually ends in /v1."
            )),
            429 | 500.. => Some("Try again in a while.".to_owned()),
            _ => None,
        }
    }

    pub(crate) fn advice(&self, key_variable: Option<&str>) -> Option<Advice> {
        if self.has_stalled {
            return Some(Advice::RaiseTimeout);
        }
        let is_unusable =
            self.is_out_of_credit() || self.is_about_missing_model() || self.status == Some(404);
        if is_unusable {
            return Some(Advice::ChooseModel);
        }
        let is_about_key = matches!(self.status, Some(401 | 403)) && !self.is_moderated();
        let variable = key_variable.filter(|_| is_about_key)?;
        Some(Advice::CheckKey { variable: variable.to_owned() })
    }

    pub(super) fn is_moderated(&self) -> bool {
        self.status == Some(403) && self.mentions(&["moderation", "flagged"])
    }

    pub(super) fn is_about_missing_model(&self) -> bool {
        let is_not_found = matches!(self.status, Some(404 | 410));
        self.mentions(&["model", "deployment"]) && (is_not_found || self.mentions(GONE_WORDS))
    }
}
