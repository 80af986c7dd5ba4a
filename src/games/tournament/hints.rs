//! Searching Tournament. `docs/solver.md` says why each pruning is safe.

use super::Tournament;
use super::rules::{BUILD, DEAL, DEAL_SIZE, PACKET, PILE_TO_RESERVE, PILES, REDEALS, SOURCES};
use crate::card::{Card, CardSet, KING};
use crate::game::hash_wide;
use crate::games::bytes::ByteWriter;
use crate::hints::{Line, Pruning, SearchHints};
use crate::{Action, Assist, Game, Heuristic};

/// A pass has at most this many deals to come.
const DEALS_PER_PASS: usize = 5;
const BUILT_COUNTS: usize = Tournament::CARDS as usize + 1;

impl Tournament {
    #[inline]
    fn will_deal_again(&self) -> bool {
        if self.rules.gather {
            self.stock_size > 0 || self.redeals_left > 0
        } else {
            self.stock_size > 0 && self.redeals_left > 0
        }
    }

    /// How many of `cards`, bottom first, lie over one of their suit that is needed sooner.
    #[inline]
    fn tangles(&self, cards: &[Card]) -> i32 {
        let mut soonest = [i32::MAX; 4];
        let is_tangled = |card: &&Card| {
            let (wait, soonest) = (self.stay_in_reserve(**card), &mut soonest[card.suit()]);
            *soonest = wait.min(*soonest);
            wait > *soonest
        };
        cards.iter().filter(is_tangled).count() as i32
    }

    /// The lines that set a pile's cards aside in order to build the one under them, or to refill the pile.
    #[inline]
    fn expand_digs(&self, pile: usize, visit: &mut impl FnMut(Line, &Self)) {
        let cards = self.pile(pile);
        let reach = usize::from(self.free_reserves());
        let refills = self.stock_size > 0 && cards.len() <= reach;
        let due_depth = |depth: &usize| self.playable.contains(cards[cards.len() - 1 - depth]);
        let deepest =
            if refills { cards.len() } else { (0..cards.len().min(reach + 1)).rfind(due_depth).unwrap_or(0) };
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

    /// A source whose card some win builds at once, if there is any win.
    #[inline]
    fn safe_build(&self) -> Option<Action> {
        let is_safe = |&source: &usize| {
            let built = self.suit_built(self.exposed[source].suit());
            if source >= PILES {
                let must_fill = self.rules.fill_before_deal && self.rules.deal_any_time;
                return built != KING && !(must_fill && self.will_deal_again());
            }
            let brings_refill = self.heights[source] == 1 && self.stock_size > 0;
            built > KING && !(self.will_deal_again() && (brings_refill || self.rules.deal_any_time))
        };
        self.reachable_builds().iter().find(is_safe)
    }

    #[inline]
    fn expand_safely(&self, visit: &mut impl FnMut(Line, &Self)) {
        if let Some(source) = self.safe_build() {
            return visit(Line::of(source), &self.after(source));
        }
        if self.will_deal_again() {
            self.expand_deals(0, Line::default(), visit);
        }
        (0..PILES).for_each(|pile| self.expand_digs(pile, visit));
        self.reachable_builds().iter().for_each(|source| visit(Line::of(source), &self.after(source)));
    }

    /// The lines that set any cards aside from the piles from `first` on, short of a refill, and then deal.
    fn expand_deals(&self, first: usize, line: Line, visit: &mut impl FnMut(Line, &Self)) {
        // In a reserve the card would still hold the deal up.
        if !self.rules.deal_any_time && !self.reachable_builds().is_empty() {
            return;
        }
        let legal = self.assisted_actions();
        for pile in (first..PILES).filter(|&pile| self.heights[pile] > 1 || self.stock_size == 0) {
            let park = PILE_TO_RESERVE + pile;
            if legal.contains(park) {
                self.after(park).expand_deals(pile, line.then(park), visit);
            }
        }
        if legal.contains(DEAL) {
            visit(line.then(DEAL), &self.after(DEAL));
        }
    }
}

impl SearchHints for Tournament {
    const STAGES: usize = (REDEALS as usize + 1) * DEALS_PER_PASS * BUILT_COUNTS;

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
        let mut out = ByteWriter(&mut bytes);
        out.put(self.piles.as_flattened()).put(&self.stock).put(&[once.0, twice.0]).put(&[self.redeals_left]);
        for suit in 0..4 {
            out.put(&[if self.have_met(suit) { u8::MAX } else { self.up[suit] }]);
        }
        hash_wide(&bytes)
    }

    /// With no deal to come, the order of the piles does not matter.
    #[inline]
    fn proof_key(&self) -> u128 {
        let mut sorted = *self;
        if !self.will_deal_again() {
            sorted.piles.sort_unstable_by_key(|pile| {
                u32::from_le_bytes(std::array::from_fn(|level| pile[level].code()))
            });
        }
        sorted.search_key()
    }

    #[inline]
    fn expand(&self, pruning: Pruning, mut visit: impl FnMut(Line, &Self)) {
        if pruning == Pruning::Safe {
            return self.expand_safely(&mut visit);
        }
        let legal = self.assisted_actions();
        let mut try_action = |action| visit(Line::of(action), &self.after(action));
        let is_final = !self.will_deal_again();
        let builds = self.reachable_builds();
        let has_no_rival = |source: &usize| self.suit_built(self.exposed[*source].suit()) > KING;
        let is_harmless = |source: &usize| is_final || (PILES..SOURCES).contains(source);
        if let Some(source) = builds.iter().filter(has_no_rival).find(is_harmless) {
            return try_action(source);
        }
        builds.iter().for_each(&mut try_action);
        if legal.contains(DEAL) {
            try_action(DEAL);
            // Setting one card aside before a deal saves it from being buried, and shifts the packets.
            for park in (PILE_TO_RESERVE..DEAL).filter(|&park| legal.contains(park)) {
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
        let deals_done =
            usize::from(REDEALS - self.redeals_left) * DEALS_PER_PASS + DEALS_PER_PASS - 1 - deals_to_come;
        deals_done * BUILT_COUNTS + self.cards_built() as usize
    }

    /// Cards built, less the reserves in use and, once the order is final, the cards that will need one.
    #[inline]
    fn promise(&self) -> i32 {
        let promise = 10 * (self.cards_built() as i32 + i32::from(self.free_reserves()));
        if self.rules.gather && self.redeals_left > 0 {
            return promise;
        }
        let stacks = (0..PILES).map(|pile| self.pile(pile)).chain(self.actual_stock().chunks(PACKET));
        promise - 16 * stacks.map(|cards| self.tangles(cards)).sum::<i32>()
    }

    /// Through the first pass it only builds and deals, and so keeps the reserves for when it can plan.
    fn action_while_waiting(&self) -> Option<Action> {
        let actions = self.assisted_actions();
        let preference = |&action: &Action| {
            if (PILE_TO_RESERVE..DEAL).contains(&action) { i32::MIN } else { self.rate(action) }
        };
        actions.iter().max_by_key(preference).filter(|_| self.rules.gather)
    }
}
