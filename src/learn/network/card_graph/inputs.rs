//! A batch as the card graph reads it, for the same network in another framework.

use super::facts::Structure;
use super::listed_map;
use super::reader::{Nodes, Reading};
use crate::Result;
use crate::card::Card;
use crate::learn::network::{Batch, RowLists};

/// All that a [`CardGraph`](super::CardGraph) takes from a batch, as plain indices.
///
/// A *node* is a card that the player sees in a stack. The nodes go position after position and stack
/// after stack, each from its bottom.
#[derive(Clone, Debug)]
pub struct CardGraphInputs {
    /// By node: its card.
    pub cards: Vec<Card>,
    /// By node: whether it is the lowest seen card of its stack.
    pub is_bottom: Vec<bool>,
    /// Where each position's nodes start, and then where the last one's end.
    pub node_bounds: Vec<u32>,
    /// For each node, its rows of `card_table`.
    pub card_rows: RowLists,
    /// For each position, its rows of `position_table`.
    pub position_rows: RowLists,
    /// Three lists of nodes for each legal move: the moved card, the one under it, and the one that it goes onto.
    pub move_cards: RowLists,
    /// For each legal move, its row of `kind_table`.
    pub move_kinds: Vec<u32>,
}

impl CardGraphInputs {
    /// Reads a batch; an error unless its encoding is the `board` of a listed game.
    pub fn of(batch: &Batch) -> Result<Self> {
        let structure = Structure::new(listed_map(batch.spec())?, batch.spec());
        let Reading { nodes, card_facts, position_facts, move_cards, move_kinds } =
            Reading::of(&structure, batch);
        let Nodes { cards, is_bottom, bounds: node_bounds } = nodes;
        let card_rows = structure.card_layout.lookups(&card_facts);
        let position_rows = structure.position_layout.lookups(&position_facts);
        Ok(Self { cards, is_bottom, node_bounds, card_rows, position_rows, move_cards, move_kinds })
    }
}
