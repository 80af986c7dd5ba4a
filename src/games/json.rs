//! A position's JSON without the strings of its `Position`. `replay --json` writes one for every move.

use super::text::{Face, word};
use crate::card::Card;

/// Appends to a JSON object. Every value is followed by a comma, which the closing bracket replaces.
pub struct JsonWriter<'a>(pub &'a mut Vec<u8>);

impl JsonWriter<'_> {
    /// Brackets and keys, as they are.
    #[inline(always)]
    pub fn open(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// The same, in place of the last comma.
    #[inline(always)]
    pub fn close(&mut self, text: &str) -> &mut Self {
        self.0.pop();
        self.open(text)
    }

    /// A string of cards, of which the first `face_down` are in lower case.
    #[inline(always)]
    pub fn cards(&mut self, cards: &[Card], face_down: usize) -> &mut Self {
        self.0.push(b'"');
        let (hidden, shown) = cards.split_at(face_down);
        self.0.extend(hidden.iter().flat_map(|&card| word(card, Face::Down)));
        self.0.extend(shown.iter().flat_map(|&card| word(card, Face::Up)));
        if cards.is_empty() { self.open("\",") } else { self.close("\",") }
    }

    /// A string for each cell or reserve.
    #[inline(always)]
    pub fn slots(&mut self, slots: &[Card]) -> &mut Self {
        for &card in slots {
            let [rank, suit] = card.letters();
            match card {
                Card::NONE => self.0.extend_from_slice(b"\"\","),
                _ => self.0.extend_from_slice(&[b'"', rank, suit, b'"', b',']),
            }
        }
        self
    }

    /// Numbers below 100.
    #[inline(always)]
    pub fn counts(&mut self, counts: &[u8]) -> &mut Self {
        for &count in counts {
            self.0.extend((count > 9).then_some(b'0' + count / 10));
            self.0.extend_from_slice(&[b'0' + count % 10, b',']);
        }
        self
    }
}
