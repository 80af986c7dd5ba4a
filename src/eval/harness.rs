//! Plays every deal of a list to its end.

use std::ops::Range;
use std::time::Instant;

use super::Tally;
use super::played::Played;
use crate::agents::{AnyAgent, Policy};
use crate::env::{Deals, Episode, Start};
use crate::error::ensure;
use crate::record::Record;
use crate::{EnvConfig, Outcome, Result, Solitaire, interrupt, parallel};

/// A thread's job is this many batches of deals, so that its batch is nearly always full.
const BATCHES_PER_JOB: u64 = 8;

/// How to run an evaluation. Only `threads` has no effect on the result.
#[derive(Clone, Copy, Debug)]
pub struct EvalConfig {
    /// `assist` and the step limit; each agent chooses its own encoding.
    pub env: EnvConfig,
    /// Seeds the agents' generators.
    pub seed: u64,
    /// The index of the first game, for a list that is part of a longer one.
    pub first_index: u64,
    /// The number of threads.
    pub threads: usize,
}

impl Default for EvalConfig {
    fn default() -> Self {
        Self { env: EnvConfig::default(), seed: 0, first_index: 0, threads: parallel::all_cores() }
    }
}

/// A finished game.
#[derive(Clone, Debug)]
pub struct PlayedGame<G: Solitaire> {
    /// Its place in the list of deals.
    pub index: u64,
    /// Where it started.
    pub start: Start<G>,
    /// Whether `assist` was on.
    pub assist: bool,
    /// The agent's actions.
    pub actions: Vec<u8>,
    /// Won, lost or truncated.
    pub outcome: Outcome,
    /// The cards on the foundations at the end.
    pub cards_built: u32,
    /// The positions that the agent showed a network.
    pub network_positions: u64,
}

impl<G: Solitaire> PlayedGame<G> {
    /// The game in the moves of the rules.
    pub fn record(&self) -> Record {
        Record::of_actions(
            &self.start,
            self.assist,
            self.actions.iter().map(|&action| action.into()),
            self.outcome,
        )
    }
}

/// Lets an agent play each of `deals` once.
pub fn evaluate<G: Solitaire>(
    agent: &(impl AnyAgent<G> + ?Sized),
    deals: &Deals<G>,
    config: &EvalConfig,
) -> Result<Tally> {
    evaluate_watching(agent, deals, config, |_| (), |_, ()| Ok(()))
}

/// [`evaluate`] that also shows each game: `digest` gets it on the thread that played it, and
/// `watch` gets it with its digest in the order of the deals. An error from `watch` stops the evaluation,
/// as does an [interrupt](crate::interrupt).
pub fn evaluate_watching<G: Solitaire, Digest: Send>(
    agent: &(impl AnyAgent<G> + ?Sized),
    deals: &Deals<G>,
    config: &EvalConfig,
    digest: impl Fn(&PlayedGame<G>) -> Digest + Sync,
    mut watch: impl FnMut(&PlayedGame<G>, Digest) -> Result<()> + Send,
) -> Result<Tally> {
    config.env.check()?;
    deals.check_for_listing()?;
    ensure!(agent.most_seats() > 0, "an agent's batch size must be at least 1");
    let (began, mut tally) = (Instant::now(), Tally::default());
    let (mut played, trained_on) =
        (Played::new(deals, config), agent.as_policy().and_then(Policy::trained_on));
    let (batch, share) = (agent.most_seats() as u64, deals.count().div_ceil(config.threads.max(1) as u64));
    let jobs = parallel::ranges(deals.count(), batch.saturating_mul(BATCHES_PER_JOB).min(share));
    // A job that fails still hands over the games before its first unfinished one.
    let work = |indices| {
        let mut games = Vec::new();
        let ending = play_into(&mut games, agent, deals, indices, config);
        let finished = games.into_iter().take_while(|game| game.outcome != Outcome::Playing);
        let digested = finished.map(|game| (digest(&game), Played::identity(deals, game.index), game));
        Ok((digested.collect::<Vec<_>>(), ending))
    };
    parallel::in_order(config.threads, jobs, work, |(games, ending)| {
        for (digest, identity, game) in games {
            tally.add(game.outcome, game.actions.len() as u64, game.cards_built);
            tally.network_positions += game.network_positions;
            tally.trained_deals += u64::from(trained_on.is_some_and(|deals| deals.contains(&game.start)));
            played.push(identity);
            watch(&game, digest)?;
        }
        ending
    })?;
    (tally.played, tally.seconds) = (Some(played), began.elapsed().as_secs_f64());
    Ok(tally)
}

/// Plays the games at `indices` on the calling thread.
#[cfg(feature = "learn")]
pub(crate) fn play<G: Solitaire>(
    agent: &(impl AnyAgent<G> + ?Sized),
    deals: &Deals<G>,
    indices: Range<u64>,
    config: &EvalConfig,
) -> Result<Vec<PlayedGame<G>>> {
    let mut games = Vec::new();
    play_into(&mut games, agent, deals, indices, config).map(|()| games)
}

/// Adds each game to `games` when it starts, so that an error does not lose the finished ones.
fn play_into<G: Solitaire>(
    games: &mut Vec<PlayedGame<G>>,
    agent: &(impl AnyAgent<G> + ?Sized),
    deals: &Deals<G>,
    indices: Range<u64>,
    config: &EvalConfig,
) -> Result<()> {
    let mut waiting = indices.fuse();
    // `playing[row]` is the place in `games` of the game in that row of `seats`.
    let (mut seats, mut playing) = (agent.seats(), Vec::new());
    loop {
        while playing.len() < agent.most_seats()
            && let Some(index) = waiting.next()
        {
            let start = deals.get(index);
            let episode = Episode::new(start.game, config.env);
            let (outcome, cards_built) = (episode.outcome(), episode.game().cards_built());
            if !episode.is_over() {
                seats.add(episode, config.seed, config.first_index.wrapping_add(index));
                playing.push(games.len());
            }
            games.push(PlayedGame {
                index,
                start,
                assist: config.env.assist,
                actions: Vec::new(),
                outcome,
                cards_built,
                network_positions: 0,
            });
        }
        if playing.is_empty() {
            return Ok(());
        }
        interrupt::check()?;
        for (row, action) in agent.choose_some(seats.as_mut())?.into_iter().enumerate().rev() {
            let Some(action) = action else { continue };
            let game = &mut games[playing[row]];
            let outcome =
                seats.play(row, action).map_err(|error| error.at(format_args!("game {}", game.index)))?;
            game.actions.push(action as u8);
            if outcome != Outcome::Playing {
                (game.outcome, game.cards_built) = (outcome, seats.episode(row).game().cards_built());
                game.network_positions = seats.network_positions(row);
                seats.swap_remove(row);
                playing.swap_remove(row);
            }
        }
    }
}
