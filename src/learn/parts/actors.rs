//! The environments in which a network plays its training games.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use super::{Experience, FinishedGame, Learner, Rollout, Samples, Shard};
use crate::agents::sample_softmax;
use crate::env::{Deals, Start, TrainedOn, Transitions};
use crate::error::ensure;
use crate::learn::{Batch, Network};
use crate::{ActionSet, BatchEnv, Error, Random, Result, Solitaire};

/// With fewer environments than this, a thread's time goes to overhead.
const MIN_ENVS_PER_THREAD: usize = 16;
/// The most environments of one thread times the network's widest layer. This bounds the memory of scoring them at once.
const MAX_UNITS: usize = 1 << 21;

/// Games in progress, shared out among a learner's threads. They go on from one rollout to the next.
pub struct Actors<G: Solitaire> {
    deals: Arc<Deals<G>>,
    deals_checksum: u32,
    actors: Vec<Actor<G>>,
}

/// What a checkpoint holds of some [`Actors`].
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ActorsState<G: Solitaire> {
    /// Stands for the deals, which the config gives and which can be a long list.
    deals_checksum: u32,
    workers: Vec<Games<G>>,
}

/// One thread's games.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
struct Games<G: Solitaire> {
    envs: BatchEnv<G>,
    random: Random,
    /// By environment: the game so far.
    games: Vec<FinishedGame>,
    /// By environment, if games are restarted.
    #[serde(default)]
    restarts: Vec<Restart<G>>,
}

/// Where an environment's game may be played again from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(bound = "")]
struct Restart<G: Solitaire> {
    /// One of the game's positions so far, each with the same chance.
    position: Option<G>,
    /// The game is itself a restart, and so does not count in the logs.
    is_restart: bool,
}

struct Actor<G: Solitaire> {
    state: Games<G>,
    transitions: Transitions,
    /// The positions that are waiting for an action.
    present: Batch,
}

impl<G: Solitaire> Actors<G> {
    /// `envs` environments on the deals of the learner's config, which its models will list as trained on.
    pub fn new<N: Network>(learner: &mut Learner<G, N>, envs: usize) -> Result<Self> {
        let (config, deals) = (learner.config(), Arc::new(learner.config().training_deals::<G>()?));
        let count = learner.threads().min(envs / MIN_ENVS_PER_THREAD).max(1);
        let units = envs.div_ceil(count).saturating_mul(learner.network().widest_layer());
        ensure!(
            units <= MAX_UNITS,
            "ppo.envs times the network's widest layer must be at most {MAX_UNITS} for each thread, not {units}"
        );
        let actor = |index: usize| {
            let share = envs * (index + 1) / count - envs * index / count;
            let mut envs = BatchEnv::sharing_deals(deals.clone(), config.env, share)?
                .revisit_failures(config.deals.revisit as f32);
            let mut random = Random::stream(config.seed, index as u64);
            envs.reset(random.word(), &mut envs.buffers())?;
            let restarts = vec![
                Restart { position: None, is_restart: false };
                if config.deals.restart > 0.0 { share } else { 0 }
            ];
            Ok(Games { games: vec![FinishedGame::default(); share], restarts, envs, random }.into())
        };
        let actors = (0..count).map(actor).collect::<Result<_>>()?;
        learner.train_on(&TrainedOn::of(&deals))?;
        learner.work_on_threads(count);
        Ok(Self { deals_checksum: checksum_of(&*deals)?, deals, actors })
    }

    /// The number of threads that have games to play.
    pub fn threads(&self) -> usize {
        self.actors.len()
    }

    /// Plays `length` steps in each environment, drawing the actions from the learner's network.
    /// `reward` gets the position before a step, the position after it and the configured reward.
    pub fn rollout<N: Network>(
        &mut self,
        learner: &Learner<G, N>,
        length: usize,
        reward: impl Fn(&G, &G, f32) -> f32 + Sync,
    ) -> Result<Rollout> {
        ensure!(length > 0, "a rollout has at least one step");
        let restart = learner.config().deals.restart as f32;
        let shards = learner.on_threads(&mut self.actors, |actor| {
            actor.play(learner.network(), learner.device(), length, restart, &reward)
        })?;
        Ok(Rollout { samples: Samples { shards }, length })
    }

    /// The games in progress, for a checkpoint.
    pub fn snapshot(&self) -> ActorsState<G> {
        let mut workers: Vec<_> = self.actors.iter().map(|actor| actor.state.clone()).collect();
        workers.iter_mut().for_each(|worker| worker.envs.set_deals(Deals::Listed(Vec::new()).into()));
        ActorsState { deals_checksum: self.deals_checksum, workers }
    }

    /// Takes up the games of a checkpoint. If another number of threads played them, they are shared out anew.
    pub fn restore(&mut self, ActorsState { deals_checksum, mut workers }: ActorsState<G>) -> Result<()> {
        ensure!(
            deals_checksum == self.deals_checksum,
            "the file in deals.positions has changed since the run began"
        );
        let ours: Vec<usize> = self.actors.iter().map(|actor| actor.state.games.len()).collect();
        let stored: usize = workers.iter().map(|worker| worker.games.len()).sum();
        ensure!(stored == ours.iter().sum::<usize>(), "it holds another number of environments: {stored}");
        if workers.len() != ours.len() {
            workers = regrouped(workers, &ours);
        }
        workers.iter_mut().for_each(|worker| worker.envs.set_deals(self.deals.clone()));
        self.actors = workers.into_iter().map(Actor::from).collect();
        Ok(())
    }
}

/// The CRC-32 of a value's JSON, which is never in memory as a whole.
fn checksum_of(value: &impl Serialize) -> Result<u32> {
    struct Summing<'a>(&'a mut crc32fast::Hasher);
    impl Write for Summing<'_> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut checksum = crc32fast::Hasher::new();
    serde_json::to_writer(BufWriter::new(Summing(&mut checksum)), value).map_err(Error::invalid)?;
    Ok(checksum.finalize())
}

/// The same games in groups of these sizes.
fn regrouped<G: Solitaire>(mut workers: Vec<Games<G>>, sizes: &[usize]) -> Vec<Games<G>> {
    let seed = workers[0].random.word();
    let mut games = workers.iter().flat_map(|worker| worker.games.iter().copied());
    let mut restarts = workers.iter().flat_map(|worker| worker.restarts.iter().copied());
    let batches = BatchEnv::regrouped(workers.iter().map(|worker| &worker.envs), sizes);
    let group = |(envs, index): (BatchEnv<G>, u64)| Games {
        games: games.by_ref().take(envs.envs()).collect(),
        restarts: restarts.by_ref().take(envs.envs()).collect(),
        random: Random::stream(seed, index),
        envs,
    };
    batches.into_iter().zip(0..).map(group).collect()
}

impl<G: Solitaire> From<Games<G>> for Actor<G> {
    fn from(state: Games<G>) -> Self {
        Self { transitions: state.envs.buffers(), present: Batch::new(state.envs.spec()), state }
    }
}

impl<G: Solitaire> Actor<G> {
    fn play(
        &mut self,
        network: &impl Network,
        device: &Device,
        length: usize,
        restart: f32,
        reward: &(impl Fn(&G, &G, f32) -> f32 + Sync),
    ) -> Result<Shard<Experience>> {
        let (envs, spec) = (self.state.envs.envs(), self.state.envs.spec());
        let mut shard = Shard::new(spec);
        let moves: usize = self.state.envs.episodes().map(|episode| episode.legal_actions().len()).sum();
        shard.positions.reserve(length * envs, length * moves * 5 / 4);
        shard.rows.reserve(length * envs);
        // The last positions of truncated games, and the steps that led to them.
        let (mut cut_short, mut truncating_steps) = (Batch::new(spec), Vec::new());
        for _ in 0..length {
            let (logits, values) = self.score_present(network, device, &mut shard.rows)?;
            let first = shard.rows.len();
            let actions: Vec<usize> =
                (0..envs).map(|env| self.choose(env, &logits, values[env], &mut shard)).collect();
            self.remember_positions();
            self.state.envs.step_rewarding(&actions, &mut self.transitions, reward)?;
            for env in 0..envs {
                let is_restart = self.state.restarts.get(env).is_some_and(|restart| restart.is_restart);
                shard
                    .games
                    .extend(self.note_result(env, &mut shard.rows[first + env]).filter(|_| !is_restart));
                if self.transitions.truncated[env] {
                    let (observation, mask) =
                        (self.transitions.final_observations.row(env), self.transitions.final_masks.row(env));
                    cut_short.push(&observation.to_vec(), ActionSet::from_mask(&mask.to_vec()));
                    truncating_steps.push(first + env);
                }
            }
            self.restart_failures(restart)?;
        }
        self.score_present(network, device, &mut shard.rows)?;
        if !truncating_steps.is_empty() {
            let (_, values) = network.forward(&cut_short, device).read(&cut_short)?;
            truncating_steps
                .into_iter()
                .zip(values)
                .for_each(|(step, value)| shard.rows[step].next_value = value);
        }
        Ok(shard)
    }

    /// Reservoir sampling: a game's `n`-th position replaces the remembered one with a chance of 1 in `n`.
    fn remember_positions(&mut self) {
        let Games { envs, random, restarts, .. } = &mut self.state;
        for (restart, episode) in restarts.iter_mut().zip(envs.episodes()) {
            if random.below(u64::from(episode.steps()) + 1) == 0 {
                restart.position = Some(*episode.game());
            }
        }
    }

    /// Sends this share of the games that have just ended without a win back to their remembered positions.
    fn restart_failures(&mut self, share: f32) -> Result<()> {
        let (Games { envs, random, restarts, .. }, results) = (&mut self.state, &self.transitions);
        let mut starts = Vec::new();
        for (env, restart) in restarts.iter_mut().enumerate() {
            if results.terminated[env] | results.truncated[env] {
                restart.is_restart = !results.won[env] && random.fraction() < share;
                starts.extend(restart.position.filter(|_| restart.is_restart).map(|game| (env, game)));
            }
        }
        for (env, mut game) in starts {
            // The order that lost the game would teach the value that unseen cards lie badly.
            game.resample_unseen(random);
            envs.restart_row(env, Start::position(game), (&mut self.transitions).into())?;
        }
        Ok(())
    }

    /// Scores the present positions, which are also the next ones of the latest `steps`.
    fn score_present(
        &mut self,
        network: &impl Network,
        device: &Device,
        steps: &mut [Experience],
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        self.present.clear();
        for (observation, episode) in
            self.transitions.observations.rows().into_iter().zip(self.state.envs.episodes())
        {
            self.present.push(observation.to_slice().expect("a row is contiguous"), episode.legal_actions());
        }
        let (logits, values) = network.forward(&self.present, device).read(&self.present)?;
        let latest = steps.len().saturating_sub(values.len());
        for (step, &value) in steps[latest..].iter_mut().zip(&values) {
            step.next_value = if step.ends_game { 0.0 } else { value };
        }
        Ok((logits, values))
    }

    /// Samples an environment's action, and starts the step's row.
    fn choose(&mut self, env: usize, logits: &[f32], value: f32, shard: &mut Shard<Experience>) -> usize {
        let moves = self.present.moves_of(env);
        let (choice, log_probability) =
            sample_softmax(logits[moves.clone()].iter().copied().enumerate(), &mut self.state.random);
        shard.positions.push_from(&self.present, env);
        shard.rows.push(Experience { choice, log_probability, value, ..Experience::default() });
        self.present.actions()[moves.start + choice].into()
    }

    /// Completes the step's row, and returns the game if the step ended it.
    fn note_result(&mut self, env: usize, step: &mut Experience) -> Option<FinishedGame> {
        let (game, results) = (&mut self.state.games[env], &self.transitions);
        step.reward = results.rewards[env];
        step.ends_game = results.terminated[env] | results.truncated[env];
        *game = FinishedGame {
            total_reward: game.total_reward + step.reward,
            length: game.length + 1,
            won: results.won[env],
        };
        step.ends_game.then(|| std::mem::take(game))
    }
}
