//! The built-in encodings against the released bytes, and against a plain reading of `docs/encodings.md`.

mod manual;
mod ten_across;
mod tournament;
mod tournament_sequel;

use std::collections::BTreeSet;

use fearless_simd::Level;
use serde_json::json;
use solitaire_gym::encoding::Field;
use solitaire_gym::env::Episode;
use solitaire_gym::games::Vectorised;
use solitaire_gym::{
    Action, Encode, Encoding, EnvConfig, GameSpec, Notation, ObservationSpec, Random, with_game,
};

use crate::support::{Endgames, data, episodes, for_all_rules, gzipped_json_lines};

for_all_rules!(the_mask_and_the_board_are_as_documented, the_features_are_as_documented_at_every_simd_level);

/// Fields by name, in order. Their values may pass the field's highest.
type Fields = Vec<(&'static str, Vec<usize>)>;

/// What the docs say of a game, computed from its public accessors alone.
trait Reading: Endgames {
    /// The legal actions of a game that is not over.
    fn actions(&self, assist: bool) -> Vec<Action>;
    fn board(&self) -> Fields;
    fn position_fields(&self, actions: &[Action]) -> Fields;
    fn move_fields(&self, action: Action) -> Fields;

    fn actions_unless_over(&self, assist: bool) -> Vec<Action> {
        if self.actions(true).is_empty() { Vec::new() } else { self.actions(assist) }
    }
}

/// `len` values: those given, then zeros.
fn padded(values: impl IntoIterator<Item = usize>, len: usize) -> Vec<usize> {
    values.into_iter().chain(std::iter::repeat(0)).take(len).collect()
}

/// The bytes of a reading, which must have the names and lengths of the spec's `fields`.
fn bytes_of(reading: Fields, fields: &[Field]) -> Vec<u8> {
    let shapes: Vec<_> = reading.iter().map(|(name, values)| (*name, values.len())).collect();
    assert_eq!(shapes, fields.iter().map(|field| (field.name, field.len)).collect::<Vec<_>>());
    let capped = |((_, values), field): ((_, Vec<usize>), &Field)| {
        let highest = usize::from(field.max);
        values.into_iter().map(move |value| value.min(highest) as u8)
    };
    reading.into_iter().zip(fields).flat_map(capped).collect()
}

/// For each byte of an observation: its field, and its action if it is in a per-move field.
fn labels(spec: &ObservationSpec) -> impl Iterator<Item = (&'static str, Option<Action>)> {
    let names = |fields: &'static [Field]| fields.iter().flat_map(|field| vec![field.name; field.len]);
    let per_move =
        names(spec.per_move).flat_map(|name| (0..spec.actions).map(move |action| (name, Some(action))));
    names(spec.position).map(|name| (name, None)).chain(per_move)
}

#[track_caller]
fn assert_same_bytes(spec: &ObservationSpec, actual: &[u8], expected: &[u8], context: impl Fn() -> String) {
    assert_eq!(actual.len(), expected.len());
    if actual != expected {
        let wrong: Vec<_> =
            labels(spec).zip(actual.iter().zip(expected)).filter(|(_, (a, b))| a != b).collect();
        panic!("{}, {}\n((field, action), (actual, expected)): {wrong:?}", spec.name, context());
    }
}

fn describe<G: Reading>(episode: &Episode<G>) -> String {
    format!("assist {}, {}", episode.config().assist, json!(episode.game()))
}

/// Whole games, and short ones from made-up endgames.
fn samples<G: Reading>(rules: G::Rules) -> Vec<Episode<G>> {
    let (mut random, mut samples) = (Random::new(8), episodes::<G>(rules, 20));
    for index in 0..100 {
        let config = EnvConfig { assist: index % 2 == 0, max_steps: Some(4), ..EnvConfig::default() };
        let mut episode = Episode::new(G::endgame(rules, &mut random), config);
        while let Some(action) = episode.legal_actions().choose(&mut random) {
            samples.push(episode);
            episode.step(action).unwrap();
        }
        samples.push(episode);
    }
    samples
}

/// Every level that this processor can run.
fn simd_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let vectorised = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let vectorised = [Some(best)];
    vectorised.into_iter().flatten().chain([Level::fallback()]).collect()
}

fn the_mask_and_the_board_are_as_documented<G: Reading>(rules: G::Rules) {
    let spec = G::spec(Encoding::Board);
    for episode in samples::<G>(rules) {
        let actions = episode.game().actions_unless_over(episode.config().assist);
        let masked = if actions.is_empty() { vec![0] } else { actions };
        assert_eq!(episode.masked_actions().iter().collect::<Vec<_>>(), masked, "{}", describe(&episode));
        let expected = bytes_of(episode.game().board(), spec.position);
        let actual = episode.observation_in(Encoding::Board).to_vec();
        assert_same_bytes(&spec, &actual, &expected, || describe(&episode));
    }
}

fn the_features_are_as_documented_at_every_simd_level<G: Reading + Vectorised>(rules: G::Rules) {
    let spec = G::spec(Encoding::Features);
    for episode in samples::<G>(rules) {
        let (game, actions) = (episode.game(), episode.game().actions_unless_over(episode.config().assist));
        let mut expected = bytes_of(game.position_fields(&actions), spec.position);
        expected.resize(spec.size(), 0);
        for &action in &actions {
            for (row, byte) in bytes_of(game.move_fields(action), spec.per_move).into_iter().enumerate() {
                expected[spec.position_len() + row * spec.actions + action] = byte;
            }
        }
        for level in simd_levels() {
            // Stale bytes must not show through.
            let mut actual = vec![0xAB; spec.size()];
            game.write_features_at(level, actions.iter().copied().collect(), &mut actual);
            assert_same_bytes(&spec, &actual, &expected, || format!("{level:?}, {}", describe(&episode)));
        }
    }
}

#[test]
fn observations_are_the_bytes_that_were_released() {
    let from_hex = |hex: &str| -> Vec<u8> {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    };
    let mut covered = BTreeSet::new();
    for golden in gzipped_json_lines(&data("golden-observations.jsonl.gz")) {
        let (spec, assist): (GameSpec, _) =
            (golden["game"].as_str().unwrap().parse().unwrap(), golden["assist"] == true);
        with_game!(spec, G => {
            let game = G::from_json(spec.rules::<G>().unwrap(), &golden["position"]).unwrap();
            let episode = Episode::new(game, EnvConfig { assist, ..EnvConfig::default() });
            assert_eq!(json!(episode.masked_actions().iter().collect::<Vec<_>>()), golden["mask"]);
            for (name, hex) in golden["observations"].as_object().unwrap() {
                let encoding = name.parse().unwrap();
                let (actual, expected) = (episode.observation_in(encoding).to_vec(), from_hex(hex.as_str().unwrap()));
                assert_same_bytes(&G::spec(encoding), &actual, &expected, || describe(&episode));
                covered.insert((spec.name(), assist, name.clone()));
            }
        });
    }
    let listed = |spec: &GameSpec| with_game!(spec, G => G::ENCODERS.len());
    assert_eq!(covered.len(), 2 * GameSpec::all().iter().map(listed).sum::<usize>(), "each has golden bytes");
}
