//! The values of the fields that are no counts.

/// What a move does.
pub mod kind {
    pub const BUILD_FROM_PILE: u8 = 1;
    pub const BUILD_FROM_RESERVE: u8 = 2;
    pub const TO_RESERVE: u8 = 3;
    pub const DEAL: u8 = 4;
    pub const REDEAL: u8 = 5;
    pub const TRANSFER: u8 = 6;
    /// A transfer that serves a build.
    pub const USEFUL_TRANSFER: u8 = 7;
}

/// How soon a card can be built.
pub mod wait {
    /// Plus the cards that must come first, up to [`LONGEST`].
    pub const DUE: u8 = 1;
    pub const LONGEST: u8 = 10;
    /// It must wait for its suit's foundations to meet. Plus a grade of the gap between them.
    pub const SECOND_SET: u8 = 11;
    pub const UNSEEN: u8 = 15;
}

/// How far a card is from hand.
pub mod distance {
    pub const IN_RESERVE: u8 = 0;
    /// Plus the cards on it, up to [`DEEP`].
    pub const ON_TOP: u8 = 1;
    pub const DEEP: u8 = 5;
    pub const IN_NEXT_DEAL: u8 = 6;
    pub const IN_STOCK: u8 = 7;
    pub const ABSENT: u8 = 8;
}

/// A coarser [`distance`], for a card's neighbours in its suit.
pub mod reach {
    pub const IN_RESERVE: u8 = 0;
    pub const ON_TOP: u8 = 1;
    pub const SHALLOW: u8 = 2;
    pub const DEEP: u8 = 3;
    pub const IN_STOCK: u8 = 4;
    pub const ABSENT: u8 = 5;
    /// The number of values.
    pub const COUNT: u8 = 6;
    /// By distance.
    pub const OF_DISTANCE: [u8; 9] =
        [IN_RESERVE, ON_TOP, SHALLOW, SHALLOW, DEEP, DEEP, IN_STOCK, IN_STOCK, ABSENT];
}

/// The effort to reach the cards that must be built before a card.
pub mod obstacles {
    use crate::games::lanes::table;

    /// With no more than this in its way, a card is nearly due.
    pub const SLIGHT: u8 = 1;
    pub const MOST: u8 = 15;
    /// By distance: what it costs to get at one card.
    pub const EFFORT: [u8; 9] = [0, 0, 1, 2, 3, 5, 5, 7, 7];
    /// By total effort.
    pub const OF_EFFORT: [u8; 64] = table!(|effort| match effort {
        0..8 => effort,
        8..27 => 6 + effort / 3,
        _ => MOST,
    });
}
