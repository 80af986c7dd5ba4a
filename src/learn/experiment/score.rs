//! How a finished run's network does on the deals of a comparison.

use std::fs;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::groups::StoredRun;
use super::located;
use crate::agents::{AnyAgent, BuiltIn, PolicyAgent};
use crate::env::Deals;
use crate::eval::{EvalConfig, Split, Tally, evaluate};
use crate::files::{self, FormatVersion, run_folder};
use crate::learn::{Model, Processor, Status, TrainConfig};
use crate::{Error, Outcome, Result, Solitaire, with_game};

/// The deals that runs play, and the means to play them.
#[derive(Clone, Copy, Debug)]
pub struct Scorer {
    pub first_deal: u64,
    pub deals: u64,
    pub threads: usize,
    pub processor: Processor,
}

/// The contents of [`run_folder::VALIDATION`].
#[derive(Serialize, Deserialize)]
struct StoredScore {
    version: FormatVersion<1>,
    /// The hash of the model file that played.
    model: String,
    network: Tally,
}

impl Scorer {
    /// Of the first `deals` of a split that none of the runs trained on.
    pub fn for_runs<'a>(
        runs: impl IntoIterator<Item = &'a StoredRun>,
        (split, deals): (Split, u64),
        threads: usize,
        processor: Processor,
    ) -> Result<Self> {
        let mut trained_on = crate::env::TrainedOn::default();
        for run in runs.into_iter().filter(|run| matches!(run.status, Status::Finished(_))) {
            trained_on = trained_on.union(&Model::load(&run.folder)?.info.trained_on);
        }
        Ok(Self { first_deal: trained_on.first_unseen(split.first_deal(), deals), deals, threads, processor })
    }

    /// The games of a run's network, which are played unless the folder has them. A run that diverged wins none.
    pub fn score(&self, run: &StoredRun) -> Result<Tally> {
        let Status::Finished(result) = &run.status else {
            let mut tally = Tally::default();
            (0..self.deals).for_each(|_| tally.add(Outcome::Lost, 0, 0));
            return Ok(tally);
        };
        let is_wanted = |tally: &Tally| {
            let summary = tally.summary();
            (summary.first_deal, summary.deals) == (Some(self.first_deal), self.deals)
        };
        if let Some(known) = stored(run)?.into_iter().chain([result.network.clone()]).find(is_wanted) {
            return Ok(known);
        }
        let model = Model::load(&run.folder)?;
        with_game!(run.config.spec()?, G => self.play_model::<G>(&model, &run.config))
            .map_err(located(run.folder.display()))
    }

    /// Random play under a config's rules and settings.
    pub fn score_random(&self, config: &TrainConfig) -> Result<Tally> {
        with_game!(config.spec()?, G => self.play::<G>(&BuiltIn::Random, config))
    }

    fn play_model<G: Solitaire>(&self, model: &Model, config: &TrainConfig) -> Result<Tally> {
        let agent = PolicyAgent::new(model.policy::<G>(&self.processor.device()?)?);
        self.play::<G>(&PolicyAgent { batch_size: self.processor.batch_size(), ..agent }, config)
    }

    fn play<G: Solitaire>(&self, agent: &dyn AnyAgent<G>, config: &TrainConfig) -> Result<Tally> {
        let rules = config.spec()?.rules::<G>()?;
        let deals = Deals::Numbered { rules, first: self.first_deal, count: self.deals };
        evaluate(
            agent,
            &deals,
            &EvalConfig { env: config.env, threads: self.threads, ..EvalConfig::default() },
        )
    }
}

fn model_hash(run: &StoredRun) -> Result<String> {
    let path = run.folder.join(run_folder::MODEL);
    Ok(format!("{:016x}", xxh3_64(&fs::read(&path).map_err(Error::file(&path))?)))
}

/// The games that were [kept](store) of the run's present model, if any.
pub fn stored(run: &StoredRun) -> Result<Option<Tally>> {
    let bytes = fs::read(run.folder.join(run_folder::VALIDATION)).unwrap_or_default();
    let Ok(StoredScore { model, network, .. }) = serde_json::from_slice(&bytes) else { return Ok(None) };
    Ok((model == model_hash(run)?).then_some(network))
}

/// Keeps the games of the run's model in its folder, so that a comparison need not play them.
pub fn store(run: &StoredRun, network: Tally) -> Result<()> {
    let score = StoredScore { version: FormatVersion, model: model_hash(run)?, network };
    let bytes = serde_json::to_vec(&score).map_err(Error::invalid)?;
    files::write_run_file(&run.folder.join(run_folder::VALIDATION), &bytes)
}
