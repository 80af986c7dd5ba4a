//! Tournament as `docs/encodings.md` describes it, in plain scalar code.

use solitaire_gym::card::{Card, KING};
use solitaire_gym::{Action, Game, Tournament};

use super::tournament_sequel::{Table, sequels};
use super::{Fields, Reading, padded};

/// By distance.
const REACH: [usize; 9] = [0, 1, 2, 2, 3, 3, 4, 4, 5];
const EFFORT: [usize; 9] = [0, 0, 1, 2, 3, 5, 5, 7, 7];

/// The distances of a card's two copies, the nearer first.
fn distances(game: &Tournament, card: Card) -> [usize; 2] {
    if card == Card::NONE {
        return [8, 8];
    }
    let in_reserves = game.reserves().iter().map(|&held| (held, 0));
    let in_piles =
        game.piles().flat_map(|pile| pile.iter().rev().zip(1..).map(|(&held, place)| (held, place.min(5))));
    let in_stock = game.stock().iter().zip(0..).map(|(&held, place)| (held, if place < 24 { 6 } else { 7 }));
    let seen = in_reserves.chain(in_piles).chain(in_stock).filter(|&(held, _)| held == card);
    let mut found: Vec<usize> = seen.map(|(_, distance)| distance).collect();
    found.extend(vec![7; game.unseen_copies(card).into()]);
    found.extend([8, 8]);
    found.sort_unstable();
    [found[0], found[1]]
}

/// What the docs say of each seen card that is not built.
struct Schedule {
    table: Table,
    /// By card code.
    distances: Vec<[usize; 2]>,
}

/// Its fields are in the order in which routes are compared.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    effort: usize,
    length: usize,
    to_aces: bool,
}

impl Schedule {
    fn of(game: &Tournament) -> Self {
        let distances =
            [Card::NONE].into_iter().chain(Card::all()).map(|card| distances(game, card)).collect();
        Self { table: Table::of(game), distances }
    }

    fn distance(&self, card: Card) -> usize {
        self.distances[card.index()][0]
    }

    fn effort(&self, suit: usize, ranks: impl Iterator<Item = u8>) -> usize {
        ranks.map(|rank| EFFORT[self.distance(Card::new(suit, rank))]).sum()
    }

    /// The best first.
    fn routes(&self, card: Card) -> Vec<Route> {
        let (rank, (rising, falling)) = (card.rank(), self.table.next_ranks(card.suit()));
        let route = |ranks: std::ops::Range<u8>, to_aces| Route {
            length: ranks.len(),
            effort: self.effort(card.suit(), ranks),
            to_aces,
        };
        let to_aces = (rank >= rising).then(|| route(rising..rank, true));
        let to_kings = (rank <= falling).then(|| route(rank + 1..falling + 1, false));
        let mut routes: Vec<Route> = to_aces.into_iter().chain(to_kings).collect();
        routes.sort();
        routes
    }

    fn is_of_second_set(&self, card: Card) -> bool {
        self.table.built(card.suit()) < 13 && self.routes(card).len() == 1
    }

    fn wait(&self, card: Card) -> usize {
        match self.table.built(card.suit()) {
            _ if card == Card::NONE => 0,
            _ if card == Card::UNSEEN => 15,
            13 => 1,
            built if self.is_of_second_set(card) => match 13 - built {
                1 => 11,
                2..=3 => 12,
                4..=6 => 13,
                _ => 14,
            },
            _ => (1 + self.routes(card)[0].length).min(10),
        }
    }

    fn obstacles(&self, card: Card) -> usize {
        let (rising, falling) = self.table.next_ranks(card.suit());
        let effort = match self.wait(card) {
            0 | 1 | 15 => 0,
            11.. => self.effort(card.suit(), rising..=falling),
            _ => self.routes(card)[0].effort,
        };
        if effort < 8 { effort } else { (6 + effort / 3).min(15) }
    }

    fn outlook(&self, cards: &[Card]) -> usize {
        let due = cards.iter().position(|&card| self.wait(card) == 1);
        let nearly_due =
            cards.iter().position(|&card| (2..=14).contains(&self.wait(card)) && self.obstacles(card) <= 1);
        6 * due.unwrap_or(5) + nearly_due.unwrap_or(5)
    }

    /// The steps to the card after and to the card before, in the direction of the best route.
    fn directions(&self, card: Card) -> [fn(Card) -> Card; 2] {
        if self.routes(card)[0].to_aces { [Card::higher, Card::lower] } else { [Card::lower, Card::higher] }
    }

    fn run(&self, card: Card) -> usize {
        let both_ways = self.table.built(card.suit()) == 13 || self.is_of_second_set(card);
        let follow = |step: fn(Card) -> Card| {
            let next_cards = std::iter::successors(Some(step(card)), move |&next| Some(step(next)));
            next_cards.take(3).map(|next| self.distance(next)).take_while(|&distance| distance <= 1)
        };
        let followers: Vec<usize> =
            self.directions(card).into_iter().take(if both_ways { 2 } else { 1 }).flat_map(follow).collect();
        4 * followers.len().min(3) + followers.iter().filter(|&&distance| distance == 0).count().min(3)
    }

    fn neighbours(&self, card: Card) -> usize {
        let [after, before] = self.directions(card).map(|step| REACH[self.distance(step(card))]);
        6 * before + after
    }

    /// The distance of the other copy than the one at `distance`.
    fn twin(&self, card: Card, distance: usize) -> usize {
        let [nearer, farther] = self.distances[card.index()];
        if distance == nearer { farther } else { nearer }
    }

    fn realignment(&self, game: &Tournament, pile: usize) -> usize {
        if !game.rules().gather || game.redeals_left() == 0 {
            return 0;
        }
        let first_later: usize = game.piles().take(pile + 1).map(<[Card]>::len).sum();
        let score = |(index, &card): (usize, &Card)| {
            let weight = [0, 4, 2, 1].get(self.wait(card)).unwrap_or(&0);
            if index % 4 == 0 { 3 * weight } else { -weight }
        };
        let total: isize = game.piles().flatten().enumerate().take(64).skip(first_later).map(score).sum();
        (8 + total / 4).max(1) as usize
    }
}

/// A pile's next cards, each with its distance if it is seen.
fn next_cards(game: &Tournament, pile: usize) -> (Vec<Card>, Vec<usize>) {
    let own = game.pile(pile).iter().rev().copied().zip(1..);
    let refill = game.stock().iter().take(4).rev().map(|&card| (card, 6));
    own.chain(refill).take(5).unzip()
}

fn is_redeal(game: &Tournament) -> bool {
    !game.rules().gather || game.stock().is_empty()
}

fn coming_deal(game: &Tournament) -> Vec<Card> {
    let mut cards = match game.redeals_left() {
        0 if is_redeal(game) => Vec::new(),
        _ if game.rules().gather && game.stock().is_empty() => game.piles().flatten().copied().collect(),
        _ => game.stock().to_vec(),
    };
    cards.resize(24, Card::NONE);
    cards
}

fn is_legal(game: &Tournament, table: &Table, action: Action, assist: bool) -> bool {
    let rules = game.rules();
    match action {
        0..14 if assist => table.is_wanted(table.card(action)),
        0..14 => table.fits(table.card(action)).contains(&true),
        14..20 => table.card(action - 14).is_some() && game.free_reserves() > 0,
        20 => {
            let (has_stock, has_redeal) = (!game.stock().is_empty(), game.redeals_left() > 0);
            let can_gather = has_redeal && game.piles().any(|pile| !pile.is_empty());
            let can_deal = if rules.gather { has_stock || can_gather } else { has_stock && has_redeal };
            let awaited = if rules.fill_before_deal { 0..20 } else { 0..14 };
            can_deal
                && (rules.deal_any_time
                    || !awaited.into_iter().any(|other| is_legal(game, table, other, true)))
        }
        _ if assist => false,
        21..35 => table.fits(table.card(action - 21)) == [true, true],
        35..39 => table.built(action - 35) == 13 && game.ace_foundations()[action - 35] > 0,
        _ => table.built(action - 39) == 13 && game.king_foundations()[action - 39] > 0,
    }
}

/// Whether a transfer goes towards a source's card that is wanted but does not fit yet.
fn serves_a_build(table: &Table, transfer: Action) -> bool {
    let suit = (transfer - 35) % 4;
    let (rising, falling) = table.next_ranks(suit);
    let ranks = if transfer < 39 { 1..falling } else { rising + 1..KING + 1 };
    (0..14).map(|source| table.card(source)).any(|card| card.suit() == suit && ranks.contains(&card.rank()))
}

impl Reading for Tournament {
    fn actions(&self, assist: bool) -> Vec<Action> {
        let table = Table::of(self);
        (0..43).filter(|&action| is_legal(self, &table, action, assist)).collect()
    }

    fn board(&self) -> Fields {
        let codes = |cards: &[Card], len| padded(cards.iter().map(|card| card.code().into()), len);
        vec![
            ("piles", self.piles().flat_map(|pile| codes(pile, 20)).collect()),
            ("stock", codes(self.stock(), 80)),
            ("reserves", codes(self.reserves(), 8)),
            ("ace_foundations", self.ace_foundations().map(usize::from).to_vec()),
            ("king_foundations", self.king_foundations().map(usize::from).to_vec()),
            ("redeals_left", vec![self.redeals_left().into()]),
        ]
    }

    fn position_fields(&self, _: &[Action]) -> Fields {
        let schedule = Schedule::of(self);
        let table = &schedule.table;
        let (redeals, free) = (usize::from(self.redeals_left()), usize::from(self.free_reserves()));
        let reserve_outlook = |&card: &Card| {
            let grade = match schedule.obstacles(card) {
                0 => 0,
                1..=3 => 1,
                4..=8 => 2,
                _ => 3,
            };
            4 * schedule.wait(card) + grade
        };
        let packet_outlook =
            |packet: &[Card]| schedule.outlook(&packet.iter().rev().copied().collect::<Vec<_>>());
        vec![
            ("stage", vec![5 * redeals + self.stock().len().div_ceil(24)]),
            ("free_reserves", vec![free]),
            ("free_reserves_by_pass", vec![9 * redeals + free]),
            ("cards_built", vec![table.all_built() / 4]),
            ("cards_built_by_pass", vec![14 * redeals + table.all_built() / 8]),
            ("stock_packets", vec![self.stock().len().div_ceil(4)]),
            ("can_build", vec![(0..14).any(|source| table.is_wanted(table.card(source))).into()]),
            ("suit_progress", (0..4).map(|suit| table.built(suit)).collect()),
            ("reserve_outlook", self.reserves().iter().map(reserve_outlook).collect()),
            ("pile_outlook", (0..6).map(|pile| schedule.outlook(&next_cards(self, pile).0)).collect()),
            ("coming_outlook", coming_deal(self).chunks(4).map(packet_outlook).collect()),
        ]
    }

    fn move_fields(&self, action: Action) -> Fields {
        let schedule = Schedule::of(self);
        let source = match action {
            0..14 => Some(action),
            14..20 => Some(action - 14),
            20 | 35.. => None,
            21..35 => Some(action - 21),
        };
        let pile = source.filter(|&source| source < 6);
        let kind = match action {
            14..20 => 3,
            20 => 4 + usize::from(is_redeal(self)),
            35.. => 6 + usize::from(serves_a_build(&schedule.table, action)),
            _ if pile.is_some() => 1,
            _ => 2,
        };
        let (cards, distances) = match source {
            Some(pile @ 0..6) => next_cards(self, pile),
            Some(reserve) => (vec![schedule.table.card(reserve)], vec![0]),
            None => Default::default(),
        };
        let of_pile = |value: &dyn Fn(usize) -> usize| vec![pile.map_or(0, value)];
        let of_seen = |value: &dyn Fn(Card) -> usize| {
            padded(cards.iter().map(|&card| if card == Card::UNSEEN { 0 } else { value(card) }), 5)
        };
        let twin = |index: usize| match cards.get(index) {
            None if pile.is_none() => 0,
            None | Some(&Card::UNSEEN) => 8,
            Some(&card) => schedule.twin(card, distances[index]),
        };
        let ends = sequels(&schedule.table, action, source);
        let of_sequels = |value: &dyn Fn(&Table) -> usize| padded(ends.iter().map(value), 2);
        vec![
            ("kind", vec![kind]),
            ("height", of_pile(&|pile| self.pile(pile).len())),
            ("outlook", of_pile(&|_| schedule.outlook(&cards[1..]))),
            ("realignment", of_pile(&|pile| schedule.realignment(self, pile))),
            ("wait", padded(cards.iter().map(|&card| schedule.wait(card)), 5)),
            ("obstacles", of_seen(&|card| schedule.obstacles(card))),
            ("run", of_seen(&|card| schedule.run(card))),
            ("neighbours", of_seen(&|card| schedule.neighbours(card))),
            ("twin", (0..5).map(twin).collect()),
            ("suit_built", of_seen(&|card| schedule.table.built(card.suit()).div_ceil(2))),
            ("sequel", of_sequels(&|end| end.gain_since(&schedule.table))),
            (
                "sequel_burden",
                of_sequels(&|end| end.burden_since(&schedule.table, |card| schedule.wait(card))),
            ),
        ]
    }
}
