//! A batched environment that writes into NumPy arrays.

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use serde_json::json;
use solitaire_gym::env::{OnIllegal, TransitionsMut};
use solitaire_gym::layout::Layout;
use solitaire_gym::ndarray::Array2;
use solitaire_gym::{Action, BatchEnv, Error, Result, Solitaire, with_game};

use crate::Fallible;
use crate::settings::{Settings, chosen_start};

type Rows = Vec<(usize, Option<u64>)>;

/// [`BatchEnv`] for any game.
trait AnyBatch: Send + Sync {
    fn reset(
        &mut self,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        out: TransitionsMut,
    ) -> Result<()>;
    fn step(&mut self, actions: &[Action], out: TransitionsMut) -> Result<()>;
    fn masks(&self) -> Array2<i8>;
    fn layouts(&self) -> Vec<Layout>;
    fn state(&self) -> serde_json::Value;
}

impl<G: Solitaire> AnyBatch for BatchEnv<G> {
    fn reset(
        &mut self,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        out: TransitionsMut,
    ) -> Result<()> {
        let rules = self.episodes().next().expect("a batch is never empty").game().rules();
        self.reset_rows(rows, chosen_start(rules, deal, position)?, out)
    }

    fn step(&mut self, actions: &[Action], out: TransitionsMut) -> Result<()> {
        BatchEnv::step(self, actions, out)
    }

    fn masks(&self) -> Array2<i8> {
        let mut masks = Array2::zeros((self.envs(), G::ACTIONS));
        let rows = masks.as_slice_mut().expect("a new array is contiguous").chunks_exact_mut(G::ACTIONS);
        self.episodes().zip(rows).for_each(|(episode, row)| episode.masked_actions().write_mask(row));
        masks
    }

    fn layouts(&self) -> Vec<Layout> {
        self.episodes().map(|episode| episode.game().layout()).collect()
    }

    fn state(&self) -> serde_json::Value {
        json!(self)
    }
}

/// Observations, masks and rewards; a row each for terminated, truncated, won and illegal; and
/// the final observations and masks, where games are reset in the same step.
#[derive(FromPyObject)]
struct Arrays<'py>(
    PyReadwriteArray2<'py, u8>,
    PyReadwriteArray2<'py, i8>,
    PyReadwriteArray1<'py, f32>,
    PyReadwriteArray2<'py, bool>,
    Option<(PyReadwriteArray2<'py, u8>, PyReadwriteArray2<'py, i8>)>,
);

impl Arrays<'_> {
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

#[pyclass(module = "solitaire_gym._native")]
pub struct Batch {
    settings: Py<Settings>,
    options: Options,
    env: Box<dyn AnyBatch>,
    actions: Vec<Action>,
}

#[pymethods]
impl Batch {
    #[new]
    fn new(settings: Py<Settings>, options: Options, state: Option<&str>) -> Fallible<Self> {
        let (Settings { game, env }, (envs, autoreset, pass_illegal, threads)) = (settings.get(), &options);
        let env: Box<dyn AnyBatch> = with_game!(game, G => {
            let batch = match state {
                Some(state) => serde_json::from_str(state)?,
                None => BatchEnv::<G>::new(game.rules::<G>()?, *env, *envs)?,
            };
            let batch = batch.on_illegal(if *pass_illegal { OnIllegal::Pass } else { OnIllegal::Fail });
            Box::new(batch.autoreset(serde_json::from_value(json!(autoreset))?).threads(*threads)?) as _
        });
        Ok(Self { settings, options, env, actions: Vec::new() })
    }

    fn __getnewargs__(&self, py: Python) -> (Py<Settings>, Options, String) {
        (self.settings.clone_ref(py), self.options.clone(), self.env.state().to_string())
    }

    fn reset(
        &mut self,
        py: Python,
        rows: Rows,
        deal: Option<u64>,
        position: Option<&str>,
        mut arrays: Arrays,
    ) -> Fallible<()> {
        let out = arrays.slices();
        Ok(py.detach(|| self.env.reset(rows, deal, position, out))?)
    }

    /// Takes a new array of actions, in which a negative number is one only if `is_signed`. Returns
    /// whether any action was illegal.
    fn step(
        &mut self,
        py: Python,
        actions: PyReadonlyArray1<i64>,
        is_signed: bool,
        mut arrays: Arrays,
    ) -> Fallible<bool> {
        let given = actions.as_slice().map_err(Error::invalid)?;
        self.actions.clear();
        self.actions
            .extend(given.iter().map(|&action| Action::try_from(action as u64).unwrap_or(Action::MAX)));
        let out = arrays.slices();
        py.detach(|| self.env.step(&self.actions, out)).map_err(|error| {
            let Error::At { place, .. } = &error else { return error };
            let is_at_fault =
                |&(row, &action): &(usize, &i64)| action < 0 && *place == format!("environment {row}");
            match given.iter().enumerate().find(is_at_fault) {
                Some((_, action)) if is_signed => {
                    Error::Invalid(format!("{place}: action {action} is negative"))
                }
                _ => error,
            }
        })?;
        Ok(arrays.slices().illegal.iter().fold(false, |any, &illegal| any | illegal))
    }

    /// A new array of the present masks.
    fn masks<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<i8>> {
        self.env.masks().into_pyarray(py)
    }

    fn texts(&self) -> Vec<String> {
        self.env.layouts().iter().map(Layout::to_string).collect()
    }

    fn layouts(&self) -> String {
        json!(self.env.layouts()).to_string()
    }
}
