//! Finds the vectors of the FTS index that are closest to one.
//!
//! Reading 100,000 vectors takes several times as long as a turn. So a large scope is first narrowed by
//! their sketches, which are their signs, packed 64 to a row. Those rows are a cache of the vectors:
//! a change removes the row that covers its key, and a later search makes it again.

use super::{interface::Similar, key::Key, quantised::Quantised, scope::Scope};
use crate::{db::sqlite, error::Result};
use rusqlite::Connection;
use std::{collections::HashMap, ops::RangeInclusive};

/// A sketch has the signs of the first 384 numbers.
const SKETCH_WORDS: usize = 6;
/// The key, and then the sketch.
const ENTRY_BYTES: usize = 8 * (1 + SKETCH_WORDS);
/// So many fill a page.
const ROW_ENTRIES: usize = 64;
/// For each vector that is wanted, this many are read for their sketches.
const READ_PER_WANTED: usize = 3;
/// When a search had to read this many that have no sketch, it makes theirs.
const MOST_UNSKETCHED: usize = 1_000;
/// A scope of more ranges is gone through from end to end.
const MOST_RANGES: usize = 64;

const VECTORS: &str = "
    SELECT key, scale, bytes FROM passage_vectors WHERE key BETWEEN ? AND ? AND time BETWEEN ? AND ?";
const IS_OF_MODEL: &str = "SELECT 1 FROM cursors WHERE session = ? AND model = ?";
/// A row has the sketches of all vectors from `first` to `last`, and no two rows overlap.
const SKETCHES_FROM: &str =
    "SELECT first, last, entries FROM sketches WHERE last >= ? ORDER BY last";
const ADD_SKETCHES: &str = "INSERT INTO sketches (first, last, entries) VALUES (?, ?, ?)";
const REMOVE_SKETCHES: &str = "
    DELETE FROM sketches WHERE first <= ?2
    AND last BETWEEN ?1 AND coalesce((SELECT min(last) FROM sketches WHERE last >= ?2), ?2)";

type Keys = RangeInclusive<i64>;

/// Closest first.
pub(super) fn nearest(
    db: &Connection,
    model: &str,
    vector: &[f32],
    scope: &Scope,
    limit: usize,
) -> Result<Vec<Similar>> {
    let wanted = Quantised::of(vector);
    let snapshot = db.unchecked_transaction()?;
    let reads_all = scope.is_small() || scope.times.is_some();
    let (unsketched, promising) = if reads_all {
        (scope.keys().to_vec(), Vec::new())
    } else {
        narrow(db, &wanted, scope, limit.saturating_mul(READ_PER_WANTED))?
    };

    let mut all = Vec::new();
    for keys in unsketched.iter().chain(&promising) {
        each_vector(db, keys, scope.times_or_all(), |key, scale, bytes| {
            all.push(Similar { key, cosine: wanted.cosine_with(scale, bytes) });
        })?;
    }
    let is_worth_sketching = !reads_all && all.len() > promising.len() + MOST_UNSKETCHED;
    all.retain(|similar| scope.contains(similar.key));
    all.sort_unstable_by(|a, b| b.cosine.total_cmp(&a.cosine).then(b.key.cmp(&a.key)));
    let closest = first_of_model(db, model, all, limit)?;

    drop(snapshot);
    if is_worth_sketching {
        add_sketches(db, &unsketched)?;
    }
    Ok(closest)
}

/// Call it with each change to the vectors that have these keys.
pub(super) fn remove_sketches(db: &Connection, keys: &Keys) -> Result<()> {
    db.prepare_cached(REMOVE_SKETCHES)?.execute([keys.start(), keys.end()])?;
    Ok(())
}

/// The keys that have no sketches, and the `count` whose sketches are most like that of `wanted`.
fn narrow(
    db: &Connection,
    wanted: &Quantised,
    scope: &Scope,
    count: usize,
) -> Result<(Vec<Keys>, Vec<Keys>)> {
    let wanted = sketch_of(&wanted.bytes);
    let ranges = if scope.keys().len() > MOST_RANGES {
        Vec::from_iter(scope.bounds())
    } else {
        scope.keys().to_vec()
    };
    let mut unsketched = Vec::new();
    let mut closest: Vec<(u32, i64)> = Vec::new();
    let mut farthest = u32::MAX;

    for keys in ranges {
        unsketched.extend(each_row(db, &keys, |entries| {
            for entry in entries.as_chunks::<ENTRY_BYTES>().0 {
                let words = entry.as_chunks::<8>().0;
                let distance = words[1..]
                    .iter()
                    .zip(wanted)
                    .map(|(word, own)| (u64::from_le_bytes(*word) ^ own).count_ones())
                    .sum();
                let key = i64::from_le_bytes(words[0]);
                if distance <= farthest && keys.contains(&key) && scope.contains(Key(key)) {
                    closest.push((distance, key));
                }
            }
            if closest.len() > count.saturating_mul(2) {
                farthest = keep_closest(&mut closest, count);
            }
        })?);
    }
    keep_closest(&mut closest, count);
    closest.sort_unstable_by_key(|(_, key)| *key);
    Ok((unsketched, closest.into_iter().map(|(_, key)| key..=key).collect()))
}

/// Of those alike it keeps the newer. Returns a distance beyond which none is kept.
fn keep_closest(found: &mut Vec<(u32, i64)>, count: usize) -> u32 {
    if found.len() <= count {
        return u32::MAX;
    }
    let (distance, _) =
        *found.select_nth_unstable_by_key(count, |(distance, key)| (*distance, -key)).1;
    found.truncate(count);
    distance
}

/// Visits the rows of sketches that overlap `keys`, and returns the keys between them.
fn each_row(db: &Connection, keys: &Keys, mut visit: impl FnMut(&[u8])) -> Result<Vec<Keys>> {
    let mut statement = db.prepare_cached(SKETCHES_FROM)?;
    let mut rows = statement.query([keys.start()])?;
    let (mut gaps, mut next) = (Vec::new(), *keys.start());
    while let Some(row) = rows.next()? {
        let (first, last): (i64, i64) = (row.get(0)?, row.get(1)?);
        if first > *keys.end() {
            break;
        }
        gaps.extend((next < first).then(|| next..=first - 1));
        next = last + 1;
        visit(row.get_ref(2)?.as_bytes().unwrap_or_default());
    }
    gaps.extend((next <= *keys.end()).then(|| next..=*keys.end()));
    Ok(gaps)
}

fn each_vector(
    db: &Connection,
    keys: &Keys,
    times: RangeInclusive<i64>,
    mut visit: impl FnMut(Key, f64, &[u8]),
) -> Result<()> {
    let mut statement = db.prepare_cached(VECTORS)?;
    let mut rows = statement.query([keys.start(), keys.end(), times.start(), times.end()])?;
    while let Some(row) = rows.next()? {
        visit(Key(row.get(0)?), row.get(1)?, row.get_ref(2)?.as_bytes().unwrap_or_default());
    }
    Ok(())
}

/// Other sessions still have the vectors of an earlier model.
fn first_of_model(
    db: &Connection,
    model: &str,
    all: Vec<Similar>,
    limit: usize,
) -> Result<Vec<Similar>> {
    let mut statement = db.prepare_cached(IS_OF_MODEL)?;
    let mut is_of_model = HashMap::new();
    let mut kept = Vec::new();
    for similar in all {
        if kept.len() == limit {
            break;
        }
        let session = similar.key.session();
        let is_kept = match is_of_model.get(&session) {
            Some(known) => *known,
            None => statement.exists((session, model))?,
        };
        is_of_model.insert(session, is_kept);
        kept.extend(is_kept.then_some(similar));
    }
    Ok(kept)
}

/// It reads all again while it holds the lock, so that what was erased meanwhile gets no sketch.
fn add_sketches(db: &Connection, unsketched: &[Keys]) -> Result<()> {
    let transaction = sqlite::begin_writing(db)?;
    for keys in unsketched {
        for gap in each_row(db, keys, |_| {})? {
            let mut entries = Vec::new();
            each_vector(db, &gap, i64::MIN..=i64::MAX, |key, _, bytes| {
                entries.push((key.0, sketch_of(bytes)))
            })?;

            let mut rows = entries.chunks(ROW_ENTRIES).peekable();
            let mut first = *gap.start();
            while let Some(row) = rows.next() {
                let last = rows.peek().map_or(*gap.end(), |next| next[0].0 - 1);
                let words =
                    row.iter().flat_map(|(key, sketch)| [*key as u64].into_iter().chain(*sketch));
                db.prepare_cached(ADD_SKETCHES)?.execute((
                    first,
                    last,
                    Vec::from_iter(words.flat_map(u64::to_le_bytes)),
                ))?;
                first = last + 1;
            }
        }
    }
    Ok(transaction.commit()?)
}

fn sketch_of(bytes: &[u8]) -> [u64; SKETCH_WORDS] {
    let mut sketch = [0; SKETCH_WORDS];
    for (word, numbers) in sketch.iter_mut().zip(bytes.chunks(64)) {
        *word = numbers.iter().fold(0, |word, number| word << 1 | u64::from(number >> 7));
    }
    sketch
}

#[cfg(test)]
mod tests {
    use crate::index::{Batch, Document, Form, Index, Key, Scope, Tier, Voice, in_memory};
    use session_core::SessionId;

    fn vector(seed: u64) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..384).map(|_| (random.f32() - 0.5) * 0.177).collect()
    }

    /// Each passage's vector has its key for a seed.
    fn add_session(index: &dyn Index, number: i64) -> SessionId {
        let keys = Vec::from_iter((0..100).map(|place| Key::new(number, place)));
        let document = Document {
            terms: "word".into(),
            speaker: String::new(),
            time: 0,
            form: Form::Statement,
            voice: Voice::Person,
            bytes: 0..4,
            parts: 1,
        };
        let id = SessionId::random();
        let documents = (0..100).map(|place| (Key::new(0, place), document.clone())).collect();
        let batch = Batch {
            id,
            revision: "1".into(),
            version: 1,
            from: 0,
            to: 100,
            family: 0,
            documents,
            retracted: Vec::new(),
        };
        index.extend(&[batch]).unwrap();
        let vectors = Vec::from_iter(keys.iter().map(|key| (*key, vector(key.0 as u64))));
        index.add_vectors("m", Tier::People, Key::new(number, 100), &vectors).unwrap();
        id
    }

    #[test]
    fn sketches_find_what_vectors_would_through_additions_and_removals() {
        let index = in_memory();
        let ids = Vec::from_iter((1..=30).map(|number| add_session(&*index, number)));
        let mut scope = Scope::new([*Key::all_of(1).start()..=*Key::all_of(40).end()], 3_000);
        let finds = |key: Key, scope: &Scope| {
            index.nearest("m", &vector(key.0 as u64), scope, 5).unwrap()[0].key == key
        };

        // The first search makes the sketches, and the others use them.
        for number in 1..=30 {
            assert!(finds(Key::new(number, 3 * number as u64), &scope));
        }
        add_session(&*index, 31);
        index.remove(&ids[9..10]).unwrap();
        scope.remove(&[Key::all_of(20)]);

        for (number, is_found) in [(9, true), (10, false), (11, true), (20, false), (31, true)] {
            for place in [0, 99] {
                assert_eq!(finds(Key::new(number, place), &scope), is_found, "{number}");
            }
        }
        assert_eq!(index.nearest("other", &vector(1), &scope, 5).unwrap().len(), 0);
    }
}
