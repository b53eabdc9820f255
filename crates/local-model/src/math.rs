//! The parts of a transformer between its matrix products, on plain rows of numbers. They run on
//! candle's own threads, which would otherwise spin beside a second pool.

use std::sync::Mutex;

const LANES: usize = 16;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vector instructions.
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

pub fn add(target: &mut [f32], other: &[f32]) {
    target
        .chunks_mut(other.len())
        .for_each(|row| row.iter_mut().zip(other).for_each(|(value, other)| *value += other));
}

pub fn normalise(row: &mut [f32]) {
    let length = dot(row, row).sqrt().max(f32::MIN_POSITIVE);
    row.iter_mut().for_each(|value| *value /= length);
}

/// Scales each row to a root mean square of 1, and then by `weight`.
pub fn rms_norm(rows: &[f32], weight: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normed = rows.to_vec();
    for row in normed.chunks_mut(weight.len()) {
        let scale = (dot(row, row) / row.len() as f32 + epsilon).sqrt().recip();
        row.iter_mut().zip(weight).for_each(|(value, weight)| *value *= scale * weight);
    }
    normed
}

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
    let scale = (size as f32).sqrt().recip();
    let mut output = vec![0.0; queries.len()];
    let slots: Vec<_> = output.chunks_mut(size).map(Mutex::new).collect();
    // Head by head, so that a head's keys stay in the processor's cache.
    candle_core::utils::barrier_pool().execute_chunked(slots.len(), |jobs| {
        let mut scores = Vec::with_capacity(positions);
        for (head, row) in jobs.map(|job| (job / rows, job % rows)) {
            let Head { keys, values } = &heads[head * heads.len() / query_heads];
            let (query, seen) = (
                &queries[row * width + head * size..][..size],
                if causal { positions - rows + row + 1 } else { positions },
            );
            scores.clear();
            scores.extend(keys.chunks_exact(size).take(seen).map(|key| dot(query, key) * scale));
            let highest = scores.iter().copied().fold(f32::MIN, f32::max);
            scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
            let share = scores.iter().sum::<f32>().recip();
            let mut mixed = slots[row * query_heads + head].lock().expect("each slot has one user");
            for (score, value) in scores.iter().zip(values.chunks_exact(size)) {
                mixed
                    .iter_mut()
                    .zip(value)
                    .for_each(|(mixed, value)| *mixed += score * share * value);
            }
        }
    });
    drop(slots);
    output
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
}
