//! What must hold for every game, under every set of rule options.

use std::collections::HashMap;

use serde_json::json;
use solitaire_gym::env::{Episode, Reward};
use solitaire_gym::record::{self, Record};
use solitaire_gym::{
    Encoder, Encoding, EnvConfig, Game, GameSpec, Notation, Outcome, Random, Solitaire, with_game,
};

use crate::support::{Endgames, brute_force, data, episodes, for_all_rules, judged_endgames};

for_all_rules!(
    positions_keep_their_cards_and_round_trip,
    the_mask_agrees_with_step_for_every_action,
    each_legal_action_is_one_move_that_round_trips,
    observations_fit_their_specs,
    the_board_is_lossless,
    nothing_shown_depends_on_unseen_cards,
    returning_to_a_position_earns_nothing,
    assist_loses_no_winnable_game,
    long_random_play_keeps_the_invariants,
);

fn observe<G: Solitaire>(episode: &Episode<G>, encoder: &Encoder<G>) -> Vec<u8> {
    // Stale bytes must not show through.
    let mut bytes = vec![0xAB; encoder.spec.size()];
    episode.write_observation(encoder, &mut bytes);
    bytes
}

/// Reading a position checks that it has every card.
fn positions_keep_their_cards_and_round_trip<G: Solitaire>(rules: G::Rules) {
    for episode in episodes::<G>(rules, 10) {
        assert_eq!(G::from_json(rules, &json!(episode.game().position())).unwrap(), *episode.game());
        assert_eq!(serde_json::from_value::<Episode<G>>(json!(episode)).unwrap(), episode);
    }
}

fn the_mask_agrees_with_step_for_every_action<G: Solitaire>(rules: G::Rules) {
    for episode in episodes::<G>(rules, 10) {
        let mask = episode.action_mask();
        assert!(mask.iter().any(|&entry| entry == 1), "a mask is safe to sample even in a finished game");
        for action in (0..G::ACTIONS + 2).chain([64, usize::MAX]) {
            let mut next = episode;
            assert_eq!(next.step(action).is_ok(), !episode.is_over() && mask.get(action) == Some(&1));
            assert_eq!(next.game() != episode.game(), next.steps() == episode.steps() + 1);
            assert_eq!(next == episode, !episode.legal_actions().contains(action));
        }
    }
}

fn each_legal_action_is_one_move_that_round_trips<G: Solitaire>(rules: G::Rules) {
    for game in episodes::<G>(rules, 10).iter().map(Episode::game) {
        for action in game.legal_actions().iter() {
            let (mut by_action, mut by_text) = (*game, *game);
            by_action.apply(action);
            assert_eq!(by_text.play(game.move_for(action).to_string().parse().unwrap()), Some(action));
            assert_eq!(by_text, by_action);
        }
    }
}

fn check_observations<G: Solitaire>(episode: &Episode<G>) {
    for encoder in G::ENCODERS {
        let (spec, bytes) = (encoder.spec, observe(episode, encoder));
        let too_high = bytes.iter().zip(spec.highs()).position(|(&byte, high)| byte > high);
        assert_eq!(too_high, None, "{} at {:?}", spec.name, episode.game().position());
        for (index, row) in bytes[spec.position_len()..].chunks(G::ACTIONS).enumerate() {
            for (action, &byte) in row.iter().enumerate() {
                let is_described =
                    episode.masked_actions().contains(action) && !episode.outcome().is_terminal();
                assert!(if is_described { index > 0 || byte > 0 } else { byte == 0 });
            }
        }
    }
}

fn observations_fit_their_specs<G: Endgames>(rules: G::Rules) {
    let mut random = Random::new(2);
    let endgames = (0..400).map(|index| {
        Episode::new(
            G::endgame(rules, &mut random),
            EnvConfig { assist: index % 2 == 0, ..EnvConfig::default() },
        )
    });
    episodes::<G>(rules, 20).into_iter().chain(endgames).for_each(|episode| check_observations(&episode));
}

fn the_board_is_lossless<G: Solitaire>(rules: G::Rules) {
    let (board, mut seen) = (G::encoder(Encoding::Board).unwrap(), HashMap::new());
    for episode in episodes::<G>(rules, 20) {
        let mut known = *episode.game();
        known.resample_unseen(&mut Random::new(0));
        assert_eq!(*seen.entry(observe(&episode, &board)).or_insert(known), known);
    }
}

fn nothing_shown_depends_on_unseen_cards<G: Solitaire>(rules: G::Rules) {
    let shown = |episode: &Episode<G>| {
        let game = episode.game();
        let ratings: Vec<i32> = episode.legal_actions().iter().map(|action| game.rate(action)).collect();
        let observations: Vec<_> = G::ENCODERS.iter().map(|encoder| observe(episode, encoder)).collect();
        (observations, episode.action_mask(), game.layout(), ratings, game.progress(), game.fingerprint())
    };
    let (mut random, mut changed, mut hidden) = (Random::new(3), 0, 0);
    for episode in episodes::<G>(rules, 20) {
        let mut other = episode;
        other.resample_unseen(&mut random);
        // Through serde, which works the mask out afresh.
        let mut other: Episode<G> = serde_json::from_value(json!(other)).unwrap();
        assert_eq!(shown(&other), shown(&episode));
        let [ours, theirs] = [episode, other]
            .map(|episode| solitaire_gym::agents::Seat::<G>::new(episode, 0, 0, false).game());
        assert_eq!((ours, ours.layout()), (theirs, episode.game().layout()));
        changed += usize::from(other != episode);
        hidden += usize::from(episode.game().unseen_cards() > 3);

        let mut original = episode;
        for either in [&mut original, &mut other] {
            either.resample_unseen(&mut Random::new(9));
        }
        assert_eq!(original, other, "resampling forgets where the cards were");
    }
    assert!(changed >= hidden * 9 / 10);
}

fn returning_to_a_position_earns_nothing<G: Solitaire>(rules: G::Rules) {
    let mut random = Random::new(4);
    for (number, reward) in
        (0..40).zip([Reward::Progress, Reward::Progress, Reward::Sparse].into_iter().cycle())
    {
        let mut episode = Episode::new(
            G::deal(rules, number + (1 << 33)),
            EnvConfig { assist: number % 2 == 0, reward, ..EnvConfig::default() },
        );
        let (mut total, first_progress) = (0.0, episode.game().progress());
        let mut totals = HashMap::from([(*episode.game(), total)]);
        while let Some(action) = episode.legal_actions().choose(&mut random) {
            total += episode.step(action).unwrap().reward;
            let earlier = totals.insert(*episode.game(), total);
            assert!(earlier.is_none_or(|earlier| (earlier - total).abs() < 1e-4));
            assert!(earlier.is_none() || G::CAN_REPEAT || !episode.config().assist);
            assert_eq!(episode.game().progress() == 1.0, episode.outcome() == Outcome::Won);
        }
        let gain = if reward == Reward::Progress { episode.game().progress() - first_progress } else { 0.0 };
        assert!((total - gain - f32::from(episode.outcome() == Outcome::Won)).abs() < 1e-4);
    }
}

fn assist_loses_no_winnable_game<G: Endgames>(rules: G::Rules) {
    let mut verdicts = [0; 2];
    for (game, assisted) in judged_endgames::<G>(rules, 24) {
        // Once a suit is finished, taking it all back leads to millions of positions.
        let with_few_take_backs = || brute_force(game, false, game.cards_built().saturating_sub(1));
        if let Some(plain) = brute_force(game, false, 0).or_else(with_few_take_backs) {
            assert_eq!(plain, assisted, "{:?}", game.position());
            assert!(!plain || game.outcome() != Outcome::Lost);
            verdicts[usize::from(plain)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count >= 8), "{rules:?}: {verdicts:?} lost and won");
}

/// `SOLITAIRE_GYM_SOAK_STEPS` sets the length, for each named game with `assist` on and off.
fn long_random_play_keeps_the_invariants<G: Solitaire>(rules: G::Rules) {
    let is_named = G::VARIANTS.iter().any(|(_, named)| *named == rules);
    let steps = std::env::var("SOLITAIRE_GYM_SOAK_STEPS")
        .ok()
        .filter(|_| is_named)
        .map_or(20_000, |steps| steps.parse().unwrap());
    for assist in [true, false] {
        let mut env =
            solitaire_gym::Env::<G>::new(rules, EnvConfig { assist, ..EnvConfig::default() }).unwrap();
        let mut random = Random::new(7);
        for step in 0..steps {
            let reward = env.step(env.legal_actions().choose(&mut random).unwrap()).unwrap().reward;
            let (episode, game) = (env.episode(), env.game());
            assert!(reward.abs() <= 2.0 && (0.0..=1.0).contains(&game.progress()));
            assert_eq!(episode.outcome() == Outcome::Won, game.is_won());
            assert_eq!(episode.is_over(), env.legal_actions().is_empty());
            // No move makes or mends a lost card, so a full check now and then finds any.
            if episode.is_over() || step % 1000 == 0 {
                assert_eq!(G::from_position(rules, &game.position()).unwrap(), *game);
            }
            if step % 1000 == 0 {
                check_observations(episode);
            }
            if episode.is_over() {
                env.reset(None);
            }
        }
    }
}

#[test]
fn deal_numbers_name_the_deals_that_they_always_have() {
    let mut games = Vec::new();
    for line in record::lines(&data("golden-deals.jsonl")).unwrap() {
        let record: Record = line.unwrap().with_record(Ok).unwrap();
        let spec = record.spec().unwrap();
        let dealt = with_game!(spec, G => json!(G::deal(spec.rules::<G>().unwrap(), record.deal.unwrap()).position()));
        assert_eq!(Some(dealt), record.start);
        games.push(spec.name());
    }
    games.dedup();
    assert_eq!(games, GameSpec::names());
}
