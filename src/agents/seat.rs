//! One game as its player sees it.

use std::collections::HashSet;

use foldhash::fast::FixedState;
use ndarray::Array1;

use crate::env::Episode;
use crate::error::ensure;
use crate::layout::Layout;
use crate::{Action, ActionSet, Encoder, Encoding, Outcome, Random, Result, Solitaire};

/// Keeps an agent's generators apart from those that deal and train.
const AGENT_STREAMS: u64 = 0x6167_656e_7473;

/// An agent's view of a game. It gives no access to an unseen card or to the deal number.
pub struct Seat<G: Solitaire, Memory = ()> {
    episode: Episode<G>,
    allowed: ActionSet,
    /// Fingerprints of the positions so far, if repeats are withheld.
    visited: Option<HashSet<u64, FixedState>>,
    /// A generator that depends only on the seed and the game's index.
    pub random: Random,
    /// The agent's own notes on this game.
    pub memory: Memory,
    /// How many positions the agent has shown a network in this game. An evaluation gives their mean.
    pub network_positions: u64,
}

impl<G: Solitaire, Memory: Default> Seat<G, Memory> {
    /// Seats an agent at the game with this `index` among those played with `seed`.
    pub fn new(episode: Episode<G>, seed: u64, index: u64, skip_repeats: bool) -> Self {
        let can_repeat = G::CAN_REPEAT || !episode.config().assist;
        let mut seat = Self {
            episode,
            allowed: ActionSet::EMPTY,
            visited: (skip_repeats && can_repeat)
                .then(|| HashSet::with_capacity_and_hasher(64, FixedState::default())),
            random: Random::stream(seed ^ AGENT_STREAMS, index),
            memory: Memory::default(),
            network_positions: 0,
        };
        seat.refresh();
        seat
    }

    /// The actions to choose from: the legal ones, less any repeats that are withheld.
    #[inline]
    pub fn allowed(&self) -> ActionSet {
        self.allowed
    }

    /// How the game stands. It is truncated when every legal action is a withheld repeat.
    pub fn outcome(&self) -> Outcome {
        match self.episode.outcome() {
            Outcome::Playing if self.allowed.is_empty() => Outcome::Truncated,
            outcome => outcome,
        }
    }

    /// Writes the observation, the same as an environment would give.
    #[inline]
    pub fn write_observation(&self, encoder: &Encoder<G>, out: &mut [u8]) {
        self.episode.write_observation(encoder, out);
    }

    /// The observation in an encoding.
    pub fn observation(&self, encoding: Encoding) -> Array1<u8> {
        self.episode.observation_in(encoding)
    }

    /// The table as the player sees it.
    pub fn layout(&self) -> Layout {
        self.episode.game().layout()
    }

    /// The game to read through its accessors. The unseen cards are put in an order that tells nothing.
    pub fn game(&self) -> G {
        let mut game = *self.episode.game();
        game.resample_unseen(&mut Random::new(0));
        game
    }

    /// A copy of the game to plan with, its unseen cards drawn afresh.
    pub fn imagine(&mut self) -> Episode<G> {
        let mut episode = self.episode;
        episode.resample_unseen(&mut self.random);
        episode
    }

    /// The real game, for the harness and for built-in agents that are tested not to peek.
    pub(crate) fn episode(&self) -> &Episode<G> {
        &self.episode
    }

    /// Takes an allowed action.
    pub(crate) fn play(&mut self, action: Action) -> Result<()> {
        self.episode.check(action)?;
        ensure!(
            self.allowed.contains(action),
            "action {action} ({}) repeats a position, so the mask withheld it",
            G::action_name(action)
        );
        self.follow(action)
    }

    /// Takes any legal action.
    pub(super) fn follow(&mut self, action: Action) -> Result<()> {
        self.episode.step(action)?;
        self.refresh();
        Ok(())
    }

    /// Allows the repeats if there is nothing else.
    pub(super) fn allow_something(&mut self) {
        if self.allowed.is_empty() {
            self.allowed = self.episode.legal_actions();
        }
    }

    /// A move that shows a new card cannot be a repeat, so trying each one out leaks nothing.
    fn refresh(&mut self) {
        self.allowed = self.episode.legal_actions();
        let Some(visited) = &mut self.visited else { return };
        visited.insert(self.episode.game().fingerprint());
        let is_new = |&action: &Action| {
            let mut next = *self.episode.game();
            next.apply_with(self.episode.config().assist, action, |_, _| ());
            !visited.contains(&next.fingerprint())
        };
        self.allowed = self.allowed.iter().filter(is_new).collect();
    }
}
