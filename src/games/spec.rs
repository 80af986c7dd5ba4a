//! A game's name and rule options, as users give them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Game, Result, each_game};

/// Rule options by name.
pub type RuleOptions = BTreeMap<String, bool>;

/// A named game with all its rule options. [`with_game!`](crate::with_game) turns it into a type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameSpec {
    name: &'static str,
    options: RuleOptions,
}

impl GameSpec {
    /// Every named game.
    pub fn all() -> Vec<Self> {
        Self::names().into_iter().filter_map(Self::named).collect()
    }

    /// The names of all games.
    pub fn names() -> Vec<&'static str> {
        each_game!(G => G::VARIANTS.iter().map(|(name, _)| *name).collect::<Vec<_>>()).concat()
    }

    /// The named game that `G` with these rules is, or else the first of `G` with changed options.
    pub fn of<G: Game>(rules: G::Rules) -> Self {
        let exact = G::VARIANTS.iter().find(|(_, variant)| *variant == rules);
        Self { name: exact.unwrap_or(&G::VARIANTS[0]).0, options: convert(rules) }
    }

    fn named(name: &str) -> Option<Self> {
        let found = each_game!(G => {
            let variant = G::VARIANTS.iter().find(|(known, _)| *known == name);
            variant.map(|(_, rules)| Self::of::<G>(*rules))
        });
        found.into_iter().flatten().next()
    }

    /// The game's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Every rule option with its value.
    pub fn options(&self) -> &RuleOptions {
        &self.options
    }

    /// The same game with some options overridden.
    pub fn with_options(mut self, overrides: &RuleOptions) -> Result<Self> {
        for (key, &value) in overrides {
            let Some(option) = self.options.get_mut(&key.trim().to_lowercase().replace('-', "_")) else {
                let known: Vec<&str> = self.options.keys().map(String::as_str).collect();
                return Err(Error::unknown(&format!("{} rule", self.name), key, &known));
            };
            *option = value;
        }
        Ok(self)
    }

    /// The named game of this family whose rules differ in the fewest options; of equals, the last.
    /// It depends only on the rules, not on the name that they were given under.
    pub fn nearest_named(&self) -> Self {
        let family = crate::with_game!(self, G => G::VARIANTS.iter().map(|(_, rules)| Self::of::<G>(*rules)).collect::<Vec<_>>());
        let differences =
            |named: &Self| named.options.iter().filter(|(key, value)| self.options[*key] != **value).count();
        family.into_iter().rev().min_by_key(differences).expect("a family has a named game")
    }

    /// Whether a user who asks for this game may mean `other`: it has the same rules or, if no option
    /// was overridden here, the same name.
    pub fn covers(&self, other: &Self) -> bool {
        self.options == other.options || Self::named(other.name).as_ref() == Some(self)
    }

    /// Whether `G` is this game's type.
    pub fn is<G: Game>(&self) -> bool {
        G::VARIANTS.iter().any(|(name, _)| *name == self.name)
    }

    /// The options as the rules of `G`, which must be this game's type.
    pub fn rules<G: Game>(&self) -> Result<G::Rules> {
        if self.is::<G>() {
            return Ok(convert(&self.options));
        }
        Err(Error::Invalid(format!("`{}` is not a form of `{}`", self.name, G::VARIANTS[0].0)))
    }
}

/// Converts between a struct of booleans and a map of them.
fn convert<T: serde::de::DeserializeOwned>(options: impl Serialize) -> T {
    serde_json::to_value(options).and_then(serde_json::from_value).expect("rules are named booleans")
}

impl FromStr for GameSpec {
    type Err = Error;

    /// Letter case does not matter, and `_` or a space may stand for `-`.
    fn from_str(name: &str) -> Result<Self> {
        Self::named(&name.trim().to_lowercase().replace(['_', ' '], "-"))
            .ok_or_else(|| Error::unknown("game", name, &Self::names()))
    }
}

impl fmt::Display for GameSpec {
    /// The name, and the options that differ from those of the named game.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        let standard = Self::named(self.name).ok_or(fmt::Error)?.options;
        let mut changed = self.options.iter().filter(|(key, value)| standard[*key] != **value);
        changed.try_for_each(|(key, value)| write!(f, " {key}={value}"))
    }
}
