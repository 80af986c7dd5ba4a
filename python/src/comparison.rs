//! Several agents on the same deals: their table and their web page.

use std::cell::RefCell;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::eval::{Ceiling, Comparison};
use solitaire_gym::files::{AtomicFile, check_distinct};
use solitaire_gym::report::{self, Observer};
use solitaire_gym::solver::Budget;
use solitaire_gym::{GameSpec, Solitaire, interrupt, with_game};

use crate::Fallible;
use crate::agent::Agent;
use crate::evaluation::Match;
use crate::settings::{Settings, parse};
use crate::stop::Stop;

#[derive(Deserialize)]
struct Request {
    #[serde(flatten)]
    games: Match,
    ceiling: bool,
    report: Option<PathBuf>,
}

/// Returns JSON: the agents' tallies, their table, and any warnings.
#[pyfunction]
pub fn compare_agents(
    py: Python,
    settings: &Settings,
    agents: Vec<Py<Agent>>,
    request: &str,
) -> Fallible<String> {
    let (request, agents) = (parse("compare", request)?, agents.iter().map(Py::get).collect::<Vec<_>>());
    with_game!(settings.game, G => compare::<G>(py, &settings.game, &agents, &request))
}

fn compare<G: Solitaire>(
    py: Python,
    game: &GameSpec,
    agents: &[&Agent],
    request: &Request,
) -> Fallible<String> {
    let (Request { games, ceiling, report }, job) = (request, &request.games.job);
    let create = |path: &PathBuf| {
        check_distinct(path, job.inputs().chain(job.record.as_deref()))
            .and_then(|()| AtomicFile::create(path))
    };
    let page = report.as_ref().map(create).transpose()?;
    let observer = |agent: &&Agent| Observer::of_run(agent.origin.run.clone());
    let mut observers: Vec<Observer<G>> = agents.iter().map(observer).collect();
    let (tallies, deals) = games.play::<G>(py, game, agents, |agent, game| observers[agent].note(game))?;

    Stop::default().run(py, || {
        let solve = || Ceiling::find(&deals, Budget::default(), job.threads(), interrupt::check);
        let ceiling = ceiling.then(solve).transpose()?;
        let named: Vec<_> = games.players.iter().map(|player| player.name.as_str()).zip(&tallies).collect();
        let (comparison, warnings) = (Comparison::new(&named, ceiling.as_ref())?, RefCell::new(Vec::new()));
        if let Some(mut page) = page {
            let warn = |warning| warnings.borrow_mut().push(warning);
            page.write(report::page(game, &comparison, &observers, warn)?.as_bytes())?;
            page.commit()?;
        }
        let (caption, cells) = (format!("{game}, {}", comparison.caption()), comparison.cells());
        let text = format!("{caption}:\n\n{}", report::table(&cells));
        let table = json!({"text": text, "caption": caption, "cells": cells});
        Ok(json!({"tallies": tallies, "table": table, "warnings": warnings.into_inner()}).to_string())
    })
}
