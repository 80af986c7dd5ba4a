//! Asking about a real position: `hint`, `??`, `solve` for one game, and `play --from`.

use std::fs;

use serde_json::{Value, json};
use solitaire_gym::advice::{Advice, History, MoveKind, hint};
use solitaire_gym::agents::BuiltIn;
use solitaire_gym::env::Start;
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::record::{Record, Replay};
use solitaire_gym::{EnvConfig, Game, Notation, Outcome, Random, Solitaire, TenAcross, Tournament};

use crate::desk::Desk;
use crate::support::{assert_mentions, episodes, for_all_rules, message};

for_all_rules!(
    a_hint_lists_each_legal_move_once,
    a_description_says_what_the_move_does,
    question_marks_change_no_advice,
    a_history_replays_and_undoes,
    replay_json_is_what_serde_would_write
);

const VALIDATION: u64 = 1 << 31;
const SEARCH: BuiltIn = BuiltIn::Search { nodes: 3000 };

fn settings(assist: bool) -> EnvConfig {
    EnvConfig { assist, ..EnvConfig::default() }
}

fn position_record<G: Solitaire>(game: &G) -> Record {
    Record::of_moves(&Start::position(*game), [], Outcome::Playing)
}

/// A game as a person might play it: any moves of the rules, and into any empty slot.
fn careless_game<G: Solitaire>(rules: G::Rules, number: u64, length: usize) -> Record {
    let (start, mut random) = (Start::<G>::deal(rules, VALIDATION + number), Random::new(number));
    let (mut game, mut moves) = (start.game, Vec::new());
    while let Some(any) = game.legal_actions().choose(&mut random).filter(|_| moves.len() < length) {
        let best = game.legal_actions().iter().max_by_key(|&action| game.rate(action)).unwrap();
        let listed = game.move_for(if random.below(5) == 0 { any } else { best });
        let elsewhere = listed.to_string().replace(">c0", ">c1").replace(">r0", ">r7").parse().unwrap();
        moves.extend([elsewhere, listed].into_iter().find(|&played| game.play(played).is_some()));
    }
    Record::of_moves(&start, moves, Outcome::Playing)
}

/// The record with `??` for each face-down card of its start.
fn masked(record: &Record) -> Record {
    let is_face_down = |word: &str| word.len() == 2 && word.ends_with(['c', 'd', 'h', 's']);
    let mask = |cards: &mut Value| {
        let words =
            cards.as_str().unwrap().split(' ').map(|word| if is_face_down(word) { "??" } else { word });
        *cards = words.collect::<Vec<_>>().join(" ").into();
    };
    let mut start = record.start.clone().unwrap();
    start["t"].as_array_mut().unwrap().iter_mut().for_each(mask);
    start.get_mut("stock").into_iter().for_each(mask);
    Record { start: Some(start), deal: None, ..record.clone() }
}

fn notations(advice: &Advice) -> Vec<String> {
    advice.moves.iter().map(|ranked| ranked.named.notation.clone()).collect()
}

fn a_hint_lists_each_legal_move_once<G: Solitaire>(rules: G::Rules) {
    for number in 0..24 {
        let record = careless_game::<G>(rules, number, 6 * number as usize);
        let end = *Replay::<G>::new(&record).unwrap().end();
        let legal = if end.outcome() == Outcome::Playing { end.legal_move_texts() } else { Vec::new() };
        let agent = [BuiltIn::Random, BuiltIn::Greedy, SEARCH][number as usize % 3];
        let advice = hint::<G>(&record, &agent, settings(number % 4 > 0), 0).unwrap();
        let mut listed = notations(&advice);
        listed.sort();
        assert_eq!((listed, advice.outcome), (legal, end.outcome()));
        for ranked in &advice.moves {
            let mut game = end;
            for named in std::iter::once(&ranked.named).chain(&ranked.then) {
                assert_eq!(game.unseen_cards(), end.unseen_cards(), "a move after a card has turned up");
                game.play(named.notation.parse().unwrap()).unwrap();
            }
        }
    }
}

/// The table before and after the move is the reference.
fn a_description_says_what_the_move_does<G: Solitaire>(rules: G::Rules) {
    let cards =
        |game: &G, name: &str| game.layout().spots().find(|spot| spot.name == name).unwrap().cards.clone();
    for game in episodes::<G>(rules, 4).iter().step_by(3).map(|episode| *episode.game()) {
        for action in game.legal_actions().iter() {
            let (played, mut next) = (game.move_for(action), game);
            next.apply(action);
            let description = game.describe(played);
            assert_eq!(description.carries.is_some(), played.to_string().contains('>'));
            let Some(carried) = description.carries else { continue };
            let source = cards(&game, &carried.from);
            let group = &source[source.len() - carried.count..];
            assert!(group[0] == carried.card && description.words.starts_with(&group[0].face()));
            let arrived = if carried.to.starts_with('f') { &group[..1] } else { group };
            assert!(cards(&next, &carried.to).ends_with(arrived), "{}", description.words);
        }
    }
}

fn question_marks_change_no_advice<G: Solitaire>(rules: G::Rules) {
    for episode in
        episodes::<G>(rules, 6).iter().filter(|episode| episode.game().unseen_cards() > 0).step_by(25)
    {
        let (record, config) = (position_record(episode.game()), *episode.config());
        assert!(masked(&record).to_line().contains("??"));
        for agent in [BuiltIn::Greedy, SEARCH] {
            let [named, unseen] =
                [&record, &masked(&record)].map(|record| hint::<G>(record, &agent, config, 1));
            assert_eq!(named.unwrap(), unseen.unwrap());
        }
    }
}

fn a_history_replays_and_undoes<G: Solitaire>(rules: G::Rules) {
    for number in 0..6 {
        let saved = careless_game::<G>(rules, number, 15 * number as usize);
        let mut history = History::<G>::from_record(&saved, settings(number % 3 > 0)).unwrap();
        assert!(history.record().moves.starts_with(&saved.moves));
        for _ in 0..20 {
            let Some(action) = history.advice(&BuiltIn::Greedy, 0).unwrap() else { break };
            let before = history.record();
            history.play(action).unwrap();
            history.undo();
            assert_eq!(history.record(), before);
            history.play(action).unwrap();
        }
        for _ in 0..=history.choices() {
            assert_eq!(Replay::<G>::new(&history.record()).unwrap().end(), history.episode().game());
            history.undo();
        }
        assert_eq!((history.choices(), history.start().deal), (0, saved.deal));
    }
}

fn replay_json_is_what_serde_would_write<G: Solitaire>(rules: G::Rules) {
    for number in 0..5 {
        let record = careless_game::<G>(rules, number, 60 * number as usize);
        let replay = Replay::<G>::new(&record).unwrap();
        let step = |(pair, played): (&[G], &String)| json!({"legal": pair[0].legal_move_texts(), "move": played, "after": pair[1].position()});
        let expected = json!({
            "game": record.game,
            "outcome": replay.outcome,
            "start": record.start,
            "steps": replay.positions.windows(2).zip(&record.moves).map(step).collect::<Vec<_>>(),
            "final_legal": replay.end().legal_move_texts(),
        });
        assert_eq!(serde_json::from_str::<Value>(&replay.to_json()).unwrap(), expected);
    }
}

#[test]
fn moves_are_named_with_their_cards() {
    let game = Tournament::deal(tournament::Rules::STANDARD, 1);
    let words = |played: &str| game.describe(played.parse().unwrap()).words;
    assert_eq!(words("t1>fa:S"), "A♠ from pile 1 to the spades' ace foundation");
    assert_eq!(words("r4>fa:C"), "A♣ from reserve 4 to the clubs' ace foundation");

    let piles = ["KH TS 8S 9S", "JS", "KS QS", "", "", "", "", "", "", ""];
    let position = json!({"t": piles, "c": ["", ""], "f": [13, 13, 12, 7]});
    let game = TenAcross::from_json(ten_across::Rules::STANDARD, &position).unwrap();
    let words = |played: &str| game.describe(played.parse().unwrap()).words;
    assert_eq!(words("t0:3>t1"), "10♠ and the 2 cards on it from pile 0 to J♠ on pile 1");
    assert_eq!(words("f:C>t3"), "K♣ from the clubs' foundation to the empty pile 3");
}

/// Each hint starts from nothing but the record, and must not undo the one before it.
#[test]
fn taking_hint_after_hint_wins() {
    let agent = BuiltIn::Search { nodes: 100_000 };
    for (number, assist) in [(0, true), (1, true), (2, false)] {
        let mut record = careless_game::<TenAcross>(ten_across::Rules::STANDARD, number, 0);
        while let Some(best) = hint::<TenAcross>(&record, &agent, settings(assist), 0).unwrap().moves.first()
        {
            record.moves.push(best.named.notation.clone());
            assert!(record.moves.len() < 400);
        }
        assert_eq!(Replay::<TenAcross>::new(&record).unwrap().outcome, Outcome::Won);
    }
}

#[test]
fn a_move_that_turns_up_a_question_mark_is_refused() {
    fn check<G: Solitaire>(rules: G::Rules) {
        let record = careless_game::<G>(rules, 3, 60);
        let positions = Replay::<G>::new(&record).unwrap().positions;
        let reveal =
            positions.iter().position(|game| game.unseen_cards() < positions[0].unseen_cards()).unwrap();
        let ask = |record: &Record, length: usize| {
            let record = Record { moves: record.moves[..length].to_vec(), ..record.clone() };
            hint::<G>(&record, &BuiltIn::Greedy, settings(true), 0)
        };
        assert_eq!(ask(&masked(&record), reveal - 1).unwrap(), ask(&record, reveal - 1).unwrap());
        assert_mentions(
            &message(ask(&masked(&record), reveal)),
            &[&format!("move {reveal} "), "turns up `??`"],
        );
    }
    check::<TenAcross>(ten_across::Rules::CLASSIC);
    check::<Tournament>(tournament::Rules::STANDARD);
}

#[test]
fn a_forgotten_stock_is_guessed_at() {
    let states = episodes::<Tournament>(tournament::Rules::STANDARD, 1);
    let is_second_pass = |game: &&Tournament| game.redeals_left() == 1 && game.stock().len() > 4;
    let game = states.iter().map(|episode| episode.game()).find(is_second_pass).unwrap();
    let desk = Desk::new();
    let lines = [position_record(game), masked(&position_record(game))].map(|record| record.to_line());
    fs::write(desk.path("p.jsonl"), lines.concat()).unwrap();
    let answers = desk.json("hint p.jsonl --agent pretrained-board");
    assert_eq!((answers[0].get("guesses"), &answers[1]["guesses"]), (None, &json!(9)));
    let moves = answers[1]["moves"].as_array().unwrap();
    assert_eq!(moves.len(), game.legal_actions().len());
    assert!(
        (moves.iter().map(|ranked| ranked["probability"].as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-4
    );
    assert_mentions(&desk.run("hint p.jsonl --agent greedy"), &["a vote over 9 guesses"]);
}

#[test]
fn an_automatic_move_comes_first_and_a_repeat_last() {
    let ask = |piles: [&str; 3], moves: &[&str]| {
        let start = json!({"t": [piles[0], piles[1], piles[2], "", "", "", "", "", "", ""], "c": ["", ""], "f": [13, 13, 13, 7]});
        let record =
            Record::parse(&json!({"game": "ten-across", "start": start, "moves": moves}).to_string());
        hint::<TenAcross>(&record.unwrap(), &BuiltIn::Greedy, settings(true), 0).unwrap().moves
    };
    let moves = ask(["9S KS", "TS 8S", "JS QS"], &[]);
    assert_eq!((moves[0].named.notation.as_str(), moves[0].kind), ("t1>f:S", MoveKind::Automatic));

    let moves = ask(["8S KS", "TS 9S", "JS QS"], &["t1>c1"]);
    let last = moves.iter().rfind(|ranked| ranked.kind != MoveKind::Needless).unwrap();
    assert_eq!((last.named.notation.as_str(), last.kind), ("c1>t1", MoveKind::Repeat));
}

/// `eval` is the reference: it plays a game, and `hint` gets that game's beginnings.
#[test]
fn the_first_hint_is_the_move_that_the_agent_plays() {
    let desk = Desk::new();
    for (game, agent, lengths) in [
        ("tournament", "greedy", 60),
        ("tournament", "pretrained", 60),
        ("ten-across-classic", "pretrained-board", 30),
        ("ten-across-no-refill", "pretrained+lookahead --lookahead-budget 500", 10),
        ("ten-across", "search", 1),
    ] {
        desk.run(&format!(
            "eval {game} --agent {agent} --deals 1 --first-deal {VALIDATION} --record game.jsonl"
        ));
        let record = Record::parse(str::from_utf8(&desk.read("game.jsonl")).unwrap()).unwrap();
        let beginning =
            |length| Record { moves: record.moves[..length].to_vec(), ..record.clone() }.to_line();
        let lengths = lengths.min(record.moves.len());
        fs::write(desk.path("beginnings.jsonl"), (0..lengths).map(beginning).collect::<String>()).unwrap();
        let answers = desk.json(&format!("hint beginnings.jsonl --agent {agent}"));
        let firsts: Vec<&str> =
            answers.iter().map(|answer| answer["moves"][0]["move"].as_str().unwrap()).collect();
        assert_eq!(firsts, record.moves[..lengths], "{game} {agent}");

        let has_network = agent.starts_with("pretrained");
        assert_eq!(answers.iter().any(|answer| answer["value"].is_f64()), has_network);
        for moves in answers.iter().map(|answer| answer["moves"].as_array().unwrap()) {
            let total: Option<f64> = moves.iter().map(|ranked| ranked["probability"].as_f64()).sum();
            assert_eq!(total.map(|total| (total - 1.0).abs() < 1e-4), has_network.then_some(true));
        }
    }
}

/// The first JSON block of the manual's page.
fn documented_position() -> &'static str {
    let page = include_str!("../../docs/positions.md");
    page.split("```json").nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn a_typed_position_may_span_lines() {
    let (desk, typed) = (Desk::new(), documented_position());
    let one_line = serde_json::from_str::<Value>(typed).unwrap().to_string();
    let moves = |text: &str| {
        fs::write(desk.path("p.json"), text).unwrap();
        desk.json("hint p.json --agent pretrained")
            .iter()
            .map(|answer| answer["moves"].clone())
            .collect::<Vec<_>>()
    };
    let expected = moves(&one_line).remove(0);
    let with_note = typed.replacen('{', r#"{"note": "a } or { \"in\" a string \\","#, 1);
    for text in [
        format!("{typed}{one_line}"),
        format!("\u{feff}{with_note}\n\n{typed}").replace('\n', "\r\n"),
        format!("[{typed},\n{}]", typed.replace("??*72", &"?? ".repeat(72))),
    ] {
        assert_eq!(moves(&text), [expected.clone(), expected.clone()]);
    }
    assert_mentions(
        &desk.run("hint p.json --agent pretrained"),
        &["value", "%", "from pile 1 to the spades' ace"],
    );

    let broken_line = 1 + typed.lines().position(|line| line.contains("\"fa\"")).unwrap();
    let cases: [(String, &[&str]); 6] = [
        (typed.replacen("[0, 0, 0, 0]", "[0, null, 0, 0]", 1), &["start: fa[1]", "null"]),
        (typed.replace("\"fa\":", "\"fa\""), &["p.json, line 2", &format!("at line {broken_line} column")]),
        (typed.replace("??*72", "??*71"), &["71 `??`", "72 cards"]),
        (typed.replace("??*72", "?"), &["stock", "`?` is not a card"]),
        (typed.replace("AS", "??"), &["lies face up"]),
        (typed.trim_end().trim_end_matches('}').to_owned(), &["EOF"]),
    ];
    for (text, parts) in cases {
        fs::write(desk.path("p.json"), text).unwrap();
        desk.refuses("hint p.json", parts);
    }
}

#[test]
fn only_hint_takes_question_marks() {
    let desk = Desk::new();
    fs::write(desk.path("p.json"), documented_position()).unwrap();
    for command in ["solve --from", "solve tournament --positions", "play --from", "replay"] {
        desk.refuses(&format!("{command} p.json"), &["p.json, line 2", "72 `??`", "only `hint`"]);
    }
}

#[test]
fn solve_answers_for_one_deal_in_words() {
    let desk = Desk::new();
    let text = desk.run("solve tournament --deal 1 --record solved.jsonl");
    let record = Record::parse(str::from_utf8(&desk.read("solved.jsonl")).unwrap()).unwrap();
    assert_mentions(
        &text,
        &[&format!("deal 1: it can be won, in {} moves", record.moves.len()), "ace foundation"],
    );
    let printed: Vec<&str> =
        text.lines().skip(2).map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(printed, record.moves);
    assert_eq!(Replay::<Tournament>::new(&record).unwrap().outcome, Outcome::Won);

    let answer = desk.json("solve tournament --deal 1").remove(0);
    assert_eq!((&answer["winnable"], &answer["moves"]), (&json!(1), &json!(record.moves)));
    assert!(
        answer["positions_searched"].as_u64() == record.positions_searched
            && record.positions_searched > Some(100)
    );
    assert_mentions(&desk.run("solve tournament --deals 1 --budget 10"), &["deal 0: it is undecided"]);

    desk.run("solve tournament --split validation --deals 2 --record solved.jsonl");
    assert_mentions(&desk.run("replay solved.jsonl --check"), &[&format!("deal {}: won", VALIDATION + 1)]);
}

#[test]
fn solve_starts_after_the_moves_of_a_record() {
    let desk = Desk::new();
    desk.run("eval tournament --agent random --deals 1 --record games.jsonl");
    let lost = Record::parse(str::from_utf8(&desk.read("games.jsonl")).unwrap()).unwrap();
    let begun = Record { moves: lost.moves[..3].to_vec(), ..lost.clone() };
    fs::write(desk.path("games.jsonl"), begun.to_line() + &lost.to_line()).unwrap();

    let answers = desk.json("solve --from games.jsonl --record solved.jsonl");
    assert_eq!([&answers[0]["outcome"], &answers[1]["outcome"]], ["won", "unwinnable"]);
    let solved =
        Record::parse(str::from_utf8(&desk.read("solved.jsonl")).unwrap().lines().next().unwrap()).unwrap();
    assert!(solved.moves[..3] == begun.moves && json!(solved.moves[3..]) == answers[0]["moves"]);
    assert_eq!(Replay::<Tournament>::new(&solved).unwrap().outcome, Outcome::Won);
    assert_mentions(
        &desk.run("solve tournament --from games.jsonl"),
        &["after 3 moves: it can be", "cannot be won"],
    );
    desk.refuses("solve ten-across --from games.jsonl", &["line 1", "not of ten-across"]);
    desk.refuses("solve --from games.jsonl --record games.jsonl", &["games.jsonl"]);
}

#[test]
fn play_goes_on_from_a_file() {
    let desk = Desk::new();
    let first = careless_game::<Tournament>(tournament::Rules::STANDARD, 0, 7);
    let last = position_record(&TenAcross::deal(ten_across::Rules::CLASSIC, 3));
    fs::write(desk.path("games.jsonl"), first.to_line() + &serde_json::to_string_pretty(&last).unwrap())
        .unwrap();
    let table = Replay::<Tournament>::new(&first).unwrap().end().layout().to_string();
    for command in ["play tournament --from games.jsonl", "play --from games.jsonl --line 1"] {
        assert_mentions(&desk.run(command), &[&table, &format!("deal {VALIDATION}"), "from the stock"]);
    }
    let [typed, dealt] = ["--from games.jsonl", "ten-across-classic --deal 3"]
        .map(|source| desk.run(&format!("play {source} --agent greedy")));
    assert_eq!(typed, dealt.replace(", deal 3", ""));
    desk.refuses("play tournament-two-deals --from games.jsonl", &["no record of tournament-two-deals"]);
}
