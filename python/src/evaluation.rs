//! The evaluation harness, for any agents, and the solver's survey.

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::agents::Policy;
use solitaire_gym::env::{Deals, TrainedOn};
use solitaire_gym::eval::{EvalConfig, PlayedGame, Tally, evaluate_watching};
use solitaire_gym::record::{Record, Recorder};
use solitaire_gym::solver::{SolvedGame, survey};
use solitaire_gym::{EnvConfig, GameSpec, Random, Result, Solitaire, interrupt, with_game};

use crate::Fallible;
use crate::agent::{Agent, Shared};
use crate::deals::Job;
use crate::settings::{Settings, budget, parse};
use crate::stop::Stop;

/// Who plays which deals, and how.
#[derive(Deserialize)]
pub struct Match {
    #[serde(flatten)]
    pub job: Job,
    pub players: Vec<Player>,
    seed: u64,
    /// These two override the agents' own.
    assist: Option<bool>,
    max_steps: Option<u32>,
}

#[derive(Deserialize)]
pub struct Player {
    pub name: String,
    /// By default the job's.
    threads: Option<usize>,
}

/// Returns the tally as JSON.
#[pyfunction]
pub fn evaluate(py: Python, settings: &Settings, agent: &Agent, request: &str) -> Fallible<String> {
    let request: Match = parse("evaluate", request)?;
    let tallies =
        with_game!(settings.game, G => request.play::<G>(py, &settings.game, &[agent], |_, _| ())?.0);
    Ok(json!(tallies[0]).to_string())
}

impl Match {
    /// Lets each agent play the same deals. `watch` sees each game, with its agent's index.
    pub fn play<G: Solitaire>(
        &self,
        py: Python,
        game: &GameSpec,
        agents: &[&Agent],
        mut watch: impl FnMut(usize, &PlayedGame<G>) + Send,
    ) -> Fallible<(Vec<Tally>, Deals<G>)> {
        let (job, stop) = (&self.job, Stop::default());
        let opened: Vec<Shared<G>> = agents.iter().map(|agent| agent.of(&stop)).collect();
        let trained_on = opened
            .iter()
            .filter_map(|agent| agent.as_policy().and_then(Policy::trained_on))
            .fold(TrainedOn::default(), |all, more| all.union(more));
        let trained_in: Vec<_> = agents.iter().map(|agent| agent.origin.env).collect();

        stop.record(py, job.recorder()?, |recorder| {
            let all = job.deals::<G>(game, &trained_on)?;
            let (deals, first_index) = all.shard(job.shard.0, job.shard.1)?;
            let digest = (job.shard.1 > 1).then(|| digest_of_positions(&all)).transpose()?.flatten();
            let mut tallies = Vec::new();
            for (index, (player, own)) in
                self.players.iter().zip(EnvConfig::for_agents(&trained_in)).enumerate()
            {
                let (assist, max_steps) =
                    (self.assist.unwrap_or(own.assist), self.max_steps.or(own.max_steps));
                let threads = player.threads.unwrap_or_else(|| job.threads());
                let config = EvalConfig {
                    env: EnvConfig { assist, max_steps, ..own },
                    seed: self.seed,
                    first_index,
                    threads,
                };
                let mut tally =
                    player.play(&opened[index], &deals, &config, recorder, |game| watch(index, game))?;
                agents[index].labels.iter().for_each(|(key, value)| tally.label(key, value));
                digest
                    .iter()
                    .for_each(|digest| tally.label("the digest of positions", format_args!("{digest:016x}")));
                tallies.push(tally);
            }
            Ok((tallies, deals))
        })
    }
}

impl Player {
    fn play<G: Solitaire>(
        &self,
        agent: &Shared<G>,
        deals: &Deals<G>,
        config: &EvalConfig,
        recorder: &mut Recorder,
        mut watch: impl FnMut(&PlayedGame<G>) + Send,
    ) -> Result<Tally> {
        let is_recording = recorder.is_recording();
        let line = |game: &PlayedGame<G>| {
            is_recording.then(|| Record { agent: Some(self.name.clone()), ..game.record() }.to_line())
        };
        evaluate_watching(agent.as_ref(), deals, config, line, |game, line| {
            watch(game);
            recorder.add(line)
        })
    }
}

fn digest_of_positions<G: Solitaire>(deals: &Deals<G>) -> Result<Option<u64>> {
    let Deals::Listed(starts) = deals else { return Ok(None) };
    starts
        .iter()
        .try_fold(0, |digest, start| {
            interrupt::check().map(|()| Random::stream(digest, start.digest()).word())
        })
        .map(Some)
}

/// Returns the counts as JSON.
#[pyfunction]
pub fn solve(
    py: Python,
    settings: &Settings,
    options: &str,
    nodes: Option<u64>,
    memory_mb: Option<u64>,
) -> Fallible<String> {
    let (job, budget): (Job, _) = (parse("solve", options)?, budget(nodes, memory_mb)?);
    let found = Stop::default().record(py, job.recorder()?, |recorder| {
        let is_recording = recorder.is_recording();
        with_game!(settings.game, G => {
            let deals = job.deals::<G>(&settings.game, &TrainedOn::default())?;
            let line = |game: &SolvedGame<G>| is_recording.then(|| game.record().to_line());
            survey(&deals, budget, job.threads(), line, |line| recorder.add(line))
        })
    })?;
    Ok(json!(found).to_string())
}
