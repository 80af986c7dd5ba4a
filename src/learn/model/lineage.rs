//! What a model was trained on, for the files that do not say so themselves.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Model, ModelInfo};
use crate::deal::FIRST_TRAINING_DEAL;
use crate::env::{Deals, TrainedOn};
use crate::files::run_folder;
use crate::{GameSpec, Result, record, with_game};

/// The metadata entry that holds the [`TrainedOn`].
pub const KEY: &str = "trained_on";
/// How many runs back to look; folders that were deleted and trained again can form a circle.
pub const MAX_ANCESTORS: usize = 32;

/// The deals that a run trains on unless its config names others.
pub fn training_deals(game: &GameSpec) -> Result<TrainedOn> {
    with_game!(game, G => Ok(TrainedOn::of(&Deals::<G>::training(game.rules::<G>()?))))
}

/// The keys of a run's config that tell its lineage.
#[derive(Deserialize)]
struct Origin {
    init: Option<PathBuf>,
    deals: OriginDeals,
}

#[derive(Deserialize)]
struct OriginDeals {
    first: Option<u64>,
    count: Option<u64>,
    positions: Option<PathBuf>,
}

/// If the model at `path` is a run's, adds what that run's config tells, as far as the files that it
/// names are still there.
pub fn recover(info: &mut ModelInfo, path: &Path, ancestors: usize) {
    let config = std::fs::read_to_string(path.with_file_name(run_folder::CONFIG)).ok();
    let origin =
        config.filter(|_| path.ends_with(run_folder::MODEL)).and_then(|text| toml::from_str(&text).ok());
    let Some(Origin { init, deals }) = origin else { return };
    let own = with_game!(info.game, G => info.game.rules::<G>().and_then(|rules| {
        let first = deals.first.unwrap_or(FIRST_TRAINING_DEAL);
        Ok(TrainedOn::of::<G>(&match (&deals.positions, deals.count) {
            (Some(positions), _) => record::read_positions(positions, rules)?,
            (None, Some(count)) => Deals::Numbered { rules, first, count },
            (None, None) => Deals::training(rules),
        }))
    }));
    if let Ok(own) = own {
        info.trained_on = own;
    }
    let parent = init.filter(|_| ancestors > 0).and_then(|init| match Model::means_pretrained(&init) {
        true => Model::open(&init, &info.game).ok(),
        false => Model::load_with_ancestors(&init, ancestors - 1).ok(),
    });
    if let Some(Model { info: parent, .. }) = parent {
        info.trained_on = info.trained_on.union(&parent.trained_on);
        info.steps = info.steps.saturating_add(parent.steps);
    }
}
