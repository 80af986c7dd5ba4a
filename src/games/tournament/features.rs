//! The `features` encoding of Tournament: how soon the cards that a move touches can be built.
//!
//! A suit goes up as two sets of 13. The first closes in from the ace and the king until the
//! foundations meet. The second starts at any rank and spreads outward from it.

use std::array::from_fn;

use super::Tournament;
use super::rules::{
    BUILD, BUILD_ON_KING, DEAL, DEAL_SIZE, PACKET, PILE_TO_RESERVE, PILES, RESERVES, STOCK_ROOM, TRANSFER_TO_KING,
};
use crate::card::{Card, CardSet, KING};
use crate::encoding::{Field, FieldWriter, total_len};
use crate::{Action, ActionSet, Game};

/// A move's row describes the moved card and those that follow it, this many in all.
const SHOWN: usize = 5;

pub const POSITION: &[Field] = &[
    Field::one("stage", 14),
    Field::one("free_reserves", RESERVES as u8),
    Field::one("free_reserves_by_pass", 26),
    Field::one("cards_built", 26),
    Field::one("cards_built_by_pass", 41),
    Field::one("stock_packets", 20),
    Field::one("can_build", 1),
    Field::bag("suit_built", 4, 26),
    Field::bag("reserve_outlook", RESERVES, 63),
    Field::bag("pile_outlook", PILES, 35),
    Field::bag("coming_outlook", PILES, 35),
];

pub const PER_MOVE: &[Field] = &[
    Field::one("kind", 6),
    Field::one("height", 10),
    Field::one("outlook", 35),
    Field::one("realignment", 14),
    Field::list("wait", SHOWN, 15),
    Field::list("obstacles", SHOWN, 15),
    Field::list("run", SHOWN, 15),
    Field::list("neighbours", SHOWN, 35),
    Field::list("twin", SHOWN, 8),
    Field::list("suit_built", SHOWN, 13),
];

// How far a card is from hand: 0 in a reserve, 1 to 5 in a pile under 0 to 4 or more cards, then these.
const DEEP: u8 = 5;
const IN_NEXT_DEAL: u8 = 6;
const IN_STOCK: u8 = 7;
const ABSENT: u8 = 8;

/// By distance: what it costs to get at a card.
const EFFORT: [u8; 16] = [0, 0, 1, 2, 3, 5, 5, 7, 7, 0, 0, 0, 0, 0, 0, 0];
/// By distance: 0 reserve, 1 on top, 2 under one or two cards, 3 deeper, 4 stock, 5 nowhere.
const COARSE_DISTANCE: [u8; 16] = [0, 1, 2, 2, 3, 3, 4, 4, 5, 0, 0, 0, 0, 0, 0, 0];
/// The wait of a card of the second set while the first is unfinished starts here.
const SECOND_SET: u8 = 11;
const UNSEEN_WAIT: u8 = 15;

pub fn write(game: &Tournament, actions: ActionSet, out: &mut [u8]) {
    let survey = Survey::new(game);
    let (position, rows) = out.split_at_mut(const { total_len(POSITION) });
    survey.describe_position(position);
    rows.fill(0);
    let (rows, _) = rows.as_chunks_mut::<{ total_len(PER_MOVE) }>();
    for action in actions.iter() {
        survey.describe_move(action, &mut rows[action]);
    }
}

/// What all the moves' descriptions share.
struct Survey<'a> {
    game: &'a Tournament,
    stock: [Card; STOCK_ROOM],
    /// By card: the distance of its nearer and of its farther copy.
    nearer: [u8; 64],
    farther: [u8; 64],
    /// By card: 1 if it can be built, 2 if it must wait for one card, and so on to 10;
    /// from [`SECOND_SET`] by the size of the gap that must close first.
    wait: [u8; 64],
    /// By card: the effort to get at the cards that must be built before it.
    obstacles: [u8; 64],
    /// The cards that will be built upward.
    rising: CardSet,
    reserved: CardSet,
    /// The cards in a reserve or on top of a pile.
    at_hand: CardSet,
    /// By pile: the cards, top first, that the next deal or redeal brings.
    coming: [[Card; PACKET]; PILES],
    /// By pile: how taking one card from it changes the depth of due cards after the next gathering.
    realignment: [u8; PILES],
}

impl<'a> Survey<'a> {
    fn new(game: &'a Tournament) -> Self {
        let mut survey = Self {
            game,
            stock: game.seen_stock(),
            nearer: [ABSENT; 64],
            farther: [ABSENT; 64],
            wait: [0; 64],
            obstacles: [0; 64],
            rising: CardSet::default(),
            reserved: game.reserves().iter().copied().collect(),
            at_hand: game.exposed.into_iter().collect(),
            coming: Default::default(),
            realignment: [0; PILES],
        };
        survey.locate_cards();
        (0..4).for_each(|suit| survey.schedule(suit));
        survey.wait[Card::UNSEEN.index()] = UNSEEN_WAIT;
        survey.look_ahead();
        survey
    }

    fn locate_cards(&mut self) {
        let game = self.game;
        let mut note = |card: Card, distance: u8| {
            let nearer = self.nearer[card.index()];
            self.farther[card.index()] = nearer.max(distance);
            self.nearer[card.index()] = nearer.min(distance);
        };
        // Which cards an unseen stock holds follows from the rest; only their order is hidden.
        let next_deal = if game.stock_is_known() { DEAL_SIZE } else { 0 };
        for (index, &card) in game.stock().iter().enumerate() {
            note(card, if index < next_deal { IN_NEXT_DEAL } else { IN_STOCK });
        }
        for pile in 0..PILES {
            for (depth, &card) in game.pile(pile).iter().rev().enumerate() {
                note(card, DEEP.min(depth as u8 + 1));
            }
        }
        game.reserves().iter().for_each(|&card| note(card, 0));
        (self.nearer[0], self.farther[0]) = (ABSENT, ABSENT);
    }

    /// Works out the wait and the obstacles of a suit's cards.
    fn schedule(&mut self, suit: usize) {
        let (up, down) = (self.game.up[suit], self.game.down[suit]);
        let cards = Card::new(suit, 1).index()..=Card::new(suit, KING).index();
        let effort: [u8; 13] = from_fn(|index| EFFORT[usize::from(self.nearer[cards.start() + index] % 16)]);
        let mut effort_below = [0; 14];
        for index in 0..13 {
            effort_below[index + 1] = effort_below[index] + effort[index];
        }
        let (low, high) = (effort_below[usize::from(up)], effort_below[usize::from(KING - down)]);
        let gap = KING.saturating_sub(up + down);
        let second_set_wait = SECOND_SET + [1, 3, 6].iter().map(|&size| u8::from(gap > size)).sum::<u8>();
        let met = self.game.have_met(suit);
        for (index, card) in cards.enumerate() {
            let rank = index as u8 + 1;
            let (can_rise, can_fall) = (rank > up, rank <= KING - down);
            let rise = if can_rise { (effort_below[index].wrapping_sub(low), rank - up) } else { (u8::MAX, 0) };
            let fall = if can_fall { (high.wrapping_sub(effort_below[index + 1]), 14 - down - rank) } else { (u8::MAX, 0) };
            let (mut obstacles, wait) = rise.min(fall);
            let mut wait = wait.min(SECOND_SET - 1);
            if (gap > 0) & (can_rise != can_fall) {
                (obstacles, wait) = (high - low, second_set_wait);
            }
            if met {
                (obstacles, wait) = (0, 1);
            }
            self.wait[card] = wait;
            self.obstacles[card] = if obstacles < 8 { obstacles } else { (6 + obstacles / 3).min(15) };
            self.rising.0 |= u64::from(rise < fall) << card;
        }
    }

    fn look_ahead(&mut self) {
        let game = self.game;
        let (gathered, count) = game.gathered();
        let will_gather = game.rules.gather && game.redeals_left > 0;
        let next: &[Card] = match game.stock_size {
            0 if will_gather => &gathered[..count],
            _ if !game.rules.gather && game.redeals_left == 0 => &[],
            size => &self.stock[..size.into()],
        };
        for (coming, packet) in self.coming.iter_mut().zip(next.chunks(PACKET)) {
            coming.iter_mut().zip(packet.iter().rev()).for_each(|(place, &card)| *place = card);
        }
        if !will_gather {
            return;
        }
        // Taking a card moves every later one a place down its packet, or from the bottom to a top.
        let (mut gain, mut end) = (0, count);
        for pile in (0..PILES).rev() {
            self.realignment[pile] = (8 + (gain / 4_i32).clamp(-7, 6)) as u8;
            let start = end - usize::from(game.heights[pile]);
            for (index, card) in gathered.iter().enumerate().take(end).skip(start) {
                let urgency = [0, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0][usize::from(self.wait[card.index()] % 16)];
                gain += urgency * if index % PACKET == 0 { 3 } else { -1 };
            }
            end = start;
        }
    }

    /// A pile's cards from the top, and then those of its refill.
    fn top_cards(&self, pile: usize) -> [Card; SHOWN] {
        let height = usize::from(self.game.heights[pile]);
        let refill = usize::from(self.game.stock_size).min(PACKET);
        from_fn(|depth| {
            let from_stock = self.stock.get((refill + height).wrapping_sub(depth + 1)).copied().unwrap_or_default();
            self.game.piles[pile].get(height.wrapping_sub(depth + 1)).copied().unwrap_or(from_stock)
        })
    }

    /// Six times the depth of the first card that can be built now, plus that of the first that
    /// has nothing in its way but cards at hand; 5 where there is none.
    fn outlook<const N: usize>(&self, cards: [Card; N]) -> u8 {
        let depth = |is_wanted: &dyn Fn(Card) -> bool| {
            (ActionSet::select(0, N, |depth| is_wanted(cards[depth])).0 | 1 << SHOWN).trailing_zeros() as u8
        };
        let soon = |card: Card| (2..UNSEEN_WAIT).contains(&self.wait[card.index()]) & (self.obstacles[card.index()] <= 1);
        6 * depth(&|card| self.game.playable.contains(card)) + depth(&soon)
    }

    /// Four times the number of cards at hand that could follow a card, plus how many of those are in reserves.
    fn run(&self, card: Card) -> u8 {
        let suit = card.suit();
        let either_way = self.game.have_met(suit) | (self.wait[card.index()] >= SECOND_SET);
        let rises = self.rising.contains(card);
        let start = |followed: bool| CardSet(CardSet::of(card).0 * u64::from(followed | either_way));
        let (mut above, mut below) = (start(rises), start(!rises));
        let (mut length, mut freed) = (0, 0);
        for _ in 0..3 {
            (above, below) = (above.higher() & self.at_hand, below.lower() & self.at_hand);
            length += u8::from(!above.is_empty()) + u8::from(!below.is_empty());
            freed += u8::from(!(above & self.reserved).is_empty()) + u8::from(!(below & self.reserved).is_empty());
        }
        (4 * length.min(3) + freed.min(3)) * u8::from(card.rank() > 0)
    }

    /// Six times the coarse distance of the card that comes before, plus that of the card that follows.
    fn neighbours(&self, card: Card) -> u8 {
        let [lower, higher] = [card.lower(), card.higher()].map(|card| COARSE_DISTANCE[usize::from(self.nearer[card.index()] % 16)]);
        if self.rising.contains(card) { 6 * lower + higher } else { 6 * higher + lower }
    }

    /// The distance of the other copy of a card that lies at `distance`.
    fn twin(&self, card: Card, distance: u8) -> u8 {
        let nearer = self.nearer[card.index()];
        if nearer == distance { self.farther[card.index()] } else { nearer }
    }

    fn describe_position(&self, out: &mut [u8]) {
        let game = self.game;
        let free = game.reserves().iter().map(|card| u8::from(!card.is_some())).sum::<u8>();
        let built = game.cards_built() as u8;
        let pass = game.redeals_left;
        let reserve_outlook = |reserve: usize| {
            let card = game.reserves()[reserve].index();
            4 * self.wait[card] + [0, 3, 8].iter().map(|&effort| u8::from(self.obstacles[card] > effort)).sum::<u8>()
        };
        FieldWriter(out)
            .put([
                5 * pass + game.stock_size.div_ceil(DEAL_SIZE as u8),
                free,
                9 * pass + free,
                built / 4,
                14 * pass + built / 8,
                game.stock_size.div_ceil(PACKET as u8),
                u8::from(!(game.playable & self.at_hand).is_empty()),
            ])
            .put::<4>(from_fn(|suit| game.suit_built(suit)))
            .put::<RESERVES>(from_fn(reserve_outlook))
            .put::<PILES>(from_fn(|pile| self.outlook(self.top_cards(pile))))
            .put(self.coming.map(|packet| self.outlook(packet)));
    }

    fn describe_move(&self, action: Action, out: &mut [u8]) {
        let game = self.game;
        let (kind, source) = match action {
            BUILD..PILE_TO_RESERVE => (1 + u8::from(action >= PILES), action),
            PILE_TO_RESERVE..DEAL => (3, action - PILE_TO_RESERVE),
            DEAL => return out[0] = 4 + u8::from(game.must_redeal()),
            BUILD_ON_KING..TRANSFER_TO_KING => (1 + u8::from(action - BUILD_ON_KING >= PILES), action - BUILD_ON_KING),
            _ => return self.describe_transfer(action, out),
        };
        let (cards, height, realignment) = if source < PILES {
            (self.top_cards(source), game.heights[source], self.realignment[source])
        } else {
            (from_fn(|depth| if depth == 0 { game.exposed[source] } else { Card::NONE }), 0, 0)
        };
        let distance = |depth: u8| if height == 0 { 0 } else if depth < height { depth + 1 } else { IN_NEXT_DEAL };
        let [_, uncovered @ ..] = cards;
        FieldWriter(out)
            .put([kind, height.min(10), self.outlook(uncovered), realignment])
            .put(cards.map(|card| self.wait[card.index()]))
            .put(cards.map(|card| self.obstacles[card.index()]))
            .put(cards.map(|card| self.run(card)))
            .put(cards.map(|card| self.neighbours(card)))
            .put::<SHOWN>(from_fn(|depth| self.twin(cards[depth], distance(depth as u8))))
            .put(cards.map(|card| game.suit_built(card.suit()).div_ceil(2) * u8::from(card.rank() > 0)));
    }

    /// A transfer's `height` is 1 if it brings a foundation nearer to a card at hand, or else 0.
    fn describe_transfer(&self, action: Action, out: &mut [u8]) {
        use crate::Assist;
        let mut builds = self.game.reachable_builds().iter();
        let serves = builds.any(|build| self.game.preparation(build) == Some(action));
        FieldWriter(out).put([6, u8::from(serves)]);
    }
}
