//! Attention and its cache. It runs on candle's own threads, which would otherwise spin beside a
//! second pool.

use crate::math::dot;
use pulp::Simd;
use std::sync::Mutex;

/// One head's keys and values, a row for each position.
#[derive(Clone, Default)]
pub struct Head {
    pub keys: Vec<f32>,
    pub values: Vec<f32>,
}

/// Adds rows that hold all heads side by side.
pub fn remember(heads: &mut [Head], keys: &[f32], values: &[f32], size: usize) {
    for (at, (key, value)) in keys.chunks(size).zip(values.chunks(size)).enumerate() {
        let head = &mut heads[at % heads.len()];
        head.keys.extend(key);
        head.values.extend(value);
    }
}

/// Attention for rows of `queries`, each `width` wide. If `causal`, they are the last positions,
/// and each sees only up to itself.
pub fn attend(
    queries: &[f32],
    width: usize,
    heads: &[Head],
    size: usize,
    causal: bool,
) -> Vec<f32> {
    let (rows, query_heads, positions) =
        (queries.len() / width, width / size, heads[0].keys.len() / size);
    let vectors = pulp::Arch::new();
    let mut output = vec![0.0; queries.len()];
    let slots: Vec<_> = output.chunks_mut(size).map(Mutex::new).collect();
    // Head by head, so that a head's keys stay in the processor's cache.
    candle_core::utils::barrier_pool().execute_chunked(slots.len(), |jobs| {
        let mut scores = vec![0.0; positions];
        for (head, row) in jobs.map(|job| (job / rows, job % rows)) {
            let Head { keys, values } = &heads[head * heads.len() / query_heads];
            let seen = if causal { positions - rows + row + 1 } else { positions };
            vectors.dispatch(Lookup {
                query: &queries[row * width + head * size..][..size],
                keys,
                values,
                scores: &mut scores[..seen],
                mixed: &mut slots[row * query_heads + head].lock().expect("each slot has one user"),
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
            size => self.mix(simd, size),
        }
    }
}

impl Lookup<'_> {
    #[inline(always)]
    fn mix<S: Simd>(self, simd: S, size: usize) {
        let Self { query, keys, values, scores, mixed } = self;
        let (query, mixed) = (&query[..size], &mut mixed[..size]);
        let scale = (size as f32).sqrt().recip();
        for (score, key) in scores.iter_mut().zip(keys.chunks_exact(size)) {
            *score = dot(simd, query, key) * scale;
        }
        let highest = scores.iter().copied().fold(f32::MIN, f32::max);
        scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
        let share = scores.iter().sum::<f32>().recip();
        for (score, value) in scores.iter().zip(values.chunks_exact(size)) {
            let weight = score * share;
            for at in 0..size {
                mixed[at] += weight * value[at];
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
        remember(&mut heads, &[0.0; 4], &[2.0, 0.0, 4.0, 8.0], 2);
        assert_eq!(attend(&[1.0; 4], 2, &heads, 2, true), [2.0, 0.0, 3.0, 4.0]);
        assert_eq!(attend(&[1.0; 4], 2, &heads, 2, false), [3.0, 4.0, 3.0, 4.0]);
    }

    #[test]
    fn every_head_size_agrees_with_the_plain_formula() {
        let mut random = fastrand::Rng::with_seed(7);
        for size in [6, 32, 64, 70, 128] {
            let [query, keys, values]: [Vec<f32>; 3] =
                [1, 5, 5].map(|rows| (0..rows * size).map(|_| random.f32() * 4.0 - 2.0).collect());
            let weights: Vec<f32> = keys
                .chunks(size)
                .map(|key| key.iter().zip(&query).map(|(a, b)| a * b).sum::<f32>())
                .map(|score| (score / (size as f32).sqrt()).exp())
                .collect();
            let heads = [Head { keys, values: values.clone() }];
            for (at, found) in attend(&query, size, &heads, size, true).into_iter().enumerate() {
                let sum: f32 = values.chunks(size).zip(&weights).map(|(row, w)| row[at] * w).sum();
                let wanted = sum / weights.iter().sum::<f32>();
                assert!((found - wanted).abs() < 1e-4, "size {size}: {found} is not {wanted}");
            }
        }
    }
}
