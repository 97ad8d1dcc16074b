//! A user's request to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::output::INTERRUPTED;

/// A flag that Ctrl-C or SIGTERM sets. A second of either ends the process at once.
///
/// SIGUSR1 only ever sets the flag. With it a parent passes on a signal that this process may have had too.
#[cfg(unix)]
pub fn stop_flag() -> anyhow::Result<Arc<AtomicBool>> {
    use std::sync::atomic::AtomicU64;
    use std::time::Instant;

    use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};

    /// Signals this close together are one request: `timeout` signals both its command and that command's group.
    const SAME_REQUEST_MILLISECONDS: u64 = 20;

    let stop = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGUSR1, Arc::clone(&stop))?;
    let began = Instant::now();
    let first_signal = Arc::new(AtomicU64::new(u64::MAX));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
        let first_signal = Arc::clone(&first_signal);
        let exit_if_second = move || {
            let now = began.elapsed().as_millis() as u64;
            let first = first_signal.fetch_min(now, Ordering::Relaxed);
            if now.saturating_sub(first) > SAME_REQUEST_MILLISECONDS {
                signal_hook::low_level::exit(INTERRUPTED.into());
            }
        };
        // SAFETY: reading the clock, an atomic operation and `_exit` are all allowed in a signal handler.
        unsafe { signal_hook::low_level::register(signal, exit_if_second) }?;
    }
    Ok(stop)
}

/// A flag that Ctrl-C sets. A second one ends the process at once.
#[cfg(windows)]
pub fn stop_flag() -> anyhow::Result<Arc<AtomicBool>> {
    static STOP: std::sync::LazyLock<Arc<AtomicBool>> = std::sync::LazyLock::new(Arc::default);
    let installed = ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
    match installed {
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => Ok(Arc::clone(&STOP)),
        Err(error) => Err(error.into()),
    }
}
