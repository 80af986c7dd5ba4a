//! Laying a user's config and overrides over a game's defaults.

use std::collections::BTreeMap;
use std::path::Path;

use toml::{Table, Value};

use super::TrainConfig;
use crate::error::{ensure, nearest};
use crate::learn::Model;
use crate::{Error, GameSpec, Result, files};

/// The default configs. The first has every key, and also serves any game that has none.
const BUILT_IN: &[(&str, &str)] = &[
    ("tournament", include_str!("../../../configs/tournament.toml")),
    ("tournament-two-deals", include_str!("../../../configs/tournament-two-deals.toml")),
    ("ten-across", include_str!("../../../configs/ten-across.toml")),
    ("ten-across-no-refill", include_str!("../../../configs/ten-across-no-refill.toml")),
    ("ten-across-classic", include_str!("../../../configs/ten-across-classic.toml")),
];
/// The keys that the defaults leave unset, rule options aside.
const OPTIONAL_KEYS: &[&str] =
    &["steps", "seconds", "init", "env.max_steps", "deals.first", "deals.count", "deals.positions"];
const PATH_KEYS: &[&str] = &["init", "deals.positions"];
const MAX_FILE_MB: u64 = 1;

/// Values by dotted key, such as `ppo.clip`.
type Settings = BTreeMap<String, Value>;

/// Collects what differs from a game's defaults; later settings win.
///
/// ```
/// use solitaire_gym::learn::ConfigBuilder;
///
/// let config = ConfigBuilder::game("ten-across").set("steps", "1e6").set("ppo.clip", "0.1").build()?;
/// assert_eq!((config.steps, config.seconds), (Some(1_000_000), None));
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConfigBuilder {
    /// Each with where it came from, for error messages.
    layers: Vec<(Option<String>, Settings)>,
}

impl ConfigBuilder {
    /// Starts from a game's defaults.
    pub fn game(name: &str) -> Self {
        Self { layers: vec![(None, Settings::from([("game".into(), name.into())]))] }
    }

    /// Starts from a TOML file, which names its game. Paths in it are relative to its folder.
    pub fn file(path: &Path) -> Result<Self> {
        let bytes = files::read_limited(files::open_text(path)?, path, MAX_FILE_MB)?;
        let parsed = str::from_utf8(&bytes).map_err(|_| Error::invalid("not UTF-8 text")).and_then(parse);
        let mut settings = parsed.map_err(|error| error.at(path.display()))?;
        for key in PATH_KEYS {
            if let (Some(Value::String(relative)), Some(folder)) = (settings.get_mut(*key), path.parent())
                && is_path(key, relative)
            {
                *relative = folder.join(&relative).display().to_string();
            }
        }
        Ok(Self { layers: vec![(Some(path.display().to_string()), settings)] })
    }

    /// Starts from a game's name, or else from a config file.
    pub fn game_or_file(text: &str) -> Result<Self> {
        let path = Path::new(text);
        match text.parse::<GameSpec>() {
            Ok(game) => Ok(Self::game(game.name())),
            Err(unknown) if !path.exists() && path.extension().is_none() => Err(unknown),
            Err(_) => Self::file(path),
        }
    }

    /// Overrides a dotted key. The value is read as TOML, or else taken as text.
    pub fn set(mut self, key: &str, value: &str) -> Self {
        let (key, text) = (tidy_key(key), value.trim());
        let value = match text.parse() {
            Ok(value @ Value::String(_)) => value,
            _ if PATH_KEYS.contains(&key.as_str()) => text.into(),
            _ => text.to_lowercase().parse().unwrap_or_else(|_| text.into()),
        };
        self.layers.push((None, Settings::from([(key, value)])));
        self
    }

    /// Fills in from `base`, not from the game's defaults, whatever is not set.
    pub fn over(mut self, base: &TrainConfig) -> Result<Self> {
        let mut settings = parse(&base.to_toml()?)?;
        if self.game_spec()?.name() != base.game {
            settings.retain(|key, _| !key.starts_with("rules."));
        }
        self.layers.insert(0, (None, settings));
        Ok(self)
    }

    /// The game that is set, with its standard rules.
    pub fn game_spec(&self) -> Result<GameSpec> {
        match self.layers.iter().rev().find_map(|(source, layer)| Some((source, layer.get("game")?))) {
            Some((source, Value::String(name))) => name.parse().map_err(located(source)),
            _ => Err(located(&self.layers[0].0)(Error::invalid(
                "the config needs a line such as game = \"tournament\"",
            ))),
        }
    }

    /// The complete and checked config. With `init`, the encoding and the network's sizes are that model's.
    pub fn build(&self) -> Result<TrainConfig> {
        let mut config = self.resolve()?;
        if let Some(path) = &config.init {
            let model = Model::open(path, &config.spec()?)?;
            let network = model.network_config().map_err(|error| error.at(path.display()))?;
            let asked = config.clone();
            (config.network, config.env.observation) = (network, model.info.env.observation);
            let is_set = |key: &&String| self.layers.iter().any(|(_, layer)| layer.contains_key(*key));
            if let Some(key) = asked.differences(&config)?.keys().find(is_set) {
                return Err(Error::Invalid(format!(
                    "{key} differs from that of the model {}; leave it unset",
                    path.display()
                )));
            }
        }
        Ok(config)
    }

    /// [`ConfigBuilder::build`] without opening the `init` model.
    pub(in crate::learn) fn resolve(&self) -> Result<TrainConfig> {
        let game = self.game_spec()?;
        let mut settings = parse(BUILT_IN[0].1)?;
        for (_, text) in BUILT_IN.iter().filter(|(name, _)| *name == game.name()) {
            overlay(&mut settings, &parse(text)?);
        }
        settings
            .extend(game.options().iter().map(|(option, &value)| (format!("rules.{option}"), value.into())));
        let known: Vec<String> =
            settings.keys().cloned().chain(OPTIONAL_KEYS.iter().map(|&key| key.into())).collect();
        for (source, layer) in &self.layers {
            if let Some(key) = layer.keys().find(|key| !known.contains(key)) {
                return Err(located(source)(unknown_key(key, &known)));
            }
            overlay(&mut settings, layer);
        }
        settings.insert("game".into(), game.name().into());
        typed(settings).map_err(|error| {
            // A message starts with its key, which tells which layer is at fault.
            let message = error.to_string();
            let sets_it = |layer: &Settings| {
                layer.keys().any(|key| key != "game" && message.contains(key.trim_start_matches("env.")))
            };
            match self.layers.iter().rev().find(|(_, layer)| sets_it(layer)) {
                Some((source, _)) => located(source)(error),
                None => error,
            }
        })
    }
}

impl TrainConfig {
    /// The keys whose values differ, each with this config's value and the other's.
    pub fn differences(&self, other: &Self) -> Result<BTreeMap<String, [String; 2]>> {
        let both = [parse(&self.to_toml()?)?, parse(&other.to_toml()?)?];
        let values = |key: &String| {
            both.each_ref().map(|settings| settings.get(key).map_or("unset".into(), Value::to_string))
        };
        let entries = both.iter().flat_map(Settings::keys).map(|key| (key.clone(), values(key)));
        Ok(entries.filter(|(_, [ours, theirs])| ours != theirs).collect())
    }
}

fn is_path(key: &str, text: &str) -> bool {
    PATH_KEYS.contains(&key) && !(key == "init" && Model::means_pretrained(Path::new(text)))
}

fn located(source: &Option<String>) -> impl Fn(Error) -> Error + '_ {
    move |error| match source {
        Some(file) => error.at(file),
        None => error,
    }
}

fn tidy_key(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

fn parse(text: &str) -> Result<Settings> {
    fn flatten(prefix: &str, table: Table, settings: &mut Settings) -> Result<()> {
        for (key, value) in table {
            let key = format!("{prefix}{}", tidy_key(&key));
            match value {
                Value::Table(inner) => flatten(&format!("{key}."), inner, settings)?,
                value => ensure!(settings.insert(key.clone(), value).is_none(), "{key} is set twice"),
            }
        }
        Ok(())
    }
    let mut settings = Settings::new();
    let table =
        text.parse().map_err(|error: toml::de::Error| Error::invalid(error.to_string().trim_end()))?;
    flatten("", table, &mut settings)?;
    Ok(settings)
}

/// Adds a layer; its `steps` replaces an earlier `seconds`, and the other way round.
fn overlay(settings: &mut Settings, layer: &Settings) {
    const LENGTH_KEYS: [&str; 2] = ["steps", "seconds"];
    if LENGTH_KEYS.iter().any(|key| layer.contains_key(*key)) {
        settings.retain(|key, _| !LENGTH_KEYS.contains(&key.as_str()));
    }
    settings.extend(layer.clone());
}

/// Suggests the key with the nearest last part, since a key is often put in the wrong section.
fn unknown_key(key: &str, known: &[String]) -> Error {
    let last_part = |key| str::rsplit(key, '.').next().unwrap_or(key);
    let parts: Vec<&str> = known.iter().map(|key| last_part(key)).collect();
    let whole: Vec<&str> = known.iter().map(String::as_str).collect();
    let by_part = nearest(last_part(key), &parts)
        .and_then(|part| whole.iter().copied().find(|key| last_part(key) == part));
    match by_part.or_else(|| nearest(key, &whole)) {
        Some(near) => Error::Invalid(format!("unknown key `{key}`; did you mean `{near}`?")),
        None => Error::unknown("key", key, &whole),
    }
}

fn typed(settings: Settings) -> Result<TrainConfig> {
    let mut root = Table::new();
    for (key, value) in settings {
        let value = match value {
            // So that `1e6` can be a number of steps.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 2_f64.powi(53) => {
                Value::Integer(number as i64)
            }
            Value::String(path) if is_path(&key, &path) => std::path::absolute(&path)
                .map_err(Error::file(Path::new(&path)))?
                .display()
                .to_string()
                .into(),
            Value::String(word) => word.trim().to_lowercase().into(),
            value => value,
        };
        match key.split_once('.') {
            Some((section, name)) => {
                let section = root.entry(section).or_insert_with(|| Table::new().into());
                section
                    .as_table_mut()
                    .expect("no key is both a section and a value")
                    .insert(name.into(), value)
            }
            None => root.insert(key, value),
        };
    }
    let config: TrainConfig = serde_path_to_error::deserialize(Value::Table(root))
        .map_err(|error| Error::invalid(error.inner().message()).at(error.path()))?;
    config.check()?;
    Ok(config)
}
