//! How a [`Learner`] learns from a batch.

use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::{Device, Tensor};

use super::gradient::total;
use super::{Chunk, Gradient, Learner, Loss, Minibatch, Samples, Shard};
use crate::error::ensure;
use crate::learn::Network;
use crate::learn::network::numbers;
use crate::{Random, Result, Solitaire};

// The positions of a chunk, times the network's widest layer. This bounds memory, and on a CPU keeps
// the activations near the cache.
const CPU_CHUNK_UNITS: usize = 1 << 16;
const GPU_CHUNK_UNITS: usize = 1 << 19;

/// The settings of [`Learner::update`].
#[derive(Clone, Copy, Debug)]
pub struct UpdateConfig {
    /// Passes over the batch.
    pub epochs: usize,
    /// Optimiser steps in a pass.
    pub minibatches: usize,
    /// The optimiser's step size.
    pub learning_rate: f64,
    /// The limit on the norm of the whole gradient.
    pub max_gradient_norm: f64,
}

/// A figure's name, its sum, and the number of its terms.
type Total = (&'static str, f64, usize);

impl<G: Solitaire, N: Network> Learner<G, N> {
    /// Leaves only about `share` of the samples to learn from, which saves time where the network is costly.
    /// The more `importance` a position has, the likelier it stays. Its loss is then weighted by the
    /// inverse of that chance, so the expected gradient keeps its direction.
    pub fn thin<S: Send>(
        &mut self,
        samples: &mut Samples<S>,
        share: f64,
        importance: impl Fn(&S) -> f32 + Sync,
    ) -> Result<()> {
        if share >= 1.0 {
            return Ok(());
        }
        let (share, chance) = (share as f32, samples.chances(share as f32, importance));
        let mut shards = self.with_generators(&mut samples.shards);
        let thinned = self.on_threads(&mut shards, |(shard, random)| {
            let weight = |chance: f32| if random.fraction() < chance { share / chance } else { 0.0 };
            shard.weights = shard.rows.iter().map(&chance).map(weight).collect();
            Ok(())
        });
        thinned.map(drop)
    }

    /// One pass over the samples, in a new random order, as at most `count` minibatches of nearly equal size.
    pub fn minibatches<'a, S: Sync>(
        &mut self,
        samples: &'a Samples<S>,
        count: usize,
    ) -> Result<Vec<Minibatch<'a, S>>> {
        let mut shards = self.with_generators(&samples.shards);
        let dealt = self.on_threads(&mut shards, |(shard, random)| Ok(shard.shares(count, random)))?;
        let mut minibatches: Vec<_> = (0..count).map(|_| Minibatch { shares: Vec::new() }).collect();
        for (shard, shares) in samples.shards.iter().zip(dealt) {
            minibatches
                .iter_mut()
                .zip(shares)
                .for_each(|(minibatch, share)| minibatch.shares.push((shard, share)));
        }
        minibatches.retain(|minibatch| minibatch.count() > 0);
        Ok(minibatches)
    }

    /// Each item with a generator of its own, so that threads need not share one.
    fn with_generators<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<(T, Random)> {
        items.into_iter().map(|item| (item, Random::new(self.shuffler.word()))).collect()
    }

    /// The gradient of the mean of `loss` over a minibatch. Each thread calls `loss` on chunks of its
    /// own shard, with a copy of the network that tracks gradients.
    ///
    /// # Errors
    /// If the gradient is not finite, or the loss does not have a number for each position.
    pub fn gradient<S: Sync>(
        &mut self,
        minibatch: &Minibatch<S>,
        loss: impl Fn(&N, &Chunk<S>) -> Loss + Sync,
    ) -> Result<Gradient> {
        let mut shares: Vec<_> = minibatch.shares.iter().collect();
        let summed =
            self.on_threads(&mut shares, |(shard, indices)| self.summed_gradient(shard, indices, &loss))?;
        let (partial_sums, totals): (Vec<_>, Vec<_>) = summed.into_iter().unzip();
        let sum = self.pool()?.install(|| total(&self.network, partial_sums));
        let gradient = Gradient::mean(&self.network, sum, minibatch.count());
        ensure!(
            gradient.norm().is_finite(),
            NotFinite,
            "training diverged after {} steps: the gradient is not finite; try a lower learning rate",
            self.steps()
        );
        totals.into_iter().flatten().for_each(|figure| self.add_figure(figure));
        self.add_figure(("gradient_norm", gradient.norm().into(), 1));
        Ok(gradient)
    }

    fn summed_gradient<S>(
        &self,
        shard: &Shard<S>,
        indices: &[usize],
        loss: impl Fn(&N, &Chunk<S>) -> Loss,
    ) -> Result<(GradientsParams, Vec<Total>)> {
        let units = if *self.device() == Device::flex() { CPU_CHUNK_UNITS } else { GPU_CHUNK_UNITS };
        // A copy with graph nodes of its own, so that threads do not wait for each other's locks.
        let (network, device) = (self.network.clone().train(), self.device().clone().autodiff());
        let (mut sum, mut totals) = (GradientsAccumulator::new(), Vec::new());
        for indices in indices.chunks(units.div_ceil(network.widest_layer().max(1))) {
            let Loss { per_position, figures } = loss(&network, &Chunk::new(shard, indices, &device));
            let [count] = per_position.dims();
            ensure!(count == indices.len(), "the loss has {count} numbers for {} positions", indices.len());
            let weights: Vec<f32> =
                indices.iter().map(|&index| shard.weights.get(index).copied().unwrap_or(1.0)).collect();
            for (name, figure) in figures {
                let terms = numbers(figure)?;
                ensure!(
                    terms.len() == count,
                    "the figure {name} has {} numbers for {count} positions",
                    terms.len()
                );
                totals.push((
                    name,
                    terms.iter().zip(&weights).map(|(term, weight)| f64::from(term * weight)).sum(),
                    count,
                ));
            }
            let weighted = per_position * Tensor::from_floats(weights.as_slice(), &device);
            sum.accumulate(&network, GradientsParams::from_grads(weighted.sum().backward(), &network));
        }
        Ok((sum.grads(), totals))
    }

    /// Takes one step of the optimiser.
    pub fn optimise(&mut self, gradient: Gradient, learning_rate: f64) {
        let gradient = gradient.into_params(&self.network);
        self.network = self.optimizer.step(learning_rate, self.network.clone().train(), gradient).valid();
        self.add_figure(("learning_rate", learning_rate, 1));
    }

    /// The usual loop: for each epoch and [minibatch](Self::minibatches), the clipped
    /// [gradient](Self::gradient) and an [optimiser step](Self::optimise).
    pub fn update<S: Sync>(
        &mut self,
        samples: &Samples<S>,
        config: UpdateConfig,
        loss: impl Fn(&N, &Chunk<S>) -> Loss + Sync,
    ) -> Result<()> {
        let loss = &loss;
        self.with_threads_awake(|learner| {
            for _ in 0..config.epochs {
                for minibatch in learner.minibatches(samples, config.minibatches)? {
                    let gradient = learner.gradient(&minibatch, loss)?;
                    learner.optimise(gradient.clipped(config.max_gradient_norm), config.learning_rate);
                }
            }
            Ok(())
        })
    }

    fn add_figure(&mut self, (name, sum, count): Total) {
        let total = self.figures.entry(name).or_default();
        *total = (total.0 + sum, total.1 + count);
    }
}
