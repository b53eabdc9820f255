//! Choosing the next token.

const TOP_K: usize = 40;
const TOP_P: f32 = 0.9;
/// Small models fall into loops, so tokens among the last few are made less likely.
const REPEAT_PENALTY: f32 = 1.1;
const REPEAT_SPAN: usize = 64;

/// At a temperature of 0 it is plainly the likeliest.
pub fn next(
    mut scores: Vec<f32>,
    written: &[u32],
    temperature: f32,
    random: &mut fastrand::Rng,
) -> u32 {
    if temperature > 0.0 {
        for &token in std::collections::HashSet::<&u32>::from_iter(
            &written[written.len().saturating_sub(REPEAT_SPAN)..],
        ) {
            scores[token as usize] -= scores[token as usize].abs() * (1.0 - REPEAT_PENALTY.recip());
        }
    }
    let mut best: Vec<(u32, f32)> = (0..).zip(scores).collect();
    let by_score = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1);
    if best.len() > TOP_K {
        best.select_nth_unstable_by(TOP_K, by_score);
        best.truncate(TOP_K);
    }
    best.sort_by(by_score);
    let Some(&(likeliest, top)) = best.first() else { return 0 };
    let weights: Vec<f32> = best
        .iter()
        .map(|(_, score)| ((score - top) / temperature.max(f32::MIN_POSITIVE)).exp())
        .collect();
    let mut left = random.f32() * TOP_P * weights.iter().sum::<f32>();
    let drawn = best.iter().zip(weights).find(|(_, weight)| {
        left -= weight;
        left < 0.0
    });
    drawn.map_or(likeliest, |((token, _), _)| *token)
}

#[cfg(test)]
mod tests {
    #[test]
    fn likely_tokens_are_drawn_and_the_tail_never() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut drawn = |temperature| {
            std::collections::BTreeSet::from_iter(
                (0..300)
                    .map(|_| super::next(vec![2.0, 5.0, 4.9, 1.0], &[], temperature, &mut random)),
            )
        };
        assert_eq!((drawn(0.0), drawn(1.0)), ([1].into(), [1, 2].into()));
    }
}
