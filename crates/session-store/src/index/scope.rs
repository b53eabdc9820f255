//! The part of an index that is asked about. An index applies it before any limit.

use super::key::Key;
use std::ops::RangeInclusive;

/// A scope with no more passages than this is read whole, where the other way reads its neighbours too.
const FEW_PASSAGES: u64 = 2_000;
const HANDFUL_OF_PASSAGES: u64 = 32;

#[derive(Clone, Debug)]
pub struct Scope {
    /// In order. None is empty, and no two touch.
    keys: Vec<RangeInclusive<i64>>,
    /// About how many passages have those keys.
    passages: u64,
    /// Unix time in milliseconds.
    pub times: Option<RangeInclusive<i64>>,
}

impl Scope {
    /// `parts` are in order, and have about that many passages in all.
    pub fn new(parts: impl IntoIterator<Item = RangeInclusive<i64>>, passages: u64) -> Self {
        let mut scope = Self { keys: Vec::new(), passages, times: None };

        for keys in parts {
            match scope.keys.last_mut() {
                Some(last) if *last.end() + 1 == *keys.start() => {
                    *last = *last.start()..=*keys.end()
                }
                _ => scope.keys.push(keys),
            }
        }
        scope
    }

    pub fn passages(&self) -> u64 {
        self.passages
    }

    pub fn keys(&self) -> &[RangeInclusive<i64>] {
        &self.keys
    }

    /// From its first key to its last.
    pub fn bounds(&self) -> Option<RangeInclusive<i64>> {
        Some(*self.keys.first()?.start()..=*self.keys.last()?.end())
    }

    pub fn contains(&self, key: Key) -> bool {
        self.range_up_to(key).is_some_and(|keys| keys.contains(&key.0))
    }

    /// The last range that begins no later than `key`.
    pub(super) fn range_up_to(&self, key: Key) -> Option<&RangeInclusive<i64>> {
        self.keys[..self.keys.partition_point(|keys| *keys.start() <= key.0)].last()
    }

    /// Whether looking through its passages is as quick as finding its place in a large index's postings.
    pub(super) fn is_tiny(&self) -> bool {
        self.passages <= HANDFUL_OF_PASSAGES
    }

    pub(super) fn is_small(&self) -> bool {
        self.passages <= FEW_PASSAGES
    }

    /// Takes out each of these ranges, which are in order and apart.
    pub fn remove(&mut self, gaps: &[RangeInclusive<i64>]) {
        let mut kept = Vec::with_capacity(self.keys.len() + gaps.len());
        for keys in &self.keys {
            let mut first = *keys.start();
            let from = gaps.partition_point(|gap| *gap.end() < first);
            for gap in gaps[from..].iter().take_while(|gap| gap.start() <= keys.end()) {
                kept.push(first..=*gap.start() - 1);
                first = *gap.end() + 1;
            }
            kept.push(first..=*keys.end());
        }
        kept.retain(|keys| !keys.is_empty());
        self.keys = kept;
    }

    pub fn times_or_all(&self) -> RangeInclusive<i64> {
        self.times.clone().unwrap_or(i64::MIN..=i64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_exactly_what_was_added_and_not_removed() {
        let mut scope = Scope::new([0..=9, 10..=19, 30..=39, 50..=59], 4);
        assert_eq!(scope.keys(), [0..=19, 30..=39, 50..=59]);

        scope.remove(&[0..=1, 5..=5, 18..=31, 45..=70]);

        assert_eq!(scope.keys(), [2..=4, 6..=17, 32..=39]);
        let held = Vec::from_iter((0..80).filter(|key| scope.contains(Key(*key))));
        assert_eq!(held, Vec::from_iter((2..=4).chain(6..=17).chain(32..=39)));
    }
}
