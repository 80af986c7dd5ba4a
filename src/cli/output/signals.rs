//! Ctrl-C, SIGTERM and SIGHUP as requests to stop.

use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use crate::interrupt::Interrupt;
use crate::{Error, Result};

/// The exit status after Ctrl-C, by the shells' convention.
pub const INTERRUPTED_STATUS: u8 = 130;

/// Signals this close together are one request: `timeout` signals a process and then its group.
const SAME_REQUEST: Duration = Duration::from_millis(500);

static STOP: LazyLock<Interrupt> = LazyLock::new(Interrupt::default);

/// From now on a signal only sets [`stop_asked`], and a later second one ends the process. A signal that
/// was being ignored, as under `nohup`, still is.
pub fn catch_interrupts() -> Result<()> {
    match ctrlc::try_set_handler(on_signal) {
        // SIGINT is ignored, or is caught already.
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => {}
        Err(error) => return Err(Error::invalid(error)),
    }
    #[cfg(unix)]
    unix::catch_termination().map_err(Error::invalid)?;
    Ok(())
}

/// Whether a signal has been caught.
pub fn stop_asked() -> bool {
    STOP.is_raised()
}

/// Runs `work`, whose evaluations and searches fail with [`Error::Interrupted`] once a signal is caught.
pub fn interruptible<T>(work: impl FnOnce() -> T) -> T {
    STOP.watch(work)
}

fn on_signal() {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    if FIRST.get_or_init(Instant::now).elapsed() > SAME_REQUEST {
        std::process::exit(INTERRUPTED_STATUS.into());
    }
    STOP.raise();
}

#[cfg(unix)]
mod unix {
    use std::process::Command;

    use signal_hook::consts::{SIGHUP, SIGTERM};
    use signal_hook::iterator::Signals;

    /// ctrlc could catch these too, but only all or none of them.
    pub fn catch_termination() -> std::io::Result<()> {
        let mut signals = Signals::new([SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)))?;
        std::thread::Builder::new()
            .spawn(move || signals.forever().for_each(|_| super::on_signal()))
            .map(drop)
    }

    /// `sigaction` would tell, but has no safe binding.
    fn is_ignored(signal: i32) -> bool {
        ignored_on_linux().map_or_else(|| child_survives(signal), |ignored| ignored >> (signal - 1) & 1 == 1)
    }

    /// A bit for each signal, from 1.
    fn ignored_on_linux() -> Option<u128> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        u128::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?.trim(), 16).ok()
    }

    /// A child inherits the signals that are ignored.
    fn child_survives(signal: i32) -> bool {
        let child = Command::new("/bin/sh").args(["-c", &format!("kill -{signal} $$")]).output();
        child.is_ok_and(|child| child.status.success())
    }

    #[test]
    fn a_child_survives_only_an_ignored_signal() {
        assert_eq!(child_survives(SIGHUP), is_ignored(SIGHUP));
        assert!(!child_survives(SIGTERM));
        // Every process ignores this one by default.
        assert!(child_survives(signal_hook::consts::SIGWINCH));
    }
}
