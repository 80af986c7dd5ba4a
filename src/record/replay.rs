//! Playing a record through the plain rules.

use super::{Record, Verdict};
use crate::{Action, Error, Outcome, Result, Role, Solitaire};

/// A record whose every move has been checked.
#[derive(Clone, Debug)]
pub struct Replay<G: Solitaire> {
    /// The start, and the position after each move.
    pub positions: Vec<G>,
    /// Each move, with the action that it is when `assist` is off.
    pub moves: Vec<(G::Move, Action)>,
    /// How the last position stands; truncated if it could go on and the record says so.
    pub outcome: Outcome,
}

impl<G: Solitaire> Replay<G> {
    /// Replays a record of the game `G`. The error for a bad move names it and lists the legal ones.
    pub fn new(record: &Record) -> Result<Self> {
        Self::checking(record.start::<G>(record.spec()?.rules::<G>()?)?.game, record, |_, _| Ok(()))
    }

    /// Plays a record's moves from `game`. `check` gets each with the position after it, and may refuse it.
    pub(super) fn checking(
        mut game: G,
        record: &Record,
        mut check: impl FnMut(G::Move, &G) -> Result<()>,
    ) -> Result<Self> {
        let (mut positions, mut moves) = (vec![game], Vec::new());
        for (index, text) in record.moves.iter().enumerate() {
            let played = text.parse().and_then(|played| match game.play(played) {
                Some(action) => check(played, &game).map(|()| (played, action)),
                None => Err(illegal_move(&game)),
            });
            moves.push(played.map_err(|error| error.at(format_args!("move {} `{text:.40}`", index + 1)))?);
            positions.push(game);
        }
        let outcome = match (game.outcome(), record.outcome) {
            (Outcome::Playing, Some(Verdict::Truncated)) => Outcome::Truncated,
            (outcome, _) => outcome,
        };
        Ok(Self { positions, moves, outcome })
    }

    /// What an agent in an environment would have chosen to play this game: each action, with the
    /// position that it was chosen in.
    pub fn decisions(&self, assist: bool) -> Result<Vec<(G, Action)>> {
        let (mut decisions, mut faced) = (Vec::new(), None);
        for (index, (position, &(played, action))) in self.positions.iter().zip(&self.moves).enumerate() {
            if position.outcome() != Outcome::Playing {
                break;
            }
            // The moves that prepare a choice come after the position in which it is made.
            if !assist || position.automatic_action().is_none() {
                faced.get_or_insert(*position);
            }
            match if assist { position.role(action) } else { Role::Choice(action) } {
                Role::Choice(choice) => decisions.push((faced.take().unwrap_or(*position), choice)),
                Role::Assisted => {}
                Role::Unavailable => {
                    let cause = Error::invalid("assisted play would not make this move; turn assist off");
                    return Err(cause.at(format_args!("move {} `{played}`", index + 1)));
                }
            }
        }
        Ok(decisions)
    }

    /// The last position.
    pub fn end(&self) -> &G {
        &self.positions[self.moves.len()]
    }
}

fn illegal_move<G: Solitaire>(game: &G) -> Error {
    match game.legal_move_texts() {
        legal if legal.is_empty() => Error::invalid("illegal: no move is legal here"),
        legal => Error::Invalid(format!("illegal: the legal moves are {}", legal.join(", "))),
    }
}
