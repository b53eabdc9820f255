//! The vector instructions that are used on this processor.

use pulp::Arch;
use std::sync::LazyLock;

/// `CHATBOT_NO_AVX512` shows how a processor with AVX2 alone would do.
#[cfg(target_arch = "x86_64")]
pub fn may_use_avx512() -> bool {
    static MAY: LazyLock<bool> = LazyLock::new(|| std::env::var_os("CHATBOT_NO_AVX512").is_none());
    *MAY
}

pub fn instructions() -> Arch {
    static BEST: LazyLock<Arch> = LazyLock::new(|| {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new().filter(|_| !may_use_avx512()) {
            return Arch::V3(avx2);
        }
        Arch::new()
    });
    *BEST
}
