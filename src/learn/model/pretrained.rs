//! The networks that are built into the library. `configs/pretrained/` makes them.

use std::path::Path;

use super::Model;
use crate::{Error, GameSpec, Result};

macro_rules! models {
    ($($game:literal),+) => {
        &[$(($game, include_bytes!(concat!("../../../models/", $game, ".safetensors")))),+]
    };
}

const MODELS: &[(&str, &[u8])] =
    models!["ten-across", "ten-across-no-refill", "ten-across-classic", "tournament", "tournament-two-deals"];

impl Model {
    /// The word that stands for a built-in model where a path could.
    pub const PRETRAINED: &str = "pretrained";

    /// The built-in model of the named game whose rules are [nearest](GameSpec::nearest_named) to these.
    pub fn pretrained(game: &GameSpec) -> Result<Self> {
        let found = MODELS.iter().find(|(name, _)| *name == game.nearest_named().name());
        Self::from_safetensors(
            found.ok_or_else(|| Error::Invalid(format!("{} has no pretrained model", game.name())))?.1,
        )
    }

    /// Whether a path is the word [`Model::PRETRAINED`]; `./pretrained` names a folder.
    pub fn means_pretrained(path: &Path) -> bool {
        path.as_os_str().eq_ignore_ascii_case(Self::PRETRAINED)
    }

    /// [`Model::pretrained`] if the path means that, or else [`Model::load`].
    pub fn open(path: &Path, game: &GameSpec) -> Result<Self> {
        if Self::means_pretrained(path) { Self::pretrained(game) } else { Self::load(path) }
    }
}
