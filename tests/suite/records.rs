//! Records, positions and moves as users write them.

use serde_json::{Value, json};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::record::{self, Record, Replay};
use solitaire_gym::{Game, Notation, Outcome, Random, Result, Solitaire, TenAcross, Tournament, with_game};

use crate::support::{assert_mentions, data, episodes, for_all_rules, message};

for_all_rules!(mangled_records_are_refused_or_valid);

fn replay(record: &Record) -> Result<(Outcome, Value)> {
    with_game!(record.spec()?, G => Replay::<G>::new(record).map(|replay| (replay.outcome, json!(replay.end().position()))))
}

fn replay_file(bytes: &[u8]) -> Result<Vec<(Outcome, Value)>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mes parties é.jsonl");
    std::fs::write(&path, bytes).unwrap();
    record::lines(&path)?.map(|line| line?.with_record(|record| replay(&record))).collect()
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let clean = std::fs::read_to_string(data("records-v1.jsonl")).unwrap();
    let expected = replay_file(clean.as_bytes()).unwrap();
    assert_eq!(expected.iter().map(|(outcome, _)| *outcome).collect::<Vec<_>>(), [Outcome::Won; 2]);
    let typed = [
        format!("\u{feff}\r\n  {}\r\n \t\r\n", clean.replace('\n', "\r\n\r\n")),
        clean.trim_end().replace("ten-across", "Ten_Across").replace("TH", "10H").replace("th ", "10h  "),
        clean
            .replace(">f", " > F")
            .replace("\"t1", "\"T1")
            .replace("deal\",", "Deal\",")
            .replace("\"agent\"", "\"my own note\""),
    ];
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in typed.iter().map(String::as_bytes).chain([&utf16[..]]) {
        assert_eq!(replay_file(bytes).unwrap(), expected);
    }
}

#[test]
fn a_bad_record_is_named_by_line_and_cause() {
    let cases: [(&str, &[&str]); 9] = [
        (r#"{"game": "tournament", "deal": 1, "moves": ["t0>t1"]}"#, &["move 1 `t0>t1`", "legal moves are"]),
        (r#"{"game": "tournament", "deal": 1, "moves": ["t9>r0"]}"#, &["move 1 `t9>r0`", "t0 to t5"]),
        (r#"{"game": "tournament", "deal": 1, "move": []}"#, &["did you mean `moves`"]),
        (r#"{"game": "turnament", "deal": 1}"#, &["did you mean `tournament`"]),
        (r#"{"game": "tournament", "deal": 1, "rules": {"gahter": true}}"#, &["did you mean `gather`"]),
        (r#"{"game": "tournament"}"#, &["`start` or `deal`"]),
        (r#"{"game": "tournament", "deal": -1}"#, &["-1", "column"]),
        (r#"{"version": 2, "game": "tournament", "deal": 1}"#, &["version 2"]),
        (r#"{"game": "tournament", "#, &["EOF"]),
    ];
    for (line, parts) in cases {
        let error =
            message(replay_file(format!("{{\"game\": \"ten-across\", \"deal\": 0}}\n\n{line}\n").as_bytes()));
        assert_mentions(&error, &[&["parties é.jsonl, line 3"], parts].concat());
    }
    assert_mentions(&message(replay_file(b"\n")), &["no record"]);
    assert_mentions(&message(replay_file(&vec![b'['; 17 << 20])), &["line 1", "16 MB"]);
}

fn refusal<G: Solitaire>(rules: G::Rules, pointer: &str, change: impl Fn(&Value) -> Value) -> String {
    let mut position = json!(G::deal(rules, 0).position());
    let entry = position.pointer_mut(pointer).unwrap();
    *entry = change(entry);
    message(G::from_json(rules, &position))
}

#[test]
fn an_impossible_position_is_explained() {
    let lower = |text: &Value| json!(text.as_str().unwrap().to_lowercase());
    let upper = |text: &Value| json!(text.as_str().unwrap().to_uppercase());
    let (standard, classic, tournament) =
        (ten_across::Rules::STANDARD, ten_across::Rules::CLASSIC, tournament::Rules::STANDARD);
    assert_mentions(&refusal::<TenAcross>(standard, "/t/3", lower), &["t3", "lower case means face down"]);
    assert_mentions(&refusal::<TenAcross>(classic, "/t/3", lower), &["t3", "cannot lie on top"]);
    assert_mentions(&refusal::<TenAcross>(standard, "/c/0", |_| json!("Th")), &["c0", "mixes letter case"]);
    assert_mentions(&refusal::<TenAcross>(standard, "/c/1", |_| json!("1X")), &["c1", "`1X` is not a card"]);
    assert_mentions(&refusal::<TenAcross>(standard, "/f/2", |_| json!(1)), &["2 of AH"]);
    assert_mentions(&refusal::<TenAcross>(classic, "/f/2", |_| json!(1)), &["0 or 13"]);
    assert_mentions(&refusal::<TenAcross>(standard, "/t", |_| json!([""])), &["`t` needs 10"]);
    assert_mentions(
        &refusal::<Tournament>(tournament, "/stock", upper),
        &["stock", "upper case means face up"],
    );
    assert_mentions(&refusal::<Tournament>(tournament, "/t/2", |_| json!("")), &["t2", "refilled"]);
    assert_mentions(&refusal::<Tournament>(tournament, "/redeals_left", |_| json!(3)), &["redeals_left"]);
    assert_mentions(&refusal::<Tournament>(tournament, "/fk/0", |_| json!(14)), &["fk", "13"]);
}

#[test]
fn a_move_may_name_any_empty_slot_but_lists_only_the_leftmost() {
    let mut position = TenAcross::deal(ten_across::Rules::STANDARD, 0).position();
    position.t[0] += &format!(" {}", position.c.join(" "));
    position.c.fill(String::new());
    let mut game = TenAcross::from_position(ten_across::Rules::STANDARD, &position).unwrap();
    assert!(game.legal_move_texts().iter().all(|played| !played.ends_with("c1")));
    game.play("t5>c1".parse().unwrap()).unwrap();
    assert!(game.position().c[0].is_empty() && position.t[5].ends_with(&game.position().c[1]));
}

/// `SOLITAIRE_GYM_FUZZ_ROUNDS` sets the number of mutants of each record.
fn mangled_records_are_refused_or_valid<G: Solitaire>(rules: G::Rules) {
    const PIECES: &[&str] = &[
        "", " ", "\"", ",", ":", ">", "0", "1", "9", "10", "13", "255", "-", "é", "\u{0}", "t", "c", "r",
        "f", "K", "k", "AS", "[", "]", "{", "null",
    ];
    let rounds = std::env::var("SOLITAIRE_GYM_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let (mut random, mut accepted) = (Random::new(10), 0);
    for episode in episodes::<G>(rules, 4).iter().step_by(40) {
        let first_move = episode.game().legal_actions().choose(&mut random);
        let line = Record::of_actions(
            &solitaire_gym::env::Start::position(*episode.game()),
            false,
            first_move,
            Outcome::Playing,
        )
        .to_line();
        for _ in 0..rounds {
            let mut pieces: Vec<&str> = line.split_inclusive(|_| true).collect();
            for _ in 0..=random.below(3) {
                let [place, other] = [(); 2].map(|()| random.below(pieces.len() as u64) as usize);
                match random.below(3) {
                    0 => pieces.swap(place, other),
                    1 => pieces.insert(place, PIECES[other % PIECES.len()]),
                    _ => pieces[place] = PIECES[other % PIECES.len()],
                }
            }
            if let Ok(replay) = Record::parse(&pieces.concat()).and_then(|record| Replay::<G>::new(&record)) {
                assert_eq!(
                    G::from_position(replay.end().rules(), &replay.end().position()).unwrap(),
                    *replay.end()
                );
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0);
}
