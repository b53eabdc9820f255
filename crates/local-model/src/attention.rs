//! Attention. It runs on candle's own threads, which would otherwise spin beside a
//! second pool.

use crate::{math::dot, nonlinear, processor};
use pulp::Simd;
use std::sync::Mutex;

/// One head's keys and values, a row for each position.
#[derive(Clone, Default)]
pub struct Head {
    pub keys: Vec<f32>,
    pub values: Vec<f32>,
}

/// Adds rows that hold all heads side by side.
pub fn append(heads: &mut [Head], keys: &[f32], values: &[f32], head_size: usize) {
    let pairs = keys.chunks(head_size).zip(values.chunks(head_size));
    for (index, (key, value)) in pairs.enumerate() {
        let head = &mut heads[index % heads.len()];
        head.keys.extend(key);
        head.values.extend(value);
    }
}

/// Attention for rows of `queries`, each `width` wide. Query heads may share one of `heads`.
/// The queries are the last positions, and each sees only up to itself.
pub fn attend(queries: &[f32], width: usize, heads: &[Head], head_size: usize) -> Vec<f32> {
    let rows = queries.len() / width;
    let query_heads = width / head_size;
    let positions = heads[0].keys.len() / head_size;
    let instructions = processor::instructions();

    let mut output = vec![0.0; queries.len()];
    let slots: Vec<_> = output.chunks_mut(head_size).map(Mutex::new).collect();

    candle_core::utils::barrier_pool().execute_chunked(slots.len(), |jobs| {
        let mut scores = vec![0.0; positions];
        for job in jobs {
            // Head by head, so that a head's keys stay in the processor's cache.
            let query_head = job / rows;
            let row = job % rows;

            let head = &heads[query_head * heads.len() / query_heads];
            let visible = positions - rows + row + 1;
            let slot = &slots[row * query_heads + query_head];

            instructions.dispatch(Lookup {
                query: &queries[row * width + query_head * head_size..][..head_size],
                keys: &head.keys,
                values: &head.values,
                scores: &mut scores[..visible],
                mixed: &mut slot.lock().expect("each slot has one user"),
            });
        }
    });

    drop(slots);
    output
}

/// One query against one head, with AVX2 or NEON if this processor has them.
struct Lookup<'a> {
    query: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    /// One for each position that the query sees.
    scores: &'a mut [f32],
    mixed: &'a mut [f32],
}

impl pulp::WithSimd for Lookup<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // With the usual sizes known to the compiler, a whole row stays in registers.
        match self.query.len() {
            64 => self.mix(simd, 64),
            128 => self.mix(simd, 128),
            head_size => self.mix(simd, head_size),
        }
    }
}

impl Lookup<'_> {
    #[inline(always)]
    fn mix<S: Simd>(self, simd: S, head_size: usize) {
        let Self { query, keys, values, scores, mixed } = self;
        let query = &query[..head_size];
        let mixed = &mut mixed[..head_size];

        for (score, key) in scores.iter_mut().zip(keys.chunks_exact(head_size)) {
            *score = dot(simd, query, key);
        }
        nonlinear::softmax(scores, scores.len(), (head_size as f32).sqrt().recip());

        for (weight, value) in scores.iter().zip(values.chunks_exact(head_size)) {
            for index in 0..head_size {
                mixed[index] += weight * value[index];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_causal_query_sees_only_up_to_itself() {
        let mut heads = [Head::default()];
        append(&mut heads, &[0.0; 4], &[2.0, 0.0, 4.0, 8.0], 2);

        assert_eq!(attend(&[1.0; 4], 2, &heads, 2), [2.0, 0.0, 3.0, 4.0]);
    }

    fn random_numbers(random: &mut fastrand::Rng, count: usize) -> Vec<f32> {
        (0..count).map(|_| random.f32() * 4.0 - 2.0).collect()
    }

    fn plain_attention(query: &[f32], head: &Head) -> Vec<f32> {
        let size = query.len();
        let mut sums = vec![0.0; size];
        let mut total_weight = 0.0;

        for (key, value) in head.keys.chunks(size).zip(head.values.chunks(size)) {
            let score: f32 = key.iter().zip(query).map(|(left, right)| left * right).sum();
            let weight = (score / (size as f32).sqrt()).exp();
            total_weight += weight;
            for (sum, value) in sums.iter_mut().zip(value) {
                *sum += weight * value;
            }
        }
        sums.iter().map(|sum| sum / total_weight).collect()
    }

    #[test]
    fn every_head_size_agrees_with_the_plain_formula() {
        let mut random = fastrand::Rng::with_seed(7);
        for size in [6, 32, 64, 70, 128] {
            let query = random_numbers(&mut random, size);
            let keys = random_numbers(&mut random, 5 * size);
            let values = random_numbers(&mut random, 5 * size);
            let head = Head { keys, values };
            let expected = plain_attention(&query, &head);

            let actual = attend(&query, size, &[head], size);

            assert_eq!(actual.len(), size);
            for (actual, expected) in actual.iter().zip(expected) {
                assert!(
                    (actual - expected).abs() < 1e-4,
                    "size {size}: {actual} is not {expected}"
                );
            }
        }
    }
}
