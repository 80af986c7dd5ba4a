//! A config as values by dotted key, and the way from TOML to that and on to a [`TrainConfig`].

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use toml::{Table, Value};

use super::TrainConfig;
use super::check::Fault;
use crate::error::{ensure, nearest};
use crate::learn::{AgentName, Model};
use crate::{Error, Result};

/// Values by dotted key, such as `ppo.clip`.
pub type Settings = BTreeMap<String, Value>;

pub const TEACHER: &str = "imitation.teacher";
/// The keys whose values are paths, unless they name something built in.
pub const PATH_KEYS: &[&str] = &["init", "deals.positions", TEACHER];

pub fn is_path(key: &str, text: &str) -> bool {
    match key {
        "init" => !Model::means_pretrained(Path::new(text)),
        TEACHER => !AgentName::parse(text).is_built_in(),
        _ => PATH_KEYS.contains(&key),
    }
}

pub fn tidy_key(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

pub fn parse(text: &str) -> Result<Settings> {
    flatten("", text.parse().map_err(|error: toml::de::Error| Error::invalid(error.to_string().trim_end()))?)
}

/// The fields of a struct, each key with `prefix` before it.
pub fn settings_of(prefix: &str, fields: &impl Serialize) -> Result<Settings> {
    flatten(prefix, Table::try_from(fields).map_err(Error::invalid)?)
}

fn flatten(prefix: &str, table: Table) -> Result<Settings> {
    let mut settings = Settings::new();
    for (key, value) in table {
        let key = format!("{prefix}{}", tidy_key(&key));
        let inner = match value {
            Value::Table(inner) => flatten(&format!("{key}."), inner)?,
            value => [(key, value)].into(),
        };
        for (key, value) in inner {
            ensure!(settings.insert(key.clone(), value).is_none(), "{key} is set twice");
        }
    }
    Ok(settings)
}

/// Suggests the key with the nearest last part, since a key is often put in the wrong section.
/// Failing that, it lists the keys of the same section.
pub fn unknown_key(key: &str, known: &[&str]) -> Error {
    fn last_part(key: &str) -> &str {
        key.rsplit('.').next().unwrap_or(key)
    }
    let section = |key| str::split_once(key, '.').map(|(section, _)| section);
    let neighbours: Vec<&str> =
        known.iter().copied().filter(|&other| section(other) == section(key)).collect();
    let by_part = |keys: &[&'_ str]| {
        let part = nearest(last_part(key), &keys.iter().copied().map(last_part).collect::<Vec<_>>())?;
        // Of two sections with the key, the one that most runs use.
        let mut keys = keys.to_vec();
        keys.sort_by_key(|key| key.starts_with("imitation."));
        keys.iter().find(|key| last_part(key) == part).map(|key| key.to_string())
    };
    match by_part(&neighbours).or_else(|| by_part(known)) {
        Some(near) => Error::Invalid(format!("unknown key `{key}`; did you mean `{near}`?")),
        None => Error::unknown("key", key, if neighbours.is_empty() { known } else { &neighbours }),
    }
}

/// The checked config that complete settings give.
pub fn typed(settings: Settings) -> Result<TrainConfig, Fault> {
    let mut root = Table::new();
    for (key, value) in settings {
        let value = match value {
            // So that `1e6` can be a number of steps.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 2_f64.powi(53) => {
                Value::Integer(number as i64)
            }
            Value::String(word)
                if key == TEACHER
                    && is_path(&key, &word)
                    && !word.contains(['.', '/'])
                    && AgentName::find(&word).is_err() =>
            {
                // Probably a misspelt agent, which gets its hint only as it was typed.
                word.into()
            }
            Value::String(path) if is_path(&key, &path) => {
                let absolute = std::path::absolute(&path)
                    .map_err(|cause| Fault::of(&[&key], Error::invalid(cause).at(&key)))?;
                absolute.display().to_string().into()
            }
            Value::String(word) => word.trim().to_lowercase().into(),
            value => value,
        };
        let (mut table, mut name) = (&mut root, key.as_str());
        while let Some((section, rest)) = name.split_once('.') {
            let section = table.entry(section).or_insert_with(|| Table::new().into());
            (table, name) = (section.as_table_mut().expect("no key is both a section and a value"), rest);
        }
        table.insert(name.into(), value);
    }
    let config: TrainConfig = serde_path_to_error::deserialize(Value::Table(root)).map_err(|error| {
        Fault::of(&[&error.path().to_string()], Error::invalid(error.inner().message()).at(error.path()))
    })?;
    config.find_fault().map(|()| config)
}

impl TrainConfig {
    /// Every value that is set, by dotted key, without the format's version.
    pub fn settings(&self) -> Result<BTreeMap<String, serde_json::Value>> {
        let settings = settings_of("", self)?.into_iter().filter(|(key, _)| key != "version");
        Ok(settings.map(|(key, value)| (key, serde_json::json!(value))).collect())
    }

    /// The [differences](Self::differences) from a later config in words; empty if there are none.
    pub(in crate::learn) fn changes_to(&self, later: &Self) -> Result<String> {
        let change = |(key, [old, new]): (String, [String; 2])| format!("{key} was {old}, and is now {new}");
        Ok(self.differences(later)?.into_iter().map(change).collect::<Vec<_>>().join("; "))
    }

    /// The keys whose values differ, each with this config's value and the other's.
    pub fn differences(&self, other: &Self) -> Result<BTreeMap<String, [String; 2]>> {
        let both = [settings_of("", self)?, settings_of("", other)?];
        let values = |key: &String| {
            both.each_ref().map(|settings| settings.get(key).map_or("unset".into(), Value::to_string))
        };
        let entries = both.iter().flat_map(Settings::keys).map(|key| (key.clone(), values(key)));
        Ok(entries.filter(|(_, [ours, theirs])| ours != theirs).collect())
    }
}
