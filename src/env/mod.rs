//! Single and batched environments.

mod batch;
pub mod bench;
mod config;
mod dealer;
mod episode;
mod row;
mod single;
mod trained_on;
mod transitions;

pub use batch::{Autoreset, BatchEnv, OnIllegal};
pub use config::{EnvConfig, MAX_STEPS_LIMIT, Reward};
pub use dealer::{Deals, Start};
pub use episode::{Episode, Step};
pub use single::Env;
pub use trained_on::TrainedOn;
pub use transitions::{Transitions, TransitionsMut};
