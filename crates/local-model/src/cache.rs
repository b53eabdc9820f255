//! The attention cache of one prompt. Unlike candle's own, it can be cut back to any token, which
//! lets a prompt reuse all that it shares with the last.

use crate::{attention::Head, error::Result};
use half::{
    f16,
    slice::{HalfBitsSliceExt, HalfFloatSliceExt},
};
use pulp::bytemuck::{cast_slice, try_cast_slice};

pub struct Cache {
    tokens: Vec<u32>,
    /// Each layer's heads.
    layers: Vec<Vec<Head>>,
    head_size: usize,
}

impl Cache {
    pub fn new(layers: usize, heads: usize, head_size: usize) -> Self {
        Self { tokens: Vec::new(), layers: vec![vec![Head::default(); heads]; layers], head_size }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Cuts it back to its first `count` tokens.
    pub fn keep_first(&mut self, count: usize) {
        self.tokens.truncate(count);

        let length = self.tokens.len() * self.head_size;
        for rows in self.all_rows() {
            rows.truncate(length);
        }
    }

    /// `fill` adds the tokens' rows to the heads of each layer in turn. If it fails, nothing is added.
    pub fn extend_with(
        &mut self,
        tokens: &[u32],
        mut fill: impl FnMut(usize, &mut [Head]) -> Result<()>,
    ) -> Result<()> {
        let filled =
            self.layers.iter_mut().enumerate().try_for_each(|(index, heads)| fill(index, heads));
        match filled {
            Ok(()) => self.tokens.extend(tokens),
            Err(_) => self.keep_first(self.tokens.len()),
        }
        filled
    }

    /// Its numbers at half their precision. It is rounded likewise, so that it equals what is restored.
    pub fn round_and_save(&mut self) -> Vec<u8> {
        let mut saved = Vec::new();
        for rows in self.all_rows() {
            let mut halves = vec![f16::ZERO; rows.len()];
            halves.convert_from_f32_slice(rows);
            halves.convert_to_f32_slice(rows);
            saved.extend_from_slice(cast_slice(halves.reinterpret_cast()));
        }
        saved
    }

    /// Takes what was saved after these tokens, and says whether it has the right size.
    pub fn restore(&mut self, tokens: &[u32], saved: &[u8]) -> bool {
        let length = tokens.len() * self.head_size;
        let expected = length * self.all_rows().count();
        let bits = try_cast_slice::<u8, u16>(saved).ok().filter(|bits| bits.len() == expected);
        let Some(bits) = bits.filter(|_| length > 0) else { return false };

        for (rows, halves) in self.all_rows().zip(bits.reinterpret_cast::<f16>().chunks(length)) {
            rows.resize(length, 0.0);
            halves.convert_to_f32_slice(rows);
        }
        self.tokens = tokens.to_vec();
        true
    }

    fn all_rows(&mut self) -> impl Iterator<Item = &mut Vec<f32>> {
        self.layers.iter_mut().flatten().flat_map(|head| [&mut head.keys, &mut head.values])
    }
}

/// How many tokens the two have in common at their starts.
pub fn shared_length(one: &[u32], other: &[u32]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{attention, error::Error};

    fn add_token(cache: &mut Cache, token: u32, failing_layer: Option<usize>) -> Result<()> {
        cache.extend_with(&[token], |layer, heads| {
            if Some(layer) == failing_layer {
                return Err(Error::Stopped);
            }
            let row = [token as f32 / 3.0, layer as f32 + 0.1];
            attention::append(heads, &row, &[-row[0], row[1]], 2);
            Ok(())
        })
    }

    fn numbers(cache: &mut Cache) -> Vec<Vec<f32>> {
        cache.all_rows().map(|rows| rows.clone()).collect()
    }

    #[test]
    fn a_reading_that_is_stopped_between_layers_leaves_nothing() {
        let mut cache = Cache::new(3, 1, 2);
        add_token(&mut cache, 7, None).unwrap();
        let before = numbers(&mut cache);

        assert!(add_token(&mut cache, 8, Some(2)).is_err());

        assert_eq!(cache.tokens(), [7]);
        assert_eq!(numbers(&mut cache), before);
    }

    #[test]
    fn what_is_restored_equals_what_was_saved_and_a_cut_file_is_refused() {
        let (mut cache, mut later) = (Cache::new(2, 1, 2), Cache::new(2, 1, 2));
        for token in [4, 5] {
            add_token(&mut cache, token, None).unwrap();
        }
        let saved = cache.round_and_save();

        assert!(!later.restore(&[4, 5], &saved[..saved.len() - 2]));
        assert!(later.tokens().is_empty());
        assert!(later.restore(&[4, 5], &saved));
        assert_eq!(numbers(&mut later), numbers(&mut cache));
        assert_eq!(later.tokens(), [4, 5]);
    }
}
