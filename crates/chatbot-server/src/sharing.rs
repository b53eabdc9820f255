//! What the system is told, so that one user's large replies leave processors and memory to the rest.

use std::{panic::resume_unwind, thread};

/// Runs `work` on a thread of its own, since a thread cannot take its priority back.
pub(crate) fn at_low_priority<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let outcome = thread::scope(|scope| {
        let working = scope.spawn(|| {
            // Elsewhere, this would lower the whole process.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(19);
            work()
        });
        working.join()
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// glibc otherwise learns to keep freed blocks of up to 32 MiB, in each thread's own pool.
pub(crate) fn return_large_blocks_when_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "mallopt takes two numbers, and may be called at any time")]
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
