//! Sets of a query's terms.

use std::ops::{BitOr, BitOrAssign};

/// Some of a query's terms: one bit for each, by its place in the query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TermMask(u64);

impl TermMask {
    pub const NONE: Self = Self(0);

    pub fn only(place: usize) -> Self {
        Self(1 << place)
    }

    pub fn contains(self, place: usize) -> bool {
        self.0 & Self::only(place).0 != 0
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The sum of its terms' `weights`.
    pub fn weight(self, weights: &[f64]) -> f64 {
        self.places().map(|place| weights[place]).sum()
    }

    /// Lowest first.
    pub fn places(self) -> impl Iterator<Item = usize> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            if rest == 0 {
                return None;
            }
            let lowest = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            Some(lowest)
        })
    }
}

impl BitOr for TermMask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for TermMask {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
