//! Results to standard output, progress to standard error, and Ctrl-C.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The exit status after Ctrl-C, by the shells' convention.
pub const INTERRUPTED_STATUS: u8 = 130;

static STOP_ASKED: AtomicBool = AtomicBool::new(false);

/// Prints a line of results. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl Display) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").map_err(Error::file(Path::new("standard output")))
}

/// Prints a line to standard error; work goes on if nobody reads that.
pub fn note(line: impl Display) {
    writeln!(std::io::stderr(), "{line}").ok();
}

/// A bar that shows the time left, and only on a terminal.
pub fn progress_bar(length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:20} {percent:>3}% {eta:>3} left  {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// From now on Ctrl-C only sets [`stop_asked`]; a second one ends the process.
pub fn catch_interrupts() -> Result<()> {
    let handler = || {
        if STOP_ASKED.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED_STATUS.into());
        }
    };
    ctrlc::set_handler(handler).map_err(Error::invalid)
}

/// Counts one more piece of work as done; fails with [`Error::Interrupted`] after Ctrl-C.
pub fn advance(bar: &ProgressBar) -> Result<()> {
    bar.inc(1);
    if stop_asked() { Err(Error::Interrupted) } else { Ok(()) }
}

pub fn stop_asked() -> bool {
    STOP_ASKED.load(Ordering::Relaxed)
}
