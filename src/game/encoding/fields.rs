//! What the bytes of an observation mean.

use serde::Serialize;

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

/// The layout of a flat observation: the `position` fields, then a matrix with a row for each byte
/// of the `per_move` fields and a column for each action. The column of an action that is not legal
/// is all zeros, and the first byte of a legal action's never is.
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
    /// The number of bytes of the `position` fields.
    pub const fn position_len(&self) -> usize {
        total_len(self.position)
    }

    /// The number of bytes that describe one move.
    pub const fn move_len(&self) -> usize {
        total_len(self.per_move)
    }

    /// The number of bytes in an observation.
    pub const fn size(&self) -> usize {
        self.position_len() + self.actions * self.move_len()
    }

    /// The highest value of each byte of an observation.
    pub fn highs(&self) -> Vec<u8> {
        [highs_of(self.position, 1), highs_of(self.per_move, self.actions)].concat()
    }
}

/// The highest value of each byte of these fields, when each field is there this many times.
pub(crate) fn highs_of(fields: &[Field], times: usize) -> Vec<u8> {
    fields.iter().flat_map(|field| std::iter::repeat_n(field.max, field.len * times)).collect()
}
