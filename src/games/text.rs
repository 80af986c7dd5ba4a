//! The notation that all games share: cards, piles and the parts of a move.

use std::fmt::Write;

use crate::card::{Card, KING, RANKS, SUITS};
use crate::error::ensure;
use crate::{Error, Result};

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

/// Reads the cards of a pile, bottom to top.
pub fn parse_pile(text: &str) -> Result<Vec<(Card, Face)>> {
    text.split_whitespace().map(parse_card).collect()
}

/// Reads at most `limit` cards that must all lie the same way up.
pub fn parse_cards(text: &str, face: Face, limit: usize) -> Result<Vec<Card>> {
    let cards = parse_pile(text)?;
    ensure!(cards.len() <= limit, "holds {} cards, but has room for {limit}", cards.len());
    if let Some(&(card, wrong)) = cards.iter().find(|(_, actual)| *actual != face) {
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
    let mut text = String::new();
    for (card, face) in cards.into_iter().filter(|(card, _)| card.is_some()) {
        let start = text.len();
        write!(text, "{card} ").expect("writing to a string cannot fail");
        if face == Face::Down {
            text[start..].make_ascii_lowercase();
        }
    }
    text.pop();
    text
}

/// Writes cards that all lie the same way up.
pub fn write_cards(cards: &[Card], face: Face) -> String {
    write_pile(cards.iter().map(|&card| (card, face)))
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

/// Checks that `cards` are exactly `copies` full packs.
pub fn check_packs(cards: impl IntoIterator<Item = Card>, copies: usize) -> Result<()> {
    let mut counts = [0; 64];
    cards.into_iter().for_each(|card| counts[card.index()] += 1);
    let wrong: Vec<String> = Card::all()
        .filter(|card| counts[card.index()] != copies)
        .map(|card| format!("{} of {card}", counts[card.index()]))
        .collect();
    ensure!(
        wrong.is_empty(),
        "the game has {copies} of each card, but the position, foundations included, has {}",
        wrong.join(", ")
    );
    Ok(())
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
