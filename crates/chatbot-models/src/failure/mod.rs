//! Why one attempt failed, and what that means for the next. All errors are sorted here.

mod advice;
mod cause;
mod fault;
mod kind;
mod limits;
mod refusal;
mod rejected_field;

pub use cause::Failure;
pub use fault::Fault;
pub(crate) use kind::FailureKind;
pub(crate) use refusal::limit_in;
pub(crate) use rejected_field::Sent;
