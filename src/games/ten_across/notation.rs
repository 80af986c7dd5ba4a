//! Ten Across positions and moves as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::rules::{
    BUILD, CELLS, FOUNDATION_TO_CELL, KING_TO_SPACE, MOST_FACE_DOWN, ONTO_PILE, PILE_TO_CELL, PILES,
};
use super::{Move, Place, Rules, TenAcross};
use crate::card::{ACE, Card, KING, suit_letter};
use crate::error::ensure;
use crate::games::text::{self, Face};
use crate::layout::{Layout, Spot};
use crate::{Action, Error, Notation, Result};

/// A Ten Across position as records write it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a position with the keys t, c and f")]
pub struct Position {
    /// The ten piles, each bottom to top; lower case is face down.
    pub t: Vec<String>,
    /// The two cells.
    pub c: Vec<String>,
    /// The number of cards on the foundations of clubs, diamonds, hearts and spades.
    pub f: Vec<u8>,
}

impl TenAcross {
    /// A pile as text, face-down cards included.
    fn write_pile(&self, pile: usize) -> String {
        text::write_pile(self.pile(pile).into_iter().enumerate().map(|(level, card)| match card {
            Card::UNSEEN => (self.concealed[pile][level], Face::Down),
            _ => (card, Face::Up),
        }))
    }
}

/// Reads a pile: its cards, and how many at the bottom are face down.
fn parse_pile(rules: Rules, pile: &str) -> Result<(Vec<Card>, u8)> {
    if !rules.face_down {
        return Ok((text::parse_cards(pile, Face::Up, 52)?, 0));
    }
    let (cards, faces): (Vec<Card>, Vec<Face>) = text::parse_pile(pile)?.into_iter().unzip();
    let face_down = faces.iter().take_while(|&&face| face == Face::Down).count();
    ensure!(
        faces.last() != Some(&Face::Down) && !faces[face_down..].contains(&Face::Down),
        "lower case means face down, and such a card cannot lie on top or on a face-up card"
    );
    ensure!(
        face_down <= MOST_FACE_DOWN,
        "has {face_down} face-down (lower case) cards; a pile has at most {MOST_FACE_DOWN}"
    );
    Ok((cards, face_down as u8))
}

impl Notation for TenAcross {
    type Position = Position;

    fn position(&self) -> Position {
        Position {
            t: (0..PILES).map(|pile| self.write_pile(pile)).collect(),
            c: (0..CELLS).map(|cell| text::write_cards(&[self.top[PILES + cell]], Face::Up)).collect(),
            f: self.built.to_vec(),
        }
    }

    fn from_position(rules: Rules, position: &Position) -> Result<Self> {
        let built = text::foundation_counts("f", &position.f)?;
        ensure!(
            !rules.whole_runs || built.iter().all(|count| count % KING == 0),
            "`f`: with whole_runs a foundation holds 0 or 13 cards"
        );
        let mut slots = Vec::new();
        for (pile, cards) in text::exactly::<_, PILES>("t", &position.t)?.iter().enumerate() {
            slots.push(parse_pile(rules, cards).map_err(|error| error.at(Place::Pile(pile)))?);
        }
        for (cell, card) in text::exactly::<_, CELLS>("c", &position.c)?.iter().enumerate() {
            slots.push((
                text::parse_cards(card, Face::Up, 1).map_err(|error| error.at(Place::Cell(cell)))?,
                0,
            ));
        }
        let on_foundations =
            (0..4).flat_map(|suit| (ACE..=built[suit]).map(move |rank| Card::new(suit, rank)));
        text::check_packs(slots.iter().flat_map(|(cards, _)| cards).copied().chain(on_foundations), 1)?;

        let mut game = Self::bare(rules, built);
        for (slot, (cards, face_down)) in slots.iter().enumerate() {
            game.lay_out(slot, cards, *face_down);
        }
        Ok(game)
    }

    fn layout(&self) -> Layout {
        let cells = (0..CELLS).map(|cell| Spot::new(Place::Cell(cell), [self.top[PILES + cell]]));
        let foundations = (0..4).map(|suit| Spot::new(Place::Foundation(suit), [self.foundation_top(suit)]));
        Layout {
            shelves: vec![cells.chain(foundations).collect()],
            piles: (0..PILES).map(|pile| Spot::new(Place::Pile(pile), self.pile(pile))).collect(),
            caption: String::new(),
        }
    }

    fn action_name(action: Action) -> String {
        match action {
            ONTO_PILE..KING_TO_SPACE => format!("next card onto {}", Place::Pile(action)),
            KING_TO_SPACE..PILE_TO_CELL => {
                format!("{} to an empty pile", Card::new(action - KING_TO_SPACE, KING))
            }
            PILE_TO_CELL..BUILD => format!("{} to a cell", Place::Pile(action - PILE_TO_CELL)),
            BUILD..FOUNDATION_TO_CELL => format!("build {}", Place::Foundation(action - BUILD)),
            _ => format!("{} to a cell", Place::Foundation(action - FOUNDATION_TO_CELL)),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pile(pile) => write!(f, "t{pile}"),
            Self::Cell(cell) => write!(f, "c{cell}"),
            Self::Foundation(suit) => write!(f, "f:{}", suit_letter(suit)),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            1 => write!(f, "{}>{}", self.from, self.to),
            count => write!(f, "{}:{count}>{}", self.from, self.to),
        }
    }
}

fn parse_place(place: &str) -> Option<Place> {
    (text::numbered(place, "t", PILES).map(Place::Pile))
        .or_else(|| text::numbered(place, "c", CELLS).map(Place::Cell))
        .or_else(|| text::suited(place, "f:").map(Place::Foundation))
}

fn parse_move(tidy: &str) -> Option<Move> {
    let (source, destination) = tidy.split_once('>')?;
    let counted = source.split_once(':').and_then(|(place, count)| Some((place, count.parse().ok()?)));
    let (source, count) = counted.unwrap_or((source, 1));
    Some(Move { from: parse_place(source)?, count, to: parse_place(destination)? })
}

impl FromStr for Move {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        parse_move(&text::tidy_move(written)).ok_or_else(|| {
            Error::invalid("not a move: write one like t3:2>t7, t0>c1 or c1>f:H, with piles t0 to t9 and cells c0 and c1")
        })
    }
}
