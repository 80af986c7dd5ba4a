//! The rules against games recorded from PySolFC; see `tests/data/README.md`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::{Solitaire, TenAcross, Tournament};

use crate::support::{all_rules, data, gzipped_json_lines};

/// The excerpt, or the full set if `SOLITAIRE_GYM_TRACES` names its folder.
fn games(file: &str) -> impl Iterator<Item = Value> {
    let folder = std::env::var_os("SOLITAIRE_GYM_TRACES").map_or_else(|| data(""), PathBuf::from);
    gzipped_json_lines(&folder.join(file))
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item.as_str().unwrap()).collect()
}

/// The move with its destination changed to the leftmost equivalent one.
fn to_leftmost(position: &Value, played: &str) -> String {
    let Some((from, to)) = played.split_once('>').filter(|(_, to)| !to.starts_with('f')) else {
        return played.into();
    };
    let slots = strings(&position[&to[..1]]);
    match slots[to[1..].parse::<usize>().unwrap()] {
        "" => format!("{from}>{}{}", &to[..1], slots.iter().position(|slot| slot.is_empty()).unwrap()),
        _ => played.into(),
    }
}

/// Checks every position of a file. `allows` says which of PySolFC's moves our rules have.
fn check<G: Solitaire>(file: &str, rules: G::Rules, allows: impl Fn(&Value, &[&str], &str) -> bool) {
    let mut moves_played = 0;
    for recorded in games(file) {
        let mut position = &recorded["start"];
        let compare = |position: &Value, legal: &Value| {
            let (game, legal) = (G::from_json(rules, position).unwrap(), strings(legal));
            let kept = legal.iter().filter(|played| allows(position, &legal, played));
            let expected: BTreeSet<String> = kept.map(|played| to_leftmost(position, played)).collect();
            assert_eq!(game.legal_move_texts(), Vec::from_iter(expected), "{rules:?} at {position}");
            assert_eq!(json!(game.position()), *position);
            game
        };
        for step in recorded["steps"].as_array().unwrap() {
            let (mut game, played) = (compare(position, &step["legal"]), step["move"].as_str().unwrap());
            let is_allowed = allows(position, &strings(&step["legal"]), played);
            assert_eq!(game.play(played.parse().unwrap()).is_some(), is_allowed, "{played} at {position}");
            assert_eq!(
                json!(game.position()),
                *if is_allowed { &step["after"] } else { position },
                "{played} at {position}"
            );
            moves_played += usize::from(is_allowed);
            position = &step["after"];
        }
        assert_eq!(compare(position, &recorded["final_legal"]).is_won(), recorded["won"]);
    }
    assert!(moves_played > 200, "only {moves_played} moves were checked");
}

fn ten_across_allows(rules: ten_across::Rules, position: &Value, played: &str) -> bool {
    let (from, to) = played.split_once('>').unwrap();
    let pile = |name: &str| {
        position["t"][name[1..2].parse::<usize>().unwrap()].as_str().unwrap().split_whitespace().count()
    };
    let count = from.get(3..).and_then(|count| count.parse().ok()).unwrap_or(1);
    match (&from[..1], &to[..1]) {
        ("c", "c") => false,
        (_, "c") => rules.refill_cells,
        ("t", "t") => pile(to) > 0 || pile(from) > count,
        _ => true,
    }
}

#[test]
fn ten_across_matches() {
    for rules in all_rules::<TenAcross>().into_iter().filter(|rules| rules.face_down == rules.whole_runs) {
        let file = if rules.face_down { "ten_across_pysolfc.jsonl.gz" } else { "ten_across.jsonl.gz" };
        check::<TenAcross>(file, rules, |position, _, played| ten_across_allows(rules, position, played));
    }
}

fn tournament_allows(rules: tournament::Rules, position: &Value, legal: &[&str], played: &str) -> bool {
    if let Some((from, to)) = played.split_once('>') {
        return !to.starts_with('r') || from.starts_with('t');
    }
    // PySolFC lists a transfer exactly where a suit's foundations meet, and then any card of it can be built.
    let can_transfer = |card: &str| {
        legal.iter().any(|other| {
            other.starts_with('f') && other.contains(">f") && other.ends_with(&card[card.len() - 1..])
        })
    };
    let mut exposed =
        strings(&position["t"]).into_iter().chain(strings(&position["r"])).filter(|pile| !pile.is_empty());
    let can_build = legal.iter().any(|other| !other.starts_with('f') && other.contains(">f"))
        || exposed.any(can_transfer);
    let can_fill = legal.iter().any(|other| other.starts_with('t') && other.contains(">r"));
    rules.deal_any_time || !(can_build || (rules.fill_before_deal && can_fill))
}

#[test]
fn tournament_matches() {
    for rules in all_rules::<Tournament>().into_iter().filter(|rules| rules.gather) {
        check::<Tournament>("tournament.jsonl.gz", rules, |position, legal, played| {
            tournament_allows(rules, position, legal, played)
        });
    }
}

#[test]
fn without_gathering_a_redeal_is_pysolfcs_deal_and_is_counted() {
    use solitaire_gym::{Game, Notation};
    let rules = tournament::Rules { deal_any_time: true, ..tournament::Rules::TWO_DEALS };
    let mut redeals = 0;
    for recorded in games("tournament.jsonl.gz") {
        let steps = recorded["steps"].as_array().unwrap();
        for (before, step) in steps.iter().map(|step| &step["after"]).zip(&steps[1..]) {
            let mut game = Tournament::from_json(rules, before).unwrap();
            let left = before["redeals_left"].as_u64().unwrap();
            let deals: Vec<String> =
                game.legal_move_texts().into_iter().filter(|played| !played.contains('>')).collect();
            assert_eq!(deals, ["redeal"][..usize::from(left > 0 && before["stock"] != "")]);
            if step["move"] == "deal" && left > 0 {
                game.play(tournament::Move::Redeal).unwrap();
                let mut expected = step["after"].clone();
                expected["redeals_left"] = json!(left - 1);
                assert_eq!(json!(game.position()), expected);
                redeals += 1;
            }
        }
    }
    assert!(redeals > 10);
}
