//! Everything that needs Burn: networks, training, run folders and export.
//!
//! It is made of layers, and each uses only those above it.
//!
//! | Layer | What it holds |
//! | --- | --- |
//! | [`network`] | The [`Network`] trait, the built-in networks, the registry, and tensor helpers |
//! | [`Model`] | A network's weights and its description, on disk |
//! | [`OnnxPolicy`] | Any ONNX file, ready to play |
//! | [`open_agent`] | The agent that a name stands for |
//! | [`TrainConfig`] | The settings of a run, made by a [`ConfigBuilder`] |
//! | [`parts`] | What algorithms are made of: rollouts, advantages, minibatches, gradients |
//! | [`Run`] | A run folder, which trains, logs and saves any [`Algorithm`] |
//! | [`Trainer`], [`Imitation`] | The two built-in algorithms: PPO, and learning from a teacher |
//! | [`experiment`] | Whole runs, sweeps over settings and seeds, and their comparison |
//!
//! This trains with PPO. `examples/train.rs` spells the same loop out, so that any stage can be changed.
//!
//! ```
//! use solitaire_gym::Tournament;
//! use solitaire_gym::learn::{ConfigBuilder, Processor, Trainer};
//!
//! let config = ConfigBuilder::game("tournament").set("steps", "20_000").build()?;
//! let mut trainer = Trainer::<Tournament, _>::new(&config, 2, &Processor::Cpu.device()?)?;
//! while !trainer.is_finished() {
//!     trainer.collect()?;
//!     println!("{:?}", trainer.update()?.win_rate);
//! }
//! let onnx: Vec<u8> = trainer.model()?.to_onnx()?;
//! # Ok::<(), solitaire_gym::Error>(())
//! ```

mod agent;
mod algorithms;
mod config;
pub mod experiment;
mod model;
pub mod network;
pub mod parts;
mod run;
mod runtime;

pub use agent::{AgentName, AgentOptions, NamedAgent, open_agent, own_settings};
pub use algorithms::{Imitation, Trainer};
pub use config::{ConfigBuilder, DealsConfig, ImitationConfig, PpoConfig, ReportConfig, TrainConfig};
pub use model::{Model, ModelInfo, Weights};
pub use network::{AnyNetwork, Batch, MoveScorer, Network, NetworkConfig, NetworkPolicy, Output, Processor};
pub use parts::{Learner, Metrics};
pub(crate) use run::Status;
pub use run::{Algorithm, Choice, Divergence, Run, RunResult};
pub use runtime::{OnnxInfo, OnnxPolicy};
