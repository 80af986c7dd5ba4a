//! One game in progress: the logic that every environment and the evaluation harness share.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::{EnvConfig, Reward};
use crate::{Action, ActionSet, Encoder, Encoding, Error, Outcome, Result, Solitaire};

/// What a step brought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The reward.
    pub reward: f32,
    /// The game is won or lost.
    pub terminated: bool,
    /// The step limit stopped a game that could go on.
    pub truncated: bool,
}

/// A position with its step count and its legal actions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", into = "Saved<G>", from = "Saved<G>")]
pub struct Episode<G: Solitaire> {
    game: G,
    config: EnvConfig,
    steps: u32,
    legal: ActionSet,
    outcome: Outcome,
    progress: f32,
}

impl<G: Solitaire> Episode<G> {
    /// Starts from a position, making the automatic moves if `config.assist` is on. The game may
    /// already be over.
    #[inline]
    pub fn new(start: G, config: EnvConfig) -> Self {
        const { assert!(G::ACTIONS <= 64, "a set of actions is one 64-bit word") };
        Saved { game: start, config, steps: 0 }.into()
    }

    /// The position, hidden cards included.
    #[inline]
    pub fn game(&self) -> &G {
        &self.game
    }

    /// The settings.
    pub fn config(&self) -> &EnvConfig {
        &self.config
    }

    /// The same game with another reward for the steps to come.
    pub(crate) fn with_reward(self, reward: Reward) -> Self {
        Self { config: EnvConfig { reward, ..self.config }, ..self }
    }

    /// The number of actions so far.
    #[inline]
    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// How the game stands.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether the game is won, lost or truncated.
    #[inline]
    pub fn is_over(&self) -> bool {
        self.outcome != Outcome::Playing
    }

    /// The actions that [`Episode::step`] accepts: at least one, until the game is over.
    #[inline]
    pub fn legal_actions(&self) -> ActionSet {
        if self.is_over() { ActionSet::EMPTY } else { self.legal }
    }

    /// The actions that the mask shows. So that it is always safe to sample, a truncated game shows
    /// those that it could have gone on with, and a won or lost one shows action 0.
    #[inline]
    pub fn masked_actions(&self) -> ActionSet {
        self.legal | ActionSet::only_if(0, self.legal.is_empty())
    }

    /// Takes an action. An illegal one is an error and changes nothing.
    #[inline]
    pub fn step(&mut self, action: Action) -> Result<Step> {
        self.check(action)?;
        Ok(self.advance(action))
    }

    /// Says why [`Episode::step`] would refuse an action.
    #[inline]
    pub fn check(&self, action: Action) -> Result<()> {
        if self.legal_actions().contains(action) { Ok(()) } else { Err(self.refusal(action)) }
    }

    #[cold]
    fn refusal(&self, action: Action) -> Error {
        match self.outcome {
            Outcome::Playing if action < G::ACTIONS => {
                Error::IllegalAction { action, name: G::action_name(action) }
            }
            Outcome::Playing => Error::Invalid(format!("action {action} is outside 0 to {}", G::ACTIONS - 1)),
            outcome => Error::Invalid(format!("the game is over ({outcome}): reset before the next step")),
        }
    }

    /// Takes an action that is known to be legal.
    #[inline(always)]
    pub(crate) fn advance(&mut self, action: Action) -> Step {
        self.game.apply_with(self.config.assist, action, |_, _| ());
        self.steps += 1;
        let before = self.progress;
        self.refresh();
        let gain = if self.config.reward == Reward::Progress { self.progress - before } else { 0.0 };
        self.report(gain + f32::from(self.outcome == Outcome::Won))
    }

    /// Spends a step without moving, unless the game is over.
    pub fn pass(&mut self) -> Step {
        self.steps += u32::from(!self.is_over());
        self.refresh();
        self.report(0.0)
    }

    /// Redraws the cards that the player has not seen; the observation and the mask stay the same.
    pub fn resample_unseen(&mut self, random: &mut crate::Random) {
        self.game.resample_unseen(random);
    }

    #[inline]
    pub(super) fn report(&self, reward: f32) -> Step {
        Step { reward, terminated: self.outcome.is_terminal(), truncated: self.outcome == Outcome::Truncated }
    }

    #[inline(always)]
    fn refresh(&mut self) {
        self.legal = self.game.assisted_actions();
        self.progress = self.game.progress();
        if self.legal.is_empty() {
            self.outcome = self.game.outcome();
            return;
        }
        if !self.config.assist {
            self.legal = self.game.legal_actions();
        }
        self.outcome =
            if self.steps < self.config.step_limit() { Outcome::Playing } else { Outcome::Truncated };
    }

    /// Writes the observation; `out` has the size that the encoder's spec gives.
    #[inline(always)]
    pub fn write_observation(&self, encoder: &Encoder<G>, out: &mut [u8]) {
        (encoder.write)(&self.game, self.legal, out);
    }

    /// The observation, in the configured encoding.
    pub fn observation(&self) -> Array1<u8> {
        self.observation_in(self.config.observation)
    }

    /// The observation in any encoding.
    ///
    /// # Panics
    /// If the game has no such encoding. Environments refuse a config that names one.
    pub fn observation_in(&self, encoding: Encoding) -> Array1<u8> {
        let encoder = G::encoder(encoding).unwrap_or_else(|error| panic!("{error}"));
        let mut bytes = vec![0; encoder.spec.size()];
        self.write_observation(&encoder, &mut bytes);
        bytes.into()
    }

    /// 1 for each of [`Episode::masked_actions`], and 0 for the others.
    pub fn action_mask(&self) -> Array1<i8> {
        let mut mask = vec![0; G::ACTIONS];
        self.masked_actions().write_mask(&mut mask);
        mask.into()
    }
}

/// The part of an episode from which the rest follows.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Saved<G: Solitaire> {
    game: G,
    config: EnvConfig,
    steps: u32,
}

impl<G: Solitaire> From<Episode<G>> for Saved<G> {
    fn from(Episode { game, config, steps, .. }: Episode<G>) -> Self {
        Self { game, config, steps }
    }
}

impl<G: Solitaire> From<Saved<G>> for Episode<G> {
    #[inline]
    fn from(Saved { game, config, steps }: Saved<G>) -> Self {
        let mut episode =
            Self { game, config, steps, legal: ActionSet::EMPTY, outcome: Outcome::Playing, progress: 0.0 };
        if config.assist {
            episode.game.settle(|_, _| ());
        }
        episode.refresh();
        episode
    }
}
