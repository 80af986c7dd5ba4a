//! The environment that plays one game at a time.

use std::sync::Arc;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::{Deals, EnvConfig, Episode, Start, Step};
use crate::files::FormatVersion;
use crate::{Action, ActionSet, ObservationSpec, Random, Result, Solitaire};

/// A gym-style environment. Cloning or serialising it keeps everything, the next deals included.
///
/// ```
/// use solitaire_gym::games::tournament::{Rules, Tournament};
/// use solitaire_gym::{Env, EnvConfig, Random};
///
/// let mut env = Env::<Tournament>::new(Rules::STANDARD, EnvConfig::default())?;
/// let mut random = Random::new(0);
/// env.reset(Some(7));
/// while let Some(action) = env.legal_actions().choose(&mut random) {
///     let step = env.step(action)?;
///     println!("{} {}", step.reward, env.observation());
/// }
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Env<G: Solitaire> {
    version: FormatVersion<1>,
    #[serde(with = "crate::support::shared")]
    deals: Arc<Deals<G>>,
    random: Random,
    start: Start<G>,
    episode: Episode<G>,
}

impl<G: Solitaire> Env<G> {
    /// An environment on the training deals, as after `reset(Some(0))`.
    pub fn new(rules: G::Rules, config: EnvConfig) -> Result<Self> {
        Self::with_deals(Deals::training(rules), config)
    }

    /// An environment whose resets draw from `deals`.
    pub fn with_deals(deals: Deals<G>, config: EnvConfig) -> Result<Self> {
        deals.check_for_drawing(config)?;
        let mut random = Random::new(0);
        let (index, episode) = deals.draw(config, &mut random);
        let start = deals.get(index);
        Ok(Self::in_progress(deals.into(), random, start, episode))
    }

    pub(super) fn in_progress(
        deals: Arc<Deals<G>>,
        random: Random,
        start: Start<G>,
        episode: Episode<G>,
    ) -> Self {
        Self { version: FormatVersion, deals, random, start, episode }
    }

    /// Starts a random game. A seed fixes it and all that follow; `None` goes on with the sequence.
    pub fn reset(&mut self, seed: Option<u64>) {
        if let Some(seed) = seed {
            self.seed(seed);
        }
        let (index, episode) = self.deals.draw(*self.episode.config(), &mut self.random);
        (self.start, self.episode) = (self.deals.get(index), episode);
    }

    /// Fixes the games of later resets, and leaves the present one as it is.
    pub fn seed(&mut self, seed: u64) {
        self.random = Random::new(seed);
    }

    /// Starts a numbered deal; it is an error if that game is over before its first action.
    pub fn reset_to_deal(&mut self, number: u64) -> Result<()> {
        self.reset_to(Start::deal(self.game().rules(), number))
    }

    /// Starts from a position; it is an error if that game is over before its first action.
    pub fn reset_to_position(&mut self, game: G) -> Result<()> {
        self.reset_to(Start::position(game))
    }

    /// [`Env::reset_to_deal`] or [`Env::reset_to_position`].
    pub fn reset_to(&mut self, start: Start<G>) -> Result<()> {
        (self.episode, self.start) = (start.episode(*self.episode.config())?, start);
        Ok(())
    }

    /// Takes an action. An illegal one is an error and changes nothing.
    #[inline]
    pub fn step(&mut self, action: Action) -> Result<Step> {
        self.episode.step(action)
    }

    /// Spends a step without moving.
    pub fn pass(&mut self) -> Step {
        self.episode.pass()
    }

    /// Turns this into one of the games that the player cannot tell from it, which then counts as
    /// the start. Call it on a clone to plan without peeking.
    pub fn resample_unseen(&mut self, random: &mut Random) {
        self.episode.resample_unseen(random);
        self.start = Start::position(*self.game());
    }

    /// The present observation.
    pub fn observation(&self) -> Array1<u8> {
        self.episode.observation()
    }

    /// The present mask: 1 for a legal action.
    pub fn action_mask(&self) -> Array1<i8> {
        self.episode.action_mask()
    }

    /// The legal actions; none once the game is over.
    #[inline]
    pub fn legal_actions(&self) -> ActionSet {
        self.episode.legal_actions()
    }

    /// The layout of the observations.
    pub fn spec(&self) -> ObservationSpec {
        G::spec(self.episode.config().observation)
    }

    /// The position, hidden cards included.
    pub fn game(&self) -> &G {
        self.episode.game()
    }

    /// The game in progress.
    pub fn episode(&self) -> &Episode<G> {
        &self.episode
    }

    /// Where the game in progress started.
    pub fn start(&self) -> &Start<G> {
        &self.start
    }
}
