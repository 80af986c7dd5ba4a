//! The notation that all games share: cards, piles and the parts of a move.

use std::fmt::{self, Write};

use crate::card::{Card, KING, RANKS, SUITS, suit_letter};
use crate::error::ensure;
use crate::{Error, Random, Result};

/// Stands for a card that the player has not seen. It is read as [`Card::UNSEEN`], face down.
const UNSEEN: &str = "??";
/// No place holds more than two packs.
const MOST_CARDS: u8 = 104;

/// Which way up a card lies: upper case in text for face up, lower case for face down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Face {
    Up,
    Down,
}

fn parse_card(text: &str) -> Result<(Card, Face)> {
    let upper = text.to_ascii_uppercase();
    let card = match upper.replace("10", "T").as_bytes() {
        &[rank, suit] => RANKS.find(char::from(rank)).zip(SUITS.find(char::from(suit))),
        _ => None,
    };
    let (rank, suit) = card.ok_or_else(|| {
        Error::Invalid(format!("`{text}` is not a card: write a rank of {RANKS}, then a suit of {SUITS}"))
    })?;
    let card = Card::new(suit, rank as u8 + 1);
    if text == upper {
        return Ok((card, Face::Up));
    }
    let lower = text.to_ascii_lowercase();
    ensure!(text == lower, "`{text}` mixes letter case: `{upper}` is face up and `{lower}` is face down");
    Ok((card, Face::Down))
}

/// How many unseen cards a word is: one for `??`, and 72 for `??*72`.
fn count_unseen(word: &str) -> Result<u8> {
    let count =
        if word == UNSEEN { Some(1) } else { word.strip_prefix("??*").and_then(|count| count.parse().ok()) };
    count.filter(|&count| count <= MOST_CARDS).ok_or_else(|| {
        Error::Invalid(format!("`{word}` is not a card: write `??` for each unseen one, or `??*4` for four"))
    })
}

/// Reads the cards of a pile, bottom to top.
pub fn parse_pile(text: &str) -> Result<Vec<(Card, Face)>> {
    let mut cards = Vec::new();
    for word in text.split_whitespace() {
        if word.starts_with('?') {
            cards.extend(std::iter::repeat_n((Card::UNSEEN, Face::Down), count_unseen(word)?.into()));
        } else {
            cards.push(parse_card(word)?);
        }
        ensure!(cards.len() <= MOST_CARDS.into(), "holds more cards than two packs have");
    }
    Ok(cards)
}

/// The error for a `??` that lies face up.
pub fn unseen_face_up() -> Error {
    Error::invalid("`??` is a card not yet seen, but this one lies face up: write which card it is")
}

/// Reads at most `limit` cards that must all lie the same way up.
pub fn parse_cards(text: &str, face: Face, limit: usize) -> Result<Vec<Card>> {
    let cards = parse_pile(text)?;
    ensure!(cards.len() <= limit, "holds {} cards, but has room for {limit}", cards.len());
    if let Some(&(card, wrong)) = cards.iter().find(|(_, actual)| *actual != face) {
        if card == Card::UNSEEN {
            return Err(unseen_face_up());
        }
        let (written, wanted) = (write_pile([(card, wrong)]), write_pile([(card, face)]));
        let rule = match face {
            Face::Up => "lower case means face down, and these cards are face up",
            Face::Down => "upper case means face up, and these cards are face down",
        };
        return Err(Error::Invalid(format!("write `{wanted}` for `{written}`: {rule}")));
    }
    Ok(cards.into_iter().map(|(card, _)| card).collect())
}

/// Reads a cell or a reserve.
pub fn parse_slot(text: &str) -> Result<Card> {
    Ok(parse_cards(text, Face::Up, 1)?.pop().unwrap_or(Card::NONE))
}

/// Writes the cards of a pile, bottom to top, leaving out [`Card::NONE`].
pub fn write_pile(cards: impl IntoIterator<Item = (Card, Face)>) -> String {
    let words =
        cards.into_iter().filter(|(card, _)| card.is_some()).flat_map(|(card, face)| word(card, face));
    let mut text: String = words.map(char::from).collect();
    text.pop();
    text
}

/// A card's two letters and a space.
#[inline]
pub fn word(card: Card, face: Face) -> [u8; 3] {
    // Digits have the bit of lower case already.
    let case = if face == Face::Up { 0 } else { b'a' ^ b'A' };
    let [rank, suit] = card.letters();
    [rank | case, suit | case, b' ']
}

/// Writes cards that all lie the same way up.
pub fn write_cards(cards: &[Card], face: Face) -> String {
    write_pile(cards.iter().map(|&card| (card, face)))
}

/// Writes a place's name, such as `t3`. Formatting the number would take far longer.
#[inline]
pub fn write_numbered(f: &mut fmt::Formatter<'_>, prefix: char, number: usize) -> fmt::Result {
    f.write_char(prefix)?;
    if number < 10 { f.write_char(char::from(b'0' + number as u8)) } else { write!(f, "{number}") }
}

/// Writes a foundation's name, such as `fa:S`.
#[inline]
pub fn write_suited(f: &mut fmt::Formatter<'_>, prefix: &str, suit: usize) -> fmt::Result {
    f.write_str(prefix)?;
    f.write_char(suit_letter(suit))
}

/// Checks that a position's key has `N` entries.
pub fn exactly<'a, T, const N: usize>(key: &str, entries: &'a [T]) -> Result<&'a [T; N]> {
    let wrong_count = |_| Error::Invalid(format!("`{key}` needs {N} entries, but has {}", entries.len()));
    entries.try_into().map_err(wrong_count)
}

/// Checks the card counts of four foundations.
pub fn foundation_counts(key: &str, counts: &[u8]) -> Result<[u8; 4]> {
    ensure!(counts.iter().all(|&count| count <= KING), "`{key}`: a foundation holds at most 13 cards");
    exactly(key, counts).copied()
}

/// Checks that `cards` are exactly `copies` full packs, and returns those that the unseen ones must be.
pub fn check_packs(cards: impl IntoIterator<Item = Card>, copies: usize) -> Result<Vec<Card>> {
    let mut counts = [0; 64];
    cards.into_iter().for_each(|card| counts[card.index()] += 1);
    let unseen = counts[Card::UNSEEN.index()];
    let wrong: Vec<String> = Card::all()
        .filter(|card| counts[card.index()] > copies || (counts[card.index()] < copies && unseen == 0))
        .map(|card| format!("{} of {card}", counts[card.index()]))
        .collect();
    ensure!(
        wrong.is_empty(),
        "the game has {copies} of each card, but the position, foundations included, has {}",
        wrong.join(", ")
    );
    let missing: Vec<Card> =
        Card::all().flat_map(|card| std::iter::repeat_n(card, copies - counts[card.index()])).collect();
    ensure!(
        missing.len() == unseen,
        "the position has {unseen} `??`, but {} cards are neither named nor on a foundation; each `??` is \
         one card, and `??*4` is four",
        missing.len()
    );
    Ok(missing)
}

/// A position as it was read, which may have [`Card::UNSEEN`] among its hidden cards.
pub struct Typed<G> {
    pub game: G,
    /// The cards that those must be, from [`check_packs`].
    pub missing: Vec<Card>,
}

impl<G: Copy> Typed<G> {
    /// The game, if every card of it is named.
    pub fn whole(self) -> Result<G> {
        ensure!(
            self.missing.is_empty(),
            "has {} `??`, which only `hint` takes: solving, playing, replaying and training turn those \
             cards up, so they need every card named",
            self.missing.len()
        );
        Ok(self.game)
    }

    /// The game with some orders of the missing cards in place of the unseen ones among its `hidden` cards.
    pub fn completions(mut self, hidden: impl Fn(&mut G) -> &mut [Card]) -> Vec<G> {
        const SHUFFLES: usize = 3;
        /// No card has three copies, so with this many rotations of a shuffle no place keeps its card.
        const ROTATIONS: usize = 3;
        if self.missing.is_empty() {
            return vec![self.game];
        }
        let mut random = Random::new(0);
        let complete = |index: usize| {
            match index % ROTATIONS {
                0 => random.shuffle(&mut self.missing),
                _ => self.missing.rotate_left(1),
            }
            let mut game = self.game;
            let places = hidden(&mut game).iter_mut().filter(|place| **place == Card::UNSEEN);
            places.zip(&self.missing).for_each(|(place, &card)| *place = card);
            game
        };
        (0..SHUFFLES * ROTATIONS).map(complete).collect()
    }
}

/// A move's text in lower case and without spaces.
pub fn tidy_move(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_whitespace()).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The number in a tidy place name such as `t3`, if it has this prefix and is below `count`.
pub fn numbered(place: &str, prefix: &str, count: usize) -> Option<usize> {
    place.strip_prefix(prefix)?.parse().ok().filter(|&number| number < count)
}

/// The suit in a tidy place name such as `fa:s`, if it has this prefix.
pub fn suited(place: &str, prefix: &str) -> Option<usize> {
    match place.strip_prefix(prefix)?.as_bytes() {
        [letter] => SUITS.find(char::from(letter.to_ascii_uppercase())),
        _ => None,
    }
}
