//! One environment, with the actions of its game so far.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;
use solitaire_gym::agents::{Advisor, BuiltIn};
use solitaire_gym::env::{Episode, Start, Step};
use solitaire_gym::layout::Layout;
use solitaire_gym::ndarray::Array1;
use solitaire_gym::record::{Record, Replay};
use solitaire_gym::solver::{Budget, SolvedGame};
use solitaire_gym::{Action, Env, Error, Outcome, Random, Result, Solitaire, with_game};

use crate::Fallible;
use crate::settings::{Settings, budget, built_in, chosen_start};
use crate::stop::Stop;

/// [`Logged`] for any game.
trait AnySingle: Send + Sync {
    fn reset(&mut self, seed: Option<u64>, deal: Option<u64>, position: Option<&str>) -> Result<()>;
    /// Also says whether the action was illegal and passed over.
    fn step(&mut self, action: Action, pass_illegal: bool) -> Result<(Step, bool)>;
    fn resample(&mut self, seed: u64);
    fn advise(&mut self, agent: BuiltIn, seed: u64) -> Result<Action>;
    /// The solver's record, and its moves as this environment's actions.
    fn solve(&self, budget: Budget) -> (Record, Vec<Action>);
    fn observation(&self) -> Array1<u8>;
    fn mask(&self) -> Array1<i8>;
    fn outcome(&self) -> Outcome;
    fn layout(&self) -> Layout;
    fn position(&self) -> serde_json::Value;
    fn record(&self) -> Record;
    fn state(&self) -> serde_json::Value;
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Logged<G: Solitaire> {
    env: Env<G>,
    actions: Vec<Action>,
    /// The agent that was last asked, with its seed.
    #[serde(skip)]
    advisor: Option<(Advisor<G>, (BuiltIn, u64))>,
}

impl<G: Solitaire> Logged<G> {
    fn forget_game(&mut self) {
        self.actions.clear();
        self.advisor = None;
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

    fn advise(&mut self, agent: BuiltIn, seed: u64) -> Result<Action> {
        self.advisor.take_if(|(_, asked)| *asked != (agent, seed));
        let start = || Episode::new(self.env.start().game, *self.env.episode().config());
        let (advisor, _) =
            self.advisor.get_or_insert_with(|| (Advisor::new(&agent, start(), seed), (agent, seed)));
        advisor.advise(&agent, &self.actions)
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
}

type View<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<i8>>);

#[pyclass(module = "solitaire_gym._native")]
pub struct Single {
    settings: Py<Settings>,
    env: Box<dyn AnySingle>,
}

#[pymethods]
impl Single {
    #[new]
    fn new(settings: Py<Settings>, state: Option<&str>) -> Fallible<Self> {
        let Settings { game, env } = settings.get();
        let env: Box<dyn AnySingle> = with_game!(game, G => Box::new(match state {
            Some(state) => serde_json::from_str(state)?,
            None => Logged { env: Env::<G>::new(game.rules::<G>()?, *env)?, actions: Vec::new(), advisor: None },
        }) as _);
        Ok(Self { settings, env })
    }

    fn __getnewargs__(&self, py: Python) -> (Py<Settings>, String) {
        (self.settings.clone_ref(py), self.env.state().to_string())
    }

    fn reset(&mut self, seed: Option<u64>, deal: Option<u64>, position: Option<&str>) -> Fallible<()> {
        Ok(self.env.reset(seed, deal, position)?)
    }

    /// The observation and mask, then the reward, terminated, truncated, won and illegal.
    fn step<'py>(
        &mut self,
        py: Python<'py>,
        action: Action,
        pass_illegal: bool,
    ) -> Fallible<(View<'py>, f32, bool, bool, bool, bool)> {
        let (step, illegal) = self.env.step(action, pass_illegal)?;
        Ok((
            self.view(py),
            step.reward,
            step.terminated,
            step.truncated,
            self.env.outcome() == Outcome::Won,
            illegal,
        ))
    }

    fn view<'py>(&self, py: Python<'py>) -> View<'py> {
        (self.env.observation().into_pyarray(py), self.mask(py))
    }

    fn mask<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i8>> {
        self.env.mask().into_pyarray(py)
    }

    fn resample(&mut self, seed: u64) {
        self.env.resample(seed);
    }

    fn advise(&mut self, py: Python, agent: &str, budget: Option<u64>, seed: u64) -> Fallible<Action> {
        Stop::default().run(py, || self.env.advise(built_in(agent, budget)?, seed))
    }

    fn solve(
        &self,
        py: Python,
        nodes: Option<u64>,
        memory_mb: Option<u64>,
    ) -> Fallible<(String, Vec<Action>)> {
        let budget = budget(nodes, memory_mb)?;
        let (record, actions) = Stop::default().run(py, || Ok(self.env.solve(budget)))?;
        Ok((record.to_line(), actions))
    }

    fn save_record(&self, path: PathBuf) -> Fallible<()> {
        Ok(self.env.record().append_to(&path)?)
    }

    fn text(&self) -> String {
        self.env.layout().to_string()
    }

    fn layout(&self) -> String {
        json!(self.env.layout()).to_string()
    }

    fn position(&self) -> String {
        self.env.position().to_string()
    }

    fn record(&self) -> String {
        self.env.record().to_line()
    }
}
