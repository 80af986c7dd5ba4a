//! What the bytes of an observation mean.

use serde::{Deserialize, Serialize};

use crate::card::Card;

/// The two ways to turn a position into bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Where every seen card is: small and lossless.
    Board,
    /// Each legal move described relative to the position: what networks learn from.
    #[default]
    Features,
}

/// Consecutive bytes of an observation that share a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Field {
    /// What the bytes hold.
    pub name: &'static str,
    /// How many bytes there are.
    pub len: usize,
    /// The highest value of each; the lowest is 0.
    pub max: u8,
    /// Whether the order of the bytes is of no consequence, so that they can share weights.
    pub unordered: bool,
}

impl Field {
    /// A field of one byte.
    pub const fn one(name: &'static str, max: u8) -> Self {
        Self::list(name, 1, max)
    }

    /// A field of `len` bytes, each with a role of its own.
    pub const fn list(name: &'static str, len: usize, max: u8) -> Self {
        Self { name, len, max, unordered: false }
    }

    /// A field of `len` interchangeable bytes.
    pub const fn bag(name: &'static str, len: usize, max: u8) -> Self {
        Self { name, len, max, unordered: true }
    }
}

/// The number of bytes that `fields` take.
pub const fn total_len(fields: &[Field]) -> usize {
    match fields {
        [] => 0,
        [first, rest @ ..] => first.len + total_len(rest),
    }
}

/// The layout of a flat observation: the `position` fields, then the `per_move` fields once for
/// each action. The row of an action that is not legal is all zeros, and the first byte of a legal
/// action's row never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ObservationSpec {
    /// The game and the encoding, such as `tournament/features`.
    pub name: &'static str,
    /// Changes whenever a byte or an action changes its meaning.
    pub version: u32,
    /// The fields that describe the whole position.
    pub position: &'static [Field],
    /// The fields that describe one move; none in `board`.
    pub per_move: &'static [Field],
    /// The size of the action space.
    pub actions: usize,
}

impl ObservationSpec {
    /// The number of bytes before the first move's row.
    pub const fn position_len(&self) -> usize {
        total_len(self.position)
    }

    /// The number of bytes in one move's row.
    pub const fn move_len(&self) -> usize {
        total_len(self.per_move)
    }

    /// The number of bytes in an observation.
    pub const fn size(&self) -> usize {
        self.position_len() + self.actions * self.move_len()
    }

    /// The highest value of each byte of an observation.
    pub fn highs(&self) -> Vec<u8> {
        let rows = std::iter::repeat_n(self.per_move, self.actions).flatten();
        let fields = self.position.iter().chain(rows);
        fields.flat_map(|field| std::iter::repeat_n(field.max, field.len)).collect()
    }
}

/// Writes fields one after another.
pub(crate) struct FieldWriter<'a>(pub &'a mut [u8]);

impl FieldWriter<'_> {
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, values: [u8; N]) -> &mut Self {
        let (field, rest) = std::mem::take(&mut self.0).split_at_mut(N);
        field.copy_from_slice(&values);
        self.0 = rest;
        self
    }

    #[inline(always)]
    pub fn put_cards(&mut self, cards: &[Card]) -> &mut Self {
        let (field, rest) = std::mem::take(&mut self.0).split_at_mut(cards.len());
        field.iter_mut().zip(cards).for_each(|(byte, card)| *byte = card.code());
        self.0 = rest;
        self
    }
}
