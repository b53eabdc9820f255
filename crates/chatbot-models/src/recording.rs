//! Speech that is to be turned into text.

const SAMPLES_PER_SECOND: u32 = 16_000;

#[derive(Clone)]
pub struct Recording {
    /// `audio/` and the usual ending of such a file, as in `audio/wav`.
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl Recording {
    /// `samples` are of one channel at 16 kHz, each a little-endian `i16`. Every server reads them as WAV.
    pub fn of_samples(samples: &[u8]) -> Self {
        let length = u32::try_from(samples.len()).unwrap_or(u32::MAX);
        let [plain, channels, sample_bytes, sample_bits] = [1_u16, 1, 2, 16].map(u16::to_le_bytes);
        let wav: [&[u8]; 13] = [
            b"RIFF",
            &length.saturating_add(36).to_le_bytes(),
            b"WAVEfmt ",
            &16_u32.to_le_bytes(),
            &plain,
            &channels,
            &SAMPLES_PER_SECOND.to_le_bytes(),
            &(2 * SAMPLES_PER_SECOND).to_le_bytes(),
            &sample_bytes,
            &sample_bits,
            b"data",
            &length.to_le_bytes(),
            samples,
        ];
        Self { media_type: "audio/wav".to_owned(), bytes: wav.concat() }
    }

    /// One second of it, with which a provider can be tried.
    pub fn silence() -> Self {
        Self::of_samples(&[0; 2 * SAMPLES_PER_SECOND as usize])
    }
}
