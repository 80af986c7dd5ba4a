//! Proximal policy optimisation over the legal moves only.

mod advantage;
mod gradients;
mod loss;
mod metrics;
mod trainer;
mod worker;

pub use advantage::{Experience, estimate_advantages};
pub use loss::{LossTotals, Objective};
pub use metrics::Metrics;
pub(super) use trainer::MIN_ENVS_PER_WORKER;
pub use trainer::Trainer;
