//! Deal numbers and fresh packs.

use crate::card::Card;

/// Deals from here to [`FIRST_TRAINING_DEAL`] are for validation and tuning; those below, for evaluation.
pub const FIRST_VALIDATION_DEAL: u64 = 1 << 31;
/// A seeded reset, and so training, draws only deals from here up.
pub const FIRST_TRAINING_DEAL: u64 = 1 << 32;

/// `N / 52` packs, each in the order of the cards' codes.
pub const fn packs<const N: usize>() -> [Card; N] {
    let mut cards = [Card::NONE; N];
    let mut index = 0;
    while index < N {
        cards[index] = Card::new(index / 13 % 4, (index % 13) as u8 + 1);
        index += 1;
    }
    cards
}
