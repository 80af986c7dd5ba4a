//! Everything that needs Burn: networks, masked PPO, run folders and export.

mod config;
mod export;
pub mod network;
pub mod ppo;
mod processor;
mod run;

pub use config::{ConfigBuilder, DealsConfig, PpoConfig, ReportConfig, TrainConfig};
pub use export::{Model, ModelInfo, Weights};
pub use network::{Batch, MoveScorer, Network, NetworkConfig, NetworkPolicy, Output};
pub use ppo::{Metrics, Trainer};
pub use processor::Processor;
pub use run::{Run, RunResult};
