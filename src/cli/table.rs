//! The comparison of agents as a table.

use comfy_table::{CellAlignment, Table, presets};
use solitaire_gym::eval::Tally;

/// A row for each agent; the last column is its paired difference from the first.
pub fn comparison(agents: &[(&str, &Tally)]) -> String {
    let mut table = Table::new();
    let mut header = vec!["agent", "wins", "win rate", "95% interval", "lost", "truncated", "cards built", "moves/win"];
    let (first_name, first) = agents[0];
    let against = format!("points against {first_name} (95%)");
    header.extend((agents.len() > 1).then_some(against.as_str()));
    table.load_style(presets::NOTHING).set_header(header);
    for (index, (name, tally)) in agents.iter().enumerate() {
        let summary = tally.summary();
        let [low, high] = summary.ci95.map(|bound| 100.0 * bound);
        let mut row = vec![
            name.to_string(),
            format!("{}/{}", summary.wins, summary.deals),
            format!("{:.2}%", 100.0 * summary.win_rate),
            format!("{low:.2} to {high:.2}"),
            summary.lost.to_string(),
            summary.truncated.to_string(),
            format!("{:.1}", summary.mean_cards_built),
            summary.moves_per_win.map_or("-".into(), |moves| format!("{moves:.1}")),
        ];
        if index > 0 {
            let difference = tally.difference_from(first);
            let [low, high] = difference.ci95.map(|bound| 100.0 * bound);
            row.push(format!("{:+.2} ({low:+.2} to {high:+.2})", 100.0 * difference.win_rate));
        }
        table.add_row(row);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 1)).set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}
