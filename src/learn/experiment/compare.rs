//! Comparing settings over their seeds.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::groups::{self, Group, StoredRun};
use super::score::Scorer;
use super::{Estimate, SeedResults, index};
use crate::error::ensure;
use crate::eval::Split;
use crate::learn::config::MAX_DEALS;
use crate::learn::{Processor, Run, Status, TrainConfig};
use crate::support::words::counted;
use crate::{Error, Result, parallel, with_game};

/// How to [`compare`].
#[derive(Clone, Copy, Debug)]
pub struct CompareOptions {
    /// The deals to play; by default the validation deals.
    pub split: Split,
    /// Their number; by default the runs' largest `report.evaluation_deals`.
    pub deals: Option<u64>,
    /// By default all cores.
    pub threads: Option<usize>,
    /// Where the networks run.
    pub processor: Processor,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self { split: Split::Validation, deals: None, threads: None, processor: Processor::default() }
    }
}

/// Groups of runs that differ only in seed, each compared with the first.
#[derive(Clone, Debug)]
pub struct GroupComparison {
    /// At least one.
    pub groups: Vec<GroupResult>,
    /// The settings that all have, by dotted key.
    pub shared_settings: BTreeMap<String, Value>,
    /// Which runs were left out, and why.
    pub warnings: Vec<String>,
    /// The runs behind each of `groups`.
    pub(crate) runs: Vec<Group>,
}

/// One group's part of a [`GroupComparison`]: a line of `compare --json`.
#[derive(Clone, Debug, Serialize)]
pub struct GroupResult {
    /// The settings that differ between the groups, by dotted key; null where this group leaves one unset.
    pub settings: BTreeMap<String, Value>,
    /// Its seeds, in ascending order.
    pub seeds: Vec<u64>,
    /// Each seed's run folder.
    pub runs: Vec<String>,
    /// Each seed's win rate.
    pub win_rates: Vec<f64>,
    /// The seeds whose training diverged. Each counts as winning nothing.
    pub diverged: Vec<u64>,
    /// The mean of `win_rates`.
    #[serde(flatten)]
    pub mean: Estimate,
    /// The share of the deals that random play won.
    pub random_win_rate: f64,
    /// Which deals were played.
    pub split: Split,
    /// The number of the first.
    pub first_deal: u64,
    /// How many each run played.
    pub deals: u64,
    /// From the first group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<GroupDifference>,
}

/// A group's mean win rate less the first group's.
#[derive(Clone, Debug, Serialize)]
pub struct GroupDifference {
    /// The difference and its interval.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// `better`, `worse`, or a phrase such as `cannot tell with 3 seeds`.
    pub verdict: String,
    /// Whether both played under the same rules, `assist` and step limit. If not, those are part of the difference.
    pub same_settings: bool,
}

/// Compares the finished runs in `folders`, each of which is a run or holds runs, as a sweep does. It writes
/// nothing. `watch` hears of the runs that have their result, and of how many there are.
///
/// # Errors
/// If a folder has no run, no run is finished, or the runs are of different solitaires.
pub fn compare(
    folders: &[impl AsRef<Path>],
    options: &CompareOptions,
    mut watch: impl FnMut(usize, usize),
) -> Result<GroupComparison> {
    let (runs, mut warnings) = ended_runs(folders)?;
    check_one_solitaire(runs.iter().map(|run| &run.config))?;
    let (mut groups, shared_settings) = groups::group(runs)?;
    groups.iter_mut().for_each(|group| drop_repeated_seeds(group, &mut warnings));

    let runs = || groups.iter().flat_map(|group| &group.runs);
    let deals = options.deals.or(runs().map(|run| run.config.report.evaluation_deals).max()).unwrap_or(0);
    ensure!((1..=MAX_DEALS).contains(&deals), "deals must be from 1 to {MAX_DEALS}, not {deals}");
    let threads = options.threads.unwrap_or_else(parallel::all_cores);
    let scorer = Scorer::for_runs(runs(), (options.split, deals), threads, options.processor)?;

    let (count, mut scored) = (runs().count(), 0);
    let mut results: Vec<GroupResult> = Vec::new();
    let mut baseline: Option<(SeedResults, _)> = None;
    for Group { settings, runs } in &groups {
        let score = |run| {
            watch(scored, count);
            scored += 1;
            crate::interrupt::check().and_then(|()| scorer.score(run))
        };
        let by_seed = SeedResults::new(&runs.iter().map(score).collect::<Result<Vec<_>>>()?)?;
        let config = &runs[0].config;
        let terms = (config.rules.clone(), config.env.assist, config.env.step_limit());
        let against = |(first, first_terms): &(SeedResults, _)| {
            let (estimate, seeds) =
                (by_seed.difference_from(first)?, runs.len().min(first.win_rates().len()));
            let (verdict, same_settings) = (verdict(&estimate, seeds), *first_terms == terms);
            Ok::<_, Error>(GroupDifference { estimate, verdict, same_settings })
        };
        let difference = baseline.as_ref().map(against).transpose()?;
        let random_win_rate = match &difference {
            Some(difference) if difference.same_settings => results[0].random_win_rate,
            _ => scorer.score_random(config)?.summary().win_rate,
        };
        let diverged = runs.iter().filter(|run| matches!(run.status, Status::Diverged(_)));
        results.push(GroupResult {
            settings: settings.clone(),
            seeds: runs.iter().map(|run| run.config.seed).collect(),
            runs: runs.iter().map(|run| run.folder.display().to_string()).collect(),
            win_rates: by_seed.win_rates().to_vec(),
            diverged: diverged.map(|run| run.config.seed).collect(),
            mean: by_seed.mean(),
            random_win_rate,
            split: options.split,
            first_deal: scorer.first_deal,
            deals,
            difference,
        });
        baseline.get_or_insert((by_seed, terms));
    }
    Ok(GroupComparison { groups: results, shared_settings, warnings, runs: groups })
}

/// The runs that have finished or diverged, each once, and a warning for each of the others.
fn ended_runs(folders: &[impl AsRef<Path>]) -> Result<(Vec<StoredRun>, Vec<String>)> {
    let (mut runs, mut seen, mut unfinished) = (Vec::new(), HashSet::new(), Vec::new());
    for folder in folders.iter().map(AsRef::as_ref) {
        let found = if Run::exists(folder) { vec![folder.to_owned()] } else { index::runs_in(folder)? };
        ensure!(!found.is_empty(), "{}: this is no run folder, and holds none", folder.display());
        for path in found {
            if seen.insert(path.canonicalize().map_err(Error::file(&path))?) {
                match StoredRun::open(&path)? {
                    StoredRun { status: Status::Unfinished, .. } => unfinished.push(path),
                    run => runs.push(run),
                }
            }
        }
    }
    if runs.is_empty() {
        let first = unfinished.first().ok_or_else(|| Error::invalid("there is no folder to compare"))?;
        return Err(Error::Invalid(format!("no run has finished yet; go on with {}", first.display())));
    }
    Ok((
        runs,
        unfinished.iter().map(|run| format!("{} is unfinished, and left out", run.display())).collect(),
    ))
}

/// Refuses games that are more than other rules of one solitaire.
pub(super) fn check_one_solitaire<'a>(mut configs: impl Iterator<Item = &'a TrainConfig>) -> Result<()> {
    let Some(first) = configs.next().map(TrainConfig::spec).transpose()? else { return Ok(()) };
    configs.try_for_each(|config| {
        let other = config.spec()?;
        ensure!(
            with_game!(first, G => other.is::<G>()),
            "runs of {} and of {} cannot be compared; take one game at a time",
            first.name(),
            other.name()
        );
        Ok(())
    })
}

/// A seed that was run twice is no more evidence, and would make the interval too narrow.
fn drop_repeated_seeds(group: &mut Group, warnings: &mut Vec<String>) {
    group.runs.dedup_by(|later, earlier| {
        let is_repeat = later.config.seed == earlier.config.seed;
        let [later, earlier] = [later, earlier].map(|run| run.folder.display());
        warnings.extend(
            is_repeat.then(|| format!("{later} has the config and the seed of {earlier}, and is left out")),
        );
        is_repeat
    });
}

/// `seeds` is the smaller group's number.
fn verdict(difference: &Estimate, seeds: usize) -> String {
    match difference.ci95 {
        [low, _] if difference.covers_seeds && low > 0.0 => "better".into(),
        [_, high] if difference.covers_seeds && high < 0.0 => "worse".into(),
        _ => format!("cannot tell with {}", counted(seeds, "seed")),
    }
}
