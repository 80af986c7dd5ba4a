//! The runs that a sweep consists of.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::compare::check_one_solitaire;
use super::groups::{StoredRun, plain};
use super::score::{self, Scorer};
use super::{TrainEvent, TrainOptions, located, train};
use crate::error::ensure;
use crate::eval::{Split, Summary};
use crate::learn::config::tidy_key;
use crate::learn::{ConfigBuilder, Divergence, Run, Status, TrainConfig};
use crate::{Error, Result};

const MAX_RUNS: u64 = 10_000;
/// The most characters of a value in a folder's name, and of all the settings there.
const LONGEST_VALUE: usize = 40;
const LONGEST_NAME: usize = 150;

/// Every combination of some values, on each of several seeds.
///
/// ```
/// use solitaire_gym::learn::ConfigBuilder;
/// use solitaire_gym::learn::experiment::Sweep;
///
/// let sweep = Sweep::new(ConfigBuilder::game("tournament"), 3).vary("ppo.entropy", ["0.02", "0.1"]);
/// let runs = sweep.plan()?;
/// assert_eq!((runs.len(), runs[1].name.as_str()), (6, "ppo.entropy=0.1,seed=0"));
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    base: ConfigBuilder,
    varied: Vec<(String, Vec<String>)>,
    seeds: u64,
}

/// One run of a [`Sweep`]. It can be sent to another machine and trained there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedRun {
    /// The name of its folder, such as `ppo.entropy=0.1,seed=0`.
    pub name: String,
    /// Its complete config.
    pub config: TrainConfig,
}

/// How a sweep's run ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RunOutcome {
    /// With this result on the validation deals.
    Finished(Summary),
    /// Early.
    Diverged(Divergence),
}

impl Sweep {
    /// A sweep of `base` alone, on its own seed and those that follow.
    pub fn new(base: ConfigBuilder, seeds: u64) -> Self {
        Self { base, varied: Vec::new(), seeds }
    }

    /// Tries each of these values for a dotted key, read as [`ConfigBuilder::set`] does. The combination
    /// of all first values is the one that the others are compared with.
    pub fn vary(mut self, key: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.varied.push((tidy_key(key), values.into_iter().map(|value| value.to_string()).collect()));
        self
    }

    /// Every run: all combinations on the first seed, then all on the second, and so on.
    ///
    /// # Errors
    /// If any config is invalid, two combinations come to the same, or there are more than 10,000 runs.
    pub fn plan(&self) -> Result<Vec<PlannedRun>> {
        self.check_size()?;
        let (mut settings, mut typed) = (Vec::new(), HashMap::new());
        for values in self.combinations() {
            let assignments: Vec<_> = values.iter().map(|(key, value)| format!("{key}={value}")).collect();
            let (assignments, set) =
                (assignments.join(" "), |base: ConfigBuilder, &(key, value)| base.set(key, value));
            let config = values.iter().fold(self.base.clone(), set).build();
            let config = if values.is_empty() {
                config?
            } else {
                config.map_err(located(format!("with {assignments}")))?
            };
            if let Some(earlier) = typed.insert(config.to_toml()?, assignments.clone()) {
                return Err(Error::Invalid(format!("{earlier} and {assignments} give the same config")));
            }
            let last_seed = config.seed.saturating_add(self.seeds - 1);
            TrainConfig { seed: last_seed, ..config.clone() }.check()?;
            settings.push((name_of(&values, &config)?, config));
        }
        check_one_solitaire(settings.iter().map(|(_, config)| config))?;
        let run = |(prefix, config): &(String, TrainConfig), offset| {
            let seed = config.seed + offset;
            PlannedRun {
                name: format!("{prefix}seed={seed}"),
                config: TrainConfig { seed, ..config.clone() },
            }
        };
        Ok((0..self.seeds)
            .flat_map(|offset| settings.iter().map(move |setting| run(setting, offset)))
            .collect())
    }

    fn check_size(&self) -> Result<()> {
        ensure!(self.seeds > 0, "a sweep needs at least one seed");
        let mut keys = HashSet::new();
        for (key, values) in &self.varied {
            ensure!(key != "seed", "the seed is not varied like a setting; give the number of seeds instead");
            ensure!(keys.insert(key), "{key} is varied twice; give all its values at once");
            ensure!(!values.is_empty(), "{key} has no values to try");
        }
        let runs =
            self.varied.iter().fold(self.seeds, |runs, (_, values)| runs.saturating_mul(values.len() as u64));
        ensure!(runs <= MAX_RUNS, "this sweep has {runs} runs, and the limit is {MAX_RUNS}");
        Ok(())
    }

    /// The last key changes fastest.
    fn combinations(&self) -> Vec<Vec<(&str, &str)>> {
        self.varied.iter().fold(vec![Vec::new()], |combinations, (key, values)| {
            let extended = combinations.iter().flat_map(|earlier: &Vec<_>| {
                values.iter().map(move |value| [&earlier[..], &[(key.as_str(), value.as_str())]].concat())
            });
            extended.collect()
        })
    }
}

/// What precedes the seed in a folder's name. It has the config's values, so `0.1` and `1e-1` give the same.
fn name_of(values: &[(&str, &str)], config: &TrainConfig) -> Result<String> {
    let settings = config.settings()?;
    let part = |&(key, typed): &(&str, &str)| {
        let value = settings.get(key).map_or_else(|| typed.to_owned(), plain);
        let last_part = value.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default();
        format!("{}={},", portable(key, key, LONGEST_VALUE), portable(last_part, &value, LONGEST_VALUE))
    };
    let name: String = values.iter().map(part).collect();
    Ok(if name.len() > LONGEST_NAME { portable(&name, &name, LONGEST_NAME) + "," } else { name })
}

/// `shown` as every filesystem takes it. If that is not all of `whole`, a hash keeps it apart from others.
fn portable(shown: &str, whole: &str, longest: usize) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "._-+@=,".contains(letter);
    let safe = shown
        .chars()
        .take(longest)
        .map(|letter| if is_safe(letter) { letter.to_ascii_lowercase() } else { '_' });
    match safe.collect::<String>() {
        safe if safe == whole => safe,
        safe => format!("{safe}-{:08x}", xxh3_64(whole.as_bytes()) as u32),
    }
}

impl PlannedRun {
    /// Does in `folder` whatever is left of this run, as a [`sweep`](super::sweep) does: it trains, and plays
    /// the validation deals. `options.threads` is 1 by default, and the weights depend on it.
    ///
    /// # Errors
    /// As [`train`], except that a divergence is an outcome.
    pub fn train(
        &self,
        folder: &Path,
        options: &TrainOptions,
        watch: impl FnMut(TrainEvent) -> ControlFlow<()>,
    ) -> Result<RunOutcome> {
        if let Some(outcome) = self.outcome(folder)? {
            return Ok(outcome);
        }
        let threads = options.threads.unwrap_or(1);
        let options = TrainOptions { threads: Some(threads), resume: true, ..*options };
        if let Err(error) = train(&ConfigBuilder::of(&self.config)?, folder, &options, watch) {
            let diverged = self.outcome(folder).ok().flatten();
            return diverged.ok_or(error);
        }
        let (run, deals) =
            (StoredRun::open(folder)?, (Split::Validation, self.config.report.evaluation_deals));
        let tally = Scorer::for_runs([&run], deals, threads, options.processor)?.score(&run)?;
        let summary = tally.summary();
        score::store(&run, tally).map(|()| RunOutcome::Finished(summary))
    }

    /// How the run in `folder` ended, if nothing is left to do. It is an error if another run is there.
    pub(super) fn outcome(&self, folder: &Path) -> Result<Option<RunOutcome>> {
        if !Run::exists(folder) {
            return Ok(None);
        }
        let run = StoredRun::open(folder)?;
        let changes = run.config.changes_to(&self.config)?;
        ensure!(
            changes.is_empty(),
            "{} holds a run with another config: {changes}. Give this sweep a folder of its own",
            folder.display()
        );
        Ok(match &run.status {
            Status::Unfinished => None,
            Status::Finished(_) => score::stored(&run)?.map(|tally| RunOutcome::Finished(tally.summary())),
            Status::Diverged(divergence) => Some(RunOutcome::Diverged(divergence.clone())),
        })
    }
}
