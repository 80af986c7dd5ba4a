//! The figures in the tables of `docs/encodings.md`.

use solitaire_gym::env::Episode;
use solitaire_gym::games::tournament::Rules;
use solitaire_gym::{Encode, Encoding, EnvConfig, Notation, Tournament, each_game};

use super::labels;

const PAGE: &str = include_str!("../../../docs/encodings.md");

/// The text from a heading to the next one that is not below it.
fn section(heading: &str) -> &'static str {
    let (_, text) = PAGE.split_once(&format!("\n{heading}\n")).unwrap_or_else(|| panic!("no {heading}"));
    ["\n## ", "\n### "].iter().fold(text, |text, next| text.split(next).next().unwrap())
}

/// The table rows that start with a field's name: that name, and the other cells.
fn field_rows(text: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    let rows = text.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
    rows.map(|(name, cells)| (name, cells.split_terminator('|').map(str::trim).collect()))
}

#[test]
fn the_tables_list_the_fields_of_every_spec() {
    for spec in each_game!(G => G::ENCODERS.iter().map(|encoder| encoder.spec).collect::<Vec<_>>()).concat() {
        let documented: Vec<(&str, usize, u8)> = field_rows(section(&format!("### `{}`", spec.name)))
            .map(|(name, cells)| (name, cells[0].parse().unwrap(), cells[1].parse().unwrap()))
            .collect();
        let fields = spec.position.iter().chain(spec.per_move);
        assert_eq!(documented, fields.map(|field| (field.name, field.len, field.max)).collect::<Vec<_>>());
        assert!(PAGE.replace(',', "").contains(&format!("| {} bytes |", spec.size())), "{}", spec.name);
    }
}

#[test]
fn the_worked_position_has_the_figures_in_its_tables() {
    let text = section("## A worked position");
    let written = text.split_once("```json").unwrap().1.split_once("```").unwrap().0;
    let game = Tournament::from_json(Rules::STANDARD, &serde_json::from_str(written).unwrap()).unwrap();
    let episode = Episode::new(game, EnvConfig::default());
    let actions: Vec<_> = episode.legal_actions().iter().collect();
    assert_eq!(actions, [1, 14, 15, 16]);

    let (spec, bytes) = (Tournament::spec(Encoding::Features), episode.observation());
    let figures = |name, action| {
        let own = labels(&spec).zip(&bytes).filter(|(label, _)| *label == (name, action));
        own.map(|(_, byte)| byte.to_string()).collect::<Vec<_>>().join(" ")
    };
    let position = spec.position.iter().map(|field| (field.name, vec![figures(field.name, None)]));
    let per_move = (spec.per_move.iter())
        .map(|field| (field.name, actions.iter().map(|&action| figures(field.name, Some(action))).collect()));
    let documented =
        field_rows(text).map(|(name, cells)| (name, cells.into_iter().map(String::from).collect()));
    assert_eq!(documented.collect::<Vec<(_, Vec<_>)>>(), position.chain(per_move).collect::<Vec<_>>());
}
