//! Results to standard output, progress to standard error, and Ctrl-C.

mod signals;

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub use signals::{INTERRUPTED_STATUS, catch_interrupts, interruptible, stop_asked};

use crate::{Error, Result};

/// The length of a progress bar that shows a share of the work.
pub const BAR_LENGTH: f64 = 10_000.0;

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

/// Counts one more piece of work as done; fails with [`Error::Interrupted`] after Ctrl-C.
pub fn advance(bar: &ProgressBar) -> Result<()> {
    bar.inc(1);
    if stop_asked() { Err(Error::Interrupted) } else { Ok(()) }
}
