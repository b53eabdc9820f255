//! The refusal of JSON that would take too much memory to parse.

const VALUES: usize = 1_000_000;

/// A request has more values than any of our servers takes.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the request holds more than the limit of 1,000,000 values; send less at once")]
pub struct TooManyValues;

/// Call it on a request before parsing it.
pub fn check(json: &[u8]) -> Result<(), TooManyValues> {
    if crate::rpc::has_more_values(json, VALUES) {
        return Err(TooManyValues);
    }
    Ok(())
}
