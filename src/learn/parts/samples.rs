//! Positions to learn from, and their division among minibatches and threads.

use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::learn::Batch;
use crate::{ObservationSpec, Random};

/// In thinning, this share of the mean importance is added to each position's, which bounds the weights.
const IMPORTANCE_FLOOR: f32 = 0.2;
/// The chances are scaled to give the wanted share of about this many of the positions.
const THINNING_SAMPLE: usize = 2048;

/// Positions, each with a row `S` of whatever a loss needs to know about it.
#[derive(Clone, Debug)]
pub struct Samples<S> {
    /// One for each thread, which learns from it while its cache still has it.
    pub shards: Vec<Shard<S>>,
}

/// One thread's share of some [`Samples`].
#[derive(Clone, Debug)]
pub struct Shard<S> {
    /// The positions.
    pub positions: Batch,
    /// A row for each position.
    pub rows: Vec<S>,
    /// By position: what its loss is multiplied by, where 0 leaves it out. While this is empty, all have 1.
    pub weights: Vec<f32>,
    /// The network's own games that ended here, for the logs.
    pub games: Vec<FinishedGame>,
}

/// How a training game went.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FinishedGame {
    /// The sum of its rewards.
    pub total_reward: f32,
    /// Its number of actions.
    pub length: u32,
    /// Whether it was won.
    pub won: bool,
}

impl<S> Shard<S> {
    /// A shard with no position yet.
    pub fn new(spec: ObservationSpec) -> Self {
        Self { positions: Batch::new(spec), rows: Vec::new(), weights: Vec::new(), games: Vec::new() }
    }

    /// The indices of the positions that have a weight, dealt at random into `count` nearly equal shares.
    pub(super) fn shares(&self, count: usize, random: &mut Random) -> Vec<Vec<usize>> {
        let kept: Vec<usize> =
            (0..self.rows.len()).filter(|&index| self.weights.get(index) != Some(&0.0)).collect();
        let mut parts: Vec<usize> = (0..count).cycle().take(kept.len()).collect();
        random.shuffle(&mut parts);
        // Each share is in the order of memory, which is quicker to read and gives the same gradient.
        let mut shares = vec![Vec::new(); count];
        kept.into_iter().zip(parts).for_each(|(index, part)| shares[part].push(index));
        shares
    }
}

impl<S> Samples<S> {
    /// The number of positions.
    pub fn count(&self) -> usize {
        self.shards.iter().map(|shard| shard.rows.len()).sum()
    }

    /// Every position's row.
    pub fn rows(&self) -> impl Iterator<Item = &S> {
        self.shards.iter().flat_map(|shard| &shard.rows)
    }

    /// Every position's row, to change.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut S> {
        self.shards.iter_mut().flat_map(|shard| &mut shard.rows)
    }

    /// Each row's chance to be kept, which grows with its importance, so that about `share` of all are.
    pub(super) fn chances<F: Fn(&S) -> f32>(
        &self,
        share: f32,
        importance: F,
    ) -> impl Fn(&S) -> f32 + use<S, F> {
        // An odd stride meets every environment, whose number is usually even.
        let sample: Vec<f32> =
            self.rows().step_by((self.count() / THINNING_SAMPLE) | 1).map(&importance).collect();
        let count = sample.len() as f32;
        let floor = (sample.iter().sum::<f32>() / count * IMPORTANCE_FLOOR).max(1e-12);
        let chance = move |importance: f32, scale: f32| (scale * (importance + floor)).min(1.0);
        // Chances stop at 1, so the scale that gives the share is found by a few corrections.
        let mut scale = share * IMPORTANCE_FLOOR / floor;
        for _ in 0..8 {
            scale *= share * count / sample.iter().map(|&importance| chance(importance, scale)).sum::<f32>();
        }
        move |row| chance(importance(row), scale)
    }
}

/// The positions of one optimiser step.
pub struct Minibatch<'a, S> {
    /// Each shard, with the indices of its positions that belong here.
    pub(super) shares: Vec<(&'a Shard<S>, Vec<usize>)>,
}

impl<S> Minibatch<'_, S> {
    /// The number of positions.
    pub fn count(&self) -> usize {
        self.shares.iter().map(|(_, indices)| indices.len()).sum()
    }
}

/// The part of a minibatch that goes through the network at once. A loss is a function of this.
pub struct Chunk<'a, S> {
    /// The positions.
    pub positions: Batch,
    /// A row for each position.
    pub rows: Vec<&'a S>,
    /// Where the network is, with gradients tracked.
    pub device: Device,
}

impl<'a, S> Chunk<'a, S> {
    pub(super) fn new(shard: &'a Shard<S>, indices: &[usize], device: &Device) -> Self {
        let mut positions = Batch::new(*shard.positions.spec());
        positions
            .reserve(indices.len(), indices.iter().map(|&index| shard.positions.moves_of(index).len()).sum());
        indices.iter().for_each(|&index| positions.push_from(&shard.positions, index));
        Self {
            positions,
            rows: indices.iter().map(|&index| &shard.rows[index]).collect(),
            device: device.clone(),
        }
    }

    /// One number of each row, as a tensor.
    pub fn column(&self, number: impl Fn(&S) -> f32) -> Tensor<1> {
        Tensor::from_floats(
            self.rows.iter().map(|row| number(row)).collect::<Vec<_>>().as_slice(),
            &self.device,
        )
    }
}
