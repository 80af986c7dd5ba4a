//! Playing by anything that scores actions, such as a network.

use arrayvec::ArrayVec;
use ndarray::{Array1, Array2, ArrayView2};

use super::{Agent, Seat};
use crate::env::{Episode, TrainedOn};
use crate::error::ensure;
use crate::{Action, ActionSet, Encoding, Random, Result, Solitaire};

/// A batch of this many positions fits a core's cache.
pub const DEFAULT_BATCH_SIZE: usize = 128;

/// The logit that stands for a masked action. Unlike negative infinity, it keeps entropies finite.
pub const MASKED_LOGIT: f32 = -1e9;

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
        // Where one action is allowed, the policy is not asked.
        let choosing: Vec<_> = seats.iter().filter(|seat| seat.allowed().len() > 1).collect();
        let (observations, masks) =
            views(&self.policy, choosing.iter().map(|seat| (seat.episode(), seat.allowed())))?;
        let logits = match choosing.is_empty() {
            true => Array2::zeros(masks.dim()),
            false => self.policy.logits(observations.view(), masks.view())?,
        };
        check_shape(&logits, &masks)?;

        let mut rows = logits.rows().into_iter();
        let choose = |seat: &mut Seat<G>| {
            let logits = (seat.allowed().len() > 1).then(|| rows.next()).flatten();
            seat.network_positions += u64::from(logits.is_some());
            let scored = seat.allowed().iter().map(|action| (action, logits.map_or(0.0, |row| row[action])));
            check_numbers(scored.clone().map(|(_, logit)| logit))?;
            let best = scored.clone().reduce(|best, next| if next.1 > best.1 { next } else { best });
            let (best, _) = best.expect("a game in play allows an action");
            Ok(if self.sample { sample_softmax(scored, &mut seat.random).0 } else { best })
        };
        seats.iter_mut().map(choose).collect()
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

/// What a policy reads: an observation for each episode, and a mask of the actions that come with it.
fn views<'a, G: Solitaire>(
    policy: &(impl Policy + ?Sized),
    episodes: impl ExactSizeIterator<Item = (&'a Episode<G>, ActionSet)>,
) -> Result<(Array2<u8>, Array2<i8>)> {
    let encoder = G::encoder(policy.encoding())?;
    let mut observations = Array2::zeros((episodes.len(), encoder.spec.size()));
    let mut masks = Array2::zeros((episodes.len(), G::ACTIONS));
    for (((episode, actions), observation), mask) in
        episodes.zip(observations.rows_mut()).zip(masks.rows_mut())
    {
        episode.write_observation(&encoder, observation.into_slice().expect("a row is contiguous"));
        actions.write_mask(mask.into_slice().expect("a row is contiguous"));
    }
    Ok((observations, masks))
}

fn check_shape(logits: &Array2<f32>, masks: &Array2<i8>) -> Result<()> {
    ensure!(
        logits.dim() == masks.dim(),
        "the policy gave logits of shape {:?}, not {:?}",
        logits.dim(),
        masks.dim()
    );
    Ok(())
}

fn check_numbers(mut legal_logits: impl Iterator<Item = f32>) -> Result<()> {
    ensure!(legal_logits.all(|logit| !logit.is_nan()), NotFinite, "the policy gave NaN for a legal action");
    Ok(())
}

/// What a policy thinks of a position.
#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    /// The probability of each legal action, lowest action first.
    pub probabilities: Vec<f32>,
    /// The value of the position, if the policy has one.
    pub value: Option<f32>,
}

/// A policy's opinion of each of some games in play, from one call to it.
pub fn assess_episodes<'a, G: Solitaire>(
    policy: &dyn Policy,
    episodes: impl ExactSizeIterator<Item = &'a Episode<G>> + Clone,
) -> Result<Vec<Opinion>> {
    let (observations, masks) =
        views(policy, episodes.clone().map(|episode| (episode, episode.legal_actions())))?;
    let (logits, values) = policy.assess(observations.view(), masks.view())?;
    check_shape(&logits, &masks)?;
    if let Some(values) = &values {
        ensure!(
            values.len() == masks.nrows(),
            "the policy gave {} values for {} positions",
            values.len(),
            masks.nrows()
        );
    }
    let opinion = |(row, episode): (usize, &Episode<G>)| {
        let logits = episode.legal_actions().iter().map(|action| logits[[row, action]]);
        check_numbers(logits.clone())?;
        Ok(Opinion {
            probabilities: softmax(logits).to_vec(),
            value: values.as_ref().map(|values| values[row]),
        })
    };
    episodes.enumerate().map(opinion).collect()
}

#[inline]
fn softmax(logits: impl Iterator<Item = f32> + Clone) -> ArrayVec<f32, 64> {
    let highest = logits.clone().fold(f32::MIN, f32::max);
    let mut weights: ArrayVec<f32, 64> = logits.map(|logit| (logit - highest).min(0.0).exp()).collect();
    let scale = 1.0 / weights.iter().sum::<f32>();
    weights.iter_mut().for_each(|weight| *weight *= scale);
    weights
}

/// Draws from the softmax of at least one scored action; returns the action and its log-probability.
#[inline]
pub fn sample_softmax(
    mut scored: impl Iterator<Item = (Action, f32)> + Clone,
    random: &mut Random,
) -> (Action, f32) {
    let probabilities = softmax(scored.clone().map(|(_, logit)| logit));
    let (target, mut reached, mut choice) = (random.fraction(), 0.0, 0);
    // Rounding may leave the total below the target, so the choice is the last possible action up to it.
    for (index, &probability) in probabilities.iter().enumerate() {
        choice = if reached <= target && probability > 0.0 { index } else { choice };
        reached += probability;
    }
    (scored.nth(choice).expect("the choice is one of them").0, probabilities[choice].ln())
}
