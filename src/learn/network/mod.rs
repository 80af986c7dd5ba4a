//! The trait that a network implements, the built-in networks, and what helps to write one.

mod any;
mod batch;
mod card_graph;
mod move_scorer;
pub mod onnx;
mod ops;
mod policy;
mod processor;
mod registry;

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};

pub use any::AnyNetwork;
pub use batch::Batch;
pub(super) use batch::check_inputs;
use burn::module::{Module, ModuleVisitor, Param};
use burn::nn::{Initializer, LinearConfig};
use burn::tensor::{Device, Tensor};
pub use card_graph::{CardGraph, CardGraphInputs, CardGraphSizes};
pub use move_scorer::{MoveScorer, MoveScorerSizes};
pub use ops::{RowLists, TableLayout, sum_rows};
pub use policy::NetworkPolicy;
pub use processor::Processor;
pub use registry::{NetworkConfig, register};

pub use crate::agents::MASKED_LOGIT;
use crate::error::ensure;
use crate::{Error, Result};

/// What a network makes of a [`Batch`].
pub struct Output {
    /// A logit for each legal move, in the order of [`Batch::actions`].
    pub logits: Tensor<1>,
    /// The expected return of each position.
    pub values: Tensor<1>,
}

/// A Burn module that the trainer can train. Once it is [registered](register), the command can
/// train, evaluate and export it too; `examples/custom_network.rs` shows all of that.
pub trait Network: Module + Sync + 'static {
    /// Scores the legal moves and the positions of a batch. The module is on `device`.
    fn forward(&self, batch: &Batch, device: &Device) -> Output;

    /// The logits of [`Network::forward`], for play that needs no value. A network may skip the rest.
    fn logits(&self, batch: &Batch, device: &Device) -> Tensor<1> {
        self.forward(batch, device).logits
    }

    /// What a model file says of this network: its `name`, and the sizes that build it again.
    fn architecture(&self) -> serde_json::Value;

    /// Adds the same computation to an ONNX graph. By default a network has no ONNX form.
    fn onnx(&self, _graph: &onnx::Graph) -> Option<onnx::Output> {
        None
    }

    /// Roughly how many numbers a position takes in the widest layer. That decides how many
    /// positions the trainer puts through the network at once.
    fn widest_layer(&self) -> usize {
        64
    }
}

/// Builds a module whose first weights depend only on `seed`.
pub fn seeded<M: Module>(seed: u64, device: &Device, build: impl FnOnce(&Device) -> M) -> M {
    let Ok(module) = try_seeded(seed, device, |device| Ok::<_, Infallible>(build(device)));
    module
}

/// [`seeded`] for a module that may fail to build.
pub fn try_seeded<M: Module, E>(
    seed: u64,
    device: &Device,
    build: impl FnOnce(&Device) -> Result<M, E>,
) -> Result<M, E> {
    struct Draw;
    impl ModuleVisitor for Draw {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            param.val();
        }
    }
    holding_generator(|| {
        device.seed(seed);
        build(device).inspect(|module| module.visit(&mut Draw))
    })
}

/// Keeps other threads from building a network meanwhile. Burn draws each parameter on its first use, from
/// one generator for the whole process, so they would take numbers that a seed has fixed.
fn holding_generator<T>(build: impl FnOnce() -> T) -> T {
    static GENERATOR: Mutex<()> = Mutex::new(());
    thread_local!(static IS_HELD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            IS_HELD.set(false);
        }
    }
    let _held =
        (!IS_HELD.replace(true)).then(|| (GENERATOR.lock().unwrap_or_else(PoisonError::into_inner), Release));
    build()
}

/// Refuses a size of a built-in network that is out of range.
fn check_size(key: &str, size: usize, most: usize) -> Result<()> {
    ensure!((1..=most).contains(&size), "network.{key} must be from 1 to {most}, not {size}");
    Ok(())
}

/// A linear layer that scales an input of unit variance by about `gain`.
fn layer(inputs: usize, outputs: usize, gain: f64) -> LinearConfig {
    LinearConfig::new(inputs, outputs)
        .with_initializer(Initializer::Normal { mean: 0.0, std: gain / (inputs as f64).sqrt() })
}

/// The device that a module is on.
pub(super) fn device_of(module: &impl Module) -> Device {
    module.devices().first().cloned().unwrap_or_else(Device::flex)
}

/// A tensor's numbers, row after row.
pub(super) fn numbers<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_into_vec_as().map_err(Error::invalid)
}

impl Output {
    /// The logits and the values as plain numbers, checked against the batch's size.
    pub(super) fn read(&self, batch: &Batch) -> Result<(Vec<f32>, Vec<f32>)> {
        let (logits, values) = (numbers(self.logits.clone())?, numbers(self.values.clone())?);
        ensure!(
            (logits.len(), values.len()) == (batch.actions().len(), batch.positions()),
            "the network gave {} logits and {} values for {} legal moves in {} positions",
            logits.len(),
            values.len(),
            batch.actions().len(),
            batch.positions()
        );
        Ok((logits, values))
    }
}
