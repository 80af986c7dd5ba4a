//! A replay as JSON, with the legal moves and the position at every step.
//!
//! That is some thirty times the size of the record, so it is written without a string for each part.

use super::Replay;
use crate::{GameSpec, Solitaire};

/// Enough for most steps.
const BYTES_PER_STEP: usize = 512;

impl<G: Solitaire> Replay<G> {
    /// An object with `game`, `outcome`, `start`, `steps` and `final_legal`. Each step has the sorted
    /// `legal` moves, the `move` that was made, and the position `after` it.
    pub fn to_json(&self) -> String {
        let (game, outcome) = (GameSpec::of::<G>(self.end().rules()).name(), self.outcome);
        let (mut out, mut texts) =
            (Vec::with_capacity(BYTES_PER_STEP * self.positions.len()), MoveTexts::new());
        out.extend(format!(r#"{{"game":"{game}","outcome":"{outcome}","start":"#).bytes());
        self.positions[0].write_json(&mut out);
        out.extend_from_slice(br#","steps":["#);
        for (index, &(played, action)) in self.moves.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(br#"{"legal":"#);
            texts.write_legal(&self.positions[index], &mut out);
            out.extend_from_slice(br#","move":"#);
            texts.0[action].set(played);
            out.extend_from_slice(&texts.0[action].json);
            out.extend_from_slice(br#","after":"#);
            self.positions[index + 1].write_json(&mut out);
            out.push(b'}');
        }
        out.extend_from_slice(br#"],"final_legal":"#);
        texts.write_legal(self.end(), &mut out);
        out.push(b'}');
        String::from_utf8(out).expect("JSON is UTF-8")
    }
}

/// By action: its latest move, which seldom changes from one step to the next.
struct MoveTexts<G: Solitaire>(Vec<MoveText<G>>);

#[derive(Clone)]
struct MoveText<G: Solitaire> {
    played: Option<G::Move>,
    /// The notation as a JSON string.
    json: Vec<u8>,
}

impl<G: Solitaire> MoveText<G> {
    fn set(&mut self, played: G::Move) {
        if self.played.replace(played) != Some(played) {
            self.json.clear();
            serde_json::to_writer(&mut self.json, &format_args!("{played}")).expect("a move is text");
        }
    }
}

impl<G: Solitaire> MoveTexts<G> {
    fn new() -> Self {
        Self(vec![MoveText { played: None, json: Vec::new() }; G::ACTIONS])
    }

    fn write_legal(&mut self, game: &G, out: &mut Vec<u8>) {
        let mut actions: arrayvec::ArrayVec<_, 64> = game.legal_actions().iter().collect();
        actions.iter().for_each(|&action| self.0[action].set(game.move_for(action)));
        actions.sort_unstable_by(|&a, &b| self.0[a].json.iter().cmp(&self.0[b].json));
        out.push(b'[');
        for (index, action) in actions.into_iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(&self.0[action].json);
        }
        out.push(b']');
    }
}
