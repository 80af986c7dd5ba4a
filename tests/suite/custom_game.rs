//! A game of a program's own needs only rules, a notation and a board.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::json;
use solitaire_gym::agents::{BuiltIn, Lookahead, Policy};
use solitaire_gym::board_map::{Actions, BoardMap, Cards, Foundations, Pick, Stacks};
use solitaire_gym::card::Card;
use solitaire_gym::encoding::Field;
use solitaire_gym::env::{Deals, Episode, Start};
use solitaire_gym::eval::{EvalConfig, evaluate};
use solitaire_gym::hints::SearchHints;
use solitaire_gym::layout::{Layout, Spot};
use solitaire_gym::ndarray::{Array2, ArrayView2};
use solitaire_gym::solver::{Budget, Solution, solve};
use solitaire_gym::{
    Action, ActionSet, Assist, BatchEnv, Encode, Encoder, Encoding, Env, EnvConfig, Error, Game, Heuristic,
    Notation, ObservationSpec, Outcome, Random, Result,
};

use crate::lookahead::Assessment;
use crate::support::{assert_mentions, brute_force, message};

const CARDS: usize = 7;
const STOCK: usize = 0;

/// Sir Tommy with seven clubs. The stock's top card is built or goes to one of two waste piles, whose top
/// cards can only be built.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Tommy {
    /// The ranks in the stock and in the waste piles: bottom first, then zeros.
    piles: [[u8; CARDS]; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct NoOptions {}

/// The actions 0 to 2 build from that pile, and 3 and 4 move the stock's card to a waste pile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Move(Action);

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Move {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self).map_err(Error::invalid)
    }
}

impl Tommy {
    fn height(&self, pile: usize) -> usize {
        self.piles[pile].iter().filter(|&&rank| rank > 0).count()
    }

    fn top(&self, pile: usize) -> u8 {
        self.piles[pile][self.height(pile).saturating_sub(1)]
    }

    /// The piles with every unseen card as [`Card::UNSEEN`].
    fn seen(&self) -> [[u8; CARDS]; 3] {
        let mut piles = self.piles;
        piles[STOCK][..self.unseen_cards() as usize].fill(Card::UNSEEN.code());
        piles
    }
}

impl Game for Tommy {
    type Rules = NoOptions;
    type Move = Move;

    const VARIANTS: &'static [(&'static str, NoOptions)] = &[("tommy", NoOptions {})];
    const ACTIONS: usize = 5;
    const CARDS: u32 = CARDS as u32;

    fn deal(_: NoOptions, number: u64) -> Self {
        let mut stock = std::array::from_fn(|index| index as u8 + 1);
        Random::new(number).shuffle(&mut stock);
        Self { piles: [stock, [0; CARDS], [0; CARDS]] }
    }

    fn rules(&self) -> NoOptions {
        NoOptions {}
    }

    fn legal_actions(&self) -> ActionSet {
        ActionSet::select(0, 3, |pile| u32::from(self.top(pile)) == self.cards_built() + 1)
            | ActionSet::select(3, 2, |_| self.height(STOCK) > 0)
    }

    fn move_for(&self, action: Action) -> Move {
        Move(action)
    }

    fn apply(&mut self, action: Action) {
        let from = if action < 3 { action } else { STOCK };
        let rank = std::mem::take(&mut self.piles[from][self.height(from) - 1]);
        if action >= 3 {
            self.piles[action - 2][self.height(action - 2)] = rank;
        }
    }

    fn play(&mut self, Move(action): Move) -> Option<Action> {
        self.legal_actions().contains(action).then(|| self.apply(action)).map(|()| action)
    }

    fn cards_built(&self) -> u32 {
        (CARDS - (0..3).map(|pile| self.height(pile)).sum::<usize>()) as u32
    }

    fn unseen_cards(&self) -> u32 {
        self.height(STOCK).saturating_sub(1) as u32
    }

    fn resample_unseen(&mut self, random: &mut Random) {
        let unseen = self.unseen_cards() as usize;
        random.reshuffle(&mut self.piles[STOCK][..unseen]);
    }

    fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.seen().as_flattened())
    }
}

impl Notation for Tommy {
    type Position = Self;

    fn position(&self) -> Self {
        *self
    }

    fn from_position(_: NoOptions, position: &Self) -> Result<Self> {
        Ok(*position)
    }

    fn layout(&self) -> Layout {
        let top_card = |pile| Card::all().find(|card| card.code() == self.top(pile));
        let piles = (0..3).map(|pile| Spot::new(pile, top_card(pile))).collect();
        Layout { shelves: Vec::new(), piles, caption: String::new() }
    }

    fn action_name(action: Action) -> String {
        action.to_string()
    }
}

impl Encode for Tommy {
    const ENCODERS: &'static [Encoder<Self>] = &[Encoder {
        spec: ObservationSpec {
            name: "tommy/board",
            version: 1,
            position: &[Field::list("piles", 3 * CARDS, Card::UNSEEN.code()), Field::list("built", 4, 13)],
            per_move: &[],
            actions: Self::ACTIONS,
        },
        write: |game, _, out| {
            out.copy_from_slice(&[game.seen().as_flattened(), &[game.cards_built() as u8, 0, 0, 0]].concat())
        },
    }];

    const BOARD_MAP: Option<BoardMap> = Some(BoardMap {
        packs: 1,
        cards: Cards::ByPlace,
        stacks: &[Stacks { count: 1, room: CARDS }, Stacks { count: 2, room: CARDS }],
        foundations: &[Foundations::Up(3 * CARDS)],
        counters: &[],
        actions: &[
            Actions::moving(3, Pick::Top(0)),
            Actions { count: 1, moved: Pick::Top(STOCK), onto: Pick::Top(1) },
            Actions { count: 1, moved: Pick::Top(STOCK), onto: Pick::Top(2) },
        ],
    });
}

impl Assist for Tommy {}
impl Heuristic for Tommy {}
impl SearchHints for Tommy {}

fn on_the_board() -> EnvConfig {
    EnvConfig { observation: Encoding::Board, ..EnvConfig::default() }
}

fn is_winnable(deal: u64) -> bool {
    brute_force(Tommy::deal(NoOptions {}, deal), false, 0).unwrap()
}

#[test]
fn a_batch_plays_it_as_a_single_environment_does() {
    let mut env = Env::<Tommy>::new(NoOptions {}, on_the_board()).unwrap();
    env.reset(BatchEnv::<Tommy>::row_seeds(0).next());
    let mut batch = BatchEnv::<Tommy>::new(NoOptions {}, on_the_board(), 1).unwrap();
    let (mut out, mut random, mut games) = (batch.buffers(), Random::new(0), 0);
    while games < 20 {
        assert_eq!(out.observations.row(0), env.observation());
        assert!(env.observation().to_vec().starts_with(env.game().seen().as_flattened()));
        let action = env.legal_actions().choose(&mut random).unwrap();
        let step = env.step(action).unwrap();
        batch.step(&[action], &mut out).unwrap();
        assert_eq!((out.rewards[0], out.terminated[0]), (step.reward, step.terminated));
        if step.terminated {
            env.reset(None);
            games += 1;
        }
    }
    assert_eq!(serde_json::from_value::<Env<Tommy>>(json!(env)).unwrap(), env);
}

#[test]
fn asking_it_for_features_names_what_it_has() {
    let refusal = message(Env::<Tommy>::new(NoOptions {}, EnvConfig::default()));
    assert_mentions(&refusal, &["unknown tommy encoding `features`", "(choices: board)"]);
}

#[test]
fn the_built_in_agents_play_it_and_rank_as_usual() {
    let (deals, config) = (Deals::<Tommy>::evaluation(NoOptions {}, 200), EvalConfig::default());
    let [random, greedy, search] = [BuiltIn::Random, BuiltIn::Greedy, BuiltIn::Search { nodes: 2000 }]
        .map(|agent| evaluate(&agent, &deals, &config).unwrap().summary().wins);
    let winnable = (0..200).filter(|&deal| is_winnable(deal)).count() as u64;
    assert!(
        random < greedy && greedy < search && search <= winnable,
        "{random} {greedy} {search} {winnable}"
    );
}

#[test]
fn the_solver_decides_it_as_brute_force_does() {
    let mut unwinnable = 0;
    for deal in 0..200 {
        let game = Tommy::deal(NoOptions {}, deal);
        match solve(&game, Budget::default()) {
            Solution::Won(actions) => {
                let mut episode = Episode::new(game, on_the_board());
                for action in actions {
                    episode.step(action).unwrap();
                }
                assert_eq!(episode.outcome(), Outcome::Won);
            }
            other => {
                assert_eq!((other, is_winnable(deal)), (Solution::Unwinnable, false));
                unwinnable += 1;
            }
        }
    }
    assert!((10..190).contains(&unwinnable), "{unwinnable} of 200 are unwinnable");
}

/// Every order of the seven cards.
fn all_deals() -> Vec<Tommy> {
    let deal = |mut code: usize| {
        let mut left: Vec<u8> = (1..=CARDS as u8).collect();
        let stock = std::array::from_fn(|_| {
            let place = code % left.len();
            code /= left.len();
            left.remove(place)
        });
        Tommy { piles: [stock, [0; CARDS], [0; CARDS]] }
    };
    (0..(1..=CARDS).product()).map(deal).collect()
}

/// A policy that is worked out from every deal, without peeking: by observation, its action and its chance to win.
#[derive(Default)]
struct Table(HashMap<Vec<u8>, (Action, f32)>);

impl Table {
    /// Learns these games, and returns how many of them it wins. It plays the best move, or the last one where it `errs`.
    fn learn(&mut self, games: Vec<Tommy>, errs: fn(&[u8]) -> bool) -> u64 {
        let mut alike: HashMap<_, Vec<Tommy>> = HashMap::new();
        games.into_iter().for_each(|game| alike.entry(game.seen()).or_default().push(game));
        let wins = |games: Vec<Tommy>| {
            let seen = Episode::new(games[0], on_the_board()).observation().to_vec();
            let after =
                |action| (action, self.learn(games.iter().map(|game| game.after(action)).collect(), errs));
            let results: Vec<_> = games[0].legal_actions().iter().map(after).collect();
            let chosen = results.into_iter().max_by_key(|&(_, wins)| if errs(&seen) { 0 } else { wins });
            let (action, wins) = chosen.unwrap_or((0, u64::from(games[0].is_won())));
            self.0.insert(seen, (action, wins as f32 / games.len() as f32));
            wins
        };
        alike.into_values().map(wins).sum()
    }
}

impl Policy for Table {
    fn encoding(&self) -> Encoding {
        Encoding::Board
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(self.assess(observations, masks)?.0)
    }

    fn assess(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Assessment {
        let known: Vec<_> = observations.outer_iter().map(|seen| self.0[&seen.to_vec()]).collect();
        let logits =
            Array2::from_shape_fn(masks.dim(), |(row, action)| 6.0 * f32::from(known[row].0 == action));
        Ok((logits, Some(known.iter().map(|&(_, value)| value).collect())))
    }
}

/// A search that planned as if it would know the order would rate the waste piles alike, and lose more.
#[test]
fn a_lookahead_nears_the_best_play_that_does_not_peek() {
    let (deals, mut flawed) = (all_deals(), Table::default());
    let best = Table::default().learn(deals.clone(), |_| false);
    let alone = flawed.learn(deals.clone(), |seen| xxhash_rust::xxh3::xxh3_64(seen).is_multiple_of(8));
    let deals = Deals::Listed(deals.into_iter().map(Start::position).collect());
    // This leaves 50 visits for a move where the flawed values wrongly give the game up.
    let agent = Lookahead::new::<Tommy>(flawed, NoOptions {}, on_the_board(), 400_000).unwrap();
    let ahead = evaluate(&agent, &deals, &EvalConfig::default()).unwrap().summary().wins;
    assert!(alone < best * 9 / 10 && ahead.abs_diff(best) < (best - alone) / 2, "{alone} {ahead} {best}");
}

#[cfg(feature = "learn")]
#[test]
fn the_card_graph_learns_it_from_its_board_map() {
    use solitaire_gym::agents::PolicyAgent;
    use solitaire_gym::burn::module::Module;
    use solitaire_gym::burn::optim::{AdamConfig, GradientsParams};
    use solitaire_gym::burn::tensor::Device;
    use solitaire_gym::env::TrainedOn;
    use solitaire_gym::learn::network::{CardGraph, CardGraphSizes, seeded};
    use solitaire_gym::learn::{Batch, Network, NetworkPolicy};

    let (spec, device) = (Tommy::ENCODERS[0].spec, Device::flex());
    let sizes = CardGraphSizes { rounds: 2, ..CardGraphSizes::default() };
    let build =
        |device: &Device| CardGraph::with_map(Tommy::BOARD_MAP.unwrap(), &spec, sizes, device).unwrap();
    let (mut network, mut optimizer) = (seeded(0, &device, build), AdamConfig::new().init());
    let agent =
        |network: &CardGraph| PolicyAgent::new(NetworkPolicy::new(network, spec, TrainedOn::default()));
    let win_rate = |network: &CardGraph| {
        let deals = Deals::<Tommy>::evaluation(NoOptions {}, 1000);
        evaluate(&agent(network), &deals, &EvalConfig::default()).unwrap().summary().win_rate
    };
    let untrained = win_rate(&network);

    // The simplest policy gradient: make the moves of the games that it won more probable.
    for round in 0..60 {
        let deals =
            Deals::<Tommy>::Numbered { rules: NoOptions {}, first: (1 << 32) + 128 * round, count: 128 };
        let config = EvalConfig { seed: round, threads: 1, ..EvalConfig::default() };
        let played =
            crate::evaluation::games(&PolicyAgent { sample: true, ..agent(&network) }, &deals, &config);
        let (mut batch, mut choices) = (Batch::new(spec), Vec::new());
        for game in played.iter().filter(|game| game.outcome == Outcome::Won) {
            let mut episode = Episode::new(game.start.game, on_the_board());
            for action in game.actions.iter().map(|&action| Action::from(action)) {
                batch.push(&episode.observation().to_vec(), episode.legal_actions());
                choices.extend(episode.legal_actions().iter().position(|legal| legal == action));
                episode.step(action).unwrap();
            }
        }
        let learning = network.train();
        let logits = learning.forward(&batch, &device.clone().autodiff()).logits;
        let loss = -batch.chosen(batch.log_softmax(logits), choices).mean();
        let gradients = GradientsParams::from_grads(loss.backward(), &learning);
        network = optimizer.step(0.003, learning, gradients).valid();
    }
    let (trained, best) =
        (win_rate(&network), Table::default().learn(all_deals(), |_| false) as f64 / 5040.0);
    assert!(untrained < 0.6 * best && trained > 0.85 * best, "{untrained} {trained} {best}");
}
