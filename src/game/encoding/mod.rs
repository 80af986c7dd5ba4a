//! Positions as bytes: the names of encodings, their layouts, and the list that a program can add to.

mod fields;
mod registry;

use std::fmt;
use std::str::FromStr;

#[cfg(feature = "learn")]
pub(crate) use fields::highs_of;
pub use fields::{Field, ObservationSpec, total_len};
pub(crate) use registry::encoder;
pub use registry::register;
#[cfg(feature = "learn")]
pub(crate) use registry::specs;
use serde::{Deserialize, Serialize};

use crate::{ActionSet, Error, Result};

/// The name and version of a way to turn a position into bytes.
///
/// As text it is the name, then `@` and the version unless that is 1: `features`, `features@2`. A
/// name and version always stand for the same bytes, so a changed encoding gets a new version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Encoding {
    /// In lower case, and without the game's name.
    pub name: &'static str,
    /// From 1.
    pub version: u32,
}

#[allow(non_upper_case_globals, reason = "they read as the variants of an enum that is open to more")]
impl Encoding {
    /// Where every seen card is: small and lossless. Every game has it.
    pub const Board: Self = Self { name: "board", version: 1 };
    /// Hand-made descriptions of the position and of each legal move.
    pub const Features: Self = Self { name: "features", version: 1 };
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            1 => f.write_str(self.name),
            version => write!(f, "{}@{version}", self.name),
        }
    }
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.to_string()
    }
}

impl FromStr for Encoding {
    type Err = Error;

    /// Finds an encoding that some game lists or that was [`register`]ed.
    fn from_str(text: &str) -> Result<Self> {
        let (known, tidy) = (registry::all(), text.trim().to_lowercase());
        let wanted = tidy.strip_suffix("@1").unwrap_or(&tidy);
        let found = known.iter().find(|encoding| encoding.to_string() == wanted).copied();
        found.ok_or_else(|| registry::unknown("encoding", text, known))
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// An encoding of the game `G`: a layout, and the function that fills it. `examples/custom_encoding.rs`
/// writes one.
#[derive(Clone, Copy, Debug)]
pub struct Encoder<G> {
    /// The layout. Its name is the game's, a slash and the encoding's.
    pub spec: ObservationSpec,
    /// Sets every byte of an observation, given the position and its legal actions. The result may
    /// not depend on an unseen card.
    pub write: fn(&G, ActionSet, &mut [u8]),
}

impl ObservationSpec {
    /// The name and version by which configs ask for this layout.
    pub fn encoding(&self) -> Encoding {
        let name = self.name.split_once('/').map_or(self.name, |(_, name)| name);
        Encoding { name, version: self.version }
    }
}
