//! Tournament's sequels as `docs/encodings.md` describes them, played out without the library's rules.

use solitaire_gym::card::{Card, KING};
use solitaire_gym::{Action, Tournament};

/// What a player knows of a position.
#[derive(Clone)]
pub struct Table {
    /// The cards of the six piles and then of the eight reserves.
    sources: Vec<Vec<Card>>,
    stock: Vec<Card>,
    on_aces: [u8; 4],
    on_kings: [u8; 4],
}

impl Table {
    pub fn of(game: &Tournament) -> Self {
        let reserves = game.reserves().iter().map(|&card| Vec::from_iter(card.is_some().then_some(card)));
        Self {
            sources: game.piles().map(<[Card]>::to_vec).chain(reserves).collect(),
            stock: game.stock().to_vec(),
            on_aces: game.ace_foundations(),
            on_kings: game.king_foundations(),
        }
    }

    pub fn card(&self, source: usize) -> Card {
        self.sources[source].last().copied().unwrap_or(Card::NONE)
    }

    pub fn built(&self, suit: usize) -> usize {
        (self.on_aces[suit] + self.on_kings[suit]).into()
    }

    pub fn all_built(&self) -> usize {
        (0..4).map(|suit| self.built(suit)).sum()
    }

    /// The ranks that a suit's ace's and king's foundations take next.
    pub fn next_ranks(&self, suit: usize) -> (u8, u8) {
        (self.on_aces[suit] + 1, KING - self.on_kings[suit])
    }

    /// Whether a card fits the ace's foundation, and the king's.
    pub fn fits(&self, card: Card) -> [bool; 2] {
        let (rising, falling) = self.next_ranks(card.suit());
        [rising, falling].map(|rank| card.rank() > 0 && card.rank() == rank)
    }

    pub fn is_wanted(&self, card: Card) -> bool {
        self.fits(card).contains(&true) || (card.rank() > 0 && self.built(card.suit()) == 13)
    }

    fn empty_reserves(&self) -> usize {
        self.sources[6..].iter().filter(|reserve| reserve.is_empty()).count()
    }

    fn deal_packet(&mut self, pile: usize) {
        self.sources[pile].extend(self.stock.drain(..self.stock.len().min(4)));
    }

    fn deal_or_redeal(&mut self) {
        if self.stock.is_empty() {
            self.stock = self.sources[..6].iter_mut().flat_map(std::mem::take).collect();
        }
        (0..6).for_each(|pile| self.deal_packet(pile));
    }

    fn take(&mut self, source: usize) -> Card {
        let card = self.sources[source].pop().unwrap();
        if source < 6 && self.sources[source].is_empty() {
            self.deal_packet(source);
        }
        card
    }

    fn set_aside(&mut self, pile: usize) {
        let card = self.take(pile);
        self.sources[6..].iter_mut().find(|reserve| reserve.is_empty()).unwrap().push(card);
    }

    fn build(&mut self, source: usize, prefers_kings: bool) {
        let card = self.take(source);
        let suit = card.suit();
        match self.fits(card) {
            [true, _] if !prefers_kings => self.on_aces[suit] += 1,
            [_, true] => self.on_kings[suit] += 1,
            // After the transfers, both foundations end in this rank.
            _ => (self.on_aces[suit], self.on_kings[suit]) = (card.rank(), KING + 1 - card.rank()),
        }
    }

    fn dig(mut self, pile: usize) -> Option<Self> {
        let depth = self.sources[pile].iter().rev().position(|&card| self.is_wanted(card))?;
        if depth > self.empty_reserves() {
            return None;
        }
        (0..depth).for_each(|_| self.set_aside(pile));
        Some(self)
    }

    fn build_all(mut self) -> Self {
        while let Some(source) = (0..14).rfind(|&source| self.is_wanted(self.card(source))) {
            self.build(source, false);
        }
        self
    }

    /// The value of `sequel`.
    pub fn gain_since(&self, start: &Self) -> usize {
        let grade = match self.all_built() - start.all_built() {
            few @ 0..=3 => few,
            4..=5 => 4,
            6..=8 => 5,
            9..=12 => 6,
            _ => 7,
        };
        6 * grade + (3 + self.empty_reserves()).saturating_sub(start.empty_reserves()).min(5)
    }

    /// The value of `sequel_burden`, given the waits at the start.
    pub fn burden_since(&self, start: &Self, wait: impl Fn(Card) -> usize) -> usize {
        let burden = |table: &Self| -> isize {
            table.sources[6..].iter().flatten().map(|&card| (1 + wait(card)).min(10) as isize).sum()
        };
        (7 + (burden(self) - burden(start)).div_euclid(3)).max(1) as usize
    }
}

/// Where an action's sequels end: none, one or two of them.
pub fn sequels(start: &Table, action: Action, source: Option<usize>) -> Vec<Table> {
    let mut table = start.clone();
    match (action, source) {
        (14..20, Some(pile)) => table.set_aside(pile),
        (_, Some(source)) => table.build(source, action > 20),
        (20, None) => table.deal_or_redeal(),
        _ => return Vec::new(),
    }
    let pile = source.filter(|&source| source < 6);
    let dug = if (14..20).contains(&action) { table.dig(action - 14) } else { Some(table) };
    let first = dug.map(Table::build_all);
    let second = first.clone().zip(pile).and_then(|(table, pile)| table.dig(pile)).map(Table::build_all);
    first.into_iter().chain(second).collect()
}
