//! Sets of a query's terms.

/// Some of a query's terms: one bit for each, by its place in the query.
pub(super) type TermMask = u64;
