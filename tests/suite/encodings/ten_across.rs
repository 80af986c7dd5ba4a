//! Ten Across as `docs/encodings.md` describes it, in plain scalar code.

use solitaire_gym::card::{ACE, Card, KING};
use solitaire_gym::games::ten_across::Place;
use solitaire_gym::{Action, Game, TenAcross};

use super::{Fields, Reading, padded};

/// The face-up cards of a pile or cell, bottom first; none for a foundation.
fn face_up(game: &TenAcross, place: Place) -> Vec<Card> {
    let cards = match place {
        Place::Pile(pile) => game.pile(pile).to_vec(),
        Place::Cell(cell) => vec![game.cells()[cell]],
        Place::Foundation(_) => Vec::new(),
    };
    cards.into_iter().filter(|&card| card != Card::NONE && card != Card::UNSEEN).collect()
}

fn face_down(game: &TenAcross, place: Place) -> usize {
    if let Place::Pile(pile) = place { game.face_down()[pile].into() } else { 0 }
}

fn is_in_play(game: &TenAcross, card: Card) -> bool {
    matches!(game.place_of(card), Some(Place::Pile(_) | Place::Cell(_)))
}

/// The cards under a face-up card in its pile, bottom first.
fn under(game: &TenAcross, card: Card) -> Vec<Card> {
    let Some(Place::Pile(pile)) = game.place_of(card) else { return Vec::new() };
    game.pile(pile).into_iter().take_while(|&other| other != card).collect()
}

fn depth(game: &TenAcross, card: Card) -> usize {
    face_up(game, game.place_of(card).unwrap()).iter().rev().position(|&other| other == card).unwrap()
}

fn wait(game: &TenAcross, card: Card) -> usize {
    card.rank().saturating_sub(game.foundations()[card.suit()]).into()
}

fn due_card(game: &TenAcross, suit: usize) -> Option<Card> {
    Card::all().find(|&card| card.suit() == suit && wait(game, card) == 1)
}

fn is_linked(game: &TenAcross, card: Card) -> bool {
    under(game, card).last() == Some(&card.higher())
}

fn heads_a_pile(game: &TenAcross, card: Card) -> bool {
    game.piles().any(|pile| pile.first() == Some(&card))
}

fn way_out(game: &TenAcross, card: Card) -> usize {
    match game.place_of(card.higher()) {
        _ if card.rank() == KING => 1,
        _ if is_linked(game, card) => 2,
        None => 3,
        Some(Place::Cell(_)) => 4,
        place if place == game.place_of(card) => 5,
        _ => (6 + depth(game, card.higher())).min(10),
    }
}

fn footing(game: &TenAcross, card: Card) -> usize {
    match under(game, card).last() {
        None => 3,
        Some(&Card::UNSEEN) => 2,
        Some(&below) => usize::from(wait(game, below) == 1),
    }
}

fn chain(game: &TenAcross, moved: Card) -> usize {
    let step = |&card: &Card| {
        let next = under(game, card).last()?.lower();
        (is_in_play(game, next) && game.place_of(next) != game.place_of(card)).then_some(next)
    };
    let (length, last) = std::iter::successors(Some(moved), step).take(5).enumerate().last().unwrap();
    4 * length + footing(game, last)
}

/// The moved card and its destination, if the action has them here, legal or not.
fn moved_card_and_destination(game: &TenAcross, action: Action) -> Option<(Card, Place)> {
    let empty = |cards: &[Card]| cards.iter().position(|&card| card == Card::NONE);
    let free_cell = empty(game.cells()).filter(|_| game.rules().refill_cells).map(Place::Cell);
    let (card, to) = match action {
        0..10 => (game.top_cards()[action].lower(), Place::Pile(action)),
        10..14 => (Card::new(action - 10, KING), Place::Pile(empty(game.top_cards())?)),
        14..24 => (game.top_cards()[action - 14], free_cell?),
        24..28 if game.rules().whole_runs => (Card::new(action - 24, KING), Place::Foundation(action - 24)),
        24..28 => (due_card(game, action - 24)?, Place::Foundation(action - 24)),
        _ => {
            let built = game.foundations()[action - 28];
            ((built > 0).then(|| Card::new(action - 28, built))?, free_cell?)
        }
    };
    card.is_some().then_some((card, to))
}

fn is_legal(game: &TenAcross, action: Action, assist: bool) -> bool {
    let Some((card, to)) = moved_card_and_destination(game, action) else { return false };
    let Some(from) = game.place_of(card) else { return false };
    match (from, action) {
        (Place::Foundation(_), _) => !assist && !game.rules().whole_runs,
        (_, 0..10) => from != to,
        (_, 10..14) => !heads_a_pile(game, card),
        (_, 24..28) if game.rules().whole_runs => {
            let run: Vec<Card> = (ACE..=KING).rev().map(|rank| Card::new(card.suit(), rank)).collect();
            face_up(game, from).ends_with(&run)
        }
        _ => depth(game, card) == 0,
    }
}

fn count(cards: &[Card], test: impl Fn(Card) -> bool) -> usize {
    cards.iter().filter(|&&card| test(card)).count()
}

impl Reading for TenAcross {
    fn actions(&self, assist: bool) -> Vec<Action> {
        (0..32).filter(|&action| is_legal(self, action, assist)).collect()
    }

    fn board(&self) -> Fields {
        let location = |card| match self.place_of(card) {
            Some(Place::Pile(pile)) => pile,
            Some(Place::Cell(cell)) => 10 + cell,
            Some(Place::Foundation(_)) => 12,
            None => 13,
        };
        vec![
            ("location", Card::all().map(location).collect()),
            ("level", Card::all().map(|card| under(self, card).len()).collect()),
            ("face_down", self.face_down().iter().map(|&count| count.into()).collect()),
        ]
    }

    fn position_fields(&self, actions: &[Action]) -> Fields {
        let pack: Vec<Card> = Card::all().collect();
        let is_placed = |card| wait(self, card) == 0 || heads_a_pile(self, card);
        let cell_way_out = |&card: &Card| if card.is_some() { way_out(self, card) } else { 0 };
        let due_cover = |suit| match due_card(self, suit) {
            None => 0,
            Some(card) if self.unseen().contains(card) => 1,
            Some(card) => 2 + depth(self, card),
        };
        vec![
            ("open_cells", vec![self.free_cells().into()]),
            ("empty_piles", vec![self.empty_piles().into()]),
            ("kings_to_place", vec![count(&pack, |card| card.rank() == KING && !is_placed(card))]),
            ("cards_built", vec![count(&pack, |card| wait(self, card) == 0) / 4]),
            ("links", vec![count(&pack, |card| is_linked(self, card)) / 2]),
            ("unseen_cards", vec![self.unseen().len().into()]),
            ("legal_actions", vec![actions.len()]),
            ("cell_way_out", self.cells().iter().map(cell_way_out).collect()),
            ("due_cover", (0..4).map(due_cover).collect()),
        ]
    }

    fn move_fields(&self, action: Action) -> Fields {
        let (moved, to) = moved_card_and_destination(self, action).unwrap();
        let from = self.place_of(moved).unwrap();
        let (source, destination) = (face_up(self, from), face_up(self, to));
        let (rest, group) = source.split_at(source.iter().position(|&card| card == moved).unwrap_or(0));
        let is_elsewhere =
            |&card: &Card| is_in_play(self, card) && !source.contains(&card) && !destination.contains(&card);
        let elsewhere: Vec<Card> = Card::all().filter(is_elsewhere).collect();
        let uncovered = || rest.iter().rev().copied();

        let kind = match (from, to) {
            (Place::Pile(_), Place::Pile(_)) if destination.is_empty() => 2,
            (Place::Pile(_), Place::Pile(_)) => 1,
            (Place::Pile(_), Place::Cell(_)) => 3,
            (Place::Cell(_), Place::Pile(_)) if destination.is_empty() => 5,
            (Place::Cell(_), Place::Pile(_)) => 4,
            (Place::Pile(_), Place::Foundation(_)) => 6,
            (Place::Cell(_), _) => 7,
            (Place::Foundation(_), _) => 8,
        };
        let beneath_the_rest = if face_down(self, from) > 0 { 14 } else { 15 };
        let taker = |card: Card| match card.lower() {
            lower if lower == Card::NONE || wait(self, lower) == 0 => 1,
            lower if self.unseen().contains(lower) => 2,
            lower if group.contains(&lower) => 4,
            lower if self.cells().contains(&lower) => 3,
            lower if rest.contains(&lower) => 5,
            lower if destination.contains(&lower) => 6,
            lower if matches!(footing(self, lower), 1 | 2) => 8,
            _ => 7,
        };
        let takers =
            [uncovered().next(), uncovered().nth(1), group.last().copied()].map(|card| card.map_or(0, taker));
        let due_depth =
            |sought| uncovered().position(|card| wait(self, card) == sought).map_or(0, |depth| 1 + depth);
        let destination_due = |sought| count(&destination, |card| wait(self, card) == sought);
        let with_higher_in =
            |cards: &[Card], others: &[Card]| count(cards, |card| others.contains(&card.higher()));
        let carried = group.get(1..).unwrap_or_default();
        let kings = |cards| count(cards, |card| card.rank() == KING).min(2);
        let suit_breaks = |cards: &[Card]| {
            let is_break = |card: Card| card.suit() == moved.suit() && !is_linked(self, card);
            let lower = count(cards, |card| is_break(card) && card.rank() < moved.rank());
            let higher = count(cards, |card| is_break(card) && card.rank() > moved.rank());
            4 * lower.min(3) + higher.min(3)
        };
        let buried_ranks =
            || destination.iter().filter(|card| card.suit() == moved.suit()).map(|card| card.rank());
        let ranks_down = buried_ranks().filter_map(|rank| moved.rank().checked_sub(rank)).min().unwrap_or(0);
        vec![
            ("kind", vec![kind]),
            ("group_size", vec![group.len().max(1)]),
            ("rank", vec![moved.rank().into()]),
            ("wait", vec![wait(self, moved)]),
            ("way_out", vec![way_out(self, moved)]),
            ("uncovered_wait", padded(uncovered().map(|card| wait(self, card)).chain([beneath_the_rest]), 3)),
            ("uncovered_way_out", padded(uncovered().map(|card| way_out(self, card)), 3)),
            ("taker", takers.to_vec()),
            ("chain", vec![chain(self, moved)]),
            ("source_due_depth", vec![due_depth(1), due_depth(2)]),
            ("destination_due", vec![destination_due(1), destination_due(2)]),
            ("source_face_up", vec![rest.len()]),
            ("face_down", vec![face_down(self, from), face_down(self, to)]),
            ("group_links", vec![count(group, |card| is_linked(self, card))]),
            ("cards_freed", vec![with_higher_in(group, rest), with_higher_in(rest, group)]),
            (
                "cards_trapped",
                vec![with_higher_in(carried, &destination), with_higher_in(&destination, group)],
            ),
            ("kings", vec![3 * kings(group) + kings(rest)]),
            ("suit_breaks", [group, rest, &destination, &elsewhere].map(suit_breaks).to_vec()),
            ("lower_cards_buried", vec![ranks_down.into(), buried_ranks().count().div_ceil(2)]),
        ]
    }
}
