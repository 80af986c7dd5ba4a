//! Encodings that a program registers. The registry is shared by all tests, so each has names of its own.

use serde_json::json;
use solitaire_gym::encoding::{Field, register};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::{
    ActionSet, BatchEnv, Encode, Encoder, Encoding, Env, EnvConfig, Game, ObservationSpec, Random, TenAcross,
    Tournament,
};

use crate::support::{assert_mentions, message};

const RULES: tournament::Rules = tournament::Rules::STANDARD;

/// The number of free reserves, and for each action whether it is legal.
const fn room(name: &'static str) -> Encoder<Tournament> {
    let spec = ObservationSpec {
        name,
        version: 1,
        position: const { &[Field::one("free_reserves", 8)] },
        per_move: const { &[Field::one("is_legal", 1)] },
        actions: Tournament::ACTIONS,
    };
    Encoder { spec, write: write_room }
}

fn write_room(game: &Tournament, legal: ActionSet, out: &mut [u8]) {
    out[0] = game.free_reserves();
    out[1..].iter_mut().enumerate().for_each(|(action, byte)| *byte = legal.contains(action).into());
}

fn config(observation: Encoding) -> EnvConfig {
    EnvConfig { observation, ..EnvConfig::default() }
}

#[test]
fn an_environment_uses_a_registered_encoding_and_keeps_it_when_saved() {
    let encoding = register(room("tournament/room")).unwrap();
    let mut env = Env::<Tournament>::new(RULES, config(encoding)).unwrap();
    assert_eq!(env.spec(), room("tournament/room").spec);
    let mut random = Random::new(0);
    while let Some(action) = env.legal_actions().choose(&mut random) {
        let mask = env.action_mask().into_iter().map(|entry| entry as u8);
        assert!(env.observation().into_iter().eq([env.game().free_reserves()].into_iter().chain(mask)));
        assert_eq!(serde_json::from_value::<Env<Tournament>>(json!(env)).unwrap(), env);
        env.step(action).unwrap();
    }
    assert_eq!(json!(env.episode().config())["observation"], "room");
}

#[test]
fn a_batch_uses_a_registered_encoding_and_keeps_it_when_saved() {
    let encoding = register(room("tournament/room-in-batch")).unwrap();
    let mut batch = BatchEnv::<Tournament>::new(RULES, config(encoding), 3).unwrap();
    let (mut out, mut random) = (batch.buffers(), Random::new(0));
    assert_eq!(out.observations.dim(), (3, 44));
    for _ in 0..100 {
        let actions: Vec<_> =
            batch.episodes().map(|game| game.legal_actions().choose(&mut random).unwrap()).collect();
        batch = serde_json::from_value(json!(batch)).unwrap();
        batch.step(&actions, &mut out).unwrap();
        for (episode, row) in batch.episodes().zip(out.observations.rows()) {
            assert_eq!(row, episode.observation_in(encoding));
        }
    }
}

#[test]
fn a_second_version_stands_beside_the_first() {
    let released = Env::<Tournament>::new(RULES, EnvConfig::default()).unwrap().observation();
    let mut encoder = room("tournament/features");
    encoder.spec.version = 2;
    let second = register(encoder).unwrap();
    assert_eq!(json!(second), "features@2");
    assert_eq!(" Features@2".parse::<Encoding>().unwrap(), second);
    for first in ["features", "features@1"] {
        assert_eq!(first.parse::<Encoding>().unwrap(), Encoding::Features);
    }
    assert_mentions(
        &message("features@3".parse::<Encoding>()),
        &["unknown encoding `features@3`", "features@2"],
    );

    let env = Env::<Tournament>::new(RULES, config(second)).unwrap();
    let env: Env<Tournament> = serde_json::from_value(json!(env)).unwrap();
    assert_eq!((env.spec().version, env.observation().len()), (2, 44));
    assert_eq!(env.episode().observation_in(Encoding::Features), released);
}

#[test]
fn an_encoding_belongs_to_one_game_and_another_may_share_its_name() {
    let encoding = register(room("tournament/shared")).unwrap();
    let new_env = || Env::<TenAcross>::new(ten_across::Rules::STANDARD, config(encoding));
    assert_mentions(&message(new_env()), &["unknown ten-across encoding `shared`", "board, features"]);
    let new_batch = BatchEnv::<TenAcross>::new(ten_across::Rules::STANDARD, config(encoding), 2);
    assert_mentions(&message(new_batch), &["unknown ten-across encoding `shared`"]);

    let mut board = TenAcross::encoder(Encoding::Board).unwrap();
    board.spec.name = "ten-across/shared";
    assert_eq!(register(board).unwrap(), encoding);
    assert_eq!(new_env().unwrap().spec(), board.spec);
    assert_eq!(Tournament::spec(encoding).name, "tournament/shared");
}

#[test]
fn a_saved_environment_with_an_unknown_encoding_is_refused() {
    let saved = json!(Env::<Tournament>::new(RULES, EnvConfig::default()).unwrap()).to_string();
    let refusal =
        serde_json::from_str::<Env<Tournament>>(&saved.replace("features", "unregistered")).unwrap_err();
    assert_mentions(&refusal.to_string(), &["unknown encoding `unregistered`"]);
}

#[test]
fn the_registry_refuses_what_does_not_fit() {
    const NO_BYTES: &[Field] = &[Field::list("no_bytes", 0, 1)];
    const CONSTANT: &[Field] = &[Field::one("constant", 0)];
    let good = room("tournament/refused").spec;
    for (spec, reason) in [
        (ObservationSpec { name: "refused", ..good }, "`tournament/NAME`"),
        (ObservationSpec { name: "ten-across/refused", ..good }, "`tournament/NAME`"),
        (ObservationSpec { name: "tournament/Refused", ..good }, "lower-case"),
        (ObservationSpec { name: "tournament/refused@2", ..good }, "lower-case"),
        (ObservationSpec { name: "tournament/", ..good }, "`tournament/NAME`"),
        (ObservationSpec { name: "tournament/board", ..good }, "already has the encoding board"),
        (ObservationSpec { version: 0, ..good }, "versions count from 1"),
        (ObservationSpec { actions: 32, ..good }, "43 actions, not 32"),
        (ObservationSpec { position: &[], ..good }, "at least one position field"),
        (ObservationSpec { position: NO_BYTES, ..good }, "`no_bytes`"),
        (ObservationSpec { per_move: CONSTANT, ..good }, "`constant`"),
    ] {
        assert_mentions(&message(register(Encoder { spec, write: write_room })), &[reason]);
    }
    assert!("refused".parse::<Encoding>().is_err(), "a refusal registers nothing");
    register(room(good.name)).unwrap();
    assert_mentions(&message(register(room(good.name))), &["already has the encoding refused"]);
}
