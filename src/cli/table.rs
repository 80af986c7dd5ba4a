//! The comparison of agents as a table.

use comfy_table::{CellAlignment, Table, presets};

use crate::cli::eval::AgentResult;

/// The headings, then a row for each agent.
pub fn cells(results: &[AgentResult]) -> Vec<Vec<String>> {
    let first = &results[0];
    let headings =
        ["agent", "wins", "win rate", "95% interval", "lost", "truncated", "cards built", "moves/win"];
    let mut headings = headings.map(String::from).to_vec();
    headings.extend(first.ceiling.as_ref().map(|ceiling| {
        if ceiling.is_upper_bound { "of winnable (upper bound)" } else { "of winnable" }.into()
    }));
    headings.extend((results.len() > 1).then(|| format!("points against {} (95%)", first.agent)));
    let percent = |rate: f64| format!("{:.2}%", 100.0 * rate);
    let row = |AgentResult { agent, summary, difference, ceiling }: &AgentResult| {
        let [low, high] = summary.ci95.map(|bound| 100.0 * bound);
        let mut row = vec![
            agent.to_string(),
            format!("{}/{}", summary.wins, summary.deals),
            percent(summary.win_rate),
            format!("{low:.2} to {high:.2}"),
            summary.lost.to_string(),
            summary.truncated.to_string(),
            format!("{:.1}", summary.mean_cards_built),
            summary.moves_per_win.map_or("-".into(), |moves| format!("{moves:.1}")),
        ];
        row.extend(ceiling.as_ref().map(|ceiling| ceiling.share_won.map_or("-".into(), percent)));
        row.extend(difference.map(|difference| {
            let [low, high] = difference.ci95.map(|bound| 100.0 * bound);
            format!("{:+.2} ({low:+.2} to {high:+.2})", 100.0 * difference.win_rate)
        }));
        row
    };
    let columns = headings.len();
    let mut cells: Vec<_> = std::iter::once(headings).chain(results.iter().map(row)).collect();
    cells[1].resize(columns, String::new());
    cells
}

pub fn comparison(results: &[AgentResult]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(cells(results));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2)).set_cell_alignment(if index == 0 {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
