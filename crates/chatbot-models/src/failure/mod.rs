//! Why one attempt failed, and what that means for the next. All errors are sorted here.

mod advice;
mod cause;
mod culprit;
mod kind;
mod limits;
mod refusal;

pub use cause::Failure;
pub(crate) use culprit::Sent;
pub(crate) use kind::FailureKind;
pub(crate) use refusal::lesson_in;
