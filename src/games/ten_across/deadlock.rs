//! Proving a Ten Across position lost without searching it.
//!
//! It plays an easier game, in which a card that has once been uncovered stays so and one space
//! serves every king. Whatever can happen in the real game can happen there, so a position that the
//! easier game cannot win is lost.

use super::TenAcross;
use super::rules::{CELLS, PILES};
use crate::card::{ACE, Card, CardSet, KING};

pub fn is_deadlocked(game: &TenAcross) -> bool {
    let cells: CardSet = game.cells().iter().copied().collect();
    // With a cell to use, the easier game can uncover everything.
    let refillable = if game.rules.refill_cells { cells } else { CardSet::default() };
    if game.rules.refill_cells && usize::from(cells.len()) < CELLS {
        return false;
    }
    let layout = Stacking::of(game);
    let kings = CardSet::rank(KING);
    let mut uncovered = game.exposed;
    let (mut left_its_place, mut linked, mut built) = (CardSet::default(), layout.linked, layout.built);
    let mut has_space = game.empty_pile().is_some();
    loop {
        let face_up = layout.face_up | uncovered;
        let takers = (uncovered & !cells) | (left_its_place & cells);
        let mut movers = takers.lower() & face_up & !linked & !layout.built;
        for card in (movers & layout.under_higher).iter() {
            // A card cannot go on one that it carries, so something between them must leave first.
            let between = layout.above[card.index()] & !layout.above[card.higher().index()];
            if (between & left_its_place).is_empty() {
                movers = movers & !CardSet::of(card);
            }
        }
        linked = linked | movers;
        let newly_built = if game.rules.whole_runs {
            finished_runs(linked, uncovered)
        } else {
            (built.higher() | CardSet::rank(ACE)) & uncovered
        };
        let to_space =
            if has_space { kings & face_up & !layout.bottom & !layout.built } else { CardSet::default() };
        let leavers = (movers | to_space | (newly_built & !built)) & !left_its_place;
        if leavers.is_empty() && movers.is_empty() && (newly_built & !built).is_empty() {
            return built.len() < 52;
        }
        if !(leavers & refillable).is_empty() {
            return false;
        }
        (built, left_its_place) = (built | newly_built, left_its_place | leavers);
        has_space |= !(leavers & layout.bottom).is_empty();
        uncovered = uncovered | leavers.iter().map(|card| layout.beneath[card.index()]).collect();
    }
}

fn finished_runs(linked: CardSet, uncovered: CardSet) -> CardSet {
    let is_finished = |&suit: &usize| {
        (CardSet::suit(suit) & !linked & !CardSet::rank(KING)).is_empty()
            && uncovered.contains(Card::new(suit, ACE))
    };
    (0..4).filter(is_finished).fold(CardSet::default(), |runs, suit| runs | CardSet::suit(suit))
}

/// How the cards lie, the face-down ones included.
struct Stacking {
    /// By card: the card directly under it.
    beneath: [Card; 64],
    /// By card: all that lie on it.
    above: [CardSet; 64],
    bottom: CardSet,
    face_up: CardSet,
    linked: CardSet,
    built: CardSet,
    /// The cards that have their higher card somewhere above them.
    under_higher: CardSet,
}

impl Stacking {
    fn of(game: &TenAcross) -> Self {
        let none = CardSet::default();
        let built = (0..4).fold(none, |built, suit| {
            built | CardSet(((1 << game.built[suit]) - 1) << Card::new(suit, ACE).index())
        });
        let mut layout = Self {
            beneath: [Card::NONE; 64],
            above: [none; 64],
            bottom: none,
            face_up: !game.unseen(),
            linked: none,
            built,
            under_higher: none,
        };
        for pile in 0..PILES {
            let (mut above, mut previous) = (none, Card::NONE);
            let hidden = game.concealed[pile][..game.face_down[pile].into()].iter().rev().copied();
            game.face_up_cards(pile).chain(hidden).for_each(|card| {
                layout.beneath[previous.index()] = card;
                layout.above[card.index()] = above;
                layout.under_higher = layout.under_higher | (above.lower() & CardSet::of(card));
                layout.linked = layout.linked | (CardSet::of(card).lower() & CardSet::of(previous));
                (above, previous) = (above | CardSet::of(card), card);
            });
            layout.bottom = layout.bottom | CardSet::of(previous);
        }
        layout
    }
}
