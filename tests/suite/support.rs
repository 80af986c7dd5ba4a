//! What several test modules share.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use solitaire_gym::card::Card;
use solitaire_gym::env::Episode;
use solitaire_gym::{EnvConfig, Game, Notation, Random, Solitaire, TenAcross, Tournament};

/// Declares a test that calls a generic function for every game, under every set of rule options.
macro_rules! for_all_rules {
    ($($test:ident),+ $(,)?) => {
        mod all_rules {
            $(
                #[test]
                fn $test() {
                    solitaire_gym::each_game!(G => $crate::support::all_rules::<G>().into_iter().for_each(super::$test::<G>));
                }
            )+
        }
    };
}
pub(crate) use for_all_rules;

pub fn all_rules<G: Game>() -> Vec<G::Rules> {
    let standard = json!(G::VARIANTS[0].1);
    let keys: Vec<&String> = standard.as_object().unwrap().keys().collect();
    let combination = |bits: usize| {
        keys.iter().enumerate().map(|(index, key)| (key.to_string(), json!(bits >> index & 1 == 1))).collect()
    };
    (0..1 << keys.len())
        .map(|bits| serde_json::from_value(Value::Object(combination(bits))).unwrap())
        .collect()
}

pub fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

pub fn gzipped_json_lines(path: &Path) -> impl Iterator<Item = Value> + use<> {
    let text = flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap());
    BufReader::new(text).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

pub fn message<T>(result: solitaire_gym::Result<T>) -> String {
    result.err().expect("an error").to_string()
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in: {text}");
}

/// Every state of some games, with `assist` on and off. A mix of random and greedy play reaches late positions too.
pub fn episodes<G: Solitaire>(rules: G::Rules, games: u64) -> Vec<Episode<G>> {
    let (mut random, mut states) = (Random::new(5), Vec::new());
    for number in 0..games {
        let config = EnvConfig { assist: number % 2 == 0, max_steps: Some(220), ..EnvConfig::default() };
        let mut episode = Episode::new(G::deal(rules, (1 << 33) + number), config);
        states.push(episode);
        while let Some(any) = episode.legal_actions().choose(&mut random) {
            let best =
                episode.legal_actions().iter().max_by_key(|&action| episode.game().rate(action)).unwrap();
            episode.step(if random.below(8) < number % 5 { any } else { best }).unwrap();
            states.push(episode);
        }
    }
    states
}

/// Whether plain depth-first search of the rules' moves, or of the assisted ones, finds a win without
/// going below `fewest_built` cards on the foundations; `None` if there are too many positions.
pub fn brute_force<G: Solitaire>(mut start: G, assist: bool, fewest_built: u32) -> Option<bool> {
    if assist {
        start.settle(|_, _| ());
    }
    let (mut seen, mut waiting) = (HashSet::from([start]), vec![start]);
    while let Some(game) = waiting.pop() {
        if game.is_won() {
            return Some(true);
        }
        if seen.len() > 20_000 {
            return None;
        }
        let first_new = waiting.len();
        for action in if assist { game.assisted_actions() } else { game.legal_actions() }.iter() {
            let mut next = game;
            next.apply_with(assist, action, |_, _| ());
            waiting.extend((next.cards_built() >= fewest_built && seen.insert(next)).then_some(next));
        }
        waiting[first_new..].sort_by_key(Game::cards_built);
    }
    Some(false)
}

/// A game that can make up endgames, many of them lost.
pub trait Endgames: Solitaire {
    fn endgame(rules: Self::Rules, random: &mut Random) -> Self;
}

/// `each` lost and `each` won endgames, with whether brute force wins them in assisted play.
pub fn judged_endgames<G: Endgames>(rules: G::Rules, each: usize) -> Vec<(G, bool)> {
    let (mut random, mut found) = (Random::new(6), [Vec::new(), Vec::new()]);
    for game in std::iter::repeat_with(|| G::endgame(rules, &mut random)).take(2000 * each) {
        if let Some(is_won) =
            brute_force(game, true, 0).filter(|&is_won| found[usize::from(is_won)].len() < each)
        {
            found[usize::from(is_won)].push((game, is_won));
        }
        if found.iter().all(|games| games.len() == each) {
            return found.concat();
        }
    }
    panic!("{rules:?}: only {} lost and {} won endgames", found[0].len(), found[1].len());
}

fn text(cards: &[Card], face_down: usize) -> String {
    let written = |(index, card): (usize, &Card)| {
        if index < face_down { card.to_string().to_lowercase() } else { card.to_string() }
    };
    cards.iter().enumerate().map(written).collect::<Vec<_>>().join(" ")
}

/// Cuts cards into piles, of which the first `used` get at least one and the others none.
fn scatter(cards: &[Card], used: usize, piles: usize, random: &mut Random) -> Vec<Vec<Card>> {
    let mut scattered = vec![Vec::new(); piles];
    for (index, &card) in cards.iter().enumerate() {
        scattered[if index < used { index } else { random.below(used as u64) as usize }].push(card);
    }
    scattered
}

impl Endgames for TenAcross {
    fn endgame(rules: Self::Rules, random: &mut Random) -> Self {
        let suits = 1 + random.below(2) as usize;
        let built: [u8; 4] = std::array::from_fn(|suit| match rules.whole_runs {
            true => 13 * u8::from(suit >= suits),
            false if suit < suits => 3 + random.below(5) as u8,
            false => 11 + random.below(2) as u8,
        });
        let mut cards: Vec<Card> = Card::all().filter(|card| card.rank() > built[card.suit()]).collect();
        random.shuffle(&mut cards);
        let cells = [(); 2]
            .map(|()| if random.below(8) > 0 { cards.pop().unwrap().to_string() } else { String::new() });
        let piles =
            scatter(&cards, [1, 2, 2, 3, 4, 10][random.below(6) as usize].min(cards.len()), 10, random);
        let hidden = |pile: &[Card], random: &mut Random| {
            usize::from(rules.face_down) * random.below(pile.len().clamp(1, 5) as u64) as usize
        };
        let piles: Vec<String> = piles.iter().map(|pile| text(pile, hidden(pile, random))).collect();
        Self::from_json(rules, &json!({"t": piles, "c": cells, "f": built})).unwrap()
    }
}

impl Endgames for Tournament {
    fn endgame(rules: Self::Rules, random: &mut Random) -> Self {
        let (mut up, mut down, mut cards) = ([0; 4], [0; 4], Vec::new());
        for suit in 0..4 {
            // The first suit's foundations are about to meet.
            let built = if suit == 0 { 11 + random.below(3) } else { 20 + random.below(5) } as u8;
            let fewest = built.saturating_sub(13);
            up[suit] = fewest + random.below(u64::from(built.min(13) - fewest) + 1) as u8;
            down[suit] = built - up[suit];
            cards.extend((up[suit] + 1..=13).chain(1..=13 - down[suit]).map(|rank| Card::new(suit, rank)));
        }
        random.shuffle(&mut cards);
        let reserves: Vec<String> = cards.drain(..8).map(|card| card.to_string()).collect();
        let stock: Vec<Card> = cards.drain(..(random.below(2) * random.below(6)) as usize).collect();
        let piles =
            scatter(&cards, if stock.is_empty() { 2 + random.below(3) as usize } else { 6 }, 6, random);
        let piles: Vec<String> = piles.iter().map(|pile| text(pile, 0)).collect();
        let position = json!({"t": piles, "r": reserves, "fa": up, "fk": down, "stock": text(&stock, 99), "redeals_left": random.below(2)});
        Self::from_json(rules, &position).unwrap_or_else(|_| Self::endgame(rules, random))
    }
}
