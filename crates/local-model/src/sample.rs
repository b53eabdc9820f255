//! Choosing the next token.

use std::{cmp::Ordering, collections::HashSet};

const TOP_K: usize = 40;
const TOP_P: f32 = 0.9;
/// Small models fall into loops, so tokens among the last few are made less likely.
const REPEAT_PENALTY: f32 = 1.1;
const REPEAT_SPAN: usize = 64;

struct Candidate {
    token: u32,
    score: f32,
}

/// At a temperature of 0 it is plainly the likeliest.
pub fn next(
    mut scores: Vec<f32>,
    written: &[u32],
    temperature: f32,
    random: &mut fastrand::Rng,
) -> u32 {
    if temperature > 0.0 {
        penalise_repeats(&mut scores, written);
    }
    draw(&best_candidates(scores), temperature, random)
}

fn penalise_repeats(scores: &mut [f32], written: &[u32]) {
    let recent = &written[written.len().saturating_sub(REPEAT_SPAN)..];
    let distinct: HashSet<u32> = recent.iter().copied().collect();

    for token in distinct {
        let score = &mut scores[token as usize];
        *score -= score.abs() * (1.0 - REPEAT_PENALTY.recip());
    }
}

/// The likeliest comes first.
fn best_candidates(scores: Vec<f32>) -> Vec<Candidate> {
    let mut candidates: Vec<_> =
        (0..).zip(scores).map(|(token, score)| Candidate { token, score }).collect();

    if candidates.len() > TOP_K {
        candidates.select_nth_unstable_by(TOP_K, likeliest_first);
        candidates.truncate(TOP_K);
    }
    candidates.sort_by(likeliest_first);
    candidates
}

fn likeliest_first(left: &Candidate, right: &Candidate) -> Ordering {
    right.score.total_cmp(&left.score)
}

/// Draws from the candidates that make up the first `TOP_P` of the probability.
fn draw(candidates: &[Candidate], temperature: f32, random: &mut fastrand::Rng) -> u32 {
    let Some(likeliest) = candidates.first() else { return 0 };

    let temperature = temperature.max(f32::MIN_POSITIVE);
    let weights: Vec<f32> = candidates
        .iter()
        .map(|candidate| ((candidate.score - likeliest.score) / temperature).exp())
        .collect();

    let mut remaining = random.f32() * TOP_P * weights.iter().sum::<f32>();
    for (candidate, weight) in candidates.iter().zip(weights) {
        remaining -= weight;
        if remaining < 0.0 {
            return candidate.token;
        }
    }
    likeliest.token
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn tokens_drawn(written: &[u32], temperature: f32) -> BTreeSet<u32> {
        let mut random = fastrand::Rng::with_seed(1);
        let scores = vec![2.0, 5.0, 4.9, 1.0];
        (0..300).map(|_| next(scores.clone(), written, temperature, &mut random)).collect()
    }

    #[test]
    fn likely_tokens_are_drawn_and_the_tail_never() {
        assert_eq!(tokens_drawn(&[], 0.0), BTreeSet::from([1]));
        assert_eq!(tokens_drawn(&[], 1.0), BTreeSet::from([1, 2]));
    }

    #[test]
    fn a_recent_token_is_less_likely_unless_the_temperature_is_zero() {
        assert_eq!(tokens_drawn(&[1], 0.01), BTreeSet::from([2]));
        assert_eq!(tokens_drawn(&[1], 0.0), BTreeSet::from([1]));
    }
}
