//! The `features` encoding of Ten Across: what each move uncovers, buries and enables.
//!
//! `docs/encodings.md` gives the meaning of each field's values.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::TenAcross;
use super::rules::{CELLS, FACE_DOWN, ON_FOUNDATION, PILES};
use crate::card::{Card, CardSet, KING};
use crate::encoding::{Field, FieldWriter, total_len};
use crate::games::lanes::{HIGHER, LOWER, Lanes, LanesExt, Mask, MoveWriter, RANK, SUIT, load, load_cards};
use crate::{ActionSet, Game};

pub const POSITION: &[Field] = &[
    Field::one("open_cells", CELLS as u8),
    Field::one("empty_piles", 3),
    Field::one("kings_to_place", 4),
    Field::one("cards_built", 13),
    Field::one("links", 24),
    Field::one("unseen_cards", 20),
    Field::one("legal_actions", 15),
    Field::bag("cell_way_out", CELLS, 10),
    Field::bag("due_cover", 4, 12),
];

pub const PER_MOVE: &[Field] = &[
    Field::one("kind", 8),
    Field::one("group_size", 10),
    Field::one("rank", KING),
    Field::one("wait", KING),
    Field::one("way_out", 10),
    Field::list("uncovered_wait", 3, 15),
    Field::list("uncovered_way_out", 3, 10),
    Field::list("taker", 3, 8),
    Field::one("chain", 19),
    Field::list("source_due_depth", 2, 8),
    Field::list("destination_due", 2, 4),
    Field::one("source_face_up", 9),
    Field::list("face_down", 2, 4),
    Field::one("group_links", 6),
    Field::list("cards_freed", 2, 3),
    Field::list("cards_trapped", 2, 3),
    Field::one("kings", 8),
    Field::list("suit_breaks", 4, 15),
    Field::list("lower_cards_buried", 2, 6),
];

/// The fields from `group_links` on count the members of card sets, one move at a time.
const COUNTED_FIELDS: usize = 12;
const FIRST_CELL: u8 = PILES as u8;

pub fn write(game: &TenAcross, actions: ActionSet, out: &mut [u8]) {
    let out = &mut out[..const { total_len(POSITION) + TenAcross::ACTIONS * total_len(PER_MOVE) }];
    let (position, per_move) = out.split_at_mut(const { total_len(POSITION) });
    dispatch!(Level::new(), simd => {
        let cards = Cards::new(simd, game);
        cards.describe_position(game, actions, position);
        cards.describe_moves(game, actions, per_move);
    });
}

/// Tables by card.
struct Cards<S: Simd> {
    simd: S,
    location: Lanes<S>,
    level: Lanes<S>,
    under: Lanes<S>,
    /// The number of cards on it.
    cover: Lanes<S>,
    /// 1 if its foundation takes it next, 2 if it follows that one, and so on; 0 if built.
    wait: Lanes<S>,
    /// How it could move on.
    way_out: Lanes<S>,
    /// What it lies on: 1 a card that is due, 2 a face-down card, 3 nothing, 0 anything else.
    footing: Lanes<S>,
}

/// By action: where its group of cards is cut from, and where it goes.
struct Cut<S: Simd> {
    from: Lanes<S>,
    level: Lanes<S>,
    to: Lanes<S>,
}

impl<S: Simd> Cards<S> {
    #[inline(always)]
    fn new(simd: S, game: &TenAcross) -> Self {
        let (location, level, under) =
            (load(simd, &game.location), load(simd, &game.level), load_cards(simd, &game.under));
        let (rank, higher, zero) = (load(simd, &RANK), load(simd, &HIGHER), Lanes::splat(simd, 0));
        let cover = load(simd, &game.height).at(location).saturating_sub(level + 1);
        let wait = rank.saturating_sub(load(simd, &game.built).at(SUIT));
        let linked = Mask::from_bitmask(simd, game.linked.0);
        let higher_location = location.at(higher);
        let way_out = (cover.at(higher).min(4) + 6)
            .set(higher_location.simd_eq(location), 5)
            .set(higher_location.simd_ge(FIRST_CELL), 4)
            .set(higher_location.simd_eq(FACE_DOWN), 3)
            .set(linked, 2)
            .set(rank.simd_eq(KING), 1)
            .only(rank.simd_ne(0));
        let footing =
            zero.set(wait.at(under).simd_eq(1), 1).set(under.simd_eq(0), 2).set(level.simd_eq(0), 3);
        Self { simd, location, level, under, cover, wait, way_out, footing }
    }

    #[inline(always)]
    fn describe_position(&self, game: &TenAcross, actions: ActionSet, out: &mut [u8]) {
        let heads_a_pile = self.location.simd_lt(FIRST_CELL) & self.level.simd_eq(0);
        let placed = CardSet((heads_a_pile | self.location.simd_eq(ON_FOUNDATION)).to_bitmask());
        let due_cover =
            (self.cover.min(10) + 2).set(self.location.simd_eq(FACE_DOWN), 1).only(self.wait.simd_eq(1));
        let (due_cover, way_out) = (due_cover.to_array(), self.way_out.to_array());
        let mut out = FieldWriter(out);
        out.put(&[
            game.free_cells(),
            game.empty_piles().min(3),
            (CardSet::rank(KING) & !placed).len(),
            game.cards_built() as u8 / 4,
            game.linked.len() / 2,
            game.unseen_cards().min(20) as u8,
            actions.len().min(15) as u8,
        ]);
        for cell in 0..CELLS {
            out.put(&[way_out[game.top[PILES + cell].index()]]);
        }
        for suit in 0..4 {
            out.put(&[due_cover[game.next_to_build(suit).index()]]);
        }
    }

    #[inline(always)]
    fn describe_moves(&self, game: &TenAcross, actions: ActionSet, out: &mut [u8]) {
        let simd = self.simd;
        let (out, counts) = out.split_at_mut(out.len() - COUNTED_FIELDS * TenAcross::ACTIONS);
        counts.fill(0);
        let (mut card, mut to) = ([0; 64], [0; 64]);
        for action in actions.iter() {
            let (moved, destination) = game.resolve(action);
            (card[action], to[action]) = (moved.code(), destination as u8);
            let found = self.count_sets(game, moved, destination as u8);
            for (field, count) in found.into_iter().enumerate() {
                counts[field * TenAcross::ACTIONS + action] = count;
            }
        }
        let card = load(simd, &card);
        let cut = Cut { from: self.location.at(card), level: self.level.at(card), to: load(simd, &to) };
        let first = self.under.at(card);
        let uncovered = [first, self.under.at(first), self.under.at(self.under.at(first))];
        let (rank, face_down) = (load(simd, &RANK).at(card), load(simd, &game.face_down));
        let face_up_rest = cut.level - face_down.at(cut.from);

        let mut out = MoveWriter::<S, { TenAcross::ACTIONS }>::new(simd, actions, out);
        out.put(self.kind(&cut, rank.simd_eq(KING)));
        out.put((self.cover.at(card) + 1).min(10))
            .put(rank)
            .put(self.wait.at(card))
            .put(self.way_out.at(card));
        let beneath_face_up = Lanes::splat(simd, 14).count(face_up_rest.simd_eq(cut.level));
        for (depth, card) in uncovered.into_iter().enumerate() {
            out.put(self.wait.at(card).set(face_up_rest.simd_eq(depth as u8), beneath_face_up));
        }
        for card in uncovered {
            out.put(self.way_out.at(card));
        }
        for card in [uncovered[0], uncovered[1], load_cards(simd, &game.top).at(cut.from)] {
            out.put(self.taker(card, &cut));
        }
        out.put(self.chain(card));
        let due = [self.due_cards(game, &cut, 0), self.due_cards(game, &cut, 1)];
        out.put(due[0].0).put(due[1].0).put(due[0].1).put(due[1].1);
        out.put(face_up_rest.min(9)).put(face_down.at(cut.from)).put(face_down.at(cut.to));
    }

    #[inline(always)]
    fn kind(&self, cut: &Cut<S>, is_king: Mask<S>) -> Lanes<S> {
        let from_cell = cut.from.simd_ge(FIRST_CELL);
        Lanes::splat(self.simd, 1)
            .set(from_cell, 4)
            .count(is_king)
            .set(cut.to.simd_ge(FIRST_CELL), 3)
            .set(cut.to.simd_eq(ON_FOUNDATION), Lanes::splat(self.simd, 6).count(from_cell))
            .set(cut.from.simd_eq(ON_FOUNDATION), 8)
    }

    /// By action: where the card is that could go on `card`.
    #[inline(always)]
    fn taker(&self, card: Lanes<S>, cut: &Cut<S>) -> Lanes<S> {
        let lower = load(self.simd, &LOWER).at(card);
        let location = self.location.at(lower);
        let in_source = location.simd_eq(cut.from);
        Lanes::splat(self.simd, 7)
            .count((self.footing.at(lower) - 1).simd_lt(2))
            .set(location.simd_eq(cut.to), 6)
            .set(in_source, 5)
            .set(location.simd_ge(FIRST_CELL), 3)
            .set(in_source & self.level.at(lower).simd_ge(cut.level), 4)
            .set(location.simd_eq(FACE_DOWN), 2)
            .set(lower.simd_eq(0) | location.simd_eq(ON_FOUNDATION), 1)
            .only(card.simd_ne(0))
    }

    /// Moving a card uncovers one that takes another, and so on. By action: four times the length
    /// of that chain, plus the footing of its last card.
    #[inline(always)]
    fn chain(&self, mut card: Lanes<S>) -> Lanes<S> {
        let next = load(self.simd, &LOWER).at(self.under);
        let next_location = self.location.at(next);
        let next = next.only(next_location.simd_lt(ON_FOUNDATION) & next_location.simd_ne(self.location));
        let mut length = Lanes::splat(self.simd, 0);
        for _ in 0..4 {
            let goes_on = next.at(card).simd_ne(0);
            (card, length) = (card.set(goes_on, next.at(card)), length.count(goes_on));
        }
        (length << 2) + self.footing.at(card)
    }

    /// Of the cards that the foundations take after `later` others, by action: how deep the
    /// shallowest will lie in the source pile, and how many are in the destination.
    #[inline(always)]
    fn due_cards(&self, game: &TenAcross, cut: &Cut<S>, later: usize) -> (Lanes<S>, Lanes<S>) {
        let (mut depth, mut buried) = (Lanes::splat(self.simd, u8::MAX), Lanes::splat(self.simd, 0));
        for suit in 0..4 {
            let due = if later == 0 { game.next_to_build(suit) } else { game.next_to_build(suit).higher() };
            let (location, level) = (game.location[due.index()], game.level[due.index()]);
            depth = depth
                .set(cut.from.simd_eq(location) & cut.level.simd_gt(level), depth.min(cut.level - level));
            buried = buried.count(cut.to.simd_eq(location));
        }
        (depth.min(8).only(depth.simd_ne(u8::MAX)), buried)
    }

    /// The counted fields of one move. A card is trapped while it shares a pile with its higher card
    /// without lying on it.
    #[inline(always)]
    fn count_sets(&self, game: &TenAcross, card: Card, to: u8) -> [u8; COUNTED_FIELDS] {
        let (from, level) = (game.location[card.index()], game.level[card.index()]);
        let in_play = CardSet(self.location.simd_lt(ON_FOUNDATION).to_bitmask());
        let source = CardSet(self.location.simd_eq(from).to_bitmask()) & in_play;
        let destination = CardSet(self.location.simd_eq(to).to_bitmask()) & in_play;
        let moved = source & CardSet(self.level.simd_ge(level).to_bitmask());
        let (rest, kings) = (source & !moved, CardSet::rank(KING));
        // The moved card's suit, less the cards that lie where they belong.
        let breaks = CardSet::suit(card.suit()) & in_play & !game.linked & !CardSet::of(card);
        let lower = CardSet(CardSet::of(card).0.wrapping_sub(1)) & CardSet::suit(card.suit());
        let breaks_in = |cards: CardSet| {
            4 * (cards & breaks & lower).len().min(3) + (cards & breaks & !lower).len().min(3)
        };
        let ranks_down_to_buried = card.code() - ((destination & lower).0 | 1).ilog2() as u8;
        [
            (moved & game.linked).len().min(6),
            (moved & rest.lower()).len().min(3),
            (rest & moved.lower()).len().min(3),
            (moved & destination.lower()).len().saturating_sub(1).min(3),
            (destination & moved.lower()).len().min(3),
            3 * (moved & kings).len().min(2) + (rest & kings).len().min(2),
            breaks_in(moved),
            breaks_in(rest),
            breaks_in(destination),
            breaks_in(!source & !destination),
            ranks_down_to_buried.min(6) * u8::from(!(destination & lower).is_empty()),
            (destination & CardSet::suit(card.suit())).len().div_ceil(2).min(6),
        ]
    }
}
