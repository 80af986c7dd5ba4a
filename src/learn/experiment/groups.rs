//! Run folders, and their groups of those that differ only in seed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Result;
use crate::learn::{Run, Status, TrainConfig};

/// Values by dotted key. One that is not set is null.
pub type Settings = BTreeMap<String, Value>;

/// What a run folder says of itself.
#[derive(Clone, Debug)]
pub struct StoredRun {
    pub folder: PathBuf,
    pub config: TrainConfig,
    pub status: Status,
}

impl StoredRun {
    pub fn open(folder: &Path) -> Result<Self> {
        let config = Run::stored_config(folder)?;
        Ok(Self { folder: folder.to_owned(), status: Status::of(folder, &config)?, config })
    }

    /// All that it was trained with but the seed. An extended run had other schedules than one of its final length.
    fn settings(&self) -> Result<Settings> {
        let mut settings = self.config.settings()?;
        settings.remove("seed");
        if let lengths @ [_, ..] = self.status.extended_from() {
            settings.insert("extended_from".into(), lengths.join(", ").into());
        }
        Ok(settings)
    }
}

/// Runs that differ only in seed.
#[derive(Clone, Debug)]
pub struct Group {
    /// The settings that not all groups share.
    pub settings: Settings,
    /// In the order of their seeds.
    pub runs: Vec<StoredRun>,
}

/// The groups in the order of their first runs, and the settings that all share. An unfinished run stays alone.
pub fn group(runs: Vec<StoredRun>) -> Result<(Vec<Group>, Settings)> {
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
    for run in runs {
        let settings = run.settings()?;
        let alone = matches!(run.status, Status::Unfinished).then(|| run.folder.clone());
        let place = *places.entry((json!(settings).to_string(), alone)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.runs.push(run),
            None => groups.push(Group { settings, runs: vec![run] }),
        }
    }
    let mut shared = groups.first().map(|first| first.settings.clone()).unwrap_or_default();
    shared.retain(|key, value| groups.iter().all(|group| group.settings.get(key) == Some(value)));
    let keys = groups.iter().flat_map(|group| group.settings.keys());
    let differing: BTreeSet<String> = keys.filter(|key| !shared.contains_key(*key)).cloned().collect();
    for Group { settings, runs } in &mut groups {
        *settings =
            differing.iter().map(|key| (key.clone(), settings.remove(key).unwrap_or_default())).collect();
        runs.sort_by_key(|run| run.config.seed);
    }
    Ok((groups, shared))
}

/// A value as one would type it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// Each setting as `key=value`. Those that are not set are named only if none is set.
pub fn assignments(settings: &Settings) -> Vec<String> {
    let set = settings.iter().filter(|(_, value)| !value.is_null());
    let set: Vec<_> = set.map(|(key, value)| format!("{key}={}", plain(value))).collect();
    if set.is_empty() { settings.keys().map(|key| format!("no {key}")).collect() } else { set }
}
