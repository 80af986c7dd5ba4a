//! The arguments that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::env::{Deals, TrainedOn};
use crate::eval::Split;
use crate::games::RuleOptions;
use crate::parallel::{MAX_THREADS, all_cores};
use crate::{GameSpec, Result, Solitaire, record};

/// Reads a whole number as people type it: `1000000`, `1_000_000` or `1e6`.
pub fn count(text: &str) -> Result<u64, String> {
    let digits = text.trim().replace('_', "");
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..2_f64.powi(53)).contains(number);
    let scientific = || {
        digits
            .parse()
            .ok()
            .filter(|number| digits.contains(['e', 'E']) && is_exact(number))
            .map(|number| number as u64)
    };
    digits
        .parse()
        .ok()
        .or_else(scientific)
        .ok_or_else(|| "expected a whole number, such as 20000, 20_000 or 2e4".into())
}

/// Reads `key=value`.
pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected key=value")?;
    Ok((key.trim().into(), value.trim().into()))
}

/// Reads `option=true` or `option=false`.
pub fn rule(text: &str) -> Result<(String, bool), String> {
    let (key, value) = assignment(text)?;
    Ok((key, value.to_lowercase().parse().map_err(|_| "a rule option is true or false")?))
}

#[derive(Args)]
pub struct GameArguments {
    /// The game, such as tournament or ten-across
    game: String,
    /// Override a rule option, such as deal_any_time=true
    #[arg(long = "rule", value_name = "KEY=VALUE", value_parser = rule)]
    rules: Vec<(String, bool)>,
}

impl GameArguments {
    pub fn spec(&self) -> Result<GameSpec> {
        self.game.parse::<GameSpec>()?.with_options(&RuleOptions::from_iter(self.rules.clone()))
    }
}

#[derive(Args)]
pub struct DealArguments {
    /// The number of deals
    #[arg(long, value_name = "N", default_value = "10000", value_parser = count)]
    deals: u64,
    /// validation, the deals to tune on, or evaluation, those to report on; either way past any that a model trained on
    #[arg(long, value_name = "SPLIT", default_value_t = Split::Evaluation)]
    split: Split,
    /// Start from this deal instead
    #[arg(long, value_name = "K", value_parser = count, conflicts_with = "split")]
    first_deal: Option<u64>,
    /// Play the start of each record in this file instead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["deals", "split", "first_deal"])]
    pub positions: Option<PathBuf>,
}

impl DealArguments {
    pub fn deals<G: Solitaire>(&self, game: &GameSpec) -> Result<Deals<G>> {
        self.deals_outside(&TrainedOn::default(), game)
    }

    /// Unless the arguments say which deals, the first that were not trained on.
    pub fn deals_outside<G: Solitaire>(&self, trained_on: &TrainedOn, game: &GameSpec) -> Result<Deals<G>> {
        let first =
            self.first_deal.unwrap_or_else(|| trained_on.first_unseen(self.split.first_deal(), self.deals));
        let rules = game.rules::<G>()?;
        let deals = match &self.positions {
            Some(path) => record::read_positions(path, rules)?,
            None => Deals::Numbered { rules, first, count: self.deals },
        };
        deals.check_for_listing().map(|()| deals)
    }
}

#[derive(Args)]
pub struct CommonArguments {
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// Print results as JSON Lines
    #[arg(long)]
    pub json: bool,
}

impl CommonArguments {
    pub fn asked_threads(&self) -> Option<usize> {
        self.threads.map(usize::from)
    }

    pub fn threads(&self) -> usize {
        self.asked_threads().unwrap_or_else(all_cores)
    }
}
