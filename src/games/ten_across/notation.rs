//! Ten Across positions and moves as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::rules::{
    BUILD, CELLS, FOUNDATION_TO_CELL, KING_TO_SPACE, MOST_FACE_DOWN, ONTO_PILE, PILE_TO_CELL, PILES,
};
use super::{Move, Pile, Place, Rules, TenAcross};
use crate::card::{ACE, Card, KING, suit_name};
use crate::description::{Carried, MoveDescription};
use crate::error::ensure;
use crate::games::json::JsonWriter;
use crate::games::text::{self, Face, Typed};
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
    /// A pile's cards, bottom to top, with the face-down ones as they really are.
    #[inline]
    pub(super) fn actual_pile(&self, pile: usize) -> Pile {
        let (mut cards, face_down) = (self.pile(pile), usize::from(self.face_down[pile]));
        cards[..face_down].copy_from_slice(&self.concealed[pile][..face_down]);
        cards
    }

    fn write_pile(&self, pile: usize) -> String {
        let faces =
            std::iter::repeat_n(Face::Down, self.face_down[pile].into()).chain(std::iter::repeat(Face::Up));
        text::write_pile(self.actual_pile(pile).into_iter().zip(faces))
    }

    fn read(rules: Rules, position: &Position) -> Result<Typed<Self>> {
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
        let missing =
            text::check_packs(slots.iter().flat_map(|(cards, _)| cards).copied().chain(on_foundations), 1)?;

        let mut game = Self::bare(rules, built);
        for (slot, (cards, face_down)) in slots.iter().enumerate() {
            game.lay_out(slot, cards, *face_down);
        }
        Ok(Typed { game, missing })
    }
}

/// Reads a pile: its cards, and how many at the bottom are face down.
fn parse_pile(rules: Rules, pile: &str) -> Result<(Vec<Card>, u8)> {
    if !rules.face_down {
        return Ok((text::parse_cards(pile, Face::Up, 52)?, 0));
    }
    let (cards, faces): (Vec<Card>, Vec<Face>) = text::parse_pile(pile)?.into_iter().unzip();
    let face_down = faces.iter().take_while(|&&face| face == Face::Down).count();
    if cards.last() == Some(&Card::UNSEEN) || cards[face_down..].contains(&Card::UNSEEN) {
        return Err(text::unseen_face_up());
    }
    ensure!(
        faces.last() != Some(&Face::Down) && !faces[face_down..].contains(&Face::Down),
        "lower case means face down, and such a card cannot lie on top or on a face-up card"
    );
    ensure!(
        face_down <= MOST_FACE_DOWN,
        "has {face_down} face-down (lower case or `??`) cards; a pile has at most {MOST_FACE_DOWN}"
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

    fn write_json(&self, out: &mut Vec<u8>) {
        let mut json = JsonWriter(out);
        json.open(r#"{"t":["#);
        for pile in 0..PILES {
            json.cards(&self.actual_pile(pile), self.face_down[pile].into());
        }
        json.close(r#"],"c":["#).slots(self.cells()).close(r#"],"f":["#).counts(&self.built).close("]}");
    }

    fn from_position(rules: Rules, position: &Position) -> Result<Self> {
        Self::read(rules, position)?.whole()
    }

    fn completions(rules: Rules, position: &Position) -> Result<Vec<Self>> {
        Ok(Self::read(rules, position)?.completions(|game| game.concealed.as_flattened_mut()))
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

    fn describe(&self, Move { from, count, to }: Move) -> MoveDescription {
        let card = match from {
            Place::Pile(pile) => self.face_up_cards(pile).take(count.into()).last().unwrap_or_default(),
            Place::Cell(cell) => self.cells()[cell],
            Place::Foundation(suit) => self.foundation_top(suit),
        };
        let destination = match to {
            Place::Pile(pile) if self.height[pile] == 0 => format!("the empty {}", to.in_words()),
            Place::Pile(pile) => format!("{} on {}", self.top[pile].face(), to.in_words()),
            _ => to.in_words(),
        };
        let carried = Carried { card, count: count.into(), from: from.to_string(), to: to.to_string() };
        MoveDescription::carrying(carried, &from.in_words(), &destination)
    }

    fn instructions(rules: Rules) -> Vec<&'static str> {
        super::instructions::paragraphs(rules)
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

impl Place {
    fn in_words(self) -> String {
        match self {
            Self::Pile(pile) => format!("pile {pile}"),
            Self::Cell(cell) => format!("cell {cell}"),
            Self::Foundation(suit) => format!("the {}' foundation", suit_name(suit)),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pile(pile) => text::write_numbered(f, 't', pile),
            Self::Cell(cell) => text::write_numbered(f, 'c', cell),
            Self::Foundation(suit) => text::write_suited(f, "f:", suit),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.from.fmt(f)?;
        if self.count != 1 {
            text::write_numbered(f, ':', self.count.into())?;
        }
        f.write_str(">")?;
        self.to.fmt(f)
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
