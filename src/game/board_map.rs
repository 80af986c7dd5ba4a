//! Where a game's `board` bytes say that each card is, and which cards each action concerns.
//!
//! That is all that the board network needs to know of a game. It holds no rule and no advice.

/// The structure of a game's [`Encoding::Board`](crate::Encoding::Board).
///
/// Cards lie in *stacks*: piles, cells, packets of a stock and so on, numbered from 0 through all the
/// `stacks` groups. A card's *level* is the number of cards under it.
#[derive(Clone, Copy, Debug)]
pub struct BoardMap {
    /// The number of packs.
    pub packs: usize,
    /// How the bytes place the cards.
    pub cards: Cards,
    /// The stacks, in groups that are of one kind.
    pub stacks: &'static [Stacks],
    /// Each set of four foundations.
    pub foundations: &'static [Foundations],
    /// The bytes that describe the whole game, such as the redeals that are left.
    pub counters: &'static [usize],
    /// The actions from 0 up, in groups that are of one kind.
    pub actions: &'static [Actions],
}

/// The two ways in which bytes can place cards.
#[derive(Clone, Copy, Debug)]
pub enum Cards {
    /// From byte 0 on, each stack has as many bytes as it has room: its cards' codes, bottom first.
    ByPlace,
    /// Each of the 52 cards has a byte for its stack and one for its level. A card whose stack's number
    /// is too high is in none.
    ByCard {
        /// The ace of clubs' byte for its stack.
        stack_byte: usize,
        /// The ace of clubs' byte for its level.
        level_byte: usize,
    },
}

/// Stacks of one kind.
#[derive(Clone, Copy, Debug)]
pub struct Stacks {
    /// How many there are.
    pub count: usize,
    /// The most cards in each.
    pub room: usize,
}

/// A foundation for each suit.
#[derive(Clone, Copy, Debug)]
pub enum Foundations {
    /// They build up from the ace, and four bytes from this one on count their cards.
    Up(usize),
    /// They build down from the king, and four bytes from this one on count their cards.
    Down(usize),
    /// They build up from the ace, and under [`Cards::ByCard`] their cards have this number for a stack.
    AsStack(u8),
}

/// Consecutive actions of one kind. The `n`-th of them concerns the `n`-th card of each [`Pick`].
#[derive(Clone, Copy, Debug)]
pub struct Actions {
    /// How many there are.
    pub count: usize,
    /// The card that moves.
    pub moved: Pick,
    /// The card that it goes onto.
    pub onto: Pick,
}

/// A card for each action of a group.
#[derive(Clone, Copy, Debug)]
pub enum Pick {
    /// No card.
    Nothing,
    /// The top card of each stack from this one on.
    Top(usize),
    /// The next lower card in the suit of each of those.
    LowerThanTop(usize),
    /// The card of this rank in each suit.
    Rank(u8),
    /// The card that the first foundation of each suit takes next.
    NextToBuild,
}

impl Actions {
    /// Actions that move a card to an empty place or a foundation.
    pub const fn moving(count: usize, moved: Pick) -> Self {
        Self { count, moved, onto: Pick::Nothing }
    }
}
