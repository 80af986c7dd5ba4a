//! Assisted Ten Across builds at once and never takes a card back.
//!
//! That is safe: only the next lower card of its suit can go on a card, and when a card can be
//! built, that one is already on the foundation.

use super::TenAcross;
use super::rules::BUILD;
use crate::{Action, ActionSet, Assist, Role};

impl Assist for TenAcross {
    // A card can go to a cell and come back.
    const CAN_REPEAT: bool = true;

    #[inline(always)]
    fn assisted_actions(&self) -> ActionSet {
        self.tableau_actions() | self.build_actions()
    }

    #[inline(always)]
    fn automatic_action(&self) -> Option<Action> {
        self.buildable().iter().next().map(|card| BUILD + card.suit())
    }

    fn role(&self, action: Action) -> Role {
        match self.build_actions() {
            builds if builds.contains(action) => Role::Assisted,
            ActionSet::EMPTY if self.tableau_actions().contains(action) => Role::Choice(action),
            _ => Role::Unavailable,
        }
    }
}
