//! The values of the fields that are no counts.

/// What a move does.
pub mod kind {
    pub const PILE_TO_PILE: u8 = 1;
    pub const PILE_TO_SPACE: u8 = 2;
    pub const PILE_TO_CELL: u8 = 3;
    pub const CELL_TO_PILE: u8 = 4;
    pub const CELL_TO_SPACE: u8 = 5;
    pub const BUILD_FROM_PILE: u8 = 6;
    pub const BUILD_FROM_CELL: u8 = 7;
    pub const TAKE_BACK: u8 = 8;
}

/// How soon a card's foundation takes it. The ranks after the due one count on from it.
pub mod wait {
    pub const DUE: u8 = 1;
    pub const FACE_DOWN: u8 = 14;
    pub const TABLE: u8 = 15;
}

/// How a card could move on, which mostly depends on where the next higher card of its suit is.
pub mod way_out {
    pub const KING: u8 = 1;
    pub const LINKED: u8 = 2;
    pub const FACE_DOWN: u8 = 3;
    pub const IN_CELL: u8 = 4;
    pub const SAME_PILE: u8 = 5;
    /// Plus the cards on it, up to [`DEEPEST`].
    pub const OTHER_PILE: u8 = 6;
    pub const DEEPEST: u8 = 10;
}

/// What a card lies on; 0 for any other card.
pub mod footing {
    pub const DUE_CARD: u8 = 1;
    pub const FACE_DOWN: u8 = 2;
    pub const TABLE: u8 = 3;
}

/// Where the card is that could go on a card.
pub mod taker {
    pub const NONE: u8 = 1;
    pub const FACE_DOWN: u8 = 2;
    pub const IN_CELL: u8 = 3;
    pub const IN_GROUP: u8 = 4;
    pub const IN_SOURCE: u8 = 5;
    pub const IN_DESTINATION: u8 = 6;
    pub const ELSEWHERE: u8 = 7;
    /// It lies on a due or a face-down card.
    pub const ELSEWHERE_AND_IN_THE_WAY: u8 = 8;
}

/// How well a due card is hidden.
pub mod due_cover {
    pub const FACE_DOWN: u8 = 1;
    /// Plus the cards on it, up to [`DEEPEST`].
    pub const FACE_UP: u8 = 2;
    pub const DEEPEST: u8 = 12;
}
