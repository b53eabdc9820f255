//! The refusal of JSON that would take too much memory to parse.

const VALUES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the request holds more than the limit of 1,000,000 values; send less at once")]
pub(crate) struct TooManyValues;

pub(crate) fn check(json: &[u8]) -> Result<(), TooManyValues> {
    if session_core::rpc::has_more_values(json, VALUES) {
        return Err(TooManyValues);
    }
    Ok(())
}
