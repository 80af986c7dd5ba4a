//! The harness, its statistics, and how policies are played.

use solitaire_gym::agents::{Agent, BuiltIn, Policy, PolicyAgent, Seat, sample_softmax};
use solitaire_gym::env::{Deals, Start, TrainedOn};
use solitaire_gym::eval::{Ceiling, EvalConfig, PlayedGame, Tally, evaluate, evaluate_watching};
use solitaire_gym::games::{ten_across, tournament};
use solitaire_gym::ndarray::{Array2, ArrayView2, Axis};
use solitaire_gym::record::Replay;
use solitaire_gym::solver::Budget;
use solitaire_gym::stats::{paired_interval, wilson_interval};
use solitaire_gym::{
    Encoding, EnvConfig, Game, GameSpec, Outcome, Random, Result, Solitaire, TenAcross, Tournament, with_game,
};

use crate::support::{assert_mentions, data, for_all_rules, message};

for_all_rules!(every_deal_is_played_to_its_end_and_its_record_replays);

pub fn games<G: Solitaire>(
    agent: &impl Agent<G>,
    deals: &Deals<G>,
    config: &EvalConfig,
) -> Vec<PlayedGame<G>> {
    let mut games = Vec::new();
    let keep = |game: &PlayedGame<G>, ()| {
        games.push(game.clone());
        Ok(())
    };
    evaluate_watching(agent, deals, config, |_| (), keep).unwrap();
    games
}

struct Scores(fn(usize, i8) -> f32);

impl Policy for Scores {
    fn encoding(&self) -> Encoding {
        Encoding::Board
    }

    fn logits(&self, _: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(Array2::from_shape_fn(masks.dim(), |(row, action)| self.0(action, masks[[row, action]])))
    }
}

fn every_deal_is_played_to_its_end_and_its_record_replays<G: Solitaire>(rules: G::Rules) {
    for assist in [true, false] {
        let config = EvalConfig {
            env: EnvConfig { assist, max_steps: Some(150), ..EnvConfig::default() },
            ..EvalConfig::default()
        };
        let games =
            games(&BuiltIn::Random, &Deals::<G>::Numbered { rules, first: 1 << 31, count: 70 }, &config);
        assert!(games.iter().map(|game| game.start.deal.unwrap()).eq(1 << 31..(1 << 31) + 70));
        for game in games {
            let replay = Replay::<G>::new(&game.record()).unwrap();
            assert_eq!((replay.outcome, replay.end().cards_built()), (game.outcome, game.cards_built));
            assert!(game.outcome.is_terminal() || game.actions.len() == 150);
            assert!(
                replay.decisions(assist).unwrap().iter().map(|&(_, action)| action as u8).eq(game.actions)
            );
        }
    }
}

#[test]
fn a_game_depends_on_its_seed_and_index_but_not_on_threads_or_other_games() {
    let deals = Deals::<TenAcross>::validation(ten_across::Rules::STANDARD, 1200);
    let actions = |deals: &Deals<TenAcross>, config: EvalConfig| -> Vec<Vec<u8>> {
        games(&BuiltIn::Random, deals, &config).into_iter().map(|game| game.actions).collect()
    };
    let all = actions(&deals, EvalConfig { threads: 1, ..EvalConfig::default() });
    assert_eq!(actions(&deals, EvalConfig { threads: 3, ..EvalConfig::default() }), all);
    assert_ne!(actions(&deals, EvalConfig { seed: 1, ..EvalConfig::default() }), all);
    let (last_third, first_index) = deals.shard(2, 3).unwrap();
    assert_eq!(actions(&last_third, EvalConfig { first_index, ..EvalConfig::default() }), all[800..]);
}

#[test]
fn a_game_that_is_over_at_once_is_counted() {
    let deals = Deals::<TenAcross>::Numbered {
        rules: ten_across::Rules::CLASSIC,
        first: crate::env::dead_classic_deal(),
        count: 1,
    };
    let summary = evaluate(&BuiltIn::Greedy, &deals, &EvalConfig::default()).unwrap().summary();
    assert_eq!((summary.deals, summary.lost, summary.mean_moves), (1, 1, 0.0));
}

#[test]
fn a_policy_that_loves_illegal_actions_plays_none() {
    let deals = Deals::<Tournament>::validation(tournament::Rules::STANDARD, 30);
    for sample in [false, true] {
        let agent = PolicyAgent {
            sample,
            ..PolicyAgent::new(Scores(|_, legal| if legal == 0 { f32::INFINITY } else { -1e30 }))
        };
        assert_eq!(evaluate(&agent, &deals, &EvalConfig::default()).unwrap().summary().lost, 30);
    }
    assert_mentions(
        &message(evaluate(&PolicyAgent::new(Scores(|_, _| f32::NAN)), &deals, &EvalConfig::default())),
        &["NaN"],
    );
}

#[test]
fn an_agents_illegal_action_is_an_error() {
    struct Cheat;
    impl Agent<Tournament> for Cheat {
        type Memory = ();
        fn act(&self, seats: &mut [Seat<Tournament>]) -> Result<Vec<usize>> {
            Ok(vec![42; seats.len()])
        }
    }
    let deals = Deals::validation(tournament::Rules::STANDARD, 1);
    assert_mentions(&message(evaluate(&Cheat, &deals, &EvalConfig::default())), &["game 0", "action 42"]);
}

#[test]
fn a_policy_that_would_shuffle_one_card_forever_is_kept_from_repeating() {
    let deals = Deals::<TenAcross>::validation(ten_across::Rules::STANDARD, 100);
    let fond_of_cells =
        || PolicyAgent::new(Scores(|action, _| if action >= 14 { 1.0 } else { -(action as f32) }));
    let looping =
        games(&PolicyAgent { allow_repeats: true, ..fond_of_cells() }, &deals, &EvalConfig::default());
    let filtered = games(&fond_of_cells(), &deals, &EvalConfig::default());
    let count = |games: &[PlayedGame<TenAcross>], outcome| {
        games.iter().filter(|game| game.outcome == outcome).count()
    };
    assert!(count(&looping, Outcome::Truncated) > 50);
    assert!(count(&filtered, Outcome::Won) > count(&looping, Outcome::Won) + 20);
    for game in filtered {
        let decisions = Replay::<TenAcross>::new(&game.record()).unwrap().decisions(true).unwrap();
        assert_eq!(
            decisions.iter().map(|(position, _)| position).collect::<std::collections::HashSet<_>>().len(),
            decisions.len()
        );
    }
}

#[test]
fn greedy_builds_more_than_random_in_every_game() {
    for game in GameSpec::all() {
        let [random, greedy] = [BuiltIn::Random, BuiltIn::Greedy].map(|agent| {
            with_game!(game, G => evaluate(&agent, &Deals::<G>::validation(game.rules::<G>().unwrap(), 2000), &EvalConfig::default())).unwrap().summary()
        });
        assert!(
            greedy.wins >= random.wins && greedy.mean_cards_built > random.mean_cards_built,
            "{game}: {greedy:?} against {random:?}"
        );
    }
}

#[test]
fn sampling_follows_the_softmax() {
    let (mut random, mut counts) = (Random::new(0), [0.0; 3]);
    let probabilities = [0.2_f32, 0.5, 0.3];
    for _ in 0..20_000 {
        let (choice, log_probability) =
            sample_softmax(probabilities.iter().map(|share| share.ln() + 40.0).enumerate(), &mut random);
        assert!((log_probability.exp() - probabilities[choice]).abs() < 1e-5);
        counts[choice] += 1.0 / 20_000.0;
    }
    assert!(
        counts.iter().zip(probabilities).all(|(count, share)| (count - share).abs() < 0.015),
        "{counts:?}"
    );
}

#[track_caller]
fn assert_near(actual: [f64; 2], expected: [f64; 2]) {
    assert!((actual[0] - expected[0]).abs() < 1e-4 && (actual[1] - expected[1]).abs() < 1e-4, "{actual:?}");
}

#[test]
fn wilson_bounds_solve_the_score_equation() {
    for (wins, deals) in [(81, 263), (15, 148), (0, 20), (29, 29)] {
        for bound in wilson_interval(wins, deals).into_iter().filter(|bound| ![0.0, 1.0].contains(bound)) {
            let score = (wins as f64 / deals as f64 - bound) / (bound * (1.0 - bound) / deals as f64).sqrt();
            assert!((score.abs() - 1.96).abs() < 1e-3);
        }
    }
    assert_near(wilson_interval(81, 263), [0.2553, 0.3662]);
    assert_near(wilson_interval(0, 20), [0.0, 0.1611]);
}

#[test]
fn the_paired_interval_covers_the_truth() {
    let mut random = Random::new(1);
    let covers = |_: &usize| {
        let draws: Vec<u64> = (0..200).map(|_| random.below(100)).collect();
        let count =
            |range: std::ops::Range<u64>| draws.iter().filter(|draw| range.contains(draw)).count() as u64;
        let [low, high] = paired_interval(count(0..12), count(12..17), 200);
        (low..high).contains(&0.07)
    };
    assert!((1860..1950).contains(&(0..2000).filter(covers).count()));
}

#[test]
fn a_tally_counts_and_pairs_by_deal() {
    let tally = |outcomes: &str| {
        let mut tally = Tally::default();
        for (moves, letter) in (1..).zip(outcomes.chars()) {
            tally.add(
                [Outcome::Won, Outcome::Lost, Outcome::Truncated]["wlt".find(letter).unwrap()],
                moves,
                10,
            );
        }
        tally
    };
    let (first, second) = (tally("wlwtl"), tally("lwwww"));
    let summary = first.summary();
    assert_eq!(
        (summary.wins, summary.lost, summary.truncated, summary.mean_moves, summary.moves_per_win),
        (2, 2, 1, 3.0, Some(2.0))
    );
    let difference = second.difference_from(&first);
    assert_eq!((difference.win_rate, difference.ci95), (0.4, paired_interval(3, 1, 5)));
}

fn random_tally<G: Solitaire>(deals: &Deals<G>, config: EvalConfig) -> Tally {
    let mut tally = evaluate(&BuiltIn::Random, deals, &config).unwrap();
    tally.seconds = 0.0;
    tally
}

fn numbered(first: u64, count: u64) -> Deals<TenAcross> {
    Deals::Numbered { rules: ten_across::Rules::STANDARD, first, count }
}

/// The same cards without their numbers.
fn listed(numbers: impl Iterator<Item = u64>) -> Deals<TenAcross> {
    let position = |number| Start::position(TenAcross::deal(ten_across::Rules::STANDARD, number));
    Deals::Listed(numbers.map(position).collect())
}

#[test]
fn only_the_same_game_rules_and_deals_are_paired() {
    let config = EvalConfig::default();
    let tally = random_tally(&numbered(0, 20), config);
    let ceiling = Ceiling::find(&numbered(0, 20), Budget::default(), 1, || Ok(())).unwrap();
    let other_rules = ten_across::Rules { face_down: true, ..ten_across::Rules::STANDARD };
    let mismatches = [
        (random_tally(&numbered(1, 20), config), "deals 1 to 20"),
        (random_tally(&numbered(0, 21), config), "deals 0 to 20"),
        (random_tally(&listed(1..21), config), "listed positions"),
        (random_tally(&Deals::<TenAcross>::evaluation(other_rules, 20), config), "face_down=true"),
        (
            random_tally(&Deals::<Tournament>::evaluation(tournament::Rules::STANDARD, 20), config),
            "tournament",
        ),
        (Tally::default(), "does not say"),
    ];
    for (other, cause) in mismatches {
        assert_mentions(&message(tally.try_difference_from(&other)), &[cause]);
        assert_mentions(&message(ceiling.share_won(&other)), &[cause]);
        assert!(tally.difference_from(&other).ci95.iter().all(|bound| bound.is_nan()));
    }
    let [forwards, backwards] =
        [listed(0..20), listed((0..20).rev())].map(|deals| random_tally(&deals, config));
    assert_mentions(&message(forwards.try_difference_from(&backwards)), &["different ones"]);

    assert_eq!(
        ceiling.share_won(&tally).unwrap().map(|share| (share * 20.0).round() as u64),
        Some(tally.summary().wins)
    );
    let as_a_list = Deals::Listed((0..20).map(|index| numbered(0, 20).get(index)).collect());
    let reseeded = random_tally(&as_a_list, EvalConfig { seed: 1, ..config });
    assert!(tally.try_difference_from(&reseeded).unwrap().same_settings);
    assert_eq!((tally.summary().first_deal, reseeded.summary().first_deal), (Some(0), None));
    for (assist, max_steps, limit) in [(false, None, 2000), (true, Some(9), 9), (true, Some(500), 500)] {
        let other = random_tally(
            &numbered(0, 20),
            EvalConfig { env: EnvConfig { assist, max_steps, ..config.env }, ..config },
        );
        assert_eq!((other.summary().assist, other.summary().max_steps), (Some(assist), Some(limit)));
        assert_eq!(tally.try_difference_from(&other).unwrap().same_settings, limit == 500);
    }
}

#[test]
fn only_the_next_shard_of_a_job_is_appended() {
    for deals in [numbered(7, 200), listed(0..200)] {
        let config = EvalConfig::default();
        let shard = |index, config| {
            let (part, first_index) = deals.shard(index, 3).unwrap();
            random_tally(&part, EvalConfig { first_index, ..config })
        };
        let mut joined = Tally::default();
        (0..2).for_each(|index| joined.append(&shard(index, config)).unwrap());
        let mut labelled = shard(2, config);
        labelled.label("agent", "mine");
        let strangers = [
            (joined.clone(), "do not directly follow"),
            (shard(1, config), "do not directly follow"),
            (shard(2, EvalConfig { seed: 5, ..config }), "seed is 0 in one, and 5"),
            (shard(2, EvalConfig { env: EnvConfig { assist: false, ..config.env }, ..config }), "assist"),
            (labelled, "agent is unset in one, and mine"),
        ];
        for (stranger, cause) in strangers {
            assert_mentions(&message(joined.append(&stranger)), &[cause]);
        }
        joined.append(&shard(2, config)).unwrap();
        assert_eq!(joined, random_tally(&deals, config));
    }
}

#[test]
fn the_deals_that_a_policy_was_trained_on_are_counted() {
    struct Trained(TrainedOn);
    impl Policy for Trained {
        fn encoding(&self) -> Encoding {
            Encoding::Board
        }
        fn logits(&self, _: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
            Ok(Array2::zeros(masks.dim()))
        }
        fn trained_on(&self) -> Option<&TrainedOn> {
            Some(&self.0)
        }
    }
    let agent = PolicyAgent::new(Trained(TrainedOn::of(&numbered(0, 50))));
    let [overlapping, unseen] = [45, 50]
        .map(|first| evaluate(&agent, &numbered(first, 20), &EvalConfig::default()).unwrap().summary());
    assert_eq!((overlapping.trained_deals, unseen.trained_deals), (5, 0));
    assert!(
        overlapping.to_string().ends_with("trained on 5 of them") && !unseen.to_string().contains("trained")
    );
}

#[test]
fn a_released_tally_opens() {
    let result: serde_json::Value =
        serde_json::from_slice(&std::fs::read(data("run-v1/result.json")).unwrap()).unwrap();
    let summary = serde_json::from_value::<Tally>(result["network"].clone()).unwrap().summary();
    assert_eq!((summary.deals, summary.wins, summary.assist), (100, 38, None));
}

#[test]
fn logits_are_read_by_index_whatever_their_layout() {
    struct Reversed(Scores);
    impl Policy for Reversed {
        fn encoding(&self) -> Encoding {
            self.0.encoding()
        }
        fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
            let mut logits = Array2::zeros((masks.ncols(), masks.nrows())).reversed_axes();
            logits.invert_axis(Axis(1));
            logits.assign(&self.0.logits(observations, masks)?);
            Ok(logits)
        }
    }
    let (scores, config) = (|| Scores(|action, _| action as f32), EvalConfig::default());
    let plain = games(&PolicyAgent::new(scores()), &numbered(0, 20), &config);
    let reversed = games(&PolicyAgent::new(Reversed(scores())), &numbered(0, 20), &config);
    assert!(plain.iter().map(|game| &game.actions).eq(reversed.iter().map(|game| &game.actions)));
}
