//! Which deals an environment draws from, and which a job works on.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use solitaire_gym::deal::FIRST_TRAINING_DEAL;
use solitaire_gym::env::{Deals, Start, TrainedOn};
use solitaire_gym::eval::Split;
use solitaire_gym::record::{self, Recorder};
use solitaire_gym::{Error, GameSpec, Result, Solitaire, parallel};

use crate::settings::{parse, parse_position};

/// An environment's `deals`, `first_deal` and `positions`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Pool {
    Range {
        first: Option<u64>,
        count: u64,
    },
    Numbers(Vec<u64>),
    /// Each as JSON.
    Positions(Vec<String>),
    File(PathBuf),
}

/// The deals that an environment draws from; by default, all training deals.
pub fn pool<G: Solitaire>(game: &GameSpec, json: Option<&str>) -> Result<Deals<G>> {
    let rules = game.rules::<G>()?;
    let position =
        |(index, json): (usize, &String)| parse_position(&format!("positions[{index}]"), rules, json);
    Ok(match json.map(|json| parse("deals", json)).transpose()? {
        None => Deals::training(rules),
        Some(Pool::Range { first, count }) => {
            Deals::Numbered { rules, first: first.unwrap_or(FIRST_TRAINING_DEAL), count }
        }
        Some(Pool::Numbers(numbers)) => {
            Deals::Listed(numbers.into_iter().map(|number| Start::deal(rules, number)).collect())
        }
        Some(Pool::Positions(positions)) => {
            Deals::Listed(positions.iter().enumerate().map(position).collect::<Result<_, Error>>()?)
        }
        Some(Pool::File(path)) => record::read_positions(&path, rules)?,
    })
}

/// Which deals to work on, and how.
#[derive(Deserialize)]
pub struct Job {
    deals: u64,
    split: String,
    /// By default the first of the split that starts `deals` unseen ones.
    first_deal: Option<u64>,
    positions: Option<PathBuf>,
    pub shard: (u64, u64),
    threads: Option<usize>,
    pub record: Option<PathBuf>,
    /// The files that the agents came from.
    #[serde(default)]
    models: Vec<PathBuf>,
}

impl Job {
    /// The deals of all shards.
    pub fn deals<G: Solitaire>(&self, game: &GameSpec, trained_on: &TrainedOn) -> Result<Deals<G>> {
        let rules = game.rules::<G>()?;
        let lowest = self.split.parse::<Split>()?.first_deal();
        let first = self.first_deal.unwrap_or_else(|| trained_on.first_unseen(lowest, self.deals));
        match &self.positions {
            Some(path) => record::read_positions(path, rules),
            None => Ok(Deals::Numbered { rules, first, count: self.deals }),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(parallel::all_cores)
    }

    /// The files that the job reads.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.positions.iter().chain(&self.models).map(PathBuf::as_path)
    }

    pub fn recorder(&self) -> Result<Recorder> {
        Recorder::new(self.record.as_deref(), self.inputs())
    }
}
