//! The environment that steps many games in one call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::row::Row;
use super::{Deals, Env, EnvConfig, Episode, Start, Step, Transitions, TransitionsMut};
use crate::error::ensure;
use crate::files::FormatVersion;
use crate::parallel::Helpers;
use crate::{Action, Encoder, ObservationSpec, Outcome, Random, Result, Solitaire, parallel};

/// The most environments in one batch.
const MAX_ENVS: usize = 1 << 20;
/// Fewer bytes of observations than this are written faster than another thread wakes.
const MIN_BYTES_TO_SHARE: usize = 128 << 10;
const ROWS_PER_TASK: usize = 64;

/// When a batch replaces a finished game. The modes are Gymnasium's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Autoreset {
    /// In the step that ends it; its last observation goes to `final_observations`.
    #[default]
    SameStep,
    /// In the next step, which ignores that row's action.
    NextStep,
    /// Only by [`BatchEnv::reset_rows`].
    Disabled,
}

/// What a batch does with an action that is in range but not legal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnIllegal {
    /// The step is an error, and no game changes.
    #[default]
    Fail,
    /// That game spends a step without moving.
    Pass,
}

/// Many environments that step together into the caller's buffers; on one thread, without allocating. Each row
/// behaves exactly as an [`Env`] with its seed, whatever the number of threads.
///
/// Serialising keeps everything but the threads.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct BatchEnv<G: Solitaire> {
    version: FormatVersion<1>,
    #[serde(with = "crate::support::shared")]
    deals: Arc<Deals<G>>,
    config: EnvConfig,
    autoreset: Autoreset,
    on_illegal: OnIllegal,
    revisit: f32,
    #[serde(rename = "lanes")]
    rows: Vec<Row<G>>,
    /// The threads besides the caller.
    #[serde(skip)]
    pool: Option<Arc<Helpers>>,
}

impl<G: Solitaire> BatchEnv<G> {
    /// `envs` environments on the training deals, as after a reset with seed 0.
    pub fn new(rules: G::Rules, config: EnvConfig, envs: usize) -> Result<Self> {
        Self::with_deals(Deals::training(rules), config, envs)
    }

    /// `envs` environments whose resets draw from `deals`.
    pub fn with_deals(deals: Deals<G>, config: EnvConfig, envs: usize) -> Result<Self> {
        Self::sharing_deals(deals.into(), config, envs)
    }

    /// [`BatchEnv::with_deals`] without a copy of its own of a long list.
    pub(crate) fn sharing_deals(deals: Arc<Deals<G>>, config: EnvConfig, envs: usize) -> Result<Self> {
        ensure!((1..=MAX_ENVS).contains(&envs), "a batch has from 1 to {MAX_ENVS} environments, not {envs}");
        deals.check_for_drawing(config)?;
        let rows = Self::row_seeds(0).take(envs).map(|seed| Row::new(&deals, config, seed)).collect();
        let (autoreset, on_illegal) = Default::default();
        Ok(Self {
            version: FormatVersion,
            deals,
            config,
            autoreset,
            on_illegal,
            revisit: 0.0,
            rows,
            pool: None,
        })
    }

    /// Sets when finished games are replaced.
    pub fn autoreset(self, autoreset: Autoreset) -> Self {
        Self { autoreset, ..self }
    }

    /// Sets what an illegal action does.
    pub fn on_illegal(self, on_illegal: OnIllegal) -> Self {
        Self { on_illegal, ..self }
    }

    /// Makes this share of new games return to a deal that their environment recently failed to win.
    /// Where nearly every game is won, that gives a trainer more to learn from.
    pub fn revisit_failures(self, share: f32) -> Self {
        Self { revisit: share, ..self }
    }

    /// Sets how many threads step a large batch; the default is the calling thread alone.
    pub fn threads(self, threads: usize) -> Result<Self> {
        parallel::check_threads(threads)?;
        let pool = if threads == 1 { None } else { Some(Arc::new(Helpers::new(threads)?)) };
        Ok(Self { pool, ..self })
    }

    /// Swaps the deals out of a checkpoint, and back in.
    #[cfg(feature = "learn")]
    pub(crate) fn set_deals(&mut self, deals: Arc<Deals<G>>) {
        self.deals = deals;
    }

    /// The games of some batches with the same settings, in batches of these sizes.
    #[cfg(feature = "learn")]
    pub(crate) fn regrouped<'a>(
        batches: impl Iterator<Item = &'a Self> + Clone,
        sizes: &[usize],
    ) -> Vec<Self> {
        let mut rows = batches.clone().flat_map(|batch| batch.rows.iter().cloned());
        let regroup =
            |(batch, &size): (&Self, _)| Self { rows: rows.by_ref().take(size).collect(), ..batch.clone() };
        batches.cycle().zip(sizes).map(regroup).collect()
    }

    /// The seeds that [`BatchEnv::reset`] gives to the rows. Those of nearby seeds are unrelated.
    pub fn row_seeds(seed: u64) -> impl Iterator<Item = u64> {
        let mut random = Random::new(seed);
        std::iter::repeat_with(move || random.word())
    }

    /// The number of environments.
    pub fn envs(&self) -> usize {
        self.rows.len()
    }

    /// The layout of the observations.
    pub fn spec(&self) -> ObservationSpec {
        G::spec(self.config.observation)
    }

    /// The games in progress.
    pub fn episodes(&self) -> impl ExactSizeIterator<Item = &Episode<G>> {
        self.rows.iter().map(|row| &row.episode)
    }

    /// The game in progress in a row below [`BatchEnv::envs`].
    pub fn episode(&self, row: usize) -> &Episode<G> {
        &self.rows[row].episode
    }

    /// Where a row's game started, if it was freshly drawn. A batch does not keep a start that a reset
    /// named, or that was [revisited](BatchEnv::revisit_failures).
    pub fn drawn_start(&self, row: usize) -> Option<Start<G>> {
        self.rows[row].drawn().map(|index| self.deals.get(index))
    }

    /// A copy of a row, whose game began at `start`, as an environment of its own with the same next deals.
    pub fn copy_row(&self, row: usize, start: Start<G>) -> Env<G> {
        let row = &self.rows[row];
        Env::in_progress(self.deals.clone(), row.random().clone(), start, row.episode)
    }

    /// [`Env::seed`] for each row in turn.
    pub fn seed_rows(&mut self, seeds: impl IntoIterator<Item = u64>) {
        self.rows.iter_mut().zip(seeds).for_each(|(row, seed)| row.seed_later_games(seed));
    }

    /// New buffers that hold the present observations and masks.
    pub fn buffers(&self) -> Transitions {
        let mut buffers = Transitions::new(self.envs(), &self.spec());
        self.show((&mut buffers).into(), &self.encoder());
        buffers
    }

    /// Starts a new game in every row.
    pub fn reset<'a>(&mut self, seed: u64, out: impl Into<TransitionsMut<'a>>) -> Result<()> {
        self.reset_rows(Self::row_seeds(seed).map(Some).enumerate().take(self.envs()), None, out)
    }

    /// Starts a new game in some rows, each as [`Env::reset`] with its seed,
    /// or else from `start`.
    pub fn reset_rows<'a>(
        &mut self,
        seeds: impl IntoIterator<Item = (usize, Option<u64>)>,
        start: Option<Start<G>>,
        out: impl Into<TransitionsMut<'a>>,
    ) -> Result<()> {
        let out = self.checked(out.into(), &self.spec())?;
        let chosen = start.map(|start| start.episode(self.config)).transpose()?;
        for (index, seed) in seeds {
            ensure!(index < self.envs(), "row {index} is outside a batch of {}", self.envs());
            let row = &mut self.rows[index];
            if let Some(seed) = seed {
                row.seed(seed);
            }
            match chosen {
                Some(episode) => row.begin(episode),
                None => row.redeal(&self.deals, self.revisit),
            }
        }
        self.show(out, &self.encoder());
        Ok(())
    }

    /// Starts one row from `start`, and writes only its observation and mask.
    #[cfg(feature = "learn")]
    pub(crate) fn restart_row(&mut self, row: usize, start: Start<G>, out: TransitionsMut) -> Result<()> {
        self.rows[row].begin(start.episode(self.config)?);
        let encoder = self.encoder();
        write_view(self.episode(row), &encoder, row, encoder.spec.size(), out.observations, out.masks);
        Ok(())
    }

    /// Takes an action in every row.
    pub fn step<'a>(&mut self, actions: &[Action], out: impl Into<TransitionsMut<'a>>) -> Result<()> {
        self.step_rewarding(actions, out, |_, _, reward| reward)
    }

    /// [`BatchEnv::step`] with a reward of the caller's own, worked out from the position before
    /// the action, the position after it, and the configured reward.
    pub fn step_rewarding<'a>(
        &mut self,
        actions: &[Action],
        out: impl Into<TransitionsMut<'a>>,
        reward: impl Fn(&G, &G, f32) -> f32 + Sync,
    ) -> Result<()> {
        let encoder = self.encoder();
        let out = self.checked(out.into(), &encoder.spec)?;
        let helpers = if out.observations.len() >= MIN_BYTES_TO_SHARE { self.helpers()? } else { None };
        self.check_actions(actions, helpers.as_deref())?;
        let stepper =
            Stepper { deals: &self.deals, encoder, autoreset: self.autoreset, revisit: self.revisit, reward };
        match helpers {
            Some(helpers) => stepper.run_in_parallel(&helpers, &mut self.rows, actions, out),
            None => stepper.run(&mut self.rows, actions, out),
        }
        Ok(())
    }

    /// The threads besides the caller, started anew in a forked child.
    fn helpers(&mut self) -> Result<Option<Arc<Helpers>>> {
        if let Some(helpers) = self.pool.as_mut().filter(|helpers| helpers.are_left_behind()) {
            *helpers = Arc::new(Helpers::new(helpers.threads())?);
        }
        Ok(self.pool.clone())
    }

    fn encoder(&self) -> Encoder<G> {
        G::encoder(self.config.observation).expect("the config was checked")
    }

    /// Each thread checks the games that it steps; reading them from one would drag them between caches.
    fn are_all_legal(&self, helpers: &Helpers, actions: &[Action]) -> bool {
        let (share, all_legal) = (self.envs().div_ceil(helpers.threads()), AtomicBool::new(true));
        let shares = self.rows.chunks(share).zip(actions.chunks(share)).map(std::iter::once);
        helpers.share_out(shares, |(rows, actions)| {
            let is_legal = |(row, &action): (&Row<G>, _)| row.episode.legal_actions().contains(action);
            all_legal.fetch_and(rows.iter().zip(actions).all(is_legal), Ordering::Relaxed);
        });
        all_legal.into_inner()
    }

    fn checked<'a>(&self, out: TransitionsMut<'a>, spec: &ObservationSpec) -> Result<TransitionsMut<'a>> {
        let fits = out.fits(self.envs(), spec, self.autoreset == Autoreset::SameStep);
        ensure!(fits, "the buffers do not fit {} environments of {}", self.envs(), spec.name);
        Ok(out)
    }

    fn check_actions(&self, actions: &[Action], helpers: Option<&Helpers>) -> Result<()> {
        ensure!(
            actions.len() == self.envs(),
            "got {} actions for {} environments",
            actions.len(),
            self.envs()
        );
        let accepts_any = self.on_illegal == OnIllegal::Pass && self.autoreset != Autoreset::Disabled;
        if accepts_any && actions.iter().fold(true, |all, &action| all & (action < G::ACTIONS)) {
            return Ok(());
        }
        if helpers.is_some_and(|helpers| self.are_all_legal(helpers, actions)) {
            return Ok(());
        }
        for (row, (episode, &action)) in self.episodes().zip(actions).enumerate() {
            let is_ignored = match episode.is_over() {
                true => self.autoreset != Autoreset::Disabled,
                false => self.on_illegal == OnIllegal::Pass && action < G::ACTIONS,
            };
            if !is_ignored {
                episode.check(action).map_err(|error| error.at(format_args!("environment {row}")))?;
            }
        }
        Ok(())
    }

    fn show(&self, mut out: TransitionsMut, encoder: &Encoder<G>) {
        let size = encoder.spec.size();
        for (row, episode) in self.episodes().enumerate() {
            write_step(&mut out, row, episode, episode.report(0.0), false);
            write_view(episode, encoder, row, size, out.observations, out.masks);
        }
    }
}

struct Stepper<'a, G: Solitaire, R> {
    deals: &'a Deals<G>,
    encoder: Encoder<G>,
    autoreset: Autoreset,
    revisit: f32,
    reward: R,
}

impl<G: Solitaire, R: Fn(&G, &G, f32) -> f32 + Sync> Stepper<'_, G, R> {
    fn run_in_parallel(
        &self,
        helpers: &Helpers,
        rows: &mut [Row<G>],
        actions: &[Action],
        mut out: TransitionsMut,
    ) {
        let share = rows.len().div_ceil(helpers.threads());
        let shares = rows.chunks_mut(share).zip(actions.chunks(share)).map(|(rows, actions)| {
            let mut out = out.split_off(rows.len());
            let tasks = rows.chunks_mut(ROWS_PER_TASK).zip(actions.chunks(ROWS_PER_TASK));
            tasks.map(move |(rows, actions)| (out.split_off(rows.len()), rows, actions))
        });
        helpers.share_out(shares, |(out, rows, actions)| self.run(rows, actions, out));
    }

    fn run(&self, rows: &mut [Row<G>], actions: &[Action], out: TransitionsMut) {
        // Writing the board takes no longer than a call, so it gets a loop into which it is inlined.
        let first = &G::ENCODERS[0];
        match (self.encoder.spec.name, self.encoder.spec.version) == (first.spec.name, first.spec.version) {
            true => self.run_with(first, rows, actions, out),
            false => self.run_with(&self.encoder, rows, actions, out),
        }
    }

    #[inline(always)]
    fn run_with(
        &self,
        encoder: &Encoder<G>,
        rows: &mut [Row<G>],
        actions: &[Action],
        mut out: TransitionsMut,
    ) {
        let size = out.observations.len() / rows.len();
        for (index, (row, &action)) in rows.iter_mut().zip(actions).enumerate() {
            let (step, illegal) = if row.episode.legal_actions().contains(action) {
                let before = *row.episode.game();
                let step = row.episode.advance(action);
                (Step { reward: (self.reward)(&before, row.episode.game(), step.reward), ..step }, false)
            } else if row.episode.is_over() {
                row.redeal(self.deals, self.revisit);
                (row.episode.report(0.0), false)
            } else {
                (row.episode.pass(), true)
            };
            write_step(&mut out, index, &row.episode, step, illegal);
            if row.episode.is_over() && self.autoreset == Autoreset::SameStep {
                write_view(&row.episode, encoder, index, size, out.final_observations, out.final_masks);
                row.redeal(self.deals, self.revisit);
            }
            write_view(&row.episode, encoder, index, size, out.observations, out.masks);
        }
    }
}

#[inline(always)]
fn write_step<G: Solitaire>(
    out: &mut TransitionsMut,
    row: usize,
    episode: &Episode<G>,
    step: Step,
    illegal: bool,
) {
    out.rewards[row] = step.reward;
    out.terminated[row] = step.terminated;
    out.truncated[row] = step.truncated;
    out.won[row] = episode.outcome() == Outcome::Won;
    out.illegal[row] = illegal;
}

#[inline(always)]
fn write_view<G: Solitaire>(
    episode: &Episode<G>,
    encoder: &Encoder<G>,
    row: usize,
    size: usize,
    observations: &mut [u8],
    masks: &mut [i8],
) {
    episode.write_observation(encoder, &mut observations[row * size..][..size]);
    episode.masked_actions().write_mask(&mut masks[row * G::ACTIONS..][..G::ACTIONS]);
}
