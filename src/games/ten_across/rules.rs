//! The state of Ten Across and its moves.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

use crate::card::{ACE, Card, CardSet, KING};
use crate::deal::packs;
use crate::game::hash_bytes;
use crate::{Action, ActionSet, Game, Random};

pub(super) const PILES: usize = 10;
pub(super) const CELLS: usize = 2;
/// How many cards each pile starts with face down under [`Rules::face_down`].
pub(super) const DEALT_FACE_DOWN: [u8; PILES] = [0, 1, 2, 3, 4, 4, 3, 2, 1, 0];
pub(super) const MOST_FACE_DOWN: usize = 4;

// A card's location is a pile's number, `FIRST_CELL` plus a cell's number, or one of the last two.
pub(super) const FIRST_CELL: u8 = PILES as u8;
pub(super) const ON_FOUNDATION: u8 = 12;
pub(super) const FACE_DOWN: u8 = 13;

// The first action of each group. A pile's top card accepts only one card, so naming the
// destination names the move.
/// By pile: it takes the next lower card of its top card's suit.
pub(super) const ONTO_PILE: Action = 0;
/// By suit: the king moves to an empty pile.
pub(super) const KING_TO_SPACE: Action = 10;
/// By pile: its top card moves to an empty cell.
pub(super) const PILE_TO_CELL: Action = 14;
/// By suit: the foundation takes its next card, or the whole run.
pub(super) const BUILD: Action = 24;
/// By suit: the foundation's top card moves to an empty cell.
pub(super) const FOUNDATION_TO_CELL: Action = 28;

/// The rule options of Ten Across.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rules {
    /// An empty cell may take a card.
    pub refill_cells: bool,
    /// Twenty cards are dealt face down, and turn up when uncovered.
    pub face_down: bool,
    /// A foundation takes only a finished king-to-ace run, and keeps it.
    pub whole_runs: bool,
}

impl Rules {
    /// `ten-across`.
    pub const STANDARD: Self = Self { refill_cells: true, face_down: false, whole_runs: false };
    /// `ten-across-no-refill`.
    pub const NO_REFILL: Self = Self { refill_cells: false, ..Self::STANDARD };
    /// `ten-across-classic`.
    pub const CLASSIC: Self = Self { face_down: true, whole_runs: true, ..Self::STANDARD };
}

/// Where a move starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A tableau pile, 0 to 9.
    Pile(usize),
    /// A cell, 0 or 1.
    Cell(usize),
    /// The foundation of a suit.
    Foundation(usize),
}

/// The top `count` cards of one place moving to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// Where the cards are.
    pub from: Place,
    /// How many move.
    pub count: u8,
    /// Where they go.
    pub to: Place,
}

/// A position of Ten Across.
///
/// Its own methods show what a player knows, and allocate nothing. Rewards, agents and encodings
/// that are written on them cannot peek.
///
/// ```
/// use solitaire_gym::card::Card;
/// use solitaire_gym::games::ten_across::{Place, Rules};
/// use solitaire_gym::{Game, TenAcross};
///
/// let game = TenAcross::deal(Rules::CLASSIC, 1);
/// assert_eq!((game.free_cells(), game.unseen().len()), (0, 20));
///
/// let pile = game.pile(2);
/// assert_eq!(pile[..2], [Card::UNSEEN; 2]);
/// assert_eq!(game.place_of(pile[4]), Some(Place::Pile(2)));
/// ```
// It is stored by card, so that moving a group of any size is one vector operation. A face-down
// card appears only in `concealed`: code that leaves that field alone cannot peek.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TenAcross {
    /// By card: its location. [`Card::NONE`] counts as face down, so no move picks it.
    pub(super) location: [u8; 64],
    /// By card: how many cards lie under it in its pile.
    pub(super) level: [u8; 64],
    /// By card: the face-up card that it lies on.
    pub(super) under: [Card; 64],
    /// By location: the top card of a pile or cell.
    pub(super) top: [Card; 16],
    /// By location: the number of cards in a pile or cell.
    pub(super) height: [u8; 16],
    /// By location: the number of face-down cards.
    pub(super) face_down: [u8; 16],
    /// By pile: its face-down cards, bottom first.
    pub(super) concealed: [[Card; MOST_FACE_DOWN]; PILES],
    /// By suit: the number of cards on the foundation.
    pub(super) built: [u8; 4],
    /// The top cards of the piles and cells.
    pub(super) exposed: CardSet,
    /// The cards that lie on the next higher card of their suit.
    pub(super) linked: CardSet,
    /// The card that each foundation takes next.
    pub(super) due: CardSet,
    /// A bit for each pile and cell that has no card.
    pub(super) vacant: u16,
    pub(super) rules: Rules,
}

impl TenAcross {
    /// Changes the order of the face-down cards.
    pub(super) fn rearrange_unseen(&mut self, arrange: impl FnOnce(&mut [Card])) {
        let places = self.concealed.as_flattened_mut();
        let mut cards: ArrayVec<Card, { PILES * MOST_FACE_DOWN }> =
            places.iter().copied().filter(|card| card.is_some()).collect();
        arrange(&mut cards);
        places.iter_mut().filter(|place| place.is_some()).zip(cards).for_each(|(place, card)| *place = card);
    }

    /// A table with these foundations and no other card yet.
    pub(super) fn bare(rules: Rules, built: [u8; 4]) -> Self {
        let mut location = [FACE_DOWN; 64];
        for (suit, count) in built.into_iter().enumerate() {
            (ACE..=count).for_each(|rank| location[Card::new(suit, rank).index()] = ON_FOUNDATION);
        }
        let mut game = Self {
            location,
            level: [0; 64],
            under: [Card::NONE; 64],
            top: [Card::NONE; 16],
            height: [0; 16],
            face_down: [0; 16],
            concealed: Default::default(),
            built,
            exposed: CardSet::default(),
            linked: CardSet::default(),
            due: CardSet::default(),
            vacant: (1 << (PILES + CELLS)) - 1,
            rules,
        };
        (0..4).for_each(|suit| game.set_built(suit, built[suit]));
        game
    }

    #[inline(always)]
    fn set_built(&mut self, suit: usize, count: u8) {
        self.built[suit] = count;
        self.due = (self.due & !CardSet::suit(suit))
            | (CardSet(2 << (13 * suit + usize::from(count))) & CardSet::suit(suit));
    }

    /// Sets the top card and the height of a pile or cell.
    #[inline(always)]
    fn set_top(&mut self, slot: usize, card: Card, height: u8) {
        self.exposed = (self.exposed & !CardSet::of(self.top[slot])) | CardSet::of(card);
        self.vacant = (self.vacant & !(1 << slot)) | u16::from(height == 0) << slot;
        (self.top[slot], self.height[slot]) = (card, height);
    }

    #[inline(always)]
    fn set_under(&mut self, card: Card, under: Card) {
        self.under[card.index()] = under;
        self.linked = (self.linked & !CardSet::of(card)) | (CardSet::of(under).lower() & CardSet::of(card));
    }

    /// Fills an empty pile or cell with `cards`, the first `face_down` of them face down.
    #[inline]
    pub(super) fn lay_out(&mut self, slot: usize, cards: &[Card], face_down: u8) {
        let (hidden, shown) = cards.split_at(face_down.into());
        for (level, &card) in hidden.iter().enumerate() {
            self.concealed[slot][level] = card;
        }
        (self.face_down[slot], self.height[slot]) = (face_down, face_down);
        shown.iter().for_each(|&card| self.put(card, slot));
    }

    #[inline]
    fn put(&mut self, card: Card, slot: usize) {
        self.location[card.index()] = slot as u8;
        self.level[card.index()] = self.height[slot];
        self.set_under(card, self.top[slot]);
        self.set_top(slot, card, self.height[slot] + 1);
    }

    /// A card's location, as an index into the tables by location.
    #[inline]
    pub(super) fn slot(&self, card: Card) -> usize {
        usize::from(self.location[card.index()] % 16)
    }

    /// The face-up cards of a pile or cell, top first.
    #[inline]
    pub(super) fn face_up_cards(&self, slot: usize) -> impl Iterator<Item = Card> {
        std::iter::successors(Some(self.top[slot]), |card| Some(self.under[card.index()]))
            .take_while(|card| card.is_some())
    }

    /// The card that a foundation takes next, or [`Card::NONE`] if it is full.
    #[inline]
    pub(super) fn next_to_build(&self, suit: usize) -> Card {
        if self.built[suit] < KING { Card::new(suit, self.built[suit] + 1) } else { Card::NONE }
    }

    /// The top card of a foundation, or [`Card::NONE`].
    #[inline]
    pub(super) fn foundation_top(&self, suit: usize) -> Card {
        if self.built[suit] > 0 { Card::new(suit, self.built[suit]) } else { Card::NONE }
    }

    #[inline(always)]
    pub(super) fn empty_pile(&self) -> Option<usize> {
        ActionSet((self.vacant % (1 << PILES)).into()).iter().next()
    }

    #[inline(always)]
    fn open_cell(&self) -> Option<usize> {
        ActionSet(u64::from(self.vacant >> PILES << PILES) * u64::from(self.rules.refill_cells)).iter().next()
    }

    #[inline(always)]
    pub(super) fn empty_cells(&self) -> u32 {
        (self.vacant >> PILES).count_ones()
    }

    /// The legal moves among piles and cells.
    #[inline(always)]
    pub(super) fn tableau_actions(&self) -> ActionSet {
        // Whether a card may move is one bit of a set of locations, which is quicker than comparing.
        const IN_PLAY: u32 = (1 << ON_FOUNDATION) - 1;
        const IN_CELL: u32 = IN_PLAY >> PILES << PILES;
        let if_in = |locations: u32, card: Card, action: Action| {
            (locations << action).wrapping_shr(self.location[card.index()].into()) & 1 << action
        };
        let mut actions = 0;
        for suit in 0..4 {
            // A king that heads a pile stays.
            let king = Card::new(suit, KING);
            let sources = select_unpredictable(self.level[king.index()] == 0, IN_CELL, IN_PLAY);
            actions |= if_in(sources, king, KING_TO_SPACE + suit);
        }
        actions *= u32::from(self.empty_pile().is_some());
        for pile in 0..PILES {
            actions |= if_in(IN_PLAY & !(1 << pile), self.top[pile].lower(), ONTO_PILE + pile);
        }
        let occupied = u32::from(!self.vacant % (1 << PILES)) << PILE_TO_CELL;
        ActionSet((actions | (occupied * u32::from(self.open_cell().is_some()))).into())
    }

    /// The top cards that can go to a foundation, each with its whole run if the rules say so.
    #[inline(always)]
    pub(super) fn buildable(&self) -> CardSet {
        if self.rules.whole_runs {
            // Adding an ace's bit to its suit's twelve links carries into the king's place.
            CardSet(((self.linked.0 + CardSet::rank(ACE).0) & CardSet::rank(KING).0) >> 12) & self.exposed
        } else {
            self.due & self.exposed
        }
    }

    /// The legal moves to the foundations.
    #[inline(always)]
    pub(super) fn build_actions(&self) -> ActionSet {
        self.buildable().iter().map(|card| BUILD + card.suit()).collect()
    }

    fn take_back_actions(&self) -> ActionSet {
        if self.rules.whole_runs {
            return ActionSet::EMPTY;
        }
        let (has_space, has_cell) = (self.empty_pile().is_some(), self.open_cell().is_some());
        ActionSet::select(ONTO_PILE, PILES, |pile| {
            self.location[self.top[pile].lower().index()] == ON_FOUNDATION
        }) | ActionSet::select(KING_TO_SPACE, 4, |suit| has_space && self.built[suit] == KING)
            | ActionSet::select(FOUNDATION_TO_CELL, 4, |suit| has_cell && self.built[suit] > 0)
    }

    /// The lowest card that a legal action moves, and the location that it goes to.
    #[inline(always)]
    pub(super) fn resolve(&self, action: Action) -> (Card, usize) {
        match action {
            // Without a branch between these, which a processor could not predict.
            ONTO_PILE..BUILD => {
                let vacancy = |first: usize| first + (self.vacant >> first).trailing_zeros() as usize;
                let onto_pile = (self.top[action % 16].lower(), action);
                let to_space = (Card::new(action.wrapping_sub(KING_TO_SPACE) % 4, KING), vacancy(0));
                let to_cell = (self.top[action.wrapping_sub(PILE_TO_CELL) % 16], vacancy(PILES));
                let other = select_unpredictable(action < PILE_TO_CELL, to_space, to_cell);
                select_unpredictable(action < KING_TO_SPACE, onto_pile, other)
            }
            BUILD..FOUNDATION_TO_CELL if self.rules.whole_runs => {
                (Card::new(action - BUILD, KING), ON_FOUNDATION.into())
            }
            BUILD..FOUNDATION_TO_CELL => (self.next_to_build(action - BUILD), ON_FOUNDATION.into()),
            _ => (
                self.foundation_top(action - FOUNDATION_TO_CELL),
                self.open_cell().expect("a legal action has a destination"),
            ),
        }
    }

    /// The number of cards that move with `card`, itself included.
    #[inline]
    pub(super) fn group_size(&self, card: Card) -> u8 {
        (self.height[self.slot(card)] - self.level[card.index()]).max(1)
    }

    /// Moves `card` and all above it to a location.
    #[inline(always)]
    fn shift(&mut self, card: Card, to: usize) {
        let from = self.slot(card);
        if from == usize::from(ON_FOUNDATION) {
            self.set_built(card.suit(), card.rank() - 1);
            return self.put(card, to);
        }
        let (level, uncovered, group_top) =
            (self.level[card.index()], self.under[card.index()], self.top[from]);
        let count = self.height[from] - level;
        if to == usize::from(ON_FOUNDATION) {
            // The group is one card or a whole run, so its codes count up from its top card.
            let mut retire = |built: usize| {
                (self.location[built], self.level[built], self.under[built]) = (ON_FOUNDATION, 0, Card::NONE)
            };
            retire(card.index());
            (group_top.index()..card.index()).for_each(retire);
            self.set_built(card.suit(), card.rank());
            self.linked = self.linked & !CardSet(CardSet::suit(card.suit()).0 & ((2 << card.index()) - 1));
            self.set_top(from, uncovered, level);
        } else {
            let rise = self.height[to].wrapping_sub(level);
            for (location, card_level) in self.location.iter_mut().zip(&mut self.level) {
                let moves = u8::from((*location == from as u8) & (*card_level >= level)).wrapping_neg();
                *location ^= moves & (from ^ to) as u8;
                *card_level = card_level.wrapping_add(moves & rise);
            }
            self.set_under(card, self.top[to]);
            self.set_top(from, uncovered, level);
            self.set_top(to, group_top, self.height[to] + count);
        }
        if (level > 0) & (level == self.face_down[from]) {
            self.turn_up(from);
        }
    }

    fn turn_up(&mut self, pile: usize) {
        self.face_down[pile] -= 1;
        self.height[pile] -= 1;
        let card = std::mem::take(&mut self.concealed[pile][usize::from(self.face_down[pile])]);
        self.put(card, pile);
    }
}

impl Place {
    pub(super) fn at(location: usize, card: Card) -> Self {
        match location {
            0..PILES => Self::Pile(location),
            _ if location < PILES + CELLS => Self::Cell(location - PILES),
            _ => Self::Foundation(card.suit()),
        }
    }
}

impl Game for TenAcross {
    type Rules = Rules;
    type Move = Move;

    const VARIANTS: &'static [(&'static str, Rules)] = &[
        ("ten-across", Rules::STANDARD),
        ("ten-across-no-refill", Rules::NO_REFILL),
        ("ten-across-classic", Rules::CLASSIC),
    ];
    const ACTIONS: usize = 32;
    const CARDS: u32 = 52;

    fn deal(rules: Rules, number: u64) -> Self {
        let mut pack = const { packs::<52>() };
        Random::new(number).shuffle(&mut pack);
        let mut game = Self::bare(rules, [0; 4]);
        for (pile, cards) in pack.chunks_exact(5).enumerate() {
            game.lay_out(pile, cards, if rules.face_down { DEALT_FACE_DOWN[pile] } else { 0 });
        }
        (0..CELLS).for_each(|cell| game.put(pack[5 * PILES + cell], PILES + cell));
        game
    }

    fn rules(&self) -> Rules {
        self.rules
    }

    #[inline]
    fn legal_actions(&self) -> ActionSet {
        self.tableau_actions() | self.build_actions() | self.take_back_actions()
    }

    fn move_for(&self, action: Action) -> Move {
        let (card, to) = self.resolve(action);
        Move { from: Place::at(self.slot(card), card), count: self.group_size(card), to: Place::at(to, card) }
    }

    #[inline(always)]
    fn apply(&mut self, action: Action) {
        let (card, to) = self.resolve(action);
        self.shift(card, to);
    }

    fn play(&mut self, played: Move) -> Option<Action> {
        let (to, leftmost) = match played.to {
            Place::Pile(pile @ 0..PILES) if self.height[pile] == 0 => (pile, self.empty_pile()?),
            Place::Pile(pile @ 0..PILES) => (pile, pile),
            Place::Cell(cell @ 0..CELLS) if self.height[PILES + cell] == 0 => {
                (PILES + cell, self.open_cell()?)
            }
            Place::Foundation(_) => (ON_FOUNDATION.into(), ON_FOUNDATION.into()),
            _ => return None,
        };
        let listed =
            if to == leftmost { played } else { Move { to: Place::at(leftmost, Card::NONE), ..played } };
        let action = self.legal_actions().iter().find(|&action| self.move_for(action) == listed)?;
        self.shift(self.resolve(action).0, to);
        Some(action)
    }

    #[inline]
    fn cards_built(&self) -> u32 {
        self.built.into_iter().map(u32::from).sum()
    }

    #[inline]
    fn fingerprint(&self) -> u64 {
        hash_bytes([&self.location, &self.level])
    }

    #[inline]
    fn unseen_cards(&self) -> u32 {
        self.face_down.iter().sum::<u8>().into()
    }

    fn resample_unseen(&mut self, random: &mut Random) {
        self.rearrange_unseen(|cards| random.reshuffle(cards));
    }
}
