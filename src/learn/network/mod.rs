//! The trait that a network implements, and the built-in network.

mod batch;
mod move_scorer;
mod row_products;
mod row_sums;
mod table;

pub use batch::Batch;
pub use move_scorer::{MoveScorer, NetworkConfig};
pub use row_sums::{RowLists, sum_rows};
pub use table::TableLayout;

use std::sync::{Mutex, PoisonError};

use burn::module::{Module, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor};
use ndarray::{Array1, Array2, ArrayView2};

use crate::agents::Policy;
use crate::error::ensure;
use crate::{ActionSet, Encoding, Error, ObservationSpec, Result};

/// The logit that stands for a masked action. Unlike negative infinity, it keeps entropies finite.
pub const MASKED_LOGIT: f32 = -1e9;

/// What a network makes of a [`Batch`].
pub struct Output {
    /// A logit for each legal move, in the order of [`Batch::actions`].
    pub logits: Tensor<1>,
    /// The expected return of each position.
    pub values: Tensor<1>,
}

/// A Burn module that the trainer can train.
pub trait Network: Module + Sync + 'static {
    /// Scores the legal moves and the positions of a batch. The module is on `device`.
    fn forward(&self, batch: &Batch, device: &Device) -> Output;

    /// What a model file says of this network: its `name`, and whatever is needed to build it again.
    fn architecture(&self) -> serde_json::Value;
}

/// Builds a module whose first weights depend only on `seed`.
pub fn seeded<M: Module>(seed: u64, device: &Device, build: impl FnOnce(&Device) -> M) -> M {
    // Burn draws each parameter on its first use, from one generator for the whole process.
    static GENERATOR: Mutex<()> = Mutex::new(());
    struct Draw;
    impl ModuleVisitor for Draw {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            param.val();
        }
    }
    let _generator = GENERATOR.lock().unwrap_or_else(PoisonError::into_inner);
    device.seed(seed);
    let module = build(device);
    module.visit(&mut Draw);
    module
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

/// A network ready to play, as a [`Policy`].
#[derive(Clone, Debug)]
pub struct NetworkPolicy<N> {
    network: N,
    encoding: Encoding,
    spec: ObservationSpec,
    device: Device,
}

impl<N: Network> NetworkPolicy<N> {
    /// Wraps a network that reads this encoding of the game `G`.
    pub fn new<G: crate::Encode>(network: &N, encoding: Encoding) -> Self {
        let network = network.valid();
        let device = network.devices().first().cloned().unwrap_or_else(Device::flex);
        Self { network, encoding, spec: G::spec(encoding), device }
    }

    /// The logits, [`MASKED_LOGIT`] where masked, and the values.
    pub fn predict(
        &self,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<(Array2<f32>, Array1<f32>)> {
        let (rows, size, actions) = (masks.nrows(), self.spec.size(), self.spec.actions);
        ensure!(
            rows > 0 && observations.dim() == (rows, size) && masks.ncols() == actions,
            "{} needs rows of {size} bytes and masks of {actions}, not shapes {:?} and {:?}",
            self.spec.name,
            observations.dim(),
            masks.dim()
        );
        let (observations, masks) = (observations.as_standard_layout(), masks.as_standard_layout());
        let mut batch = Batch::new(self.spec);
        for (observation, mask) in observations.rows().into_iter().zip(masks.rows()) {
            let legal = ActionSet::from_mask(mask.to_slice().expect("a row is contiguous"));
            ensure!(!legal.is_empty(), "a mask has no legal action");
            batch.push(observation.to_slice().expect("a row is contiguous"), legal);
        }
        let (scores, values) = self.network.forward(&batch, &self.device).read(&batch)?;
        let mut logits = Array2::from_elem((rows, actions), MASKED_LOGIT);
        for ((&row, &action), score) in batch.owners().iter().zip(batch.actions()).zip(scores) {
            logits[[row as usize, action.into()]] = score;
        }
        Ok((logits, values.into()))
    }
}

impl<N: Network> Policy for NetworkPolicy<N> {
    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(self.predict(observations, masks)?.0)
    }
}
