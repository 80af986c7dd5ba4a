//! The two ranges of deals that are never trained on by default.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::deal::FIRST_VALIDATION_DEAL;
use crate::{Error, Result};

/// Which deals to play.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// Those from 2^31, for tuning and for choosing between agents.
    Validation,
    /// Those from 0, for reporting on what was chosen.
    Evaluation,
}

impl Split {
    /// The number of its first deal.
    pub const fn first_deal(self) -> u64 {
        match self {
            Self::Validation => FIRST_VALIDATION_DEAL,
            Self::Evaluation => 0,
        }
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "validation" => Ok(Self::Validation),
            "evaluation" => Ok(Self::Evaluation),
            _ => Err(Error::unknown("split", name, &["validation", "evaluation"])),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Validation => "validation",
            Self::Evaluation => "evaluation",
        })
    }
}
