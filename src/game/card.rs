//! Cards, and sets of cards in one machine word.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};

/// Rank letters, ace first.
pub const RANKS: &str = "A23456789TJQK";
/// Suit letters, in the order of their numbers.
pub const SUITS: &str = "CDHS";
/// The rank of an ace.
pub const ACE: u8 = 1;
/// The rank of a king.
pub const KING: u8 = 13;

/// A card, an empty place or a card that the player cannot see.
///
/// Its [code](Card::code) is `13 * suit + rank`: 1 for the ace of clubs to 52 for the king of spades.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::NoUninit)]
#[repr(transparent)]
pub struct Card(u8);

/// Suit and rank by code; a lookup is quicker than a division.
const SUIT_AND_RANK: [(u8, u8); 64] = {
    let mut table = [(0, 0); 64];
    let mut index = 0;
    while index < 52 {
        table[index as usize + 1] = (index / 13, index % 13 + 1);
        index += 1;
    }
    table
};

/// By code: that of [`Card::lower`].
const LOWER: [u8; 64] = {
    let (mut table, mut code) = ([0; 64], 0);
    while code < 64 {
        table[code] = if SUIT_AND_RANK[code].1 > ACE { code as u8 - 1 } else { 0 };
        code += 1;
    }
    table
};

/// The two letters of each code.
const LETTERS: [[u8; 2]; 64] = {
    let mut table = [*b"##"; 64];
    table[0] = *b"--";
    let mut index = 0;
    while index < 52 {
        table[index + 1] = [RANKS.as_bytes()[index % 13], SUITS.as_bytes()[index / 13]];
        index += 1;
    }
    table
};

impl Card {
    /// No card.
    pub const NONE: Self = Self(0);
    /// Stands for a card that the player has not seen.
    pub const UNSEEN: Self = Self(53);

    /// The card of `suit` (0 to 3) and `rank` (1 to 13).
    #[inline]
    pub const fn new(suit: usize, rank: u8) -> Self {
        debug_assert!(suit < 4 && rank >= ACE && rank <= KING);
        Self(13 * suit as u8 + rank)
    }

    /// The card with this code.
    #[inline]
    pub(crate) const fn from_code(code: u8) -> Self {
        Self(code)
    }

    /// The 52 cards in the order of their codes.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (1..=52).map(Self)
    }

    /// The number that stands for this card in observations.
    #[inline]
    pub const fn code(self) -> u8 {
        self.0
    }

    /// The code as an index into a table of 64 entries, which needs no bounds check.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % 64
    }

    /// 0 to 3 for clubs, diamonds, hearts and spades.
    #[inline]
    pub const fn suit(self) -> usize {
        SUIT_AND_RANK[self.index()].0 as usize % 4
    }

    /// 1 for an ace to 13 for a king; 0 for [`Card::NONE`] and [`Card::UNSEEN`].
    #[inline]
    pub const fn rank(self) -> u8 {
        SUIT_AND_RANK[self.index()].1
    }

    /// Whether this is anything but [`Card::NONE`].
    #[inline]
    pub const fn is_some(self) -> bool {
        self.0 != 0
    }

    /// Whether this is a diamond or a heart.
    pub const fn is_red(self) -> bool {
        matches!(self.suit(), 1 | 2)
    }

    /// The card as records write it, in ASCII.
    #[inline]
    pub(crate) const fn letters(self) -> [u8; 2] {
        LETTERS[self.index()]
    }

    /// The card as it is printed on its face, such as `10♥`.
    pub fn face(self) -> String {
        match self {
            Self::NONE | Self::UNSEEN => self.to_string(),
            _ => self.to_string()[..1].replace('T', "10") + ["♣", "♦", "♥", "♠"][self.suit()],
        }
    }

    /// The next lower card of the suit, or [`Card::NONE`].
    #[inline]
    pub const fn lower(self) -> Self {
        Self(LOWER[self.index()])
    }

    /// The next higher card of the suit, or [`Card::NONE`].
    #[inline]
    pub const fn higher(self) -> Self {
        if self.rank().wrapping_sub(1) < KING - 1 { Self(self.0 + 1) } else { Self::NONE }
    }
}

/// The letter of a suit.
pub fn suit_letter(suit: usize) -> char {
    char::from(SUITS.as_bytes()[suit])
}

/// The name of a suit, such as `clubs`.
pub fn suit_name(suit: usize) -> &'static str {
    ["clubs", "diamonds", "hearts", "spades"][suit]
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.letters()).map_err(|_| fmt::Error)?)
    }
}

impl serde::Serialize for Card {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A set of cards: bit `code` is set for each member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CardSet(pub u64);

impl CardSet {
    /// The set of one card; empty for [`Card::NONE`].
    #[inline]
    pub const fn of(card: Card) -> Self {
        Self((1 << card.index()) & !1)
    }

    /// All 13 cards of a suit.
    #[inline]
    pub const fn suit(suit: usize) -> Self {
        Self(0x1fff << (13 * suit + 1))
    }

    /// The four cards of a rank.
    #[inline]
    pub const fn rank(rank: u8) -> Self {
        Self((1 | 1 << 13 | 1 << 26 | 1 << 39) << rank)
    }

    /// Whether `card` is a member.
    #[inline]
    pub const fn contains(self, card: Card) -> bool {
        self.0 >> card.index() & 1 != 0
    }

    /// Whether the set has no member.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The number of members.
    #[inline]
    pub const fn len(self) -> u8 {
        self.0.count_ones() as u8
    }

    /// The members, lowest code first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Card> {
        crate::ActionSet(self.0).iter().map(|code| Card(code as u8))
    }

    /// The next higher card of each member that is not a king.
    #[inline]
    pub const fn higher(self) -> Self {
        Self((self.0 & !Self::rank(KING).0) << 1)
    }

    /// The next lower card of each member that is not an ace.
    #[inline]
    pub const fn lower(self) -> Self {
        Self((self.0 & !Self::rank(ACE).0) >> 1)
    }
}

impl BitOr for CardSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for CardSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for CardSet {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl FromIterator<Card> for CardSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Card>>(cards: I) -> Self {
        cards.into_iter().fold(Self::default(), |set, card| set | Self::of(card))
    }
}
