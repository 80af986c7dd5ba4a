//! What a game tells a search about itself.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::{Action, Assist, Random};

/// Up to ten assisted actions that a search takes as one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(u64);

impl Line {
    const ACTION_BITS: u32 = 6;
    const LENGTH_SHIFT: u32 = 60;

    /// The line of one action.
    #[inline]
    pub fn of(action: Action) -> Self {
        Self::default().then(action)
    }

    /// This line followed by one more action.
    #[inline]
    pub fn then(self, action: Action) -> Self {
        let length = (self.0 >> Self::LENGTH_SHIFT) as u32;
        debug_assert!(length < Self::LENGTH_SHIFT / Self::ACTION_BITS);
        Self(self.0 + ((action as u64) << (length * Self::ACTION_BITS)) + (1 << Self::LENGTH_SHIFT))
    }

    /// The actions, in order.
    #[inline]
    pub fn actions(self) -> impl DoubleEndedIterator<Item = Action> {
        let length = (self.0 >> Self::LENGTH_SHIFT) as u32;
        (0..length)
            .map(move |index| (self.0 >> (index * Self::ACTION_BITS)) as usize % (1 << Self::ACTION_BITS))
    }

    /// The position that the line leads to.
    #[inline]
    pub fn played_from<G: Assist>(self, mut game: G) -> G {
        self.actions().for_each(|action| game.apply_assisted(action, |_, _| ()));
        game
    }
}

/// Whether a search may skip moves that only seem useless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pruning {
    /// From a position that can be won, some win must remain among the lines.
    Safe,
    /// Anything may be left out.
    Lossy,
}

/// Guidance for searching assisted play with every card in view. Positions are settled: no
/// automatic move is waiting. The defaults try every action, and like built cards.
pub trait SearchHints: Assist {
    /// The number of values that [`SearchHints::stage`] can have.
    const STAGES: usize = Self::CARDS as usize + 1;

    /// A hash that is equal for positions of one deal that differ only in equivalent slots.
    fn search_key(&self) -> u128 {
        let half = |seed| u128::from(FixedState::with_seed(seed).hash_one(self));
        half(1) << 64 | half(2)
    }

    /// A hash that is equal only for positions of one deal that can both be won or both not. Unlike with
    /// [`SearchHints::search_key`], their actions need not correspond.
    #[inline]
    fn proof_key(&self) -> u128 {
        self.search_key()
    }

    /// Shows `visit` each line worth trying, with the position that it leads to. In a game whose positions
    /// cannot repeat, the first actions of the safe lines must not depend on the order of the unseen cards.
    fn expand(&self, _pruning: Pruning, mut visit: impl FnMut(Line, &Self)) {
        self.assisted_actions().iter().for_each(|action| visit(Line::of(action), &self.after(action)));
    }

    /// The position after an assisted action.
    #[inline]
    fn after(&self, action: Action) -> Self {
        Line::of(action).played_from(*self)
    }

    /// How far the game has come. Only positions of one stage compete for a search's attention.
    fn stage(&self) -> usize {
        self.cards_built() as usize
    }

    /// How promising the position looks; higher is better.
    fn promise(&self) -> i32 {
        self.cards_built() as i32
    }

    /// Whether a quick test proves that the position cannot be won.
    fn is_dead(&self) -> bool {
        false
    }

    /// Whether a slower test, which the solver tries once before it searches, proves the same.
    fn is_provably_lost(&self) -> bool {
        false
    }

    /// A number that is equal after two lines that turn up the same card at the same price, in games
    /// where the shorter of such lines is the one to play.
    fn reveal_kind(&self) -> Option<u64> {
        None
    }

    /// Puts the unseen cards in one of a seed's sequence of random orders. Each order must be equally
    /// likely, but a game may spread them evenly, so that a mean over a few of them is nearly exact.
    fn imagine_unseen(&mut self, seed: u64, index: u64) {
        self.resample_unseen(&mut Random::stream(seed, index));
    }

    /// A cautious assisted action, if all unseen cards will be seen before the game is decided, so
    /// that waiting for them beats planning on guesses.
    fn action_while_waiting(&self) -> Option<Action> {
        None
    }
}
