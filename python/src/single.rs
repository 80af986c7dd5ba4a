//! One environment, with the actions of its game so far.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use solitaire_gym::env::{Episode, Start, Step};
use solitaire_gym::layout::Layout;
use solitaire_gym::ndarray::Array1;
use solitaire_gym::record::{Record, Replay};
use solitaire_gym::solver::{Budget, SolvedGame};
use solitaire_gym::{Action, Env, Error, Outcome, Random, Result, Solitaire, with_game};

use crate::advice::{Advisors, GameId, Games, Question};
use crate::agent::Agent;
use crate::settings::{Settings, budget, chosen_start};
use crate::stop::Stop;
use crate::turns::Turns;
use crate::{Fallible, deals};

/// [`Logged`] for any game.
pub trait AnySingle: Send + Sync {
    fn reset(&mut self, seed: Option<u64>, deal: Option<u64>, position: Option<&str>) -> Result<()>;
    /// Also says whether the action was illegal and passed over.
    fn step(&mut self, action: Action, pass_illegal: bool) -> Result<(Step, bool)>;
    fn resample(&mut self, seed: u64);
    fn advise(&mut self, agent: &Agent, seed: u64, stop: &Stop) -> Result<Action>;
    /// The solver's record, and its moves as this environment's actions.
    fn solve(&self, budget: Budget) -> (Record, Vec<Action>);
    fn observation(&self) -> Array1<u8>;
    fn mask(&self) -> Array1<i8>;
    fn outcome(&self) -> Outcome;
    fn layout(&self) -> Layout;
    fn position(&self) -> serde_json::Value;
    fn record(&self) -> Record;
    fn state(&self) -> serde_json::Value;
    fn copy(&self) -> Box<dyn AnySingle>;
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Logged<G: Solitaire> {
    env: Env<G>,
    actions: Vec<Action>,
    #[serde(skip)]
    advisors: Advisors<G>,
}

impl<G: Solitaire> Logged<G> {
    /// For an environment that has taken these legal actions since its start.
    pub fn new(env: Env<G>, actions: Vec<Action>) -> Self {
        Self { env, actions, advisors: Advisors::default() }
    }

    fn forget_game(&mut self) {
        self.actions.clear();
        self.advisors = Advisors::default();
    }
}

/// A batch of one, whose advisors never outlive its game.
impl<G: Solitaire> Games<G> for (&Env<G>, &[Action]) {
    fn count(&self) -> usize {
        1
    }

    fn id(&self, _: usize) -> GameId {
        GameId::default()
    }

    fn episode(&self, _: usize) -> &Episode<G> {
        self.0.episode()
    }

    fn start(&self, _: usize) -> Start<G> {
        *self.0.start()
    }

    fn actions(&self, _: usize, skip: usize) -> impl Iterator<Item = Action> {
        self.1.iter().skip(skip).copied()
    }
}

impl<G: Solitaire> AnySingle for Logged<G> {
    fn reset(&mut self, seed: Option<u64>, deal: Option<u64>, position: Option<&str>) -> Result<()> {
        match chosen_start(self.env.game().rules(), deal, position)? {
            Some(start) => {
                self.env.reset_to(start)?;
                seed.into_iter().for_each(|seed| self.env.seed(seed));
            }
            None => self.env.reset(seed),
        }
        self.forget_game();
        Ok(())
    }

    fn step(&mut self, action: Action, pass_illegal: bool) -> Result<(Step, bool)> {
        let step = match self.env.step(action) {
            Err(Error::IllegalAction { .. }) if pass_illegal => return Ok((self.env.pass(), true)),
            step => step?,
        };
        self.actions.push(action);
        Ok((step, false))
    }

    fn resample(&mut self, seed: u64) {
        self.env.resample_unseen(&mut Random::new(seed));
        self.forget_game();
    }

    fn advise(&mut self, agent: &Agent, seed: u64, stop: &Stop) -> Result<Action> {
        if self.env.episode().is_over() {
            return Err(Error::Invalid(format!("the game is over ({})", self.outcome())));
        }
        let (key, agent) = (agent.key, agent.of::<G>(stop));
        let question = Question { agent: agent.as_ref(), key, first_seed: seed, seed_step: 0, threads: 1 };
        Ok(self.advisors.ask(&question, &(&self.env, &self.actions[..]))?[0])
    }

    fn solve(&self, budget: Budget) -> (Record, Vec<Action>) {
        let start = Start::position(*self.env.game());
        let solved = SolvedGame::new(start, budget);
        let record = solved.record();
        let decisions =
            Replay::<G>::new(&record).and_then(|replay| replay.decisions(self.env.episode().config().assist));
        (record, decisions.expect("a solution replays").into_iter().map(|(_, action)| action).collect())
    }

    fn observation(&self) -> Array1<u8> {
        self.env.observation()
    }

    fn mask(&self) -> Array1<i8> {
        self.env.action_mask()
    }

    fn outcome(&self) -> Outcome {
        self.env.episode().outcome()
    }

    fn layout(&self) -> Layout {
        self.env.game().layout()
    }

    fn position(&self) -> serde_json::Value {
        json!(self.env.game().position())
    }

    fn record(&self) -> Record {
        Record::of_actions(
            self.env.start(),
            self.env.episode().config().assist,
            self.actions.iter().copied(),
            self.outcome(),
        )
    }

    fn state(&self) -> serde_json::Value {
        json!(self)
    }

    fn copy(&self) -> Box<dyn AnySingle> {
        Box::new(Self::new(self.env.clone(), self.actions.clone()))
    }
}

type View<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<i8>>);

fn view<'py>(py: Python<'py>, env: &dyn AnySingle) -> View<'py> {
    (env.observation().into_pyarray(py), env.mask().into_pyarray(py))
}

#[pyclass(frozen, module = "solitaire_gym._native")]
pub struct Single {
    #[pyo3(get)]
    settings: Py<Settings>,
    env: Turns<Box<dyn AnySingle>>,
}

impl Single {
    pub fn of(settings: Py<Settings>, env: Box<dyn AnySingle>) -> Self {
        Self { settings, env: Turns::new(env) }
    }
}

#[pymethods]
impl Single {
    /// From a pickle's `state`, or else a new one that draws from `pool`.
    #[new]
    #[pyo3(signature = (settings, state, pool = None))]
    fn new(py: Python, settings: Py<Settings>, state: Option<&str>, pool: Option<&str>) -> Fallible<Self> {
        let Settings { game, env } = settings.get();
        let env = Stop::default().run(py, || {
            with_game!(game, G => Ok(Box::new(match state {
                Some(state) => serde_json::from_str(state).map_err(Error::invalid)?,
                None => Logged::new(Env::<G>::with_deals(deals::pool(game, pool)?, *env)?, Vec::new()),
            }) as Box<dyn AnySingle>))
        })?;
        Ok(Self::of(settings, env))
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Py<Settings>, String)> {
        Ok((self.settings.clone_ref(py), self.env.take(py)?.state().to_string()))
    }

    fn __copy__(&self, py: Python) -> PyResult<Self> {
        Ok(Self::of(self.settings.clone_ref(py), self.env.take(py)?.copy()))
    }

    fn reset<'py>(
        &self,
        py: Python<'py>,
        seed: Option<u64>,
        deal: Option<u64>,
        position: Option<&str>,
    ) -> Fallible<View<'py>> {
        let mut env = self.env.take(py)?;
        env.reset(seed, deal, position)?;
        Ok(view(py, env.as_ref()))
    }

    /// The observation and mask, then the reward, terminated, truncated, won and illegal.
    fn step<'py>(
        &self,
        py: Python<'py>,
        action: Action,
        pass_illegal: bool,
    ) -> Fallible<(View<'py>, f32, bool, bool, bool, bool)> {
        let mut env = self.env.take(py)?;
        let (step, illegal) = env.step(action, pass_illegal)?;
        let won = env.outcome() == Outcome::Won;
        Ok((view(py, env.as_ref()), step.reward, step.terminated, step.truncated, won, illegal))
    }

    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<i8>>> {
        Ok(self.env.take(py)?.mask().into_pyarray(py))
    }

    fn resample(&self, py: Python, seed: u64) -> PyResult<()> {
        self.env.take(py).map(|mut env| env.resample(seed))
    }

    fn advise(&self, py: Python, agent: &Agent, seed: u64) -> Fallible<Action> {
        let (mut env, stop) = (self.env.take(py)?, Stop::default());
        stop.run(py, || env.advise(agent, seed, &stop))
    }

    fn solve(
        &self,
        py: Python,
        nodes: Option<u64>,
        memory_mb: Option<u64>,
    ) -> Fallible<(String, Vec<Action>)> {
        let (budget, env) = (budget(nodes, memory_mb)?, self.env.take(py)?.copy());
        let (record, actions) = Stop::default().run(py, || Ok(env.solve(budget)))?;
        Ok((record.to_line(), actions))
    }

    fn save_record(&self, py: Python, path: PathBuf, agent: Option<String>) -> Fallible<()> {
        Ok(Record { agent, ..self.env.take(py)?.record() }.append_to(&path)?)
    }

    fn text(&self, py: Python) -> PyResult<String> {
        Ok(self.env.take(py)?.layout().to_string())
    }

    fn layout(&self, py: Python) -> PyResult<String> {
        Ok(json!(self.env.take(py)?.layout()).to_string())
    }

    fn position(&self, py: Python) -> PyResult<String> {
        Ok(self.env.take(py)?.position().to_string())
    }

    fn record(&self, py: Python, agent: Option<String>) -> PyResult<String> {
        Ok(Record { agent, ..self.env.take(py)?.record() }.to_line())
    }
}
