//! Timing the environments. Actions are drawn ahead, so only the environment's own work is timed.

use std::time::{Duration, Instant};

use crate::env::{Autoreset, Transitions};
use crate::{Action, BatchEnv, EnvConfig, Random, Result, Solitaire};

/// A recorded run has about this many steps, too many for a processor to learn its branches,
const RECORDED_STEPS: usize = 1 << 18;
/// and at least this many in each environment, so that games end.
const MIN_ROUNDS: usize = 128;

/// The median of three rates, each measured for a third of `duration`. `work` returns how much it did.
pub fn rate(duration: Duration, mut work: impl FnMut() -> Result<usize>) -> Result<f64> {
    let mut rates = [0.0; 3];
    for rate in &mut rates {
        let (began, mut done) = (Instant::now(), 0);
        while done == 0 || began.elapsed() < duration / 3 {
            done += work()?;
        }
        *rate = done as f64 / began.elapsed().as_secs_f64();
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[1])
}

/// A batched environment with a recorded run of random legal play.
pub struct RecordedRun<G: Solitaire> {
    env: BatchEnv<G>,
    buffers: Transitions,
    actions: Vec<Action>,
}

impl<G: Solitaire> RecordedRun<G> {
    /// Records a run.
    pub fn new(rules: G::Rules, config: EnvConfig, envs: usize, threads: usize) -> Result<Self> {
        let mut env =
            BatchEnv::<G>::new(rules, config, envs)?.autoreset(Autoreset::SameStep).threads(threads)?;
        let (mut buffers, mut actions, mut random) = (env.buffers(), Vec::new(), Random::new(1));
        for _ in 0..MIN_ROUNDS.max(RECORDED_STEPS / envs) {
            actions.extend(env.episodes().filter_map(|episode| episode.legal_actions().choose(&mut random)));
            env.step(&actions[actions.len() - envs..], &mut buffers)?;
        }
        Ok(Self { env, buffers, actions })
    }

    /// Plays the run again, with observations, masks and resets; returns the number of steps.
    pub fn replay(&mut self) -> Result<usize> {
        self.env.reset(0, &mut self.buffers)?;
        for actions in self.actions.chunks(self.env.envs()) {
            self.env.step(actions, &mut self.buffers)?;
        }
        Ok(self.actions.len())
    }
}
