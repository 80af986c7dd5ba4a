//! A batched environment that writes into NumPy arrays.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use serde_json::json;
use solitaire_gym::env::{OnIllegal, TransitionsMut};
use solitaire_gym::ndarray::Array2;
use solitaire_gym::{Action, BatchEnv, Error, Result, Solitaire, with_game};

use crate::advice::{Advisors, Games, Question};
use crate::agent::Agent;
use crate::history::LoggedBatch;
use crate::settings::{Settings, chosen_start};
use crate::single::{AnySingle, Logged, Single};
use crate::stop::Stop;
use crate::turns::Turns;
use crate::{Fallible, deals};

type Rows = Vec<(usize, Option<u64>)>;

/// [`Advised`] for any game.
trait AnyBatch: Send + Sync {
    fn reset(
        &mut self,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        out: TransitionsMut,
    ) -> Result<()>;
    fn seed(&mut self, seeds: Vec<u64>);
    fn step(&mut self, actions: &[Action], out: TransitionsMut) -> Result<()>;
    /// `seeds` are the first row's, and the step to the next row's.
    fn advise(
        &mut self,
        agent: &Agent,
        seeds: (u64, u64),
        threads: usize,
        stop: &Stop,
    ) -> Result<Vec<Action>>;
    fn masks(&self) -> Array2<i8>;
    fn copy_row(&self, row: usize) -> Result<Box<dyn AnySingle>>;
    /// The batch and its games' pasts, as JSON.
    fn state(&self) -> (String, String);
}

struct Advised<G: Solitaire> {
    games: LoggedBatch<G>,
    advisors: Advisors<G>,
}

impl<G: Solitaire> AnyBatch for Advised<G> {
    fn reset(
        &mut self,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        out: TransitionsMut,
    ) -> Result<()> {
        let start = chosen_start(self.games.episode(0).game().rules(), deal, position)?;
        self.games.reset(&rows, start, out)
    }

    fn seed(&mut self, seeds: Vec<u64>) {
        self.games.env.seed_rows(seeds);
    }

    fn step(&mut self, actions: &[Action], out: TransitionsMut) -> Result<()> {
        self.games.step(actions, out)
    }

    fn advise(
        &mut self,
        agent: &Agent,
        seeds: (u64, u64),
        threads: usize,
        stop: &Stop,
    ) -> Result<Vec<Action>> {
        let (key, agent, (first_seed, seed_step)) = (agent.key, agent.of::<G>(stop), seeds);
        self.advisors
            .ask(&Question { agent: agent.as_ref(), key, first_seed, seed_step, threads }, &self.games)
    }

    fn masks(&self) -> Array2<i8> {
        let mut masks = Array2::zeros((self.games.count(), G::ACTIONS));
        let rows = masks.as_slice_mut().expect("a new array is contiguous").chunks_exact_mut(G::ACTIONS);
        self.games
            .env
            .episodes()
            .zip(rows)
            .for_each(|(episode, row)| episode.masked_actions().write_mask(row));
        masks
    }

    fn copy_row(&self, row: usize) -> Result<Box<dyn AnySingle>> {
        let games = &self.games;
        if row >= games.count() {
            return Err(Error::Invalid(format!("row {row} is outside a batch of {}", games.count())));
        }
        Ok(Box::new(Logged::new(games.env.copy_row(row, games.start(row)), games.legal_actions(row))))
    }

    fn state(&self) -> (String, String) {
        (json!(self.games.env).to_string(), json!(self.games.pasts()).to_string())
    }
}

/// Observations, masks and rewards; a row each for terminated, truncated, won and illegal, and then rows
/// for [`Arrays::mark_every_row`]; and the final observations and masks, where games are reset in the same step.
#[derive(FromPyObject)]
struct Arrays<'py>(
    PyReadwriteArray2<'py, u8>,
    PyReadwriteArray2<'py, i8>,
    PyReadwriteArray1<'py, f32>,
    PyReadwriteArray2<'py, bool>,
    Option<(PyReadwriteArray2<'py, u8>, PyReadwriteArray2<'py, i8>)>,
);

impl Arrays<'_> {
    /// Says that every row has each key of the info. A call to NumPy for that would slow a step.
    fn mark_every_row(&mut self) {
        let Self(_, _, rewards, flags, _) = self;
        let results = 4 * rewards.as_array().len();
        flags.as_slice_mut().unwrap_or_default().get_mut(results..).unwrap_or_default().fill(true);
    }

    /// An array of the wrong layout becomes an empty slice, which the batch refuses.
    fn slices(&mut self) -> TransitionsMut<'_> {
        let Self(observations, masks, rewards, flags, finals) = self;
        let rewards = rewards.as_slice_mut().unwrap_or_default();
        let mut flags = flags.as_slice_mut().unwrap_or_default().chunks_mut(rewards.len().max(1));
        let [terminated, truncated, won, illegal] = std::array::from_fn(|_| flags.next().unwrap_or_default());
        let finals = finals.as_mut().and_then(|(observations, masks)| {
            observations.as_slice_mut().ok().zip(masks.as_slice_mut().ok())
        });
        let (final_observations, final_masks) = finals.unwrap_or_default();
        TransitionsMut {
            observations: observations.as_slice_mut().unwrap_or_default(),
            masks: masks.as_slice_mut().unwrap_or_default(),
            rewards,
            terminated,
            truncated,
            won,
            illegal,
            final_observations,
            final_masks,
        }
    }
}

/// The number of environments, the autoreset mode, whether illegal actions pass, and the threads.
type Options = (usize, String, bool, usize);

/// The arguments of [`Batch::new`] that a pickle stores.
type Pickled = (Py<Settings>, Options, String, Option<String>, String);

#[pyclass(frozen, module = "solitaire_gym._native")]
pub struct Batch {
    #[pyo3(get)]
    settings: Py<Settings>,
    #[pyo3(get)]
    options: Options,
    /// With a buffer for the actions.
    env: Turns<(Box<dyn AnyBatch>, Vec<Action>)>,
}

#[pymethods]
impl Batch {
    /// From a pickle's `state` and `pasts`, or else a new one that draws from `pool`.
    #[new]
    #[pyo3(signature = (settings, options, state, pool = None, pasts = None))]
    fn new(
        py: Python,
        settings: Py<Settings>,
        options: Options,
        state: Option<&str>,
        pool: Option<&str>,
        pasts: Option<&str>,
    ) -> Fallible<Self> {
        let (Settings { game, env }, (envs, autoreset, pass_illegal, threads)) = (settings.get(), &options);
        let autoreset = serde_json::from_value(json!(autoreset))?;
        let on_illegal = if *pass_illegal { OnIllegal::Pass } else { OnIllegal::Fail };
        let env = Stop::default().run(py, || {
            with_game!(game, G => {
                let set_up = |batch: BatchEnv<G>| batch.on_illegal(on_illegal).autoreset(autoreset).threads(*threads);
                let games = match state {
                    Some(state) => LoggedBatch::restored(
                        set_up(serde_json::from_str(state).map_err(Error::invalid)?)?,
                        pasts.map(serde_json::from_str).transpose().map_err(Error::invalid)?,
                    )?,
                    None => LoggedBatch::new(set_up(BatchEnv::with_deals(deals::pool(game, pool)?, *env, *envs)?)?),
                };
                Ok(Box::new(Advised { games, advisors: Advisors::default() }) as Box<dyn AnyBatch>)
            })
        })?;
        Ok(Self { settings, options, env: Turns::new((env, Vec::new())) })
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<Pickled> {
        let (state, pasts) = self.env.take(py)?.0.state();
        Ok((self.settings.clone_ref(py), self.options.clone(), state, None, pasts))
    }

    fn reset(
        &self,
        py: Python,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        arrays: &Bound<PyAny>,
    ) -> Fallible<()> {
        let mut turn = self.env.take(py)?;
        // Only during the turn, since threads may share the arrays too.
        let mut arrays: Arrays = arrays.extract()?;
        let out = arrays.slices();
        Ok(py.detach(|| turn.0.reset(rows, deal, position, out))?)
    }

    /// Fixes each row's later games.
    fn seed(&self, py: Python, seeds: Vec<u64>) -> PyResult<()> {
        self.env.take(py).map(|mut turn| turn.0.seed(seeds))
    }

    /// Takes the bytes of 64-bit actions, in which a negative number is one only if `is_signed`. Returns
    /// whether any action was illegal.
    fn step(&self, py: Python, actions: &[u8], is_signed: bool, arrays: &Bound<PyAny>) -> Fallible<bool> {
        let given = actions.as_chunks().0.iter().map(|&bytes| i64::from_ne_bytes(bytes));
        let mut turn = self.env.take(py)?;
        let (env, actions) = &mut *turn;
        actions.clear();
        actions.extend(given.clone().map(|action| Action::try_from(action as u64).unwrap_or(Action::MAX)));
        let mut arrays: Arrays = arrays.extract()?;
        arrays.mark_every_row();
        let out = arrays.slices();
        py.detach(|| env.step(actions, out)).map_err(|error| {
            let Error::At { place, .. } = &error else { return error };
            let is_at_fault =
                |&(row, action): &(usize, i64)| action < 0 && *place == format!("environment {row}");
            match given.enumerate().find(is_at_fault) {
                Some((_, action)) if is_signed => {
                    Error::Invalid(format!("{place}: action {action} is negative"))
                }
                _ => error,
            }
        })?;
        Ok(arrays.slices().illegal.iter().fold(false, |any, &illegal| any | illegal))
    }

    /// The agent's action in each row. Row `i` has the seed `seeds.0 + i * seeds.1`.
    fn advise<'py>(
        &self,
        py: Python<'py>,
        agent: &Agent,
        seeds: (u64, u64),
        threads: usize,
    ) -> Fallible<Bound<'py, PyArray1<i64>>> {
        let (mut turn, stop) = (self.env.take(py)?, Stop::default());
        let actions = stop.run(py, || turn.0.advise(agent, seeds, threads, &stop))?;
        Ok(PyArray1::from_iter(py, actions.into_iter().map(|action| action as i64)))
    }

    /// A new array of the present masks.
    fn masks<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i8>>> {
        Ok(self.env.take(py)?.0.masks().into_pyarray(py))
    }

    /// A copy of each of these rows, all at one moment.
    fn copy_rows(&self, py: Python, rows: Vec<usize>) -> Fallible<Vec<Single>> {
        let turn = self.env.take(py)?;
        let copy = |row| Ok(Single::of(self.settings.clone_ref(py), turn.0.copy_row(row)?));
        rows.into_iter().map(copy).collect()
    }
}
