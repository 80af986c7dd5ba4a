//! Agents for Python to hold: those that a name stands for, and callables.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::json;
use solitaire_gym::agents::{
    AnyAgent, DEFAULT_LOOKAHEAD_BUDGET, Lookahead, MASKED_LOGIT, Policy, PolicyAgent,
};
use solitaire_gym::ndarray::{Array1, Array2, ArrayView2, Axis};
use solitaire_gym::{Error, GameSpec, Result, Solitaire, interrupt, with_game};

use crate::Fallible;
use crate::callable::Callable;
use crate::named::{self, Origin};
use crate::settings::{Settings, parse};
use crate::stop::Stop;

pub type Shared<G> = Arc<dyn AnyAgent<G> + Send>;

/// How an agent plays; the attributes of Python's `PlayOptions`.
#[derive(Default, FromPyObject)]
pub struct Options {
    pub budget: Option<u64>,
    pub lookahead_budget: Option<u64>,
    pub sample: bool,
    pub allow_repeats: bool,
    batch_size: usize,
    pub device: String,
}

impl Options {
    /// What the shards of a network's job have in common.
    fn labels(&self, looks_ahead: bool) -> BTreeMap<&'static str, String> {
        let budget = self.lookahead_budget.unwrap_or(DEFAULT_LOOKAHEAD_BUDGET);
        match looks_ahead {
            true => [("lookahead_budget", budget.to_string())].into(),
            false => [("sample", self.sample), ("allow_repeats", self.allow_repeats)]
                .map(|(name, is_on)| (name, is_on.to_string()))
                .into(),
        }
    }
}

/// Agents with the same key can take over each other's seats.
#[derive(Clone, Copy, PartialEq)]
pub enum SeatKey {
    /// It keeps nothing in its seats, so it may be made anew for each move.
    Callable {
        sample: bool,
        allow_repeats: bool,
    },
    Own(u64),
}

impl SeatKey {
    fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::Own(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// An agent for one family of games.
#[pyclass(frozen, module = "solitaire_gym._native")]
pub struct Agent {
    pub key: SeatKey,
    pub origin: Origin,
    /// What tells its shards from another agent's, in any process; see `Tally::label`.
    pub labels: BTreeMap<&'static str, String>,
    game: GameSpec,
    kind: Kind,
}

enum Kind {
    /// A [`Shared`] of the game's type.
    Named(Box<dyn Any + Send + Sync>),
    Callable(PolicyAgent<Callable>),
    Lookahead(Callable, Lookahead<Callable>),
}

type Assessment<'py> = (Bound<'py, PyArray2<f32>>, Option<Bound<'py, PyArray1<f32>>>);

#[pymethods]
impl Agent {
    #[staticmethod]
    fn named(py: Python, settings: &Settings, name: &str, options: Options) -> Fallible<Self> {
        let game = settings.game.clone();
        Stop::default().run(py, || {
            with_game!(game, G => {
                let (agent, origin) = named::open::<G>(name, &game, &options)?;
                let mut labels = agent.as_policy().map(|_| options.labels(agent.is_lookahead())).unwrap_or_default();
                labels.insert("policy", origin.identity.clone());
                let kind = Kind::Named(Box::new(agent));
                Ok(Self { key: SeatKey::unique(), origin, labels, game: game.clone(), kind })
            })
        })
    }

    /// [`Agent::named`] for a network that does nothing but score.
    #[staticmethod]
    fn network(py: Python, settings: &Settings, name: &str, device: String) -> Fallible<Self> {
        let agent = Self::named(py, settings, name, Options { device, ..Options::default() })?;
        let is_network = with_game!(agent.game, G => {
            let agent = agent.of::<G>(&Stop::default());
            agent.as_policy().is_some() && !agent.is_lookahead()
        });
        let advice = "it has no logits of its own; pass its name to `evaluate` or `agent_action`";
        Ok(is_network
            .then_some(agent)
            .ok_or_else(|| Error::Invalid(format!("`{name}` is no network, so {advice}")))?)
    }

    /// A function that reads the encoding of `settings`. If it is a model, then the rest of `settings` are
    /// its own, and `trained_on` is the JSON of the deals that it has met, or `null`.
    #[staticmethod]
    fn callable(
        settings: &Settings,
        function: Py<PyAny>,
        identity: String,
        options: Options,
        trained_on: Option<&str>,
    ) -> Fallible<Self> {
        let Options { sample, allow_repeats, batch_size, .. } = options;
        let env = trained_on.map(|_| settings.env);
        let trained_on = parse("the model's trained_on", trained_on.unwrap_or("null"))?;
        let policy = Callable::new(function, settings.env.observation, trained_on);
        let mut labels = options.labels(false);
        labels.extend([
            ("policy", identity.clone()),
            ("observation", json!(settings.env.observation).to_string()),
        ]);
        Ok(Self {
            key: SeatKey::Callable { sample, allow_repeats },
            origin: Origin { identity, env, ..Origin::default() },
            labels,
            game: settings.game.clone(),
            kind: Kind::Callable(PolicyAgent { policy, sample, allow_repeats, batch_size }),
        })
    }

    /// The agent that searches with this callable, which was made with `settings`.
    fn looking_ahead(&self, py: Python, settings: &Settings, options: Options) -> Fallible<Self> {
        let Kind::Callable(PolicyAgent { policy, .. }) = &self.kind else {
            return Err(Error::invalid("only a callable can be made to look ahead").into());
        };
        let (budget, stop) = (options.lookahead_budget.unwrap_or(DEFAULT_LOOKAHEAD_BUDGET), Stop::default());
        let mut lookahead = stop.run(py, || {
            with_game!(self.game, G => {
                Lookahead::new::<G>(policy.stopping(&stop), self.game.rules::<G>()?, settings.env, budget)
            })
        })?;
        lookahead.batch_size = options.batch_size;
        Ok(Self {
            key: SeatKey::unique(),
            origin: self.origin.clone(),
            labels: self.labels.clone().into_iter().chain(options.labels(true)).collect(),
            game: self.game.clone(),
            kind: Kind::Lookahead(policy.clone(), lookahead),
        })
    }

    /// What its network reads and was trained in, as JSON; null where that is unknown or there is none.
    fn describe(&self) -> String {
        let (observation, trained_on) = with_game!(self.game, G => {
            let agent = self.of::<G>(&Stop::default());
            let policy = agent.as_policy();
            (policy.map(Policy::encoding), json!(policy.and_then(Policy::trained_on)))
        });
        let Origin { identity, env, game, files, .. } = &self.origin;
        let other_rules = game.as_ref().filter(|game| game.options() != self.game.options());
        json!({
            "observation": observation,
            "assist": env.map(|env| env.assist),
            "max_steps": env.and_then(|env| env.max_steps),
            "other_rules": other_rules.map(GameSpec::to_string),
            "trained_on": trained_on,
            "digest": identity,
            "files": files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
        })
        .to_string()
    }

    /// The logits and the values of its network, for arrays of the right shapes.
    fn assess<'py>(
        &self,
        py: Python<'py>,
        observations: PyReadonlyArray2<u8>,
        masks: PyReadonlyArray2<i8>,
    ) -> Fallible<Assessment<'py>> {
        // Copies, since another thread may write into the arrays while this one has no GIL.
        let (observations, masks) = (observations.as_array().to_owned(), masks.as_array().to_owned());
        let stop = Stop::default();
        let (logits, values) = stop.run(py, || {
            with_game!(self.game, G => assess(self.of::<G>(&stop).as_ref(), observations.view(), masks.view()))
        })?;
        Ok((logits.into_pyarray(py), values.map(|values| values.into_pyarray(py))))
    }
}

impl Agent {
    /// The agent for one call, which `stop` ends if a callable raises. `G` is the type of its game.
    pub fn of<G: Solitaire>(&self, stop: &Stop) -> Shared<G> {
        match &self.kind {
            Kind::Named(agent) => {
                agent.downcast_ref::<Shared<G>>().expect("the agent was opened for this game").clone()
            }
            Kind::Callable(agent) => {
                Arc::new(PolicyAgent { policy: agent.policy.stopping(stop), ..agent.clone() })
            }
            Kind::Lookahead(policy, agent) => Arc::new(agent.with_policy(policy.stopping(stop))),
        }
    }
}

fn assess<G: Solitaire>(
    agent: &dyn AnyAgent<G>,
    observations: ArrayView2<u8>,
    masks: ArrayView2<i8>,
) -> Result<(Array2<f32>, Option<Array1<f32>>)> {
    let policy = agent.as_policy().ok_or_else(|| Error::invalid("this agent has no network"))?;
    let (mut logits, mut values) = (Array2::zeros((0, G::ACTIONS)), Some(Vec::new()));
    let size = agent.most_seats();
    for (observations, masks) in
        observations.axis_chunks_iter(Axis(0), size).zip(masks.axis_chunks_iter(Axis(0), size))
    {
        interrupt::check()?;
        let (more_logits, more_values) = policy.assess(observations, masks)?;
        logits.append(Axis(0), more_logits.view()).map_err(Error::invalid)?;
        values = values.zip(more_values).map(|(mut values, more)| {
            values.extend(more);
            values
        });
    }
    logits.zip_mut_with(&masks, |logit, &mask| *logit = if mask == 0 { MASKED_LOGIT } else { *logit });
    Ok((logits, values.map(Array1::from)))
}
