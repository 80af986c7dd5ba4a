//! Playing by anything that scores actions, such as a network.

use ndarray::{Array1, Array2, ArrayView2};

use super::{Agent, Seat};
use crate::env::TrainedOn;
use crate::error::ensure;
use crate::{Action, Encoding, Random, Result, Solitaire};

/// A batch of this many positions fits a core's cache.
pub const DEFAULT_BATCH_SIZE: usize = 128;

/// Scores the actions of a batch of observations.
pub trait Policy: Sync {
    /// The encoding that it reads.
    fn encoding(&self) -> Encoding;

    /// A logit for each row and action. Those of masked actions are ignored.
    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>>;

    /// The logits and, if the policy has them, the value of each row.
    fn assess(
        &self,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<(Array2<f32>, Option<Array1<f32>>)> {
        Ok((self.logits(observations, masks)?, None))
    }

    /// The deals that it was trained on, if that is known. An evaluation counts those that it plays.
    fn trained_on(&self) -> Option<&TrainedOn> {
        None
    }
}

/// The agent that plays by a [`Policy`]: its most probable action that does not repeat a position.
#[derive(Clone, Debug)]
pub struct PolicyAgent<P> {
    /// The policy.
    pub policy: P,
    /// Draw the action from the policy's distribution instead.
    pub sample: bool,
    /// Let it return to an earlier position.
    pub allow_repeats: bool,
    /// The most observations in one call to the policy.
    pub batch_size: usize,
}

impl<P> PolicyAgent<P> {
    /// The agent with the default way of choosing.
    pub fn new(policy: P) -> Self {
        Self { policy, sample: false, allow_repeats: false, batch_size: DEFAULT_BATCH_SIZE }
    }
}

impl<G: Solitaire, P: Policy> Agent<G> for PolicyAgent<P> {
    type Memory = ();

    fn act(&self, seats: &mut [Seat<G>]) -> Result<Vec<Action>> {
        let encoder = G::encoder(self.policy.encoding())?;
        let mut observations = Array2::zeros((seats.len(), encoder.spec.size()));
        let mut masks = Array2::zeros((seats.len(), G::ACTIONS));
        for ((seat, observation), mask) in seats.iter().zip(observations.rows_mut()).zip(masks.rows_mut()) {
            seat.write_observation(&encoder, observation.into_slice().expect("a row is contiguous"));
            seat.allowed().write_mask(mask.into_slice().expect("a row is contiguous"));
        }
        let logits = self.policy.logits(observations.view(), masks.view())?;
        ensure!(
            logits.dim() == masks.dim(),
            "the policy gave logits of shape {:?}, not {:?}",
            logits.dim(),
            masks.dim()
        );

        let choose = |(seat, logits): (&mut Seat<G>, ndarray::ArrayView1<f32>)| {
            let scored = seat.allowed().iter().map(|action| (action, logits[action]));
            ensure!(
                scored.clone().all(|(_, logit)| !logit.is_nan()),
                "the policy gave NaN for a legal action"
            );
            let best = scored.clone().reduce(|best, next| if next.1 > best.1 { next } else { best });
            let (best, _) = best.expect("a game in play allows an action");
            Ok(if self.sample { sample_softmax(scored, &mut seat.random).0 } else { best })
        };
        seats.iter_mut().zip(logits.rows()).map(choose).collect()
    }

    fn skips_repeats(&self) -> bool {
        !self.allow_repeats
    }

    fn batch_size(&self) -> usize {
        self.batch_size
    }

    fn policy(&self) -> Option<&dyn Policy> {
        Some(&self.policy)
    }
}

/// Draws from the softmax of at least one scored action; returns the action and its log-probability.
#[inline]
pub fn sample_softmax(
    scored: impl Iterator<Item = (Action, f32)> + Clone,
    random: &mut Random,
) -> (Action, f32) {
    let highest = scored.clone().map(|(_, logit)| logit).fold(f32::MIN, f32::max);
    let mut cumulative = arrayvec::ArrayVec::<_, 64>::new();
    let mut total = 0.0;
    for (action, logit) in scored {
        let shifted = (logit - highest).min(0.0);
        total += shifted.exp();
        cumulative.push((total, action, shifted));
    }
    let target = random.fraction() * total;
    let passed = cumulative.iter().filter(|(reached, ..)| *reached <= target).count();
    let (_, action, shifted) = cumulative[passed.min(cumulative.len() - 1)];
    (action, shifted - total.ln())
}
