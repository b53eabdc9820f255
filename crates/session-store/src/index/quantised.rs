//! Vectors as the FTS index stores them.

/// A vector with a signed byte for each number. It is a quarter of the size, and ranks alike.
pub(super) struct Quantised {
    /// What one unit of a byte stands for.
    pub scale: f32,
    pub bytes: Vec<u8>,
}

impl Quantised {
    pub fn of(vector: &[f32]) -> Self {
        let largest = vector.iter().map(|value| value.abs()).fold(f32::MIN_POSITIVE, f32::max);
        let scale = largest / 127.0;
        let bytes = vector.iter().map(|value| (value / scale).round() as i8 as u8).collect();
        Self { scale, bytes }
    }

    /// The other vector is borrowed from its row, since a search goes through all of them.
    pub fn cosine_with(&self, scale: f64, bytes: &[u8]) -> f64 {
        let pairs = bytes.iter().zip(&self.bytes);
        let product: i32 = pairs.map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8)).sum();
        f64::from(product) * f64::from(self.scale) * scale
    }
}
