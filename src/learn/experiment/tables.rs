//! A comparison of groups in words and tables, for the terminal and the report alike.

use super::groups::assignments;
use super::{Estimate, GroupComparison, GroupResult};
use crate::support::words::{counted, percent};

/// Settings that are longer than this together get a line each.
const LONGEST_NAME: usize = 48;
const RATES_IN_A_LINE: usize = 5;

impl GroupResult {
    /// The settings that set it apart, on one line or several.
    pub fn name(&self) -> String {
        let assignments = assignments(&self.settings);
        match assignments.join(" ") {
            name if name.is_empty() => "all runs".into(),
            name if name.len() > LONGEST_NAME => assignments.join("\n"),
            name => name,
        }
    }
}

impl GroupComparison {
    /// What was played, such as `tournament, 20000 validation deals from 2147483648`.
    pub fn caption(&self) -> String {
        let GroupResult { deals, split, first_deal, .. } = &self.groups[0];
        let game =
            self.runs[0].runs[0].config.spec().ok().filter(|_| self.shared_settings.contains_key("game"));
        let game = game.map(|game| format!("{}, ", game.name())).unwrap_or_default();
        format!("{game}{deals} {split} deals from {first_deal}")
    }

    /// The headings, then a row for each group.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let points = |estimate: &Estimate| estimate.ci95.map(|end| 100.0 * end);
        let mark = |estimate: &Estimate| if estimate.covers_seeds { "" } else { "*" };
        let row = |group: &GroupResult| {
            let [low, high] = points(&group.mean);
            let mut row = vec![
                group.name(),
                match group.diverged.len() {
                    0 => group.seeds.len().to_string(),
                    diverged => format!("{} ({diverged} diverged)", group.seeds.len()),
                },
                percent(group.mean.win_rate),
                format!("{low:.2} to {high:.2}{}", mark(&group.mean)),
                percent(group.random_win_rate),
            ];
            row.extend(group.difference.as_ref().map_or_else(Default::default, |difference| {
                let (estimate, [low, high]) = (&difference.estimate, points(&difference.estimate));
                let figures =
                    format!("{:+.2} ({low:+.2} to {high:+.2}){}", 100.0 * estimate.win_rate, mark(estimate));
                [figures, difference.verdict.clone()]
            }));
            row
        };
        let headings = [
            "settings",
            "seeds",
            "win rate",
            "95% interval",
            "random",
            "points against first (95%)",
            "verdict",
        ];
        let mut cells = vec![headings.map(String::from).to_vec()];
        cells.extend(self.groups.iter().map(row));
        if self.groups.len() == 1 {
            cells.iter_mut().for_each(|row| row.truncate(headings.len() - 2));
        }
        cells
    }

    /// The headings, then a row for each group with its seeds' win rates.
    pub fn seed_cells(&self) -> Vec<Vec<String>> {
        let row = |group: &GroupResult| {
            let rate = |(seed, rate): (&u64, &f64)| match group.diverged.contains(seed) {
                true => format!("{seed}: diverged"),
                false => format!("{seed}: {}", percent(*rate)),
            };
            let rates: Vec<_> = group.seeds.iter().zip(&group.win_rates).map(rate).collect();
            let lines: Vec<_> = rates.chunks(RATES_IN_A_LINE).map(|line| line.join("  ")).collect();
            vec![group.name(), lines.join("\n")]
        };
        std::iter::once(vec!["settings".into(), "seed: win rate".into()])
            .chain(self.groups.iter().map(row))
            .collect()
    }

    /// What a reader must know to judge the figures.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.groups.iter().any(|group| !group.mean.covers_seeds) {
            notes.push("* With one seed, seed noise is unknown, and the interval leaves it out.".into());
        }
        if let diverged @ 1.. = self.groups.iter().map(|group| group.diverged.len()).sum() {
            notes.push(format!(
                "{} diverged; such a run counts as winning nothing.",
                counted(diverged, "run")
            ));
        }
        if self.groups.iter().flat_map(|group| &group.difference).any(|difference| !difference.same_settings)
        {
            notes.push(
                "The groups' rules, assist or step limits differ, and that is part of their difference."
                    .into(),
            );
        }
        notes
    }
}
