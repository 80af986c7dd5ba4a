//! Actions, and sets of them in one machine word.

use std::ops::{BitAnd, BitOr, Not};

use crate::Random;

/// An index into a game's fixed action space.
pub type Action = usize;

/// A set of actions: bit `action` is set for each member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ActionSet(pub u64);

/// Each byte value spread out to eight mask entries.
const SPREAD_BITS: [[i8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        table[index / 8][index % 8] = ((index / 8) >> (index % 8) & 1) as i8;
        index += 1;
    }
    table
};

impl ActionSet {
    /// The set with no action.
    pub const EMPTY: Self = Self(0);

    /// The set of `action` alone if `included`, or else the empty set.
    #[inline]
    pub const fn only_if(action: Action, included: bool) -> Self {
        Self((included as u64) << action)
    }

    /// The actions `first + index` for which `included(index)` holds, with `index` below `count`.
    #[inline(always)]
    pub fn select(first: Action, count: usize, included: impl Fn(usize) -> bool) -> Self {
        let mut bits = 0;
        for index in 0..count {
            bits |= u64::from(included(index)) << index;
        }
        Self(bits << first)
    }

    /// The actions whose entry in `mask` is not zero.
    pub fn from_mask(mask: &[i8]) -> Self {
        Self::select(0, mask.len(), |action| mask[action] != 0)
    }

    /// Whether `action` is a member; any number may be asked about.
    #[inline]
    pub const fn contains(self, action: Action) -> bool {
        action < 64 && self.0 >> action & 1 != 0
    }

    /// Whether the set has no member.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of members.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// The members, lowest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Action> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let action = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            action
        })
    }

    /// A uniformly drawn member, unless the set is empty.
    #[inline]
    pub fn choose(self, random: &mut Random) -> Option<Action> {
        self.iter().nth(random.below(self.len() as u64) as usize)
    }

    /// Writes 1 for each member and 0 for every other action.
    #[inline(always)]
    pub fn write_mask(self, mask: &mut [i8]) {
        for (entries, byte) in mask.chunks_mut(8).zip(self.0.to_le_bytes()) {
            entries.copy_from_slice(&SPREAD_BITS[usize::from(byte)][..entries.len()]);
        }
    }
}

impl BitOr for ActionSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ActionSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for ActionSet {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl FromIterator<Action> for ActionSet {
    fn from_iter<I: IntoIterator<Item = Action>>(actions: I) -> Self {
        Self(actions.into_iter().fold(0, |bits, action| bits | 1 << action))
    }
}
