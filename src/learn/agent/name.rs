//! The parts of an agent's name.

use std::path::Path;

use crate::agents::BuiltIn;
use crate::error::{ensure, nearest};
use crate::learn::Model;
use crate::{Error, Result};

const LOOKAHEAD: &str = "lookahead";

/// An agent's name, taken apart.
///
/// ```
/// use solitaire_gym::learn::AgentName;
///
/// let name = AgentName::parse("runs/first + Lookahead");
/// assert_eq!((name.base, name.looks_ahead), ("runs/first", true));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentName<'a> {
    /// A built-in agent or model, or else a path.
    pub base: &'a str,
    /// Whether `+lookahead` follows.
    pub looks_ahead: bool,
}

impl<'a> AgentName<'a> {
    /// Takes `+lookahead` off the end, in any letter case and with any spaces around its two parts.
    pub fn parse(name: &'a str) -> Self {
        let (base, looks_ahead) = match name.rsplit_once('+') {
            Some((base, suffix)) if suffix.trim().eq_ignore_ascii_case(LOOKAHEAD) => (base.trim_end(), true),
            _ => (name, false),
        };
        Self { base: if is_built_in(base.trim()) { base.trim() } else { base }, looks_ahead }
    }

    /// [`AgentName::parse`], with a look at the files: a path may itself end in `+lookahead`.
    ///
    /// # Errors
    /// If no agent has this name, or two have.
    pub fn find(name: &'a str) -> Result<Self> {
        let (parsed, whole) = (Self::parse(name), Self { base: name, looks_ahead: false });
        let is_path = !parsed.is_built_in() && whole.exists();
        ensure!(
            !(is_path && parsed.looks_ahead && parsed.exists()),
            "`{name}` could be that path, or `{0}` looking ahead; write `{name}/` for the folder, or `{0} +{LOOKAHEAD}`",
            parsed.base
        );
        match (is_path, parsed.exists()) {
            (true, _) => Ok(whole),
            (false, true) => Ok(parsed),
            (false, false) => Err(parsed.unknown()),
        }
    }

    /// Whether it is that of a built-in agent or model, and so no path.
    pub fn is_built_in(&self) -> bool {
        is_built_in(self.base)
    }

    fn exists(&self) -> bool {
        self.is_built_in() || Path::new(self.base).exists()
    }

    fn unknown(&self) -> Error {
        let Self { base, looks_ahead } = *self;
        if base.is_empty() && looks_ahead {
            return Error::Invalid(format!(
                "`+{LOOKAHEAD}` needs a network before it, as in `pretrained+{LOOKAHEAD}`"
            ));
        }
        if Self::parse(base).looks_ahead {
            return Error::Invalid(format!(
                "`{base}` already looks ahead, so leave out the second `+{LOOKAHEAD}`"
            ));
        }
        let is_suffix = |&(before, after): &(&str, &str)| {
            AgentName::parse(before.trim()).exists() || nearest(after.trim(), &[LOOKAHEAD]).is_some()
        };
        let unknown = match base.rsplit_once('+').filter(is_suffix) {
            Some((_, suffix)) => Error::unknown("suffix", suffix.trim(), &[LOOKAHEAD]).at(base),
            None => Error::unknown("agent", base, &[BuiltIn::NAMES, &Model::BUILT_IN].concat()),
        };
        Error::Invalid(format!("{unknown}, and no such run folder or model file"))
    }
}

fn is_built_in(name: &str) -> bool {
    name.parse::<BuiltIn>().is_ok() || Model::means_pretrained(Path::new(name))
}
