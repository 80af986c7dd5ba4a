//! Several agents' results on the same deals, as data and as a table.

use serde::Serialize;

use super::{Ceiling, Difference, Summary, Tally};
use crate::Result;
use crate::support::words::percent;

/// One agent's part of a [`Comparison`]: a line of `eval --json`.
#[derive(Clone, Debug, Serialize)]
pub struct AgentResult {
    /// Its name.
    pub agent: String,
    /// How it did.
    #[serde(flatten)]
    pub summary: Summary,
    /// From the first agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// Against the solver.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<CeilingResult>,
}

/// An agent's wins against the solver's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CeilingResult {
    /// The deals that the solver won.
    pub winnable: u64,
    /// Those that it could not decide.
    pub unknown: u64,
    /// The share of the winnable ones that the agent won.
    pub share_won: Option<f64>,
    /// The solver saw cards that the agent could not, so `winnable` may be more than any player can win.
    pub is_upper_bound: bool,
}

/// At least one agent, each compared with the first.
#[derive(Clone, Debug)]
pub struct Comparison(Vec<AgentResult>);

impl Comparison {
    /// Compares named tallies; it is an error unless they are of the same deals.
    pub fn new(agents: &[(&str, &Tally)], ceiling: Option<&Ceiling>) -> Result<Self> {
        crate::error::ensure!(!agents.is_empty(), "there is no agent to compare");
        let against = |ceiling: &Ceiling, tally: &Tally| {
            ceiling.share_won(tally).map(|share_won| CeilingResult {
                winnable: ceiling.winnability.winnable,
                unknown: ceiling.winnability.unknown,
                share_won,
                is_upper_bound: ceiling.is_upper_bound,
            })
        };
        let result = |(index, &(agent, tally)): (usize, &(&str, &Tally))| {
            Ok(AgentResult {
                agent: agent.to_owned(),
                summary: tally.summary(),
                difference: (index > 0).then(|| tally.try_difference_from(agents[0].1)).transpose()?,
                ceiling: ceiling.map(|ceiling| against(ceiling, tally)).transpose()?,
            })
        };
        agents.iter().enumerate().map(result).collect::<Result<_>>().map(Self)
    }

    /// Each agent's result.
    pub fn results(&self) -> &[AgentResult] {
        &self.0
    }

    fn settings_differ(&self) -> bool {
        self.0.iter().any(|result| result.difference.is_some_and(|difference| !difference.same_settings))
    }

    /// What was played, such as `1000 deals from 0, assist on, at most 500 steps`.
    pub fn caption(&self) -> String {
        let first = &self.0[0].summary;
        let deals = format!("{} deals", first.deals)
            + &first.first_deal.map(|first| format!(" from {first}")).unwrap_or_default();
        match settings(first) {
            _ if self.settings_differ() => {
                format!("{deals}; the agents' settings differ, and that is part of their difference")
            }
            Some(settings) => format!("{deals}, {settings}"),
            None => deals,
        }
    }

    /// The headings, then a row for each agent. A column that says nothing of any agent is left out.
    pub fn cells(&self) -> Vec<Vec<String>> {
        type Cell<'a> = &'a dyn Fn(&AgentResult) -> Option<String>;
        let is_upper_bound = self.0[0].ceiling.is_some_and(|ceiling| ceiling.is_upper_bound);
        let columns: [(&str, Cell); _] = [
            ("agent", &|result| Some(result.agent.clone())),
            ("settings", &|result| settings(&result.summary).filter(|_| self.settings_differ())),
            ("wins", &|result| Some(format!("{}/{}", result.summary.wins, result.summary.deals))),
            ("win rate", &|result| Some(percent(result.summary.win_rate))),
            ("95% interval", &|result| {
                let [low, high] = result.summary.ci95.map(|bound| 100.0 * bound);
                Some(format!("{low:.2} to {high:.2}"))
            }),
            ("trained on", &|result| {
                Some(result.summary.trained_deals)
                    .filter(|&deals| deals > 0)
                    .map(|deals| format!("{deals} of these"))
            }),
            ("lost", &|result| Some(result.summary.lost.to_string())),
            ("truncated", &|result| Some(result.summary.truncated.to_string())),
            ("cards built", &|result| Some(format!("{:.1}", result.summary.mean_cards_built))),
            ("moves/win", &|result| {
                Some(result.summary.moves_per_win.map_or("-".into(), |moves| format!("{moves:.1}")))
            }),
            (if is_upper_bound { "of winnable (upper bound)" } else { "of winnable" }, &|result| {
                Some(result.ceiling?.share_won.map_or("-".into(), percent))
            }),
            (&format!("points against {} (95%)", self.0[0].agent), &|result| {
                let difference = result.difference?;
                let [low, high] = difference.ci95.map(|bound| 100.0 * bound);
                Some(format!("{:+.2} ({low:+.2} to {high:+.2})", 100.0 * difference.win_rate))
            }),
        ];
        let shown: Vec<_> =
            columns.iter().filter(|(_, cell)| self.0.iter().any(|result| cell(result).is_some())).collect();
        let rows = self
            .0
            .iter()
            .map(|result| shown.iter().map(|(_, cell)| cell(result).unwrap_or_default()).collect());
        std::iter::once(shown.iter().map(|(heading, _)| heading.to_string()).collect()).chain(rows).collect()
    }
}

fn settings(summary: &Summary) -> Option<String> {
    Some(format!(
        "assist {}, at most {} steps",
        if summary.assist? { "on" } else { "off" },
        summary.max_steps?
    ))
}
