//! Searching Tournament. `docs/solver.md` says why each pruning is safe.

use super::Tournament;
use super::rules::{BUILD, DEAL, DEAL_SIZE, PACKET, PILE_TO_RESERVE, PILES, REDEALS, RESERVES, SOURCES};
use crate::card::{Card, CardSet, KING};
use crate::game::hash_wide;
use crate::hints::{Line, Pruning, SearchHints};
use crate::{Action, Assist, Game};

/// A pass has at most this many deals to come.
const DEALS_PER_PASS: usize = 5;

impl Tournament {
    #[inline]
    fn after(&self, action: Action) -> Self {
        Line::of(action).played_from(*self)
    }

    #[inline]
    fn will_deal_again(&self) -> bool {
        if self.rules.gather { self.stock_size > 0 || self.redeals_left > 0 } else { self.stock_size > 0 && self.redeals_left > 0 }
    }

    /// The lines that set a pile's cards aside in order to build the one under them, or to refill the pile.
    #[inline]
    fn expand_digs(&self, pile: usize, visit: &mut impl FnMut(Line, &Self)) {
        let cards = self.pile(pile);
        let reach = usize::from(self.free_reserves());
        let refills = self.stock_size > 0 && cards.len() <= reach;
        let due_depth = |depth: &usize| self.playable.contains(cards[cards.len() - 1 - depth]);
        let deepest = if refills { cards.len() } else { (0..cards.len().min(reach + 1)).rfind(due_depth).unwrap_or(0) };
        let (mut game, mut line) = (*self, Line::default());
        for depth in 1..=deepest {
            game.apply(PILE_TO_RESERVE + pile);
            line = line.then(PILE_TO_RESERVE + pile);
            if depth == cards.len() {
                visit(line, &game);
            } else if due_depth(&depth) {
                visit(line.then(BUILD + pile), &game.after(BUILD + pile));
            }
        }
    }
}

impl SearchHints for Tournament {
    const STAGES: usize = (REDEALS as usize + 1) * DEALS_PER_PASS * 105;

    #[inline]
    fn search_key(&self) -> u128 {
        let mut once = CardSet::default();
        let twice = self.reserves().iter().fold(CardSet::default(), |twice, &card| {
            let again = once & CardSet::of(card);
            once = once | CardSet::of(card);
            twice | again
        });
        // How met foundations are split does not matter, and the cards in play give the rest away.
        let mut bytes = [0; 224];
        let mut out = crate::encoding::FieldWriter(&mut bytes);
        out.put(self.piles.as_flattened()).put(&self.stock).put(&[once.0, twice.0]).put(&[self.redeals_left]);
        for suit in 0..4 {
            out.put(&[if self.have_met(suit) { u8::MAX } else { self.up[suit] }]);
        }
        hash_wide(&bytes)
    }

    #[inline]
    fn expand(&self, pruning: Pruning, mut visit: impl FnMut(Line, &Self)) {
        let legal = self.assisted_actions();
        let mut try_action = |action| visit(Line::of(action), &self.after(action));
        let is_final = !self.will_deal_again();
        let builds = self.reachable_builds();
        let has_no_rival = |source: &usize| self.suit_built(self.exposed[*source].suit()) > KING;
        let is_harmless = |source: &usize| is_final || (pruning == Pruning::Lossy && (PILES..SOURCES).contains(source));
        if let Some(source) = builds.iter().filter(has_no_rival).find(is_harmless) {
            return try_action(source);
        }
        if pruning == Pruning::Safe && !is_final {
            return legal.iter().for_each(try_action);
        }
        builds.iter().for_each(&mut try_action);
        if legal.contains(DEAL) {
            try_action(DEAL);
            // Setting one card aside before a deal saves it from being buried, and shifts the packets.
            for park in (PILE_TO_RESERVE..DEAL).filter(|&park| crate::agents::WEIGHTS[6] > 0 && legal.contains(park)) {
                let parked = self.after(park);
                if parked.assisted_actions().contains(DEAL) {
                    visit(Line::of(park).then(DEAL), &parked.after(DEAL));
                }
            }
        }
        (0..PILES).for_each(|pile| self.expand_digs(pile, &mut visit));
    }

    #[inline]
    fn stage(&self) -> usize {
        let deals_to_come = usize::from(self.stock_size).div_ceil(DEAL_SIZE);
        let deals_done = usize::from(REDEALS - self.redeals_left) * DEALS_PER_PASS + DEALS_PER_PASS - 1 - deals_to_come;
        match crate::agents::WEIGHTS[7] {
            0 => deals_done * 105 + self.cards_built() as usize,
            1 => deals_done * 105 + self.cards_built() as usize / 4,
            2 => deals_done,
            3 => usize::from(REDEALS - self.redeals_left) * 105 + self.cards_built() as usize,
            _ => self.cards_built() as usize,
        }
    }

    #[inline]
    fn promise(&self) -> i32 {
        let w = &*crate::agents::WEIGHTS;
        let burden = |&card: &Card| if card.is_some() { w[1] + w[2] * self.stay_in_reserve(card).min(w[3]) } else { 0 };
        let mut promise = w[0] * self.cards_built() as i32 - self.reserves().iter().map(burden).sum::<i32>();
        promise += w[5] * (i32::from(self.redeals_left) * 72 + i32::from(self.stock_size)) / 24;
        if w[4] > 0 && (self.redeals_left == 0) {
            let blockers = |cards: &[Card]| {
                let mut soonest = [99; 4];
                cards.iter().map(|&card| { let stay = self.stay_in_reserve(card); let s = &mut soonest[card.suit()]; let b = (stay - *s).clamp(0, 1); *s = stay.min(*s); b }).sum::<i32>()
            };
            promise -= w[4] * ((0..PILES).map(|pile| blockers(self.pile(pile))).sum::<i32>() + self.stock().chunks(PACKET).map(blockers).sum::<i32>());
        }
        let _ = RESERVES;
        promise
    }

    fn can_wait_to_see(&self) -> bool {
        self.rules.gather
    }
}
