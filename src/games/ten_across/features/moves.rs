//! The per-move fields, for all moves at once.

use bytemuck::{Zeroable, cast_slice};
use fearless_simd::prelude::*;

use super::cards::Cards;
use super::codes::{footing, kind, taker, wait};
use super::sets::MoveSets;
use super::{LONGEST_CHAIN, MoveFields};
use crate::card::KING;
use crate::games::bytes::write_column;
use crate::games::lanes::{LOWER, Lanes, LanesExt, RANK, RowWriter, load, look_up};
use crate::games::ten_across::rules::{FACE_DOWN, FIRST_CELL, ON_FOUNDATION};
use crate::{ActionSet, TenAcross};

#[inline(always)]
pub fn describe<S: Simd>(cards: &Cards<S>, game: &TenAcross, actions: ActionSet, out: &mut MoveFields) {
    // With no `..` here, the compiler reports a field that nothing writes.
    let MoveFields {
        kind,
        group_size,
        rank,
        wait,
        way_out,
        uncovered_wait,
        uncovered_way_out,
        taker,
        chain,
        source_due_depth,
        destination_due,
        source_face_up,
        face_down,
        group_links,
        cards_freed,
        cards_trapped,
        kings,
        suit_breaks,
        lower_cards_buried,
    } = out;

    (*group_links, *cards_freed, *cards_trapped, *kings, *suit_breaks, *lower_cards_buried) =
        Zeroable::zeroed();
    let (mut card, mut to) = ([0; 64], [0; 64]);
    for action in actions.iter() {
        let (moved, destination) = game.resolve(action);
        (card[action], to[action]) = (moved.code(), destination as u8);
        let sets = MoveSets::new(cards, game, moved, destination as u8);
        group_links[action] = sets.group_links();
        write_column(cards_freed, action, sets.cards_freed());
        write_column(cards_trapped, action, sets.cards_trapped());
        kings[action] = sets.kings();
        write_column(suit_breaks, action, sets.suit_breaks());
        write_column(lower_cards_buried, action, sets.lower_cards_buried());
    }

    let simd = cards.simd;
    let (card, to) = (load(simd, &card), load(simd, &to));
    let moves = Moves { cards, card, from: cards.location.at(card), level: cards.level.at(card), to };
    let first = cards.under.at(card);
    let uncovered = [first, cards.under.at(first), cards.under.at(cards.under.at(first))];
    let (card_rank, hidden) = (look_up(&RANK, card), look_up(&game.face_down, moves.from));
    let face_up_rest = moves.level - hidden;

    let rows = RowWriter::new(simd, actions);
    rows.write(kind, moves.kind(card_rank));
    rows.write(group_size, (cards.cover.at(card) + 1).min(10));
    rows.write(rank, card_rank);
    rows.write(wait, cards.wait.at(card));
    rows.write(way_out, cards.way_out.at(card));
    let beneath_face_up =
        Lanes::splat(simd, wait::FACE_DOWN).set(face_up_rest.simd_eq(moves.level), wait::TABLE);
    for (depth, card) in uncovered.into_iter().enumerate() {
        let is_beneath = face_up_rest.simd_eq(depth as u8);
        rows.write(&mut uncovered_wait[depth], cards.wait.at(card).set(is_beneath, beneath_face_up));
    }
    for (row, card) in uncovered_way_out.iter_mut().zip(uncovered) {
        rows.write(row, cards.way_out.at(card));
    }
    let group_top = look_up(cast_slice(&game.top), moves.from);
    for (row, card) in taker.iter_mut().zip([uncovered[0], uncovered[1], group_top]) {
        rows.write(row, moves.taker(card));
    }
    rows.write(chain, moves.chain());
    let (due, next) = (moves.due_cards(game, false), moves.due_cards(game, true));
    rows.write_each(source_due_depth, [due.source_depth, next.source_depth]);
    rows.write_each(destination_due, [due.in_destination, next.in_destination]);
    rows.write(source_face_up, face_up_rest.min(9));
    rows.write_each(face_down, [hidden, look_up(&game.face_down, to)]);
}

/// By action: the lowest card that moves, where it lies, and where it goes.
struct Moves<'a, S: Simd> {
    cards: &'a Cards<S>,
    card: Lanes<S>,
    from: Lanes<S>,
    level: Lanes<S>,
    to: Lanes<S>,
}

/// By action: where some cards that the foundations need will lie.
struct Needed<S: Simd> {
    /// How deep the shallowest in the source is, from 1; 0 if there is none.
    source_depth: Lanes<S>,
    in_destination: Lanes<S>,
}

impl<S: Simd> Moves<'_, S> {
    #[inline(always)]
    fn kind(&self, rank: Lanes<S>) -> Lanes<S> {
        // A king goes to a space where any other card goes to a pile.
        const { assert!(kind::PILE_TO_SPACE == kind::PILE_TO_PILE + 1) };
        const { assert!(kind::CELL_TO_SPACE == kind::CELL_TO_PILE + 1) };
        let (simd, from_cell) = (self.cards.simd, self.from.simd_ge(FIRST_CELL));
        let build = Lanes::splat(simd, kind::BUILD_FROM_PILE).set(from_cell, kind::BUILD_FROM_CELL);
        Lanes::splat(simd, kind::PILE_TO_PILE)
            .set(from_cell, kind::CELL_TO_PILE)
            .count(rank.simd_eq(KING))
            .set(self.to.simd_ge(FIRST_CELL), kind::PILE_TO_CELL)
            .set(self.to.simd_eq(ON_FOUNDATION), build)
            .set(self.from.simd_eq(ON_FOUNDATION), kind::TAKE_BACK)
    }

    /// Where the card is that could go on `card`.
    #[inline(always)]
    fn taker(&self, card: Lanes<S>) -> Lanes<S> {
        let cards = self.cards;
        let lower = look_up(&LOWER, card);
        let location = cards.location.at(lower);
        let in_source = location.simd_eq(self.from);
        let is_in_the_way =
            (cards.footing.at(lower) - footing::DUE_CARD).simd_lt(footing::TABLE - footing::DUE_CARD);
        Lanes::splat(cards.simd, taker::ELSEWHERE)
            .set(is_in_the_way, taker::ELSEWHERE_AND_IN_THE_WAY)
            .set(location.simd_eq(self.to), taker::IN_DESTINATION)
            .set(in_source, taker::IN_SOURCE)
            .set(location.simd_ge(FIRST_CELL), taker::IN_CELL)
            .set(in_source & cards.level.at(lower).simd_ge(self.level), taker::IN_GROUP)
            .set(location.simd_eq(FACE_DOWN), taker::FACE_DOWN)
            .set(lower.simd_eq(0) | location.simd_eq(ON_FOUNDATION), taker::NONE)
            .only(card.simd_ne(0))
    }

    /// Moving a card uncovers one that takes another, and so on: four times the length of that chain,
    /// plus the footing of its last card.
    #[inline(always)]
    fn chain(&self) -> Lanes<S> {
        let cards = self.cards;
        let next = look_up(&LOWER, cards.under);
        let next_location = cards.location.at(next);
        let next = next.only(next_location.simd_lt(ON_FOUNDATION) & next_location.simd_ne(cards.location));
        let (mut card, mut length) = (self.card, Lanes::splat(cards.simd, 0));
        for _ in 0..LONGEST_CHAIN {
            let goes_on = next.at(card).simd_ne(0);
            (card, length) = (card.set(goes_on, next.at(card)), length.count(goes_on));
        }
        (length << 2) + cards.footing.at(card)
    }

    /// The due cards, or those one rank higher.
    #[inline(always)]
    fn due_cards(&self, game: &TenAcross, one_higher: bool) -> Needed<S> {
        let simd = self.cards.simd;
        let (mut depth, mut in_destination) = (Lanes::splat(simd, u8::MAX), Lanes::splat(simd, 0));
        for suit in 0..4 {
            let card = if one_higher { game.next_to_build(suit).higher() } else { game.next_to_build(suit) };
            let (location, level) = (game.location[card.index()], game.level[card.index()]);
            let is_left_behind = self.from.simd_eq(location) & self.level.simd_gt(level);
            depth = depth.set(is_left_behind, depth.min(self.level - level));
            in_destination = in_destination.count(self.to.simd_eq(location));
        }
        Needed { source_depth: depth.min(8).only(depth.simd_ne(u8::MAX)), in_destination }
    }
}
