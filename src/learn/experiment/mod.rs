//! Whole runs, sweeps over settings and seeds, and their comparison.

mod compare;
pub(crate) mod groups;
mod index;
mod intervals;
mod plan;
mod score;
mod sweep;
mod tables;
mod train;

pub use compare::{CompareOptions, GroupComparison, GroupDifference, GroupResult, compare};
pub use intervals::{Estimate, SeedResults};
pub use plan::{PlannedRun, RunOutcome, Sweep};
pub use sweep::{SweepEvent, SweepOptions, sweep};
pub use train::{TrainEvent, TrainOptions, TrainResult, default_folder, train};

use crate::Error;

/// Adds the place to any error but an interrupt, which callers must still recognise.
fn located(place: impl std::fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| if matches!(error, Error::Interrupted) { error } else { error.at(place) }
}
