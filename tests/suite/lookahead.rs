//! Looking ahead with a policy. `custom_game.rs` compares it with the best possible play.

use std::collections::BTreeSet;
use std::sync::Mutex;

use solitaire_gym::agents::{Lookahead, Policy};
use solitaire_gym::env::{Deals, Start};
use solitaire_gym::eval::EvalConfig;
use solitaire_gym::games::ten_across::Rules;
use solitaire_gym::hints::{Pruning, SearchHints};
use solitaire_gym::ndarray::{Array1, Array2, ArrayView2};
use solitaire_gym::{
    Encoding, EnvConfig, Game, Notation, Outcome, Random, Result, Solitaire, TenAcross, Tournament,
};

use crate::evaluation::games;
use crate::search::assert_does_not_peek;
use crate::support::{
    Endgames, all_rules, assert_mentions, episodes, for_all_rules, judged_endgames, message,
};

for_all_rules!(it_does_not_peek, with_every_card_known_it_wins_whatever_brute_force_can);

pub type Assessment = Result<(Array2<f32>, Option<Array1<f32>>)>;

/// Likes all actions equally, and gives every position this value.
struct Indifferent(f32);

impl Policy for Indifferent {
    fn encoding(&self) -> Encoding {
        Encoding::Board
    }

    fn logits(&self, _: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(Array2::zeros(masks.dim()))
    }

    fn assess(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Assessment {
        Ok((self.logits(observations, masks)?, Some(Array1::from_elem(masks.nrows(), self.0))))
    }
}

/// Its values are a hash of the board, so a search's choice hangs on every position that it rates.
#[derive(Default)]
struct Erratic {
    batch_sizes: Mutex<Vec<usize>>,
}

impl Policy for &Erratic {
    fn encoding(&self) -> Encoding {
        Encoding::Board
    }

    fn logits(&self, _: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(Array2::zeros(masks.dim()))
    }

    fn assess(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Assessment {
        self.batch_sizes.lock().unwrap().push(masks.nrows());
        let hashes = observations.outer_iter().map(|board| xxhash_rust::xxh3::xxh3_64(&board.to_vec()));
        let values = hashes.map(|hash| (hash % 1000) as f32 / 1000.0).collect();
        Ok((self.logits(observations, masks)?, Some(values)))
    }
}

fn it_does_not_peek<G: Solitaire>(rules: G::Rules) {
    let policy = Erratic::default();
    assert_does_not_peek::<G>(
        &Lookahead::new::<G>(&policy, rules, EnvConfig::default(), 40_000).unwrap(),
        rules,
    );
}

fn with_every_card_known_it_wins_whatever_brute_force_can<G: Endgames>(rules: G::Rules) {
    let endgames = judged_endgames::<G>(rules, 40).into_iter().filter(|(game, _)| game.unseen_cards() == 0);
    let (starts, winnable): (Vec<_>, Vec<_>) =
        endgames.map(|(game, is_won)| (Start::position(game), is_won)).unzip();
    let agent = Lookahead::new::<G>(Indifferent(0.5), rules, EnvConfig::default(), 50_000).unwrap();
    let played = games(&agent, &Deals::Listed(starts), &EvalConfig::default());
    assert!(winnable.contains(&true), "{rules:?}");
    assert!(played.iter().map(|game| game.outcome == Outcome::Won).eq(winnable), "{rules:?}");
}

#[test]
fn its_games_depend_on_neither_threads_nor_batches() {
    let (policy, deals) = (Erratic::default(), Deals::<TenAcross>::validation(Rules::CLASSIC, 12));
    let mut agent = Lookahead::new::<TenAcross>(&policy, Rules::CLASSIC, EnvConfig::default(), 8000).unwrap();
    let [together, apart] = [(1, 12), (3, 1)].map(|(threads, batch_size)| {
        agent.batch_size = batch_size;
        let played = games(&agent, &deals, &EvalConfig { threads, ..EvalConfig::default() });
        played.into_iter().map(|game| (game.actions, game.network_positions)).collect::<Vec<_>>()
    });
    assert_eq!(together, apart);
}

#[test]
fn it_keeps_to_its_budget_counts_truly_and_batches_its_calls() {
    for (rules, budget) in [(Rules::STANDARD, 150), (Rules::CLASSIC, 4000)] {
        let policy = Erratic::default();
        let agent = Lookahead::new::<TenAcross>(&policy, rules, EnvConfig::default(), budget).unwrap();
        policy.batch_sizes.lock().unwrap().clear();
        let played = games(
            &agent,
            &Deals::<TenAcross>::validation(rules, 100),
            &EvalConfig { threads: 1, ..EvalConfig::default() },
        );
        for game in &played {
            let among_unseen = u64::from(rules.face_down) * game.actions.len() as u64 * budget / 400;
            assert!(game.network_positions <= budget + among_unseen);
        }
        let (sizes, counted) =
            (policy.batch_sizes.lock().unwrap(), played.iter().map(|game| game.network_positions));
        assert_eq!(sizes.iter().sum::<usize>() as u64, counted.sum::<u64>());
        assert!(sizes.iter().sum::<usize>() > 4 * sizes.len(), "{rules:?}: {} calls", sizes.len());
    }
}

#[test]
fn imagined_orders_put_each_unseen_card_in_each_place_once() {
    let game = TenAcross::deal(Rules::CLASSIC, 3);
    let only_hidden_card = |index| {
        let mut imagined = game;
        imagined.imagine_unseen(9, index);
        assert_eq!(imagined.fingerprint(), game.fingerprint());
        imagined.position().t[1][..2].to_owned()
    };
    let mut expected: Vec<String> =
        game.unseen().iter().map(|card| card.to_string().to_lowercase()).collect();
    expected.sort();
    for indices in [0..20, 20..40] {
        let mut cards: Vec<String> = indices.map(only_hidden_card).collect();
        cards.sort();
        assert_eq!(cards, expected);
    }
}

#[test]
fn the_actions_that_it_leaves_out_do_not_depend_on_unseen_cards() {
    let first_actions = |game: &Tournament| {
        let mut actions = BTreeSet::new();
        game.expand(Pruning::Safe, |line, _| actions.extend(line.actions().next()));
        actions
    };
    let (mut random, mut pruned) = (Random::new(1), 0);
    for episode in all_rules::<Tournament>().into_iter().flat_map(|rules| episodes::<Tournament>(rules, 20)) {
        let mut imagined = *episode.game();
        if episode.config().assist && imagined.unseen_cards() > 0 {
            imagined.resample_unseen(&mut random);
            let kept = first_actions(episode.game());
            assert_eq!(kept, first_actions(&imagined));
            pruned += usize::from(kept.len() < episode.legal_actions().len());
        }
    }
    assert!(pruned > 100, "{pruned}");
}

#[test]
fn a_policy_that_cannot_guide_a_search_is_refused() {
    struct Valueless;
    impl Policy for Valueless {
        fn encoding(&self) -> Encoding {
            Encoding::Board
        }

        fn logits(&self, _: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
            Ok(Array2::zeros(masks.dim()))
        }
    }
    fn refusal(policy: impl Policy, budget: u64) -> String {
        message(Lookahead::new::<TenAcross>(policy, Rules::CLASSIC, EnvConfig::default(), budget))
    }
    assert_mentions(&refusal(Valueless, 100), &["needs a value"]);
    assert_mentions(&refusal(Indifferent(f32::NAN), 100), &["NaN", "value"]);
    assert_mentions(&refusal(Indifferent(0.5), 0), &["budget", "not 0"]);
    assert_mentions(&refusal(Indifferent(0.5), u64::MAX), &["budget", "10000000"]);
}

#[cfg(feature = "learn")]
mod with_networks {
    use solitaire_gym::agents::PolicyAgent;
    use solitaire_gym::burn::tensor::Device;
    use solitaire_gym::env::Reward;
    use solitaire_gym::eval::evaluate;
    use solitaire_gym::learn::Model;
    use solitaire_gym::{GameSpec, with_game};

    use super::*;

    fn pretrained<G: Solitaire>(game: &GameSpec) -> impl Policy + use<G> {
        Model::open("pretrained".as_ref(), game).unwrap().policy::<G>(&Device::flex()).unwrap()
    }

    #[test]
    fn it_finds_the_reward_that_each_recipe_ends_with() {
        for game in GameSpec::all() {
            let found = with_game!(game, G => {
                Lookahead::new::<G>(pretrained::<G>(&game), game.rules::<G>().unwrap(), EnvConfig::default(), 1).unwrap().reward()
            });
            let is_shaped = ["ten-across-classic", "tournament-two-deals"].contains(&game.name());
            assert_eq!(found, if is_shaped { Reward::Progress } else { Reward::Sparse }, "{game}");
        }
    }

    #[test]
    fn it_wins_most_of_the_tournament_deals_that_its_network_loses() {
        type G = Tournament;
        let game: GameSpec = "tournament".parse().unwrap();
        let (rules, config) = (game.rules::<G>().unwrap(), EvalConfig::default());
        let deals = Deals::<G>::validation(rules, 100);
        let alone = evaluate(&PolicyAgent::new(pretrained::<G>(&game)), &deals, &config).unwrap().summary();
        let agent = Lookahead::new::<G>(pretrained::<G>(&game), rules, config.env, 10_000).unwrap();
        let ahead = evaluate(&agent, &deals, &config).unwrap().summary();
        assert!(3 * (100 - ahead.wins) < 100 - alone.wins, "{ahead} against {alone}");
    }
}
