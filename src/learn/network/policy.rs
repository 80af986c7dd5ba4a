//! Playing by a network.

use std::sync::Arc;

use burn::tensor::Device;
use ndarray::{Array1, Array2, ArrayView2};

use super::{Batch, MASKED_LOGIT, Network, device_of, numbers};
use crate::agents::Policy;
use crate::env::TrainedOn;
use crate::error::ensure;
use crate::{Encoding, ObservationSpec, Result};

/// A network ready to play, as a [`Policy`].
#[derive(Clone, Debug)]
pub struct NetworkPolicy<N> {
    network: N,
    spec: ObservationSpec,
    device: Device,
    trained_on: Arc<TrainedOn>,
}

impl<N: Network> NetworkPolicy<N> {
    /// Wraps a network that reads observations of this layout, and has met these deals in training.
    pub fn new(network: &N, spec: ObservationSpec, trained_on: TrainedOn) -> Self {
        let network = network.valid();
        Self { device: device_of(&network), network, spec, trained_on: trained_on.into() }
    }

    /// The logits, [`MASKED_LOGIT`] where masked, and the values.
    pub fn predict(
        &self,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<(Array2<f32>, Array1<f32>)> {
        let batch = Batch::from_arrays(self.spec, observations, masks)?;
        let (scores, values) = self.network.forward(&batch, &self.device).read(&batch)?;
        Ok((by_action(&batch, scores), values.into()))
    }
}

/// From the legal moves' logits to a row for each position.
fn by_action(batch: &Batch, scores: Vec<f32>) -> Array2<f32> {
    let mut logits = Array2::from_elem((batch.positions(), batch.spec().actions), MASKED_LOGIT);
    for ((&row, &action), score) in batch.owners().iter().zip(batch.actions()).zip(scores) {
        logits[[row as usize, action.into()]] = score;
    }
    logits
}

impl<N: Network> Policy for NetworkPolicy<N> {
    fn encoding(&self) -> Encoding {
        self.spec.encoding()
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        let batch = Batch::from_arrays(self.spec, observations, masks)?;
        let (scores, moves) = (numbers(self.network.logits(&batch, &self.device))?, batch.actions().len());
        ensure!(scores.len() == moves, "the network gave {} logits for {moves} legal moves", scores.len());
        Ok(by_action(&batch, scores))
    }

    fn assess(
        &self,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<(Array2<f32>, Option<Array1<f32>>)> {
        self.predict(observations, masks).map(|(logits, values)| (logits, Some(values)))
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        Some(&self.trained_on)
    }
}
