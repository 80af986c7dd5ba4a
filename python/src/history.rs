//! A batch that knows how each of its games came about, at the cost of a byte for each step.

use serde::{Deserialize, Serialize};
use solitaire_gym::env::{Episode, Start, TransitionsMut};
use solitaire_gym::{Action, BatchEnv, Error, Result, Solitaire};

use crate::advice::{GameId, Games};

/// The log is not searched for entries to drop until it has this many steps.
const MIN_STEPS_LOGGED: usize = 256;

/// The actions of a game that is `n` steps old are its row's last `n` in the log, so a step only adds to
/// the log, and never looks at which games have ended.
pub struct LoggedBatch<G: Solitaire> {
    pub env: BatchEnv<G>,
    /// The steps since this was made or unpickled.
    clock: i64,
    /// The latest steps, each with an action for every row.
    log: Vec<u8>,
    /// The length at which to drop the steps that are older than every game.
    trim_at: usize,
    /// How often each row has been reset by name.
    resets: Vec<u64>,
    /// For a row whose game was not drawn under this log's eyes: which game, and what the log lacks of it.
    pasts: Vec<Option<Box<PastOfGame<G>>>>,
}

type PastOfGame<G> = (GameId, Past<G>);

/// A game's start and some actions after it.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Past<G: Solitaire> {
    start: Start<G>,
    actions: Vec<Action>,
}

impl<G: Solitaire> LoggedBatch<G> {
    /// For a batch whose games are freshly drawn.
    pub fn new(env: BatchEnv<G>) -> Self {
        let (resets, pasts) = (vec![0; env.envs()], (0..env.envs()).map(|_| None).collect());
        Self { env, clock: 0, log: Vec::new(), trim_at: 0, resets, pasts }
    }

    /// For a stored batch. If it has no `pasts`, its games count as having started where they are.
    pub fn restored(env: BatchEnv<G>, pasts: Option<Vec<Past<G>>>) -> Result<Self> {
        let from_here =
            |episode: &Episode<G>| Past { start: Start::position(*episode.game()), actions: Vec::new() };
        let pasts = pasts.unwrap_or_else(|| env.episodes().map(from_here).collect());
        if pasts.len() != env.envs() {
            return Err(Error::invalid("the stored batch is damaged"));
        }
        let mut batch = Self::new(env);
        pasts.into_iter().enumerate().for_each(|(row, past)| batch.remember(row, past));
        Ok(batch)
    }

    /// All that [`LoggedBatch::restored`] needs besides the batch.
    pub fn pasts(&self) -> Vec<Past<G>> {
        let past = |row| Past { start: self.start(row), actions: self.actions(row, 0).collect() };
        (0..self.count()).map(past).collect()
    }

    pub fn reset(
        &mut self,
        seeds: &[(usize, Option<u64>)],
        start: Option<Start<G>>,
        out: TransitionsMut,
    ) -> Result<()> {
        self.env.reset_rows(seeds.iter().copied(), start, out)?;
        for &(row, _) in seeds {
            self.resets[row] += 1;
            if let Some(start) = start {
                self.remember(row, Past { start, actions: Vec::new() });
            }
        }
        Ok(())
    }

    pub fn step(&mut self, actions: &[Action], out: TransitionsMut) -> Result<()> {
        self.env.step(actions, out)?;
        self.clock += 1;
        self.log.extend(actions.iter().map(|&action| action as u8));
        if self.log.len() >= self.trim_at {
            let oldest = self.env.episodes().map(Episode::steps).max().unwrap_or(0) as usize;
            self.log.drain(..self.log.len().saturating_sub(oldest * self.count()));
            self.trim_at = (2 * self.log.len()).max(MIN_STEPS_LOGGED * self.count());
        }
        Ok(())
    }

    /// The actions of a row's game that were not passed over.
    pub fn legal_actions(&self, row: usize) -> Vec<Action> {
        let mut episode = Episode::new(self.start(row).game, *self.episode(row).config());
        self.actions(row, 0).filter(|&action| episode.step(action).is_ok()).collect()
    }

    fn remember(&mut self, row: usize, past: Past<G>) {
        self.pasts[row] = Some(Box::new((self.id(row), past)));
    }

    fn past(&self, row: usize) -> Option<&Past<G>> {
        self.pasts[row].as_deref().filter(|(game, _)| *game == self.id(row)).map(|(_, past)| past)
    }
}

impl<G: Solitaire> Games<G> for LoggedBatch<G> {
    fn count(&self) -> usize {
        self.env.envs()
    }

    fn id(&self, row: usize) -> GameId {
        (self.resets[row], self.clock - i64::from(self.episode(row).steps()))
    }

    fn episode(&self, row: usize) -> &Episode<G> {
        self.env.episode(row)
    }

    fn start(&self, row: usize) -> Start<G> {
        let start = self.past(row).map(|past| past.start).or_else(|| self.env.drawn_start(row));
        start.expect("a start is either named or drawn")
    }

    fn actions(&self, row: usize, skip: usize) -> impl Iterator<Item = Action> {
        let earlier = self.past(row).map_or(&[][..], |past| &past.actions);
        let logged = i64::from(self.episode(row).steps()).min(self.clock) as usize;
        let wanted = logged.saturating_sub(skip.saturating_sub(earlier.len()));
        let steps = self.log[self.log.len() - wanted * self.count()..].chunks_exact(self.count());
        earlier.iter().skip(skip).copied().chain(steps.map(move |step| step[row].into()))
    }
}
