//! Laying a user's config and overrides over a game's defaults.

use std::path::Path;

use toml::Value;

use super::TrainConfig;
use super::settings::{
    PATH_KEYS, Settings, TEACHER, is_path, parse, settings_of, tidy_key, typed, unknown_key,
};
use crate::games::RuleOptions;
use crate::learn::{Model, MoveScorer, NetworkConfig};
use crate::{Error, GameSpec, Result, files};

/// What every game starts from.
const DEFAULTS: &str = include_str!("../../../configs/defaults.toml");
/// What each game changes; one that is not listed changes nothing.
const GAME_DEFAULTS: &[(&str, &str)] = &[
    ("tournament", include_str!("../../../configs/tournament.toml")),
    ("tournament-two-deals", include_str!("../../../configs/tournament-two-deals.toml")),
    ("ten-across", include_str!("../../../configs/ten-across.toml")),
    ("ten-across-no-refill", include_str!("../../../configs/ten-across-no-refill.toml")),
    ("ten-across-classic", include_str!("../../../configs/ten-across-classic.toml")),
];
/// The keys that the defaults leave unset, rule options and networks' sizes aside.
const OPTIONAL_KEYS: &[&str] = &[
    "game",
    "steps",
    "seconds",
    "init",
    "env.max_steps",
    "deals.first",
    "deals.count",
    "deals.positions",
    TEACHER,
];
/// By default, a run of `seconds` plays at least this many games on each of up to so many threads.
const ENVS_PER_THREAD: usize = 64;
const MOST_THREADS_FILLED: usize = 256;
const MAX_FILE_MB: u64 = 1;

type Holds = fn(&Settings) -> bool;

/// What a `[when.NAME]` table can wait for, each with its test. Where two apply, the later one wins.
const SITUATIONS: &[(&str, Holds)] = &[
    ("no_assist", |settings| settings.get("env.assist") == Some(&false.into())),
    ("board", |settings| text(settings, "env.observation").is_some_and(|name| name == "board")),
    ("imitating", |settings| settings.contains_key(TEACHER)),
    ("init", |settings| settings.contains_key("init")),
];

/// Settings from one source.
#[derive(Clone, Debug)]
struct Layer {
    /// The file that they are from, for error messages.
    file: Option<String>,
    settings: Settings,
}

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
    layers: Vec<Layer>,
    threads: usize,
}

impl ConfigBuilder {
    /// Starts from a game's defaults.
    pub fn game(name: &str) -> Self {
        Self { layers: vec![Settings::from([("game".into(), name.into())]).into()], threads: 1 }
    }

    /// Starts from a TOML file, which names its game. Paths in it are relative to its folder.
    pub fn file(path: &Path) -> Result<Self> {
        let mut settings = parse(&read(path)?).map_err(|error| error.at(path.display()))?;
        for key in PATH_KEYS {
            if let (Some(Value::String(relative)), Some(folder)) = (settings.get_mut(*key), path.parent())
                && is_path(key, relative)
            {
                *relative = folder.join(&relative).display().to_string();
            }
        }
        Ok(Self { layers: vec![Layer { file: Some(path.display().to_string()), settings }], threads: 1 })
    }

    /// Starts from a complete config, such as that of a run which a sweep has planned.
    pub fn of(config: &TrainConfig) -> Result<Self> {
        Self::game(&config.game).over(config)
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
        self.layers.push(Settings::from([(key, value)]).into());
        self
    }

    /// Lets the default batch of a run of `seconds` grow, so that this many threads all have work. A run of
    /// `steps` keeps its batch, since a larger one would leave it fewer updates.
    pub fn for_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Fills in from `base`, not from the game's defaults, whatever is not set.
    pub fn over(mut self, base: &TrainConfig) -> Result<Self> {
        let mut settings = settings_of("", base)?;
        if self.game_spec()?.name() != base.game {
            settings.retain(|key, _| !key.starts_with("rules."));
        }
        self.layers.insert(0, settings.into());
        Ok(self)
    }

    /// The game that is set, with its standard rules.
    pub fn game_spec(&self) -> Result<GameSpec> {
        match self.layers.iter().rev().find_map(|layer| Some((layer, layer.settings.get("game")?))) {
            Some((layer, Value::String(name))) => name.parse().map_err(|error| layer.locate(error)),
            _ => Err(self.layers[0]
                .locate(Error::invalid("the config needs a line such as game = \"tournament\""))),
        }
    }

    /// The game with the rules that are set. They, and not the name, choose its defaults and its pretrained model.
    fn game_with_rules(&self) -> Result<GameSpec> {
        self.layers.iter().try_fold(self.game_spec()?, |game, layer| {
            let rule = |(key, value): (&String, &Value)| {
                Some((key.strip_prefix("rules.")?.to_owned(), value.as_bool()?))
            };
            let options: RuleOptions = layer.settings.iter().filter_map(rule).collect();
            game.with_options(&options).map_err(|error| layer.locate(error))
        })
    }

    /// The complete and checked config. With `init`, the encoding and the network are that model's, and
    /// so are `env.assist` and `env.max_steps` unless they are set.
    pub fn build(&self) -> Result<TrainConfig> {
        let Some(Value::String(path)) = merged(&self.layers, &[]).remove("init") else {
            return self.resolve();
        };
        let info = Model::open(Path::new(&path), &self.game_with_rules()?)?.info;
        let network = NetworkConfig::of(&info.architecture).map_err(|error| error.at(&path))?;
        let mut inherited = settings_of("env.", &info.env)?;
        inherited.remove("env.reward");
        inherited.extend(settings_of("network.", &network)?);
        let layers = std::iter::once(inherited.into()).chain(self.layers.iter().cloned()).collect();
        let config = Self { layers, threads: self.threads }.resolve()?;
        let mut fitting = TrainConfig { network, ..config.clone() };
        fitting.env.observation = info.env.observation;
        match config.differences(&fitting)?.into_keys().next() {
            Some(key) => {
                let error =
                    Error::Invalid(format!("{key} differs from that of the model {path}; leave it unset"));
                Err(self.locate(&[key], error))
            }
            None => Ok(config),
        }
    }

    /// [`ConfigBuilder::build`] without opening the `init` model.
    pub(in crate::learn) fn resolve(&self) -> Result<TrainConfig> {
        let game = self.game_with_rules()?;
        let of_game = GAME_DEFAULTS.iter().filter(|(name, _)| *name == game.nearest_named().name());
        let defaults = std::iter::once(DEFAULTS).chain(of_game.map(|(_, text)| *text));
        let defaults = defaults.map(|text| parse(text).map(Layer::from)).collect::<Result<Vec<_>>>()?;
        let layers = [&defaults[..], &self.layers].concat();
        let plain = merged(&layers, &[]);
        let situations: Vec<&str> =
            SITUATIONS.iter().filter(|(_, holds)| holds(&plain)).map(|(name, _)| *name).collect();
        let (mut settings, asked) = (merged(&layers, &situations), merged(&self.layers, &situations));
        // Of the built-in networks only the move scorer has `hidden`, so that key names it, whatever the encoding.
        if asked.contains_key("network.hidden") && !asked.contains_key("network.name") {
            settings.insert("network.name".into(), MoveScorer::NAME.into());
        }

        let is_batch_set = ["ppo.envs", "ppo.rollout_steps"].iter().any(|key| asked.contains_key(*key));
        if settings.contains_key("seconds")
            && !is_batch_set
            && let Some(Value::Integer(envs)) = settings.get_mut("ppo.envs")
        {
            *envs = (*envs).max((ENVS_PER_THREAD * self.threads.min(MOST_THREADS_FILLED)) as i64);
        }

        // An unregistered network's keys are unknown, so they are taken as they come.
        let network = NetworkConfig::named(&text(&settings, "network.name").unwrap_or_default()).ok();
        let sizes = network.as_ref().map(|network| settings_of("network.", network)).transpose()?;
        let mut known = merged(&defaults, &[]);
        known.extend(sizes.clone().unwrap_or_default());
        known.extend(settings_of("rules.", game.options())?);
        let known_keys: Vec<&str> =
            known.keys().map(String::as_str).chain(OPTIONAL_KEYS.iter().copied()).collect();
        let is_known = |key: &str| {
            // A table that does not apply may be meant for another network.
            let is_unchecked = sizes.is_none() || !settings.contains_key(key);
            known_keys.contains(&key)
                || (is_unchecked && key.strip_prefix("network.").is_some_and(|size| !size.contains('.')))
        };
        for layer in &self.layers {
            layer.check_keys(is_known, &known_keys).map_err(|error| layer.locate(error))?;
        }

        for (key, value) in
            known.iter().filter(|(key, _)| key.starts_with("network.") || key.starts_with("rules."))
        {
            settings.entry(key.clone()).or_insert_with(|| value.clone());
        }
        settings.insert("game".into(), game.name().into());
        settings.retain(|key, _| plain.contains_key(TEACHER) || !key.starts_with("imitation."));
        typed(settings).map_err(|fault| self.locate(&fault.keys, fault.error))
    }

    /// Adds the file of the last layer that sets one of these keys, or a key in one of these sections.
    fn locate(&self, keys: &[String], error: Error) -> Error {
        let is_meant = |set: &String| {
            let set = conditions(set).1;
            keys.iter()
                .any(|key| set.strip_prefix(key).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
        };
        match self.layers.iter().rev().find(|layer| layer.settings.keys().any(is_meant)) {
            Some(layer) => layer.locate(error),
            None => error,
        }
    }
}

/// The text of a config file.
pub fn read(path: &Path) -> Result<String> {
    let bytes = files::read_limited(files::open_text(path)?, path, MAX_FILE_MB)?;
    String::from_utf8(bytes).map_err(|_| Error::invalid("not UTF-8 text").at(path.display()))
}

impl From<Settings> for Layer {
    fn from(settings: Settings) -> Self {
        Self { file: None, settings }
    }
}

impl Layer {
    fn locate(&self, error: Error) -> Error {
        match &self.file {
            Some(file) => error.at(file),
            None => error,
        }
    }

    fn check_keys(&self, is_known: impl Fn(&str) -> bool, known: &[&str]) -> Result<()> {
        let situations: Vec<&str> = SITUATIONS.iter().map(|(name, _)| *name).collect();
        for (needed, key) in self.settings.keys().map(|key| conditions(key)) {
            if let Some(unknown) = needed.iter().find(|name| !situations.contains(name)) {
                return Err(Error::unknown("situation", unknown, &situations));
            }
            let decides = ["game", "init", "env.assist", "env.observation", TEACHER].contains(&key)
                || key.starts_with("rules.");
            crate::error::ensure!(
                needed.is_empty() || !decides,
                "{key} decides which `when` tables apply, so it cannot be in one"
            );
            if !is_known(key) {
                return Err(unknown_key(key, known));
            }
        }
        Ok(())
    }

    /// The plain settings, overridden by those of the `when` tables whose situations all hold.
    fn in_situations(&self, situations: &[&str]) -> Settings {
        let ranked = self.settings.iter().filter_map(|(key, value)| {
            let (needed, key) = conditions(key);
            let rank = |name| Some(1_u32 << situations.iter().position(|holds| holds == name)?);
            Some((needed.iter().map(rank).sum::<Option<u32>>()?, key, value))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked.chunk_by(|a, b| a.0 == b.0).fold(Settings::new(), |settings, table| {
            overlaid(
                settings,
                table.iter().map(|(_, key, value)| (key.to_string(), (*value).clone())).collect(),
            )
        })
    }
}

/// Splits `when.board.when.init.ppo.clip` into its situations and its key.
fn conditions(mut key: &str) -> (Vec<&str>, &str) {
    let mut situations = Vec::new();
    while let Some((situation, rest)) = key.strip_prefix("when.").and_then(|rest| rest.split_once('.')) {
        situations.push(situation);
        key = rest;
    }
    (situations, key)
}

fn merged(layers: &[Layer], situations: &[&str]) -> Settings {
    layers.iter().map(|layer| layer.in_situations(situations)).fold(Settings::new(), overlaid)
}

/// Later `steps` replace earlier `seconds`, and the other way round.
fn overlaid(mut settings: Settings, later: Settings) -> Settings {
    const LENGTH_KEYS: [&str; 2] = ["steps", "seconds"];
    if LENGTH_KEYS.iter().any(|key| later.contains_key(*key)) {
        settings.retain(|key, _| !LENGTH_KEYS.contains(&key.as_str()));
    }
    settings.extend(later);
    settings
}

fn text(settings: &Settings, key: &str) -> Option<String> {
    Some(settings.get(key)?.as_str()?.trim().to_lowercase())
}
