//! The counts and indices from which the network starts. Each value of each has an embedding.
//!
//! None of them rates anything or looks a move ahead. `reader.rs` works them out for Burn, and
//! `onnx/facts.rs` in an export.

use crate::ObservationSpec;
use crate::board_map::{BoardMap, Pick};
use crate::card::KING;
use crate::encoding::Field;
use crate::learn::network::TableLayout;

/// Counts of cards in one stack stop here,
pub const MOST_IN_STACK: u8 = 15;
/// and those of unseen cards under a card here.
pub const MOST_HIDDEN: u8 = 7;

/// Where a related card lies in a card's own stack. A fact is the sum of those that hold.
pub const OVER: u8 = 1;
pub const UNDER: u8 = 2;
pub const DIRECTLY_OVER: u8 = 4;
pub const DIRECTLY_UNDER: u8 = 8;
/// Added if a related card lies in another stack.
pub const ELSEWHERE: u8 = 16;
/// The related cards: the next lower rank of the suit, the other copies, and the next higher rank.
pub const RANK_OFFSETS: [i8; 3] = [-1, 0, 1];

/// A [`BoardMap`] with its groups spelt out.
#[derive(Debug)]
pub struct Structure {
    pub map: BoardMap,
    /// By stack: the index of its group.
    pub kinds: Vec<u8>,
    /// By stack: the most cards in it.
    pub rooms: Vec<usize>,
    pub actions: Vec<ActionShape>,
    /// The rows of each card's facts, in the order of [`Structure::card_fields`].
    pub card_layout: TableLayout,
    /// Likewise for [`Structure::position_fields`].
    pub position_layout: TableLayout,
}

#[derive(Clone, Copy, Debug)]
pub struct ActionShape {
    /// The index of its group.
    pub kind: u32,
    /// Its place in that group.
    pub index: usize,
    pub moved: Pick,
    pub onto: Pick,
}

impl Structure {
    pub fn new(map: BoardMap, spec: &ObservationSpec) -> Self {
        let stacks = map
            .stacks
            .iter()
            .zip(0..)
            .flat_map(|(group, kind)| std::iter::repeat_n((kind, group.room), group.count));
        let (kinds, rooms) = stacks.unzip();
        let actions = map.actions.iter().zip(0..).flat_map(|(group, kind)| {
            (0..group.count).map(move |index| ActionShape {
                kind,
                index,
                moved: group.moved,
                onto: group.onto,
            })
        });
        Self {
            map,
            kinds,
            rooms,
            actions: actions.collect(),
            card_layout: TableLayout::new(&Self::card_fields(&map)),
            position_layout: TableLayout::new(&Self::position_fields(&map, spec)),
        }
    }

    /// The facts of a card that the player sees in a stack.
    fn card_fields(map: &BoardMap) -> Vec<Field> {
        let by_kind = map.stacks.len() as u8 * (MOST_IN_STACK + 1) - 1;
        vec![
            Field::one("rank", KING),
            Field::one("stack", map.stacks.iter().map(|group| group.count as u8).sum::<u8>() - 1),
            // Each with a range of values for each kind of stack.
            Field::one("cards_over", by_kind),
            Field::one("seen_cards_under", by_kind),
            Field::one("unseen_cards_under", MOST_HIDDEN),
            // Counting the seen cards through the stacks in their order, each from its bottom.
            Field::one("cards_before", cards(map) - 1),
            // 13 plus its rank, counted from that foundation's first, less the foundation's cards.
            Field::list("ranks_past_foundation", map.foundations.len(), 2 * KING),
            Field::one("suit_built", map.packs as u8 * KING),
            Field::list("related_cards", RANK_OFFSETS.len(), 2 * ELSEWHERE - 1),
        ]
    }

    /// The facts of a whole position.
    fn position_fields(map: &BoardMap, spec: &ObservationSpec) -> Vec<Field> {
        let empty_stacks = map.stacks.iter().map(|group| Field::one("empty_stacks", group.count as u8));
        let counters = map.counters.iter().map(|&byte| Field::one("counter", spec.highs()[byte]));
        // Both in fours.
        let totals = ["cards_built", "unseen_cards"].map(|name| Field::one(name, cards(map) / 4));
        empty_stacks.chain(counters).chain(totals).collect()
    }
}

/// The number of cards in the game.
pub fn cards(map: &BoardMap) -> u8 {
    52 * map.packs as u8
}
