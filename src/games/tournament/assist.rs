//! Assisted Tournament folds transfers into the build that they serve.
//!
//! That is safe: transfers exist only while a suit's foundations meet, they can all be undone, and
//! they change no other move. Building rank `r` there leaves `r` cards on the ace's foundation and
//! `14 - r` on the king's, whichever takes it. One card earlier, either foundation leads to a meeting.

use super::Tournament;
use super::rules::{BUILD_ON_KING, SOURCES, TRANSFER_TO_ACE, TRANSFER_TO_KING};
use crate::{Action, ActionSet, Assist, Role};

impl Assist for Tournament {
    const CAN_REPEAT: bool = false;

    #[inline(always)]
    fn assisted_actions(&self) -> ActionSet {
        let builds = self.reachable_builds();
        builds | self.tableau_actions(!builds.is_empty())
    }

    #[inline(always)]
    fn preparation(&self, action: Action) -> Option<Action> {
        let card = self.exposed[action.min(SOURCES - 1)];
        let suit = card.suit();
        // The first test is enough for most moves, and a processor can predict it.
        if !self.have_met(suit) || action >= SOURCES || self.fits_aces(card) || self.fits_kings(card) {
            return None;
        }
        Some(if card.rank() < self.up[suit] { TRANSFER_TO_KING + suit } else { TRANSFER_TO_ACE + suit })
    }

    fn role(&self, action: Action) -> Role {
        match action {
            TRANSFER_TO_KING.. => Role::Assisted,
            BUILD_ON_KING.. => Role::Choice(action - BUILD_ON_KING),
            _ => Role::Choice(action),
        }
    }
}
