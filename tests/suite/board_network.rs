//! The card graph, and the maps by which games describe their boards to it.

use std::path::Path;

use solitaire_gym::board_map::{Cards, Pick};
use solitaire_gym::burn::tensor::Device;
use solitaire_gym::card::Card;
use solitaire_gym::layout::Spot;
use solitaire_gym::learn::{ConfigBuilder, Model};
use solitaire_gym::ndarray::Array2;
use solitaire_gym::{Encoding, Random, Solitaire, TenAcross};

use crate::training::{finish, trainer};

#[test]
fn a_short_run_learns_the_classic_game_from_the_cards_alone() {
    let config =
        ConfigBuilder::game("ten-across-classic").set("env.observation", "board").set("network.rounds", "2");
    // The default learning rate is meant for a run of many more updates.
    let short = config.set("steps", "2.5e5").set("ppo.learning_rate", "0.008");
    let mut trainer = trainer::<TenAcross>(&short.set("ppo.envs", "64").set("ppo.minibatches", "4"));
    finish(&mut trainer);
    // Random play wins 7%.
    let win_rate = trainer.validate_if_due().unwrap().unwrap();
    assert!(win_rate > 0.11, "{win_rate}");
}

#[test]
fn the_card_graph_gives_finite_answers_for_bytes_that_are_no_position() {
    fn check<G: Solitaire>() {
        let game = G::VARIANTS[0].0.parse().unwrap();
        let policy =
            Model::open(Path::new("pretrained-board"), &game).unwrap().policy::<G>(&Device::flex()).unwrap();
        let (mut random, size) = (Random::new(4), G::spec(Encoding::Board).size());
        for values in [1, 14, 54, 256] {
            let bytes = Array2::from_shape_fn((50, size), |_| random.below(values) as u8);
            let (logits, values) =
                policy.predict(bytes.view(), Array2::ones((50, G::ACTIONS)).view()).unwrap();
            assert!(logits.iter().chain(&values).all(|number| number.is_finite()));
        }
    }
    solitaire_gym::each_game!(G => check::<G>());
}

#[test]
fn the_board_map_names_the_cards_that_each_move_takes_and_covers() {
    fn check<G: Solitaire>() {
        let (map, mut checked) = (G::BOARD_MAP.unwrap(), 0);
        let shapes: Vec<_> =
            map.actions.iter().flat_map(|group| (0..group.count).map(move |nth| (group, nth))).collect();
        assert_eq!(shapes.len(), G::ACTIONS);
        for episode in crate::support::episodes::<G>(G::VARIANTS[0].1, 20)
            .iter()
            .filter(|episode| episode.config().assist)
        {
            let (board, layout) = (episode.observation_in(Encoding::Board).to_vec(), episode.game().layout());
            let top = |stack: usize| match map.cards {
                Cards::ByPlace => {
                    let mut rooms =
                        map.stacks.iter().flat_map(|group| std::iter::repeat_n(group.room, group.count));
                    let first: usize = rooms.by_ref().take(stack).sum();
                    Card::all().find(|card| {
                        Some(card.code())
                            == board[first..][..rooms.clone().next().unwrap()]
                                .iter()
                                .copied()
                                .rfind(|&code| code > 0)
                    })
                }
                Cards::ByCard { stack_byte, level_byte } => Card::all()
                    .filter(|card| usize::from(board[stack_byte + card.index() - 1]) == stack)
                    .max_by_key(|card| board[level_byte + card.index() - 1]),
            };
            for action in (episode.legal_actions() & episode.game().legal_actions()).iter() {
                let (group, nth) = shapes[action];
                let picked = |pick| match pick {
                    Pick::Top(first) => top(first + nth),
                    Pick::LowerThanTop(first) => top(first + nth).map(Card::lower),
                    Pick::Rank(rank) => Some(Card::new(nth, rank)),
                    Pick::Nothing | Pick::NextToBuild => None,
                };
                // What the move's text says: `t3:2>t7` takes the second card from the top of t3.
                let text = episode.game().move_for(action).to_string();
                let (source, destination) = text.split_once('>').unwrap_or_default();
                let (source, count) = source
                    .split_once(':')
                    .map_or((source, 1), |(name, count)| (name, count.parse().unwrap()));
                let card = |spots: &[Spot], name: &str, depth: usize| {
                    spots.iter().find(|spot| spot.name == name)?.cards.iter().rev().nth(depth).copied()
                };
                assert_eq!(
                    picked(group.moved),
                    card(&[layout.shelves.concat(), layout.piles.clone()].concat(), source, count - 1),
                    "{text}"
                );
                assert_eq!(picked(group.onto), card(&layout.piles, destination, 0), "{text}");
                checked += 1;
            }
        }
        assert!(checked > 500);
    }
    solitaire_gym::each_game!(G => check::<G>());
}
