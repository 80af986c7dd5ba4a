//! The text and the page of a comparison over seeds.

use serde_json::json;

use super::{curves, table};
use crate::learn::experiment::GroupComparison;
use crate::learn::experiment::groups::assignments;

/// What `compare` prints.
pub fn groups_text(comparison: &GroupComparison) -> String {
    let tables = [comparison.cells(), comparison.seed_cells()].map(|cells| table(&cells)).join("\n\n");
    format!("{}:\n\n{tables}\n\n{}", comparison.caption(), comparison.notes().join("\n"))
        .trim_end()
        .to_owned()
}

/// The page. `warn` hears of what had to be left out.
pub fn groups_page(comparison: &GroupComparison, warn: impl Fn(String)) -> String {
    let groups = comparison.groups.iter().zip(&comparison.runs).enumerate();
    let series: Vec<_> = groups
        .map(|(colour, (result, group))| curves::series(&result.name(), colour, group, &warn))
        .collect();
    let data = json!({
        "caption": comparison.caption(),
        "table": comparison.cells(),
        "seed_table": comparison.seed_cells(),
        "notes": ([comparison.notes(), comparison.warnings.clone()].concat()),
        "groups": comparison.groups,
        "series": series,
        "shared": assignments(&comparison.shared_settings),
    });
    super::assemble(include_str!("web/groups.html"), include_str!("web/groups.js"), &data)
}
