//! The state of Tournament and its moves.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::card::{ACE, Card, CardSet, KING};
use crate::deal::packs;
use crate::game::hash_bytes;
use crate::{Action, ActionSet, Game, Random};

pub(super) const PILES: usize = 6;
pub(super) const RESERVES: usize = 8;
/// The places that cards are built from: the piles, then the reserves.
pub(super) const SOURCES: usize = PILES + RESERVES;
/// The cards that a pile gets at a time.
pub(super) const PACKET: usize = 4;
/// The cards of a full deal.
pub(super) const DEAL_SIZE: usize = PILES * PACKET;
pub(super) const REDEALS: u8 = 2;
// Games from a deal never pass 16 and 72; these leave room for composed positions.
pub(super) const PILE_ROOM: usize = 20;
pub(super) const STOCK_ROOM: usize = 80;

// The first action of each group.
/// By source: its card goes to the foundation that takes it, the ace's if both do.
pub(super) const BUILD: Action = 0;
/// By pile: its top card moves to an empty reserve.
pub(super) const PILE_TO_RESERVE: Action = 14;
/// A deal or a redeal; they are never both legal.
pub(super) const DEAL: Action = 20;
/// By source: its card goes to the king's foundation, where both take it.
pub(super) const BUILD_ON_KING: Action = 21;
/// By suit: a card moves from the ace's foundation to the king's.
pub(super) const TRANSFER_TO_KING: Action = 35;
/// By suit: a card moves from the king's foundation to the ace's.
pub(super) const TRANSFER_TO_ACE: Action = 39;

/// The rule options of Tournament.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rules {
    /// A redeal gathers the piles into a new stock. Without it, only two deals follow the first.
    pub gather: bool,
    /// A deal or redeal waits for nothing.
    pub deal_any_time: bool,
    /// A deal or redeal also waits until no pile's card can fill a reserve.
    pub fill_before_deal: bool,
}

impl Rules {
    /// `tournament`.
    pub const STANDARD: Self = Self { gather: true, deal_any_time: false, fill_before_deal: false };
    /// `tournament-two-deals`.
    pub const TWO_DEALS: Self = Self { gather: false, ..Self::STANDARD };
}

/// Where a move starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A tableau pile, 0 to 5.
    Pile(usize),
    /// A reserve, 0 to 7.
    Reserve(usize),
    /// The foundation of a suit that builds up from the ace.
    Aces(usize),
    /// The foundation of a suit that builds down from the king.
    Kings(usize),
}

/// A move of Tournament.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// One card goes from the first place to the second.
    Card(Place, Place),
    /// Four cards go to each pile.
    Deal,
    /// One of the two redeals.
    Redeal,
}

/// A position of Tournament.
///
/// Its own methods show what a player knows, and allocate nothing. Rewards, agents and encodings
/// that are written on them cannot peek.
///
/// ```
/// use solitaire_gym::card::Card;
/// use solitaire_gym::games::tournament::Rules;
/// use solitaire_gym::{Game, Tournament};
///
/// let game = Tournament::deal(Rules::STANDARD, 1);
/// assert_eq!(game.free_reserves(), 0);
/// assert_eq!(game.pile(1).len(), Tournament::PACKET);
/// assert_eq!(game.stock(), [Card::UNSEEN; 72]);
///
/// let ace_of_spades = game.top_cards()[1];
/// assert_eq!(ace_of_spades.to_string(), "AS");
/// assert!(game.wanted().contains(ace_of_spades));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tournament {
    /// Each bottom to top. Here and below, every unused entry is [`Card::NONE`].
    pub(super) piles: [[Card; PILE_ROOM]; PILES],
    /// The next card first.
    pub(super) stock: [Card; STOCK_ROOM],
    /// By source: the piles' top cards, then the reserves.
    pub(super) exposed: [Card; SOURCES],
    pub(super) heights: [u8; PILES],
    pub(super) stock_size: u8,
    /// By suit: the cards on the ace's foundation.
    pub(super) up: [u8; 4],
    /// By suit: the cards on the king's foundation.
    pub(super) down: [u8; 4],
    pub(super) redeals_left: u8,
    pub(super) rules: Rules,
    /// The cards that can reach a foundation, directly or after transfers.
    pub(super) playable: CardSet,
    /// A bit for each source that has no card.
    pub(super) vacant: u16,
}

impl Tournament {
    /// A table with these foundations and no other card yet.
    #[inline]
    pub(super) fn bare(rules: Rules, up: [u8; 4], down: [u8; 4], redeals_left: u8) -> Self {
        let mut game = Self {
            piles: [[Card::NONE; PILE_ROOM]; PILES],
            stock: [Card::NONE; STOCK_ROOM],
            exposed: [Card::NONE; SOURCES],
            heights: [0; PILES],
            stock_size: 0,
            up,
            down,
            redeals_left,
            rules,
            playable: CardSet::default(),
            vacant: (1 << SOURCES) - 1,
        };
        (0..4).for_each(|suit| game.refresh_playable(suit));
        game
    }

    /// The stock, next card first, whether or not the player knows it.
    #[inline]
    pub(super) fn actual_stock(&self) -> &[Card] {
        &self.stock[..self.stock_size.into()]
    }

    /// Whether the player has seen the stock's order, by watching it be gathered.
    #[inline]
    pub(super) fn stock_is_known(&self) -> bool {
        self.rules.gather & (self.redeals_left < REDEALS)
    }

    /// The number of cards on a suit's two foundations.
    #[inline]
    pub(super) fn suit_built(&self, suit: usize) -> u8 {
        self.up[suit] + self.down[suit]
    }

    /// Whether a suit's foundations have met, so that cards transfer between them.
    #[inline]
    pub(super) fn have_met(&self, suit: usize) -> bool {
        self.suit_built(suit) == KING
    }

    #[inline]
    pub(super) fn fits_aces(&self, card: Card) -> bool {
        card.rank() == self.up[card.suit()] + 1
    }

    #[inline]
    pub(super) fn fits_kings(&self, card: Card) -> bool {
        card.is_some() & (card.rank() == KING - self.down[card.suit()])
    }

    #[inline]
    fn refresh_playable(&mut self, suit: usize) {
        let next_ranks = 1 << (self.up[suit] + 1) | 1 << (KING - self.down[suit]);
        let cards = CardSet(if self.have_met(suit) { u64::MAX } else { next_ranks << (13 * suit) });
        self.playable = (self.playable & !CardSet::suit(suit)) | (cards & CardSet::suit(suit));
    }

    #[inline]
    fn empty_reserve(&self) -> Option<usize> {
        ActionSet((self.vacant >> PILES).into()).iter().next()
    }

    /// The sources whose card can reach a foundation, directly or after transfers.
    #[inline(always)]
    pub(super) fn reachable_builds(&self) -> ActionSet {
        ActionSet::select(BUILD, SOURCES, |source| self.playable.contains(self.exposed[source]))
    }

    /// The legal moves to a reserve, and the deal or redeal.
    #[inline(always)]
    pub(super) fn tableau_actions(&self, can_build: bool) -> ActionSet {
        let occupied = ActionSet(u64::from(!self.vacant % (1 << PILES)) << PILE_TO_RESERVE);
        let fills = if self.empty_reserve().is_some() { occupied } else { ActionSet::EMPTY };
        let (has_stock, has_redeal) = (self.stock_size > 0, self.redeals_left > 0);
        let has_cards = if self.rules.gather {
            has_stock | (has_redeal & !occupied.is_empty())
        } else {
            has_stock & has_redeal
        };
        let waits = can_build | (self.rules.fill_before_deal & !fills.is_empty());
        fills | ActionSet::only_if(DEAL, has_cards & (self.rules.deal_any_time | !waits))
    }

    /// Whether the deal action is a redeal here.
    #[inline]
    pub(super) fn must_redeal(&self) -> bool {
        !self.rules.gather || self.stock_size == 0
    }

    /// Puts `cards` on a pile.
    #[inline(always)]
    pub(super) fn add(&mut self, pile: usize, cards: &[Card]) {
        let height = usize::from(self.heights[pile]);
        self.piles[pile][height..][..cards.len()].copy_from_slice(cards);
        self.heights[pile] += cards.len() as u8;
        self.expose(pile, cards.last().copied().unwrap_or(self.exposed[pile]));
    }

    /// Sets the card that a source shows.
    #[inline]
    pub(super) fn expose(&mut self, source: usize, card: Card) {
        self.exposed[source] = card;
        self.vacant = (self.vacant & !(1 << source)) | u16::from(!card.is_some()) << source;
    }

    #[inline(always)]
    pub(super) fn set_stock(&mut self, cards: &[Card]) {
        self.stock = [Card::NONE; STOCK_ROOM];
        self.stock[..cards.len()].copy_from_slice(cards);
        self.stock_size = cards.len() as u8;
    }

    /// Gives `COUNT` piles, from `first` on, a packet each of `count` cards while they last; the rest become
    /// the stock. `cards` goes on with [`Card::NONE`] to a constant length, so that every copy has one too.
    #[inline(always)]
    fn deal_from<const COUNT: usize>(&mut self, cards: &[Card], count: usize, first: usize) {
        let (dealt, rest) = cards.split_at(COUNT * PACKET);
        for (index, packet) in dealt.as_chunks::<PACKET>().0.iter().enumerate() {
            match count.saturating_sub(index * PACKET) {
                PACKET.. => self.add(first + index, packet),
                left => self.add(first + index, &packet[..left]),
            }
        }
        self.set_stock(&rest[..rest.len().min(STOCK_ROOM)]);
        self.stock_size = count.saturating_sub(dealt.len()) as u8;
    }

    #[inline(never)]
    fn deal_from_stock<const COUNT: usize>(&mut self, first: usize) {
        let stock = self.stock;
        self.deal_from::<COUNT>(&stock, self.stock_size.into(), first);
    }

    /// The piles as a redeal gathers them, and how many cards that is.
    #[inline]
    pub(super) fn gathered(&self) -> ([Card; PILES * PILE_ROOM], usize) {
        let (mut cards, mut count) = ([Card::NONE; PILES * PILE_ROOM], 0);
        for (pile, height) in self.piles.iter().zip(self.heights) {
            cards[count..][..PILE_ROOM].copy_from_slice(pile);
            count += usize::from(height);
        }
        (cards, count)
    }

    fn deal_or_redeal(&mut self) {
        self.redeals_left -= u8::from(self.must_redeal());
        if self.stock_size > 0 {
            return self.deal_from_stock::<PILES>(0);
        }
        let (cards, count) = self.gathered();
        (self.piles, self.heights) = ([[Card::NONE; PILE_ROOM]; PILES], [0; PILES]);
        (0..PILES).for_each(|pile| self.expose(pile, Card::NONE));
        self.deal_from::<PILES>(&cards, count, 0);
    }

    /// Takes a source's card, and refills a pile that this empties.
    #[inline(always)]
    fn take(&mut self, source: usize) -> Card {
        let card = self.exposed[source];
        // Without a branch between piles and reserves, which a processor could not predict.
        let (is_pile, pile) = (source < PILES, source.min(PILES - 1));
        self.heights[pile] -= u8::from(is_pile);
        let height = usize::from(self.heights[pile]);
        let under = self.piles[pile][height.wrapping_sub(1).min(PILE_ROOM - 1)];
        let place = &mut self.piles[pile][height.min(PILE_ROOM - 1)];
        *place = select_unpredictable(is_pile, Card::NONE, *place);
        self.expose(source, select_unpredictable(is_pile, under, Card::NONE));
        if select_unpredictable(is_pile & (height == 0), self.stock_size, 0) > 0 {
            self.deal_from_stock::<1>(pile);
        }
        card
    }

    #[inline(always)]
    fn build(&mut self, source: usize, on_aces: bool) {
        let suit = self.take(source).suit();
        self.up[suit] += u8::from(on_aces);
        self.down[suit] += u8::from(!on_aces);
        self.refresh_playable(suit);
    }

    /// Builds a source's playable card, with the result of any transfers that it needs.
    #[inline(always)]
    pub(super) fn build_directly(&mut self, source: usize) {
        let card = self.take(source);
        let (suit, have_met, rises) = (card.suit(), self.have_met(card.suit()), self.fits_aces(card));
        self.up[suit] = select_unpredictable(have_met | rises, card.rank(), self.up[suit]);
        self.down[suit] = select_unpredictable(have_met | !rises, KING + 1 - card.rank(), self.down[suit]);
        self.refresh_playable(suit);
    }
}

impl Place {
    pub(super) fn source(source: usize) -> Self {
        if source < PILES { Self::Pile(source) } else { Self::Reserve(source - PILES) }
    }
}

impl Game for Tournament {
    type Rules = Rules;
    type Move = Move;

    const VARIANTS: &'static [(&'static str, Rules)] =
        &[("tournament", Rules::STANDARD), ("tournament-two-deals", Rules::TWO_DEALS)];
    const ACTIONS: usize = 43;
    const CARDS: u32 = 104;

    fn deal(rules: Rules, number: u64) -> Self {
        let (mut cards, mut random) = (const { packs::<104>() }, Random::new(number));
        loop {
            random.shuffle(&mut cards);
            if cards[..RESERVES].iter().any(|card| matches!(card.rank(), ACE | KING)) {
                break;
            }
        }
        let mut game = Self::bare(rules, [0; 4], [0; 4], REDEALS);
        (0..RESERVES).for_each(|reserve| game.expose(PILES + reserve, cards[reserve]));
        game.deal_from::<PILES>(&cards[RESERVES..], cards.len() - RESERVES, 0);
        game
    }

    fn rules(&self) -> Rules {
        self.rules
    }

    fn legal_actions(&self) -> ActionSet {
        let on_aces = ActionSet::select(BUILD, SOURCES, |source| self.fits_aces(self.exposed[source]));
        let on_kings = ActionSet::select(BUILD, SOURCES, |source| self.fits_kings(self.exposed[source]));
        on_aces
            | on_kings
            | ActionSet((on_aces & on_kings).0 << BUILD_ON_KING)
            | self.tableau_actions(!self.reachable_builds().is_empty())
            | ActionSet::select(TRANSFER_TO_KING, 4, |suit| self.have_met(suit) & (self.up[suit] > 0))
            | ActionSet::select(TRANSFER_TO_ACE, 4, |suit| self.have_met(suit) & (self.down[suit] > 0))
    }

    fn move_for(&self, action: Action) -> Move {
        let build = |source: usize, foundation: fn(usize) -> Place| {
            Move::Card(Place::source(source), foundation(self.exposed[source].suit()))
        };
        let transfer =
            |suit, from: fn(usize) -> Place, to: fn(usize) -> Place| Move::Card(from(suit), to(suit));
        match action {
            BUILD..PILE_TO_RESERVE if self.fits_aces(self.exposed[action]) => build(action, Place::Aces),
            BUILD..PILE_TO_RESERVE => build(action, Place::Kings),
            PILE_TO_RESERVE..DEAL => {
                let reserve = self.empty_reserve().expect("a legal action has a destination");
                Move::Card(Place::Pile(action - PILE_TO_RESERVE), Place::Reserve(reserve))
            }
            DEAL if self.must_redeal() => Move::Redeal,
            DEAL => Move::Deal,
            BUILD_ON_KING..TRANSFER_TO_KING => build(action - BUILD_ON_KING, Place::Kings),
            TRANSFER_TO_KING..TRANSFER_TO_ACE => {
                transfer(action - TRANSFER_TO_KING, Place::Aces, Place::Kings)
            }
            _ => transfer(action - TRANSFER_TO_ACE, Place::Kings, Place::Aces),
        }
    }

    #[inline(always)]
    fn apply(&mut self, action: Action) {
        match action {
            BUILD..PILE_TO_RESERVE => self.build(action, self.fits_aces(self.exposed[action])),
            PILE_TO_RESERVE..DEAL => {
                let reserve = self.empty_reserve().expect("a legal action has a destination");
                let card = self.take(action - PILE_TO_RESERVE);
                self.expose(PILES + reserve, card);
            }
            DEAL => self.deal_or_redeal(),
            BUILD_ON_KING..TRANSFER_TO_KING => self.build(action - BUILD_ON_KING, false),
            TRANSFER_TO_KING..TRANSFER_TO_ACE => {
                self.up[action - TRANSFER_TO_KING] -= 1;
                self.down[action - TRANSFER_TO_KING] += 1;
            }
            _ => {
                self.down[action - TRANSFER_TO_ACE] -= 1;
                self.up[action - TRANSFER_TO_ACE] += 1;
            }
        }
    }

    fn play(&mut self, played: Move) -> Option<Action> {
        let (listed, swap) = match played {
            Move::Card(from, Place::Reserve(chosen)) if self.reserves().get(chosen) == Some(&Card::NONE) => {
                let leftmost = self.empty_reserve()?;
                (Move::Card(from, Place::Reserve(leftmost)), (leftmost, chosen))
            }
            _ => (played, (0, 0)),
        };
        let action = self.legal_actions().iter().find(|&action| self.move_for(action) == listed)?;
        self.apply(action);
        let cards = (self.reserves()[swap.0], self.reserves()[swap.1]);
        self.expose(PILES + swap.0, cards.1);
        self.expose(PILES + swap.1, cards.0);
        Some(action)
    }

    #[inline]
    fn cards_built(&self) -> u32 {
        // The product's top byte is the sum of the four.
        (u32::from_le_bytes(self.up) + u32::from_le_bytes(self.down)).wrapping_mul(0x0101_0101) >> 24
    }

    #[inline]
    fn fingerprint(&self) -> u64 {
        let [piles, reserves] = [self.piles.as_flattened(), self.reserves()].map(bytemuck::cast_slice);
        hash_bytes([piles, reserves, &self.up, &self.down, &[self.stock_size, self.redeals_left]])
    }

    #[inline]
    fn unseen_cards(&self) -> u32 {
        if self.stock_is_known() { 0 } else { self.stock_size.into() }
    }

    fn resample_unseen(&mut self, random: &mut Random) {
        if !self.stock_is_known() {
            random.reshuffle(&mut self.stock[..self.stock_size.into()]);
        }
    }
}
