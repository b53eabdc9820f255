//! What the user can do about a failure.

use super::cause::Failure;

const QUOTA_ADVICE: &str =
    "Add credit or check the billing of this account, or choose another provider with -m.";
const GONE_WORDS: &[&str] = &[
    "model_not_found",
    "decommissioned",
    "has been deprecated",
    "been retired",
    "shut down",
    "deploymentnotfound",
    "not a valid model",
];
const WAY_TO_ANOTHER_MODEL: &str = "Nothing is lost: `chatbot-client models` lists the others, \
    and -m NAME or /model NAME goes on with one.";

impl Failure {
    pub(crate) fn advice(&self, key_variable: &str, model: &str) -> Option<String> {
        if self.is_out_of_credit() {
            return Some(QUOTA_ADVICE.to_owned());
        }
        if self.is_about_missing_model() {
            return Some(format!(
                "The model \"{model}\" is gone, or was never there. {WAY_TO_ANOTHER_MODEL}"
            ));
        }
        match self.status? {
            401 | 403 => Some(format!("Check the API key in {key_variable}.")),
            404 => Some(format!(
                "Check the model name \"{model}\" (-m, or /model to list them) and the base URL, \
                 which usually ends in /v1."
            )),
            429 | 500.. => Some("Try again in a while.".to_owned()),
            _ => None,
        }
    }

    pub(super) fn is_about_missing_model(&self) -> bool {
        let is_not_found = matches!(self.status, Some(404 | 410));
        self.mentions(&["model", "deployment"]) && (is_not_found || self.mentions(GONE_WORDS))
    }
}
