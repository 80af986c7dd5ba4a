//! The networks that are built into the library. Their recipes are in `configs/`, under the same names.

use std::path::Path;

use super::Model;
use crate::{Error, GameSpec, Result};

/// Each game's name, and its file for each of [`Model::BUILT_IN`].
macro_rules! models {
    ($($game:literal),+) => {
        &[$((
            $game,
            [
                include_bytes!(concat!("../../../models/", $game, ".safetensors")),
                include_bytes!(concat!("../../../models/board/", $game, ".safetensors")),
            ],
        )),+]
    };
}

const MODELS: &[(&str, [&[u8]; 2])] =
    models!["ten-across", "ten-across-no-refill", "ten-across-classic", "tournament", "tournament-two-deals"];

impl Model {
    /// The words that stand for a built-in model where a path could. The first reads `features`, and the second `board`.
    pub const BUILT_IN: [&str; 2] = ["pretrained", "pretrained-board"];

    /// A game's built-in model that reads `features`.
    pub fn pretrained(game: &GameSpec) -> Result<Self> {
        Self::open(Path::new(Self::BUILT_IN[0]), game)
    }

    /// Whether a path is one of the words [`Model::BUILT_IN`]; `./pretrained` names a folder.
    pub fn means_pretrained(path: &Path) -> bool {
        built_in(path).is_some()
    }

    /// [`Model::load`], unless the path names a built-in model. That is then the one of the named game
    /// whose rules are [nearest](GameSpec::nearest_named) to these.
    pub fn open(path: &Path, game: &GameSpec) -> Result<Self> {
        let Some(kind) = built_in(path) else { return Self::load(path) };
        let found = MODELS.iter().find(|(name, _)| *name == game.nearest_named().name());
        let (_, files) =
            found.ok_or_else(|| Error::Invalid(format!("{} has no pretrained model", game.name())))?;
        Self::from_safetensors(files[kind])
    }
}

fn built_in(path: &Path) -> Option<usize> {
    Model::BUILT_IN.iter().position(|name| path.as_os_str().eq_ignore_ascii_case(name))
}
