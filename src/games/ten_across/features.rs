//! The `features` encoding of Ten Across: what each move uncovers, buries and enables.

use std::array::from_fn;

use super::TenAcross;
use super::rules::{CELLS, FACE_DOWN, ON_FOUNDATION, PILES};
use crate::card::{Card, CardSet, KING};
use crate::encoding::{Field, FieldWriter, total_len};
use crate::{Action, ActionSet, Game};

pub const POSITION: &[Field] = &[
    Field::one("open_cells", CELLS as u8),
    Field::one("empty_piles", 3),
    Field::one("kings_to_place", 4),
    Field::one("cards_built", 13),
    Field::one("links", 24),
    Field::one("unseen_cards", 20),
    Field::one("legal_actions", 15),
    Field::one("trapped_cards", 11),
    Field::bag("cell_way_out", CELLS, WAY_OUT_MAX),
    Field::bag("next_to_build_cover", 4, 12),
];

pub const PER_MOVE: &[Field] = &[
    Field::one("kind", 8),
    Field::one("group_size", 10),
    Field::one("group_links", 6),
    Field::one("rank", KING),
    Field::one("wait", KING),
    Field::one("way_out", WAY_OUT_MAX),
    Field::list("uncovered_wait", 3, 15),
    Field::list("uncovered_way_out", 3, WAY_OUT_MAX),
    Field::list("uncovered_taker", 2, TAKER_MAX),
    Field::one("top_taker", TAKER_MAX),
    Field::one("chain", 19),
    Field::list("source_urgency", 2, 8),
    Field::list("destination_urgency", 2, 4),
    Field::one("group_urgency", 2),
    Field::list("source_rest", 2, 9),
    Field::one("destination_face_down", 4),
    Field::list("cards_freed", 2, 3),
    Field::list("cards_trapped", 2, 3),
    Field::one("kings", 8),
];

const WAY_OUT_MAX: u8 = 10;
const TAKER_MAX: u8 = 8;

pub fn write(game: &TenAcross, actions: ActionSet, out: &mut [u8]) {
    let survey = Survey::new(game);
    let (position, rows) = out.split_at_mut(const { total_len(POSITION) });
    survey.describe_position(actions, position);
    rows.fill(0);
    let (rows, _) = rows.as_chunks_mut::<{ total_len(PER_MOVE) }>();
    for action in actions.iter() {
        survey.describe_move(action, &mut rows[action]);
    }
}

/// Card sets that all the moves' descriptions share.
struct Survey<'a> {
    game: &'a TenAcross,
    /// By card: itself and all that lie on it.
    group: [CardSet; 64],
    /// By location: its face-up cards.
    members: [CardSet; 16],
    linked: CardSet,
    /// The cards that the foundations take next, and the ones after those.
    due: [CardSet; 2],
    /// Cards in the same pile as their higher card, but not on it.
    trapped: CardSet,
}

/// The two parts of the source pile and the destination pile, before a move.
struct Split {
    moved: CardSet,
    rest: CardSet,
    destination: CardSet,
}

impl<'a> Survey<'a> {
    fn new(game: &'a TenAcross) -> Self {
        let (mut group, mut members) = ([CardSet::default(); 64], [CardSet::default(); 16]);
        let (mut linked, mut trapped) = (CardSet::default(), CardSet::default());
        for (slot, above) in members.iter_mut().enumerate().take(PILES + CELLS) {
            for card in game.face_up_cards(slot) {
                *above = *above | CardSet::of(card);
                group[card.index()] = *above;
                linked.0 |= u64::from(game.is_linked(card)) << card.index();
            }
            trapped = trapped | (*above & above.lower());
        }
        let next: CardSet = (0..4).map(|suit| game.next_to_build(suit)).collect();
        Self { game, group, members, linked, due: [next, next.higher()], trapped: trapped & !linked }
    }

    /// The number of cards on a face-up card.
    fn cover(&self, card: Card) -> u8 {
        self.game.group_size(card) - 1
    }

    /// 1 if the foundation takes the card next, 2 if it follows that one, and so on; 0 if built.
    fn wait(&self, card: Card) -> u8 {
        card.rank().saturating_sub(self.game.built[card.suit()])
    }

    /// How a card could move on: 1 king, 2 linked already, 3 its higher card is face down,
    /// 4 that card is in a cell, 5 in the same pile, and 6 to 10 elsewhere under 0 to 4 cards.
    fn way_out(&self, card: Card) -> u8 {
        let higher = card.higher();
        let location = self.game.location[higher.index()];
        let mut code = 6 + self.cover(higher).min(4);
        code = if location == self.game.location[card.index()] { 5 } else { code };
        code = if usize::from(location) >= PILES { 4 } else { code };
        code = if location == FACE_DOWN { 3 } else { code };
        code = if self.linked.contains(card) { 2 } else { code };
        code = if card.rank() == KING { 1 } else { code };
        code * u8::from(card.is_some())
    }

    /// Where the card is that `card` would accept: 1 there is none, 2 face down, 3 in a cell, 4 in
    /// the moved group, 5 in the rest of the source, 6 in the destination, 7 in another pile, and
    /// 8 in another pile, on a card that is face down or due.
    fn taker(&self, card: Card, split: &Split) -> u8 {
        let lower = card.lower();
        let location = self.game.location[lower.index()];
        let mut code = 7 + u8::from(matches!(self.uncovers(lower), 1 | 2));
        code = if split.destination.contains(lower) { 6 } else { code };
        code = if split.rest.contains(lower) { 5 } else { code };
        code = if usize::from(location) >= PILES { 3 } else { code };
        code = if split.moved.contains(lower) { 4 } else { code };
        code = if location == FACE_DOWN { 2 } else { code };
        code = if !lower.is_some() | (location == ON_FOUNDATION) { 1 } else { code };
        code * u8::from(card.is_some())
    }

    /// What a card lies on: 1 a due card, 2 a face-down card, 3 nothing, 0 anything else.
    fn uncovers(&self, card: Card) -> u8 {
        let under = self.game.under[card.index()];
        let bare = 2 + u8::from(self.game.level[card.index()] == 0);
        if under.is_some() { u8::from(self.due[0].contains(under)) } else { bare }
    }

    /// Moving a card uncovers one that can accept another, and so on: four times the length of
    /// that chain, plus what its last card [uncovers](Self::uncovers).
    fn chain(&self, mut card: Card) -> u8 {
        let mut length = 0;
        for _ in 0..4 {
            let next = self.game.under[card.index()].lower();
            let goes_on = (self.game.location[next.index()] < ON_FOUNDATION)
                & (self.game.slot(next) != self.game.slot(card));
            card = if goes_on { next } else { card };
            length += u8::from(goes_on);
        }
        4 * length + self.uncovers(card)
    }

    fn describe_position(&self, actions: ActionSet, out: &mut [u8]) {
        let game = self.game;
        let empty = |slots: &[u8]| slots.iter().map(|&height| u8::from(height == 0)).sum::<u8>();
        let unplaced_king = |suit| {
            let king = Card::new(suit, KING).index();
            u8::from(game.location[king] != ON_FOUNDATION && (game.level[king] > 0 || game.location[king] >= PILES as u8))
        };
        FieldWriter(out)
            .put([
                empty(&game.height[PILES..PILES + CELLS]) * u8::from(game.rules.refill_cells),
                empty(&game.height[..PILES]).min(3),
                (0..4).map(unplaced_king).sum(),
                game.cards_built() as u8 / 4,
                game.links() / 2,
                game.unseen_cards().min(20),
                actions.len().min(15) as u8,
                self.trapped.len().min(11),
            ])
            .put::<CELLS>(from_fn(|cell| self.way_out(game.top[PILES + cell])))
            .put::<4>(from_fn(|suit| match game.next_to_build(suit) {
                Card::NONE => 0,
                card if game.location[card.index()] == FACE_DOWN => 1,
                card => 2 + self.cover(card).min(10),
            }));
    }

    fn describe_move(&self, action: Action, out: &mut [u8]) {
        let game = self.game;
        let (card, to) = game.resolve(action);
        let from = game.slot(card);
        let moved = self.group[card.index()];
        let split = Split { moved, rest: self.members[from] & !moved, destination: self.members[to] };
        let Split { rest, destination, .. } = split;

        let first = game.under[card.index()];
        let second = game.under[first.index()];
        let uncovered = [first, second, game.under[second.index()]];
        let face_up_rest = game.level[card.index()] - game.face_down[from];
        let beyond_face_up = if game.face_down[from] > 0 { 14 } else { 15 };
        let uncovered_wait = from_fn::<_, 3, _>(|depth| match face_up_rest.cmp(&(depth as u8)) {
            std::cmp::Ordering::Greater => self.wait(uncovered[depth]),
            std::cmp::Ordering::Equal => beyond_face_up,
            std::cmp::Ordering::Less => 0,
        });
        // How deep the shallowest due card will lie in the source pile, from 1; 0 if it has none.
        let source_urgency = self.due.map(|due| {
            let levels = (0..4).map(|suit| {
                let member = (due & rest & CardSet::suit(suit)).0.trailing_zeros() as usize;
                game.level.get(member).map_or(u8::MAX, |level| game.level[card.index()] - level)
            });
            levels.min().filter(|&depth| depth != u8::MAX).map_or(0, |depth| depth.min(8))
        });
        let kings_in = |cards: CardSet| (cards & CardSet::rank(KING)).len().min(2);

        FieldWriter(out)
            .put([
                kind(from, to, card),
                game.group_size(card).min(10),
                (moved & self.linked).len().min(6),
                card.rank(),
                self.wait(card),
                self.way_out(card),
            ])
            .put(uncovered_wait)
            .put(uncovered.map(|card| self.way_out(card)))
            .put([first, second].map(|card| self.taker(card, &split)))
            .put([self.taker(game.top[from], &split), self.chain(card)])
            .put(source_urgency)
            .put(self.due.map(|due| (due & destination).len()))
            .put([(self.due[0] & moved).len().min(2)])
            .put([face_up_rest.min(9), game.face_down[from], game.face_down[to]])
            .put([moved & rest.lower(), rest & moved.lower()].map(|cards| cards.len().min(3)))
            .put([moved & destination.lower() & !CardSet::of(card), destination & moved.lower()].map(|cards| cards.len().min(3)))
            .put([3 * kings_in(moved) + kings_in(rest)]);
    }
}

/// 1 to 3 from a pile (to a pile, an empty pile, a cell), 4 and 5 from a cell (to a pile, an empty
/// pile), 6 and 7 to a foundation (from a pile, a cell), 8 from a foundation.
fn kind(from: usize, to: usize, card: Card) -> u8 {
    let (from_cell, king) = (u8::from(from >= PILES), u8::from(card.rank() == KING));
    match (from as u8, to) {
        (ON_FOUNDATION, _) => 8,
        (_, 0..PILES) => 1 + king + 3 * from_cell,
        _ if to < PILES + CELLS => 3,
        _ => 6 + from_cell,
    }
}
