//! Tournament positions and moves as text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::rules::{
    BUILD, BUILD_ON_KING, DEAL, DEAL_SIZE, PACKET, PILE_ROOM, PILE_TO_RESERVE, PILES, REDEALS, RESERVES,
    STOCK_ROOM, TRANSFER_TO_ACE, TRANSFER_TO_KING,
};
use super::{Move, Place, Rules, Tournament};
use crate::card::{Card, KING, suit_name};
use crate::description::{Carried, MoveDescription};
use crate::error::ensure;
use crate::games::json::JsonWriter;
use crate::games::text::{self, Face, Typed};
use crate::layout::{Layout, Spot};
use crate::{Action, Error, Notation, Result};

/// A Tournament position as records write it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a position with the keys t, r, fa, fk, stock and redeals_left")]
pub struct Position {
    /// The six piles, each bottom to top.
    pub t: Vec<String>,
    /// The eight reserves.
    pub r: Vec<String>,
    /// The number of cards on the aces' foundations of clubs, diamonds, hearts and spades.
    pub fa: Vec<u8>,
    /// The same for the kings' foundations.
    pub fk: Vec<u8>,
    /// The stock in lower case, next card first.
    pub stock: String,
    /// 2, 1 or 0.
    pub redeals_left: u8,
}

impl Tournament {
    fn on_aces(&self, suit: usize) -> impl Iterator<Item = Card> {
        (1..=self.up[suit]).map(move |rank| Card::new(suit, rank))
    }

    fn on_kings(&self, suit: usize) -> impl Iterator<Item = Card> {
        (0..self.down[suit]).map(move |below| Card::new(suit, KING - below))
    }

    fn parse_pile(&self, pile: usize, written: &str) -> Result<Vec<Card>> {
        let cards = text::parse_cards(written, Face::Up, PILE_ROOM)?;
        ensure!(
            !cards.is_empty() || self.stock_size == 0,
            "is empty although the stock is not; an emptied pile is refilled at once"
        );
        let packets = self.actual_stock().chunks(DEAL_SIZE).filter_map(|deal| deal.chunks(PACKET).nth(pile));
        let tallest = cards.len() + packets.map(<[Card]>::len).sum::<usize>();
        ensure!(
            tallest <= PILE_ROOM,
            "would grow to {tallest} cards as the stock is dealt, but has room for {PILE_ROOM}"
        );
        Ok(cards)
    }

    fn read(rules: Rules, position: &Position) -> Result<Typed<Self>> {
        ensure!(
            position.redeals_left <= REDEALS,
            "`redeals_left` is {}, but must be 0, 1 or 2",
            position.redeals_left
        );
        let up = text::foundation_counts("fa", &position.fa)?;
        let down = text::foundation_counts("fk", &position.fk)?;
        let mut game = Self::bare(rules, up, down, position.redeals_left);
        game.set_stock(
            &text::parse_cards(&position.stock, Face::Down, STOCK_ROOM).map_err(|error| error.at("stock"))?,
        );
        for (pile, cards) in text::exactly::<_, PILES>("t", &position.t)?.iter().enumerate() {
            game.add(pile, &game.parse_pile(pile, cards).map_err(|error| error.at(Place::Pile(pile)))?);
        }
        for (reserve, card) in text::exactly::<_, RESERVES>("r", &position.r)?.iter().enumerate() {
            game.expose(
                PILES + reserve,
                text::parse_slot(card).map_err(|error| error.at(Place::Reserve(reserve)))?,
            );
        }
        let loose = [game.piles.as_flattened(), game.actual_stock(), game.reserves()].concat();
        let built = (0..4).flat_map(|suit| game.on_aces(suit).chain(game.on_kings(suit)));
        let missing = text::check_packs(loose.into_iter().chain(built), 2)?;
        Ok(Typed { game, missing })
    }
}

impl Notation for Tournament {
    type Position = Position;

    fn position(&self) -> Position {
        Position {
            t: (0..PILES).map(|pile| text::write_cards(self.pile(pile), Face::Up)).collect(),
            r: self.reserves().iter().map(|&card| text::write_cards(&[card], Face::Up)).collect(),
            fa: self.up.to_vec(),
            fk: self.down.to_vec(),
            stock: text::write_cards(self.actual_stock(), Face::Down),
            redeals_left: self.redeals_left,
        }
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        let mut json = JsonWriter(out);
        json.open(r#"{"t":["#);
        for pile in 0..PILES {
            json.cards(self.pile(pile), 0);
        }
        json.close(r#"],"r":["#).slots(self.reserves());
        json.close(r#"],"fa":["#).counts(&self.up).close(r#"],"fk":["#).counts(&self.down);
        json.close(r#"],"stock":"#).cards(self.actual_stock(), self.stock_size.into());
        json.open(r#""redeals_left":"#).counts(&[self.redeals_left]).close("}");
    }

    fn from_position(rules: Rules, position: &Position) -> Result<Self> {
        Self::read(rules, position)?.whole()
    }

    fn completions(rules: Rules, position: &Position) -> Result<Vec<Self>> {
        Ok(Self::read(rules, position)?.completions(|game| &mut game.stock))
    }

    fn layout(&self) -> Layout {
        let aces = (0..4).map(|suit| Spot::new(Place::Aces(suit), self.on_aces(suit).last()));
        let kings = (0..4).map(|suit| Spot::new(Place::Kings(suit), self.on_kings(suit).last()));
        let reserves = self
            .reserves()
            .iter()
            .enumerate()
            .map(|(reserve, &card)| Spot::new(Place::Reserve(reserve), [card]));
        Layout {
            shelves: vec![aces.chain(kings).collect(), reserves.collect()],
            piles: (0..PILES).map(|pile| Spot::new(Place::Pile(pile), self.piles[pile])).collect(),
            caption: format!("stock: {} cards, redeals left: {}", self.stock_size, self.redeals_left),
        }
    }

    fn describe(&self, played: Move) -> MoveDescription {
        let (from, to) = match played {
            Move::Card(from, to) => (from, to),
            Move::Redeal if self.rules.gather => {
                return MoveDescription::in_words("gather the piles and deal them again");
            }
            Move::Deal | Move::Redeal => {
                return MoveDescription::in_words("deal from the stock to the piles");
            }
        };
        let card = match from {
            Place::Pile(pile) => self.top_cards()[pile],
            Place::Reserve(reserve) => self.reserves()[reserve],
            Place::Aces(suit) => self.on_aces(suit).last().unwrap_or_default(),
            Place::Kings(suit) => self.on_kings(suit).last().unwrap_or_default(),
        };
        let carried = Carried { card, count: 1, from: from.to_string(), to: to.to_string() };
        MoveDescription::carrying(carried, &from.in_words(), &to.in_words())
    }

    fn instructions(rules: Rules) -> Vec<&'static str> {
        super::instructions::paragraphs(rules)
    }

    fn action_name(action: Action) -> String {
        let transfer = |from: Place, to: Place| format!("transfer {from} to {to}");
        match action {
            BUILD..PILE_TO_RESERVE => format!("build {}", Place::source(action)),
            PILE_TO_RESERVE..DEAL => format!("{} to a reserve", Place::Pile(action - PILE_TO_RESERVE)),
            DEAL => "deal or redeal".to_owned(),
            BUILD_ON_KING..TRANSFER_TO_KING => {
                format!("build {} on the king's side", Place::source(action - BUILD_ON_KING))
            }
            TRANSFER_TO_KING..TRANSFER_TO_ACE => {
                transfer(Place::Aces(action - TRANSFER_TO_KING), Place::Kings(action - TRANSFER_TO_KING))
            }
            _ => transfer(Place::Kings(action - TRANSFER_TO_ACE), Place::Aces(action - TRANSFER_TO_ACE)),
        }
    }
}

impl Place {
    fn in_words(self) -> String {
        match self {
            Self::Pile(pile) => format!("pile {pile}"),
            Self::Reserve(reserve) => format!("reserve {reserve}"),
            Self::Aces(suit) => format!("the {}' ace foundation", suit_name(suit)),
            Self::Kings(suit) => format!("the {}' king foundation", suit_name(suit)),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pile(pile) => text::write_numbered(f, 't', pile),
            Self::Reserve(reserve) => text::write_numbered(f, 'r', reserve),
            Self::Aces(suit) => text::write_suited(f, "fa:", suit),
            Self::Kings(suit) => text::write_suited(f, "fk:", suit),
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Card(from, to) => {
                from.fmt(f)?;
                f.write_str(">")?;
                to.fmt(f)
            }
            Self::Deal => f.write_str("deal"),
            Self::Redeal => f.write_str("redeal"),
        }
    }
}

fn parse_place(place: &str) -> Option<Place> {
    (text::numbered(place, "t", PILES).map(Place::Pile))
        .or_else(|| text::numbered(place, "r", RESERVES).map(Place::Reserve))
        .or_else(|| text::suited(place, "fa:").map(Place::Aces))
        .or_else(|| text::suited(place, "fk:").map(Place::Kings))
}

impl FromStr for Move {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parsed = match text::tidy_move(written).as_str() {
            "deal" => Some(Self::Deal),
            "redeal" => Some(Self::Redeal),
            tidy => tidy
                .split_once('>')
                .and_then(|(from, to)| Some(Self::Card(parse_place(from)?, parse_place(to)?))),
        };
        parsed.ok_or_else(|| {
            Error::invalid("not a move: write deal, redeal or one like t2>r0, r4>fa:D or fa:S>fk:S, with piles t0 to t5 and reserves r0 to r7")
        })
    }
}
