//! Learning to play as a teacher does.

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use super::teacher::{Lesson, Teacher};
use crate::error::ensure;
use crate::learn::parts::{Chunk, Loss, Samples, UpdateConfig};
use crate::learn::{Algorithm, ImitationConfig, Learner, Metrics, Network, Output, Processor};
use crate::{Error, Result, Solitaire};

/// Trains a network `N` to choose as the config's `imitation.teacher` does in the game `G`.
///
/// A batch is a number of the teacher's whole games. From a network, the pupil learns the whole
/// distribution and the value. From any other agent, or from records, it learns the chosen move and
/// the return that followed.
pub struct Imitation<G: Solitaire, N: Network> {
    /// The pupil, its optimiser and the clock.
    pub learner: Learner<G, N>,
    config: ImitationConfig,
    teacher: Teacher<G>,
    state: ImitationState,
}

/// A teacher's game depends only on its index, so this is all that a checkpoint needs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ImitationState {
    games_shown: u64,
    teacher_checksum: u64,
}

impl<G: Solitaire, N: Network> Imitation<G, N> {
    /// Opens the teacher that the learner's config names. If that is a network, it runs on `processor`.
    pub fn of(mut learner: Learner<G, N>, processor: Processor) -> Result<Self> {
        let config = learner
            .config()
            .imitation
            .clone()
            .ok_or_else(|| Error::invalid("imitation.teacher is not set"))?;
        let (teacher, trained_on, teacher_checksum) = Teacher::open(&config, learner.config(), processor)?;
        learner.train_on(&trained_on)?;
        Ok(Self { learner, config, teacher, state: ImitationState { games_shown: 0, teacher_checksum } })
    }
}

fn loss(network: &impl Network, chunk: &Chunk<Lesson>, value_weight: f64) -> Loss {
    let positions = &chunk.positions;
    let Output { logits, values } = network.forward(positions, &chunk.device);
    let taught: Vec<f32> = chunk.rows.iter().flat_map(|lesson| &lesson.probabilities).copied().collect();
    let taught = Tensor::from_floats(taught.as_slice(), &chunk.device);
    let cross_entropy = -positions.sum_over_moves(positions.log_softmax(logits) * taught);

    let error = values - chunk.column(|lesson| lesson.value);
    let value_loss = error.clone() * error * 0.5;
    Loss::new(cross_entropy.clone() + value_loss.clone() * value_weight)
        .log("policy_loss", cross_entropy)
        .log("value_loss", value_loss)
}

impl<G: Solitaire, N: Network> Algorithm<G, N> for Imitation<G, N> {
    type State = ImitationState;

    fn learner(&self) -> &Learner<G, N> {
        &self.learner
    }

    fn step(&mut self) -> Result<Metrics> {
        let Self { learner, config, teacher, state } = self;
        let threads = learner.threads() as u64;
        let bound = |thread: u64| state.games_shown + config.games * thread / threads;
        let mut shares: Vec<_> = (0..threads).map(|thread| bound(thread)..bound(thread + 1)).collect();
        let shown = learner.on_threads(&mut shares, |games| teacher.show(games.clone()))?;
        let (shards, wins): (Vec<_>, Vec<u64>) = shown.into_iter().unzip();
        let samples = Samples { shards };
        let update = UpdateConfig {
            epochs: config.epochs,
            minibatches: samples.count().div_ceil(config.minibatch_size),
            learning_rate: learner.scheduled(config.learning_rate, config.final_learning_rate),
            max_gradient_norm: config.max_gradient_norm,
        };
        learner.update(&samples, update, |network, chunk| loss(network, chunk, config.value_weight))?;
        state.games_shown += config.games;
        let mut metrics = learner.finish_batch(&samples);
        metrics.set("teacher_win_rate", wins.iter().sum::<u64>() as f64 / config.games as f64);
        Ok(metrics)
    }

    fn snapshot(&self) -> ImitationState {
        self.state
    }

    fn restore(&mut self, state: ImitationState) -> Result<&mut Learner<G, N>> {
        ensure!(
            state.teacher_checksum == self.state.teacher_checksum,
            "the teacher, or the file in deals.positions, has changed since the run began"
        );
        self.state = state;
        Ok(&mut self.learner)
    }
}
