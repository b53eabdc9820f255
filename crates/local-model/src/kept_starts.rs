//! The attention caches of prompts' fixed starts, kept on disk from run to run. They hold nothing that
//! was said in a chat, so there is nothing in them to erase. Each can be made again, so a failure here
//! costs only time.

use crate::{cache::Cache, locate};
use chatbot_env::files;
use pulp::bytemuck::cast_slice;
use sha2::{Digest, Sha256};
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

/// For each model. Those that were used longest ago give way.
const MOST_FILES: usize = 8;
/// Raise it when the same tokens give other numbers, or these are saved in another way.
const LAYOUT: u8 = 1;

pub struct KeptStarts {
    folder: PathBuf,
}

impl KeptStarts {
    pub fn of_model(file: &Path) -> Self {
        Self { folder: locate::derived_path(file, "starts") }
    }

    /// Says whether the cache now holds these tokens.
    pub fn restore(&self, tokens: &[u32], cache: &mut Cache) -> bool {
        let path = self.path_of(tokens);
        let is_restored = fs::read(&path).is_ok_and(|saved| cache.restore(tokens, &saved));
        if is_restored {
            let _ = File::options()
                .write(true)
                .open(&path)
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        is_restored
    }

    pub fn keep(&self, cache: &mut Cache) {
        let saved = cache.round_and_save();
        let written =
            files::replace_with(&self.path_of(cache.tokens()), |file| file.write_all(&saved));

        if let Err(error) = written.and_then(|()| self.remove_surplus()) {
            tracing::debug!("the start of the prompt is not kept for later runs: {error}");
        }
    }

    fn path_of(&self, tokens: &[u32]) -> PathBuf {
        let digest =
            Sha256::new().chain_update([LAYOUT]).chain_update(cast_slice(tokens)).finalize();
        self.folder.join(session_core::text::hex(&digest[..16]))
    }

    fn remove_surplus(&self) -> io::Result<()> {
        files::remove_abandoned(&self.folder)?;

        let mut kept = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            kept.push((entry.metadata()?.modified()?, entry.path()));
        }
        kept.sort();
        kept.iter().rev().skip(MOST_FILES).try_for_each(|(_, path)| fs::remove_file(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::attention;
    use std::time::Duration;

    fn cache_of(token: u32) -> Cache {
        let mut cache = Cache::new(1, 1, 2);
        let filled = cache.extend_with(&[token], |_, heads| {
            attention::append(heads, &[1.0, 2.0], &[3.0, 4.0], 2);
            Ok(())
        });
        filled.unwrap();
        cache
    }

    #[test]
    fn the_start_that_was_used_longest_ago_gives_way() {
        let home = testkit::Home::default();
        let starts = KeptStarts { folder: home.path("starts") };
        let is_kept = |token| starts.restore(&[token], &mut Cache::new(1, 1, 2));
        for token in 0..MOST_FILES as u32 {
            starts.keep(&mut cache_of(token));
            let file = File::options().write(true).open(starts.path_of(&[token])).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(token.into())).unwrap();
        }

        assert!(is_kept(0));
        starts.keep(&mut cache_of(99));

        assert_eq!([0, 1, 2, 99].map(is_kept), [true, false, true, true]);
    }
}
