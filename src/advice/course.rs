//! A person's game, retraced in the actions of an agent's environment.
//!
//! A person may take any empty slot, put off an automatic move, or make a transfer that serves nothing.
//! The environment has no action for these, so it follows through equivalent positions, and the agent
//! keeps its memory of the game. Where there is no equivalent, it starts afresh.

use crate::agents::{Advisor, AnyAgent};
use crate::env::{Episode, MAX_STEPS_LIMIT};
use crate::{Action, EnvConfig, Outcome, Result, Solitaire};

pub struct Course<G: Solitaire> {
    start: Episode<G>,
    actions: Vec<Action>,
    /// The episode after the actions.
    latest: Episode<G>,
    /// The most [`advancement`] so far, and the number of actions that it took.
    furthest: u32,
    advanced_at: usize,
    seed: u64,
    advisor: Option<Advisor<G>>,
}

impl<G: Solitaire> Course<G> {
    fn new(position: G, config: EnvConfig, seed: u64) -> Self {
        let start = Episode::new(position, EnvConfig { max_steps: Some(MAX_STEPS_LIMIT), ..config });
        let furthest = advancement(start.game());
        Self { start, actions: Vec::new(), latest: start, furthest, advanced_at: 0, seed, advisor: None }
    }

    /// Retraces a game's positions, of which there is at least one.
    pub fn through(mut positions: &[G], config: EnvConfig, seed: u64) -> Self {
        if config.assist && !G::CAN_REPEAT {
            // The past does not matter, but a choice is still made before the moves that prepare it.
            let key = positions[positions.len() - 1].search_key();
            let equivalent = positions.iter().rev().take_while(|position| position.search_key() == key);
            positions = &positions[positions.len() - equivalent.count()..];
        }
        let mut course = Self::new(positions[0], config, seed);
        positions[1..].iter().for_each(|position| course.follow(position));
        course
    }

    /// The agent's game. Its position is equivalent to the person's, once the automatic moves are made.
    pub fn episode(&self) -> &Episode<G> {
        &self.latest
    }

    /// A number that is equal for positions that the agent need not tell apart.
    pub fn key(&self, game: &G) -> u128 {
        if self.latest.config().assist { game.search_key() } else { game.fingerprint().into() }
    }

    /// Goes on to the person's next position.
    pub fn follow(&mut self, position: &G) {
        let config = *self.latest.config();
        let target = *Episode::new(*position, config).game();
        let key = self.key(&target);
        if self.key(self.latest.game()) == key {
            return;
        }
        let step = |action| {
            let mut next = self.latest;
            next.step(action).ok().map(|_| (action, next))
        };
        let found = (self.latest.legal_actions().iter().filter_map(step))
            .filter(|(_, next)| self.key(next.game()) == key && next.outcome() != Outcome::Truncated)
            .min_by_key(|(_, next)| *next.game() != target);
        match found {
            Some((action, next)) => {
                self.actions.push(action);
                self.latest = next;
                if advancement(next.game()) > self.furthest {
                    (self.furthest, self.advanced_at) = (advancement(next.game()), self.actions.len());
                }
            }
            None => *self = Self::new(target, config, self.seed),
        }
    }

    /// The agent's action in [`Course::episode`].
    pub fn advise(&mut self, agent: &dyn AnyAgent<G>) -> Result<Action> {
        self.advise_after(self.actions.len(), agent)
    }

    /// [`Course::advise`] for an agent that has not been asked yet. It is asked at each action since the
    /// game last advanced too, and so keeps to its plan. A new plan at every move could undo the last for ever.
    pub fn advise_throughout(&mut self, agent: &dyn AnyAgent<G>) -> Result<Action> {
        (self.advanced_at..self.actions.len())
            .try_for_each(|taken| self.advise_after(taken, agent).map(drop))?;
        self.advise(agent)
    }

    fn advise_after(&mut self, taken: usize, agent: &dyn AnyAgent<G>) -> Result<Action> {
        let advisor = self.advisor.get_or_insert_with(|| Advisor::new(agent, self.start, self.seed));
        advisor.advise(agent, &self.actions[..taken])
    }

    /// The action that does in the person's settled `game` what `action` does in [`Course::episode`].
    pub fn translate(&self, action: Action, game: &G) -> Action {
        if game == self.latest.game() {
            return action;
        }
        // Automatic moves are left out, since they may depend on the card that is turned up.
        let key_after = |mut game: G, action| {
            while let Some(preparation) = game.preparation(action) {
                game.apply(preparation);
            }
            game.apply(action);
            self.key(&game)
        };
        let key = key_after(*self.latest.game(), action);
        let equivalent = game.assisted_actions().iter().filter(|&own| key_after(*game, own) == key);
        equivalent.min_by_key(|&own| own != action).expect("equivalent positions have equivalent actions")
    }
}

/// The cards that have been seen, plus those that are built.
fn advancement<G: Solitaire>(game: &G) -> u32 {
    G::CARDS - game.unseen_cards() + game.cards_built()
}
