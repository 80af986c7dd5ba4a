//! A move as a person is told it.

use crate::card::Card;

/// What a move does on the table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MoveDescription {
    /// The move in words, such as "7♠ from reserve 3 to the spades' ace foundation".
    pub words: String,
    /// What it touches, unless it is something like a deal.
    pub carries: Option<Carried>,
}

/// The top cards of one spot, on their way to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    /// The lowest of the cards.
    pub card: Card,
    /// How many there are.
    pub count: usize,
    /// The [name](crate::layout::Spot::name) of the spot that they leave.
    pub from: String,
    /// The name of the spot that they reach.
    pub to: String,
}

impl MoveDescription {
    /// A move that carries no card from spot to spot.
    pub fn in_words(words: impl ToString) -> Self {
        Self { words: words.to_string(), carries: None }
    }

    /// A move that carries cards between two spots, which a person calls `from` and `to`.
    pub fn carrying(carried: Carried, from: &str, to: &str) -> Self {
        let load = match carried.count - 1 {
            0 => String::new(),
            1 => " and the card on it".to_owned(),
            more => format!(" and the {more} cards on it"),
        };
        Self { words: format!("{}{load} from {from} to {to}", carried.card.face()), carries: Some(carried) }
    }
}
