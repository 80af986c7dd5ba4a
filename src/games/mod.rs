//! The games, and how one is chosen at run time.

mod bytes;
mod json;
mod lanes;
mod spec;
pub mod ten_across;
mod text;
pub mod tournament;

#[doc(hidden)]
pub use lanes::Vectorised;
pub use spec::{GameSpec, RuleOptions};
pub use ten_across::TenAcross;
pub use tournament::Tournament;

/// The one list of games: an array of `body`, evaluated with `G` as each game's type.
#[macro_export]
macro_rules! each_game {
    ($G:ident => $body:expr) => {
        [
            {
                type $G = $crate::games::TenAcross;
                $body
            },
            {
                type $G = $crate::games::Tournament;
                $body
            },
        ]
    };
}

/// Evaluates `body` with `G` as the type of the game that a [`GameSpec`] names.
///
/// ```
/// use solitaire_gym::{Game, GameSpec, with_game};
///
/// let game: GameSpec = "tournament".parse()?;
/// assert_eq!(with_game!(game, G => G::CARDS), 104);
/// # Ok::<(), solitaire_gym::Error>(())
/// ```
#[macro_export]
macro_rules! with_game {
    ($spec:expr, $G:ident => $body:expr) => {
        'chosen: {
            $crate::each_game!($G => if $spec.is::<$G>() { break 'chosen $body });
            unreachable!("a GameSpec names a listed game")
        }
    };
}

/// Implements serde for a game as its rules and its text position, which is checked on the way in.
macro_rules! serde_as_position {
    ($game:ty) => {
        impl serde::Serialize for $game {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($crate::Game::rules(self), $crate::Notation::position(self)).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $game {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let (rules, position) = serde::Deserialize::deserialize(deserializer)?;
                $crate::Notation::from_position(rules, &position).map_err(serde::de::Error::custom)
            }
        }
    };
}
use serde_as_position;
