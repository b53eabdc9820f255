//! How an index names a passage.

use std::ops::RangeInclusive;

const PART_BITS: u32 = 10;
const MESSAGE_BITS: u32 = 23;

/// The most passages that one message is cut into.
pub const MOST_PARTS: usize = 1 << PART_BITS;
/// A session's messages from this index on are not searched.
pub const MOST_MESSAGES: u64 = (1 << MESSAGE_BITS) - 1;

/// A passage in an index: its session's number, its message's index and its own place there, in
/// that order. So a session and a message are each one range of keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub i64);

impl Key {
    /// A message's first passage.
    pub fn new(session: i64, index: u64) -> Self {
        let index = index.min(MOST_MESSAGES) as i64;
        Self(((session << MESSAGE_BITS) | index) << PART_BITS)
    }

    /// Another passage of the same message.
    pub fn with_part(self, part: usize) -> Self {
        Self(self.0 - self.part() as i64 + part.min(MOST_PARTS - 1) as i64)
    }

    pub fn session(self) -> i64 {
        self.0 >> (MESSAGE_BITS + PART_BITS)
    }

    pub fn index(self) -> u64 {
        (self.0 >> PART_BITS) as u64 & MOST_MESSAGES
    }

    pub fn part(self) -> usize {
        self.0 as usize % MOST_PARTS
    }

    /// The first passage of the message that is `offset` places further on in the session.
    pub fn message_at(self, offset: i64) -> Option<Self> {
        Some(Self::new(self.session(), self.index().checked_add_signed(offset)?))
    }

    /// The passage that is `offset` places further on in the message.
    pub fn part_at(self, offset: isize) -> Option<Self> {
        let part = self.part().checked_add_signed(offset)?;
        (part < MOST_PARTS).then(|| self.with_part(part))
    }

    pub fn all_of_message(self) -> RangeInclusive<i64> {
        self.with_part(0).0..=self.with_part(MOST_PARTS).0
    }

    pub fn all_of(session: i64) -> RangeInclusive<i64> {
        Self::new(session, 0).0..=Self::new(session + 1, 0).0 - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_back_what_it_was_made_of_and_stays_in_its_session() {
        let key = Key::new(500_000_000, 8_000_000).with_part(1_023);
        assert_eq!((key.session(), key.index(), key.part()), (500_000_000, 8_000_000, 1_023));
        assert!((0..=i64::MAX >> 1).contains(&key.0));
        assert_eq!(key.part_at(1), None);
        assert_eq!(Key::new(7, 1).message_at(-2), None);
        assert!(Key::all_of(7).contains(&Key::new(7, u64::MAX).with_part(usize::MAX).0));
    }
}
