//! The built-in algorithms, each a short file over the [parts](super::parts).

mod imitation;
mod ppo;
mod teacher;

pub use imitation::Imitation;
pub use ppo::Trainer;
