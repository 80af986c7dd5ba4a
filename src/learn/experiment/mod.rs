//! Whole runs, sweeps over settings and seeds, and their comparison.

mod train;

pub use train::{TrainEvent, TrainOptions, TrainResult, default_folder, train};
