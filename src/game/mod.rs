//! The traits that a solitaire implements, one for each file in its folder, and what they speak of.

pub mod action;
pub mod board_map;
pub mod card;
pub mod deal;
pub mod description;
pub mod encoding;
pub mod hints;
pub mod layout;

use std::fmt::{self, Debug, Display};
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::action::{Action, ActionSet};
use crate::description::MoveDescription;
use crate::encoding::{Encoder, Encoding, ObservationSpec};
use crate::hints::SearchHints;
use crate::layout::Layout;
use crate::{Error, Random, Result};

/// A position with its rules, hidden cards included.
pub trait Game: Copy + Eq + Hash + Debug + Send + Sync + Serialize + DeserializeOwned + 'static {
    /// The rule options: a struct of booleans.
    type Rules: Copy + Eq + Debug + Send + Sync + Serialize + DeserializeOwned;
    /// A move as records write it, such as `t3:2>t7`.
    type Move: Copy + Eq + Debug + Send + Display + FromStr<Err = Error>;

    /// The named games that these rules give.
    const VARIANTS: &'static [(&'static str, Self::Rules)];
    /// The size of the action space, at most 64. Each legal move is exactly one action.
    const ACTIONS: usize;
    /// The number of cards in play.
    const CARDS: u32;

    /// The starting position that a deal number names.
    fn deal(rules: Self::Rules, number: u64) -> Self;

    /// The rules in force.
    fn rules(&self) -> Self::Rules;

    /// Every move that the rules allow, even in a finished game.
    fn legal_actions(&self) -> ActionSet;

    /// The move that a legal action makes here.
    fn move_for(&self, action: Action) -> Self::Move;

    /// Makes the move of a legal action. An illegal one may panic or corrupt the position.
    fn apply(&mut self, action: Action);

    /// Makes a move if the rules allow it, and returns its action. The move may name any empty
    /// slot where the action would take the leftmost.
    fn play(&mut self, played: Self::Move) -> Option<Action>;

    /// The number of cards on the foundations.
    fn cards_built(&self) -> u32;

    /// The number of cards whose place a player with perfect memory does not know.
    fn unseen_cards(&self) -> u32;

    /// Redraws the cards that the player has not seen. The result does not depend on where they were.
    fn resample_unseen(&mut self, random: &mut Random);

    /// A hash that tells apart the positions of one game, and does not depend on unseen cards' order.
    fn fingerprint(&self) -> u64;

    /// Whether every card is on a foundation.
    #[inline]
    fn is_won(&self) -> bool {
        self.cards_built() == Self::CARDS
    }

    /// The moves of [`Game::legal_actions`] as text, sorted.
    fn legal_move_texts(&self) -> Vec<String> {
        let mut moves: Vec<String> =
            self.legal_actions().iter().map(|action| self.move_for(action).to_string()).collect();
        moves.sort_unstable();
        moves
    }
}

/// The moves that need no decision. Making them never loses a winnable game. By default there are none.
pub trait Assist: Game {
    /// Whether assisted play can return to an earlier position.
    const CAN_REPEAT: bool = true;

    /// The choices of an assisted player. With none left, the game is over, assisted or not.
    fn assisted_actions(&self) -> ActionSet {
        self.legal_actions()
    }

    /// The next move that must come before an assisted action becomes legal.
    #[inline]
    fn preparation(&self, _action: Action) -> Option<Action> {
        None
    }

    /// A move to make at once, without asking.
    #[inline]
    fn automatic_action(&self) -> Option<Action> {
        None
    }

    /// What a legal action of the rules is to an assisted player.
    fn role(&self, action: Action) -> Role {
        Role::Choice(action)
    }

    /// Makes all automatic moves, showing each to `watch` just before it is made.
    #[inline(always)]
    fn settle(&mut self, mut watch: impl FnMut(&Self, Action)) {
        while let Some(automatic) = self.automatic_action() {
            watch(self, automatic);
            self.apply(automatic);
        }
    }

    /// Makes an assisted action with the moves around it, showing each to `watch` just before it is made.
    #[inline(always)]
    fn apply_assisted(&mut self, action: Action, mut watch: impl FnMut(&Self, Action)) {
        while let Some(preparation) = self.preparation(action) {
            watch(self, preparation);
            self.apply(preparation);
        }
        watch(self, action);
        self.apply(action);
        self.settle(watch);
    }

    /// [`Assist::apply_assisted`] if `assist` is on, or else [`Game::apply`].
    #[inline(always)]
    fn apply_with(&mut self, assist: bool, action: Action, mut watch: impl FnMut(&Self, Action)) {
        if assist {
            return self.apply_assisted(action, watch);
        }
        watch(self, action);
        self.apply(action);
    }

    /// Won, lost or still playing.
    #[inline(always)]
    fn outcome(&self) -> Outcome {
        match (self.is_won(), self.assisted_actions().is_empty()) {
            (true, _) => Outcome::Won,
            (false, true) => Outcome::Lost,
            (false, false) => Outcome::Playing,
        }
    }
}

/// What a move of the rules is to an assisted player.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A decision, which is this assisted action.
    Choice(Action),
    /// A move that is made for the player.
    Assisted,
    /// A move that assisted play never makes here.
    Unavailable,
}

/// Positions as text and as a table.
pub trait Notation: Game {
    /// A position as records write it.
    type Position: Serialize + DeserializeOwned + Debug + PartialEq;

    /// The whole position, hidden cards included.
    fn position(&self) -> Self::Position;

    /// Appends [`Notation::position`] as compact JSON. A game may have a quicker way to the same bytes.
    fn write_json(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(out, &self.position()).expect("a position is plain data");
    }

    /// Checks a position and takes it up.
    fn from_position(rules: Self::Rules, position: &Self::Position) -> Result<Self>;

    /// At least one of the games that a position with `??` for unseen cards may stand for, and enough that
    /// no `??` is the same card in all of them, unless it must be. By default a game has no `??`.
    fn completions(rules: Self::Rules, position: &Self::Position) -> Result<Vec<Self>> {
        Ok(vec![Self::from_position(rules, position)?])
    }

    /// What the player sees.
    fn layout(&self) -> Layout;

    /// What an action means in any position.
    fn action_name(action: Action) -> String;

    /// What a move that is legal here does. By default that is only its notation.
    fn describe(&self, played: Self::Move) -> MoveDescription {
        MoveDescription::in_words(played)
    }

    /// Paragraphs that tell a player these rules and how moves are written. By default there are none.
    fn instructions(_rules: Self::Rules) -> Vec<&'static str> {
        Vec::new()
    }

    /// [`Notation::from_position`] for a position that is still JSON.
    fn from_json(rules: Self::Rules, position: &serde_json::Value) -> Result<Self> {
        Self::from_position(rules, &crate::error::from_json(position)?)
    }
}

/// Positions as bytes. Nothing here may depend on an unseen card.
pub trait Encode: Game {
    /// The game's own encodings: [`Encoding::Board`] first, and then any others. A new version stands beside the old.
    const ENCODERS: &'static [Encoder<Self>];

    /// The structure of the game's board. With this, the board network can learn the game.
    const BOARD_MAP: Option<board_map::BoardMap> = None;

    /// How far the game has come: at least 0, and 1 at the win.
    #[inline]
    fn progress(&self) -> f32 {
        self.cards_built() as f32 / Self::CARDS as f32
    }

    /// One of [`Encode::ENCODERS`], or an encoding that was [registered](encoding::register) for this game.
    fn encoder(encoding: Encoding) -> Result<Encoder<Self>> {
        encoding::encoder(encoding)
    }

    /// The layout of an encoding that this game is known to have, such as that of a checked config.
    ///
    /// # Panics
    /// If it has none such; [`Encode::encoder`] makes that an error.
    fn spec(encoding: Encoding) -> ObservationSpec {
        Self::encoder(encoding).unwrap_or_else(|error| panic!("{error}")).spec
    }
}

/// A hand-written player's taste in moves. By default it likes to build.
pub trait Heuristic: Assist {
    /// How good a legal or assisted action looks; higher is better. It may not depend on an unseen card.
    fn rate(&self, action: Action) -> i32 {
        let mut next = *self;
        while let Some(preparation) = next.preparation(action) {
            next.apply(preparation);
        }
        next.apply(action);
        next.cards_built() as i32
    }
}

/// A game with everything that the environment and the agents need. [`Assist`], [`Heuristic`] and
/// [`SearchHints`] have a default for everything, so rules, a notation and a board are enough.
pub trait Solitaire: Notation + Encode + Heuristic + SearchHints {}

impl<G: Notation + Encode + Heuristic + SearchHints> Solitaire for G {}

/// Hashes bytes for [`Game::fingerprint`].
#[inline]
pub(crate) fn hash_bytes<const N: usize>(parts: [&[u8]; N]) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    parts.into_iter().for_each(|part| hasher.write(part));
    hasher.finish()
}

/// Hashes bytes for [`SearchHints::search_key`].
#[inline]
pub(crate) fn hash_wide(bytes: &[u8]) -> u128 {
    let half = |seed| {
        let mut hasher = foldhash::quality::FixedState::with_seed(seed).build_hasher();
        hasher.write(bytes);
        u128::from(hasher.finish())
    };
    half(0x9e37_79b9_7f4a_7c15) << 64 | half(0xbf58_476d_1ce4_e5b9)
}

/// How a game stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Not over yet.
    Playing,
    /// Every card is on a foundation.
    Won,
    /// No move of any use remains.
    Lost,
    /// Stopped before the rules ended it.
    Truncated,
}

impl Outcome {
    /// Whether the rules ended the game.
    #[inline]
    pub const fn is_terminal(self) -> bool {
        matches!(self, Self::Won | Self::Lost)
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
