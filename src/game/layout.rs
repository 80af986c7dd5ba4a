//! What a player sees on the table, in a form that any display can draw.

use std::fmt;

use serde::Serialize;

use crate::card::Card;

/// A place on the table, with the name that moves give it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Spot {
    /// The name, such as `t3` or `fa:S`.
    pub name: String,
    /// The cards on show, bottom to top; a face-down one is [`Card::UNSEEN`].
    pub cards: Vec<Card>,
}

impl Spot {
    /// A spot that shows those of `cards` that are not [`Card::NONE`].
    pub fn new(name: impl fmt::Display, cards: impl IntoIterator<Item = Card>) -> Self {
        let cards = cards.into_iter().filter(|card| card.is_some()).collect();
        Self { name: name.to_string(), cards }
    }
}

/// The visible table. Its `Display` is the board as plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Layout {
    /// Rows of places that show one card each: foundations, cells and reserves.
    pub shelves: Vec<Vec<Spot>>,
    /// The tableau piles, left to right.
    pub piles: Vec<Spot>,
    /// What else the player knows, such as the size of the stock; may be empty.
    pub caption: String,
}

impl Layout {
    /// Every spot: those of the shelves, then the piles.
    pub fn spots(&self) -> impl Iterator<Item = &Spot> {
        self.shelves.iter().flatten().chain(&self.piles)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for shelf in &self.shelves {
            write_columns(f, shelf)?;
            writeln!(f)?;
        }
        write_columns(f, &self.piles)?;
        if !self.caption.is_empty() {
            writeln!(f, "\n{}", self.caption)?;
        }
        Ok(())
    }
}

fn write_columns(f: &mut fmt::Formatter<'_>, spots: &[Spot]) -> fmt::Result {
    let mut write_row = |cell: &dyn Fn(&Spot) -> String| {
        let row: String = spots.iter().map(|spot| format!("{:<6}", cell(spot))).collect();
        writeln!(f, "{}", row.trim_end())
    };
    write_row(&|spot| spot.name.clone())?;
    write_row(&|spot| spot.cards.first().unwrap_or(&Card::NONE).to_string())?;
    let tallest = spots.iter().map(|spot| spot.cards.len()).max().unwrap_or(0);
    (1..tallest)
        .try_for_each(|row| write_row(&|spot| spot.cards.get(row).map(Card::to_string).unwrap_or_default()))
}
