//! From `board` bytes to the cards that the player sees, their facts, and each legal move's cards.

use super::facts::{
    DIRECTLY_OVER, DIRECTLY_UNDER, ELSEWHERE, MOST_IN_STACK, OVER, RANK_OFFSETS, Structure, UNDER, cards,
};
use crate::board_map::{Cards, Foundations, Pick};
use crate::card::{Card, KING};
use crate::learn::Batch;
use crate::learn::network::RowLists;

/// The seen cards of a batch: position after position, stack after stack, each from its bottom.
#[derive(Debug, Default)]
pub struct Nodes {
    pub cards: Vec<Card>,
    /// By node: whether it is the lowest seen card of its stack.
    pub is_bottom: Vec<bool>,
    /// Where each position's nodes start, and then where the last one's end.
    pub bounds: Vec<u32>,
}

/// All that the network takes from a batch.
pub struct Reading {
    pub nodes: Nodes,
    pub card_facts: Vec<u8>,
    pub position_facts: Vec<u8>,
    /// Three lists of nodes for each legal move: the moved card, the one under it, and the one that it goes onto.
    pub move_cards: RowLists,
    pub move_kinds: Vec<u32>,
}

/// A card on the table of one position.
#[derive(Clone, Copy)]
struct Seen {
    stack: u8,
    level: u8,
    card: Card,
}

/// One position, with tables that are used again for the next.
struct Table<'a> {
    structure: &'a Structure,
    /// Sorted by stack and level.
    seen: Vec<Seen>,
    /// By stack: where its cards start in `seen`; and then where the last one's end.
    starts: Vec<usize>,
    /// By card code: one more than the index in `seen` of a copy, or 0; and by that index, the next copy likewise.
    first_copy: [u8; 64],
    next_copy: Vec<u8>,
    /// By set of foundations and suit.
    built: Vec<[u8; 4]>,
}

impl Reading {
    pub fn of(structure: &Structure, batch: &Batch) -> Self {
        let mut table = Table {
            structure,
            seen: Vec::new(),
            starts: Vec::new(),
            first_copy: [0; 64],
            next_copy: Vec::new(),
            built: Vec::new(),
        };
        let mut reading = Self {
            nodes: Nodes { bounds: vec![0], ..Nodes::default() },
            card_facts: Vec::new(),
            position_facts: Vec::new(),
            move_cards: RowLists::default(),
            move_kinds: Vec::new(),
        };
        for (position, board) in batch.position_bytes().chunks_exact(batch.spec().position_len()).enumerate()
        {
            table.lay_out(board);
            let first_node = reading.nodes.cards.len();
            for &action in &batch.actions()[batch.moves_of(position)] {
                reading.add_move(&table, action, first_node);
            }
            for (index, seen) in table.seen.iter().enumerate() {
                reading.nodes.cards.push(seen.card);
                reading.nodes.is_bottom.push(table.is_bottom(index));
                table.add_card_facts(index, &mut reading.card_facts);
            }
            reading.nodes.bounds.push(reading.nodes.cards.len() as u32);
            table.add_position_facts(board, &mut reading.position_facts);
        }
        reading
    }

    fn add_move(&mut self, table: &Table, action: u8, first_node: usize) {
        let shape = table.structure.actions[usize::from(action)];
        let node = |index: usize| (first_node + index) as u32;
        let moved = table.picked(shape.moved, shape.index);
        self.move_cards.push(moved.clone().map(node));
        self.move_cards.push(moved.filter(|&index| !table.is_bottom(index)).map(|index| node(index - 1)));
        self.move_cards.push(table.picked(shape.onto, shape.index).map(node));
        self.move_kinds.push(shape.kind);
    }
}

impl Table<'_> {
    fn lay_out(&mut self, board: &[u8]) {
        let Structure { map, rooms, .. } = self.structure;
        self.seen.clear();
        match map.cards {
            Cards::ByPlace => {
                let mut rest = board;
                for (&room, stack) in rooms.iter().zip(0..) {
                    let places = rest.split_off(..room).unwrap_or_default().iter().zip(0..);
                    let shown = places.filter(|(code, _)| (1..Card::UNSEEN.code()).contains(code));
                    self.seen.extend(shown.map(|(&code, level)| Seen {
                        stack,
                        level,
                        card: Card::from_code(code),
                    }));
                }
            }
            Cards::ByCard { stack_byte, level_byte } => {
                let all = Card::all().zip(&board[stack_byte..]).zip(&board[level_byte..]);
                let all = all.map(|((card, &stack), &level)| Seen { stack, level, card });
                self.seen.extend(all.filter(|seen| usize::from(seen.stack) < rooms.len()));
                self.seen.sort_unstable_by_key(|seen| u16::from_be_bytes([seen.stack, seen.level]));
            }
        }
        // Bytes that are no position of the game can show more.
        self.seen.truncate(cards(map).into());

        self.starts.clear();
        self.next_copy.clear();
        self.first_copy.fill(0);
        for (index, seen) in self.seen.iter().enumerate() {
            self.starts.resize(usize::from(seen.stack) + 1, index);
            self.next_copy.push(std::mem::replace(&mut self.first_copy[seen.card.index()], index as u8 + 1));
        }
        self.starts.resize(rooms.len() + 1, self.seen.len());

        self.built.clear();
        self.built.extend(map.foundations.iter().map(|&foundations| {
            std::array::from_fn(|suit| match (foundations, map.cards) {
                (Foundations::Up(byte) | Foundations::Down(byte), _) => board[byte + suit].min(KING),
                (Foundations::AsStack(number), Cards::ByCard { stack_byte, .. }) => {
                    board[stack_byte + 13 * suit..][..13].iter().map(|&stack| u8::from(stack == number)).sum()
                }
                (Foundations::AsStack(_), Cards::ByPlace) => 0,
            })
        }));
    }

    fn is_bottom(&self, index: usize) -> bool {
        self.starts[usize::from(self.seen[index].stack)] == index
    }

    /// The indices of a card's seen copies.
    fn copies(&self, card: Card) -> impl Iterator<Item = usize> + Clone {
        let index = |link: u8| link.checked_sub(1).map(usize::from);
        std::iter::successors(index(self.first_copy[card.index()]), move |&copy| index(self.next_copy[copy]))
    }

    /// The indices of the `nth` card of a pick.
    fn picked(&self, pick: Pick, nth: usize) -> impl Iterator<Item = usize> + Clone {
        let top = |first: usize| (self.starts[first + nth]..self.starts[first + nth + 1]).last();
        let (index, card) = match pick {
            Pick::Nothing => (None, Card::NONE),
            Pick::Top(first) => (top(first), Card::NONE),
            Pick::LowerThanTop(first) => {
                (None, top(first).map_or(Card::NONE, |top| self.seen[top].card.lower()))
            }
            Pick::Rank(rank) => (None, Card::new(nth, rank)),
            Pick::NextToBuild if self.built[0][nth] == KING => (None, Card::NONE),
            Pick::NextToBuild => (None, Card::new(nth, self.built[0][nth] + 1)),
        };
        index.into_iter().chain(self.copies(card))
    }

    /// In the order of the structure's `card_layout`, which caps each.
    fn add_card_facts(&self, index: usize, facts: &mut Vec<u8>) {
        let Seen { stack, level, card } = self.seen[index];
        let (start, end) = (self.starts[usize::from(stack)], self.starts[usize::from(stack) + 1]);
        let (over, under) = ((end - 1 - index) as u8, (index - start) as u8);
        let by_kind = |count: u8| {
            self.structure.kinds[usize::from(stack)] * (MOST_IN_STACK + 1) + count.min(MOST_IN_STACK)
        };
        facts.extend([
            card.rank(),
            stack,
            by_kind(over),
            by_kind(under),
            level.saturating_sub(under),
            index as u8,
        ]);
        for (foundations, built) in self.structure.map.foundations.iter().zip(&self.built) {
            let rank =
                if let Foundations::Down(_) = foundations { KING + 1 - card.rank() } else { card.rank() };
            facts.push(KING + rank - built[card.suit()]);
        }
        facts.push(self.built.iter().map(|built| built[card.suit()]).sum());
        facts.extend(RANK_OFFSETS.map(|offset| {
            let related = [card.lower(), card, card.higher()][(offset + 1) as usize];
            let place = |other: usize| {
                let in_stack = (start..end).contains(&other);
                let flag = |holds: bool, flag: u8| u8::from(holds) * flag;
                let within = flag(other > index, OVER)
                    | flag(other < index, UNDER)
                    | flag(other == index + 1, DIRECTLY_OVER)
                    | flag(other + 1 == index, DIRECTLY_UNDER);
                if in_stack { within } else { ELSEWHERE }
            };
            self.copies(related).fold(0, |flags, other| flags | place(other))
        }));
    }

    /// In the order of the structure's `position_layout`.
    fn add_position_facts(&self, board: &[u8], facts: &mut Vec<u8>) {
        let Structure { map, kinds, .. } = self.structure;
        let first = facts.len();
        facts.resize(first + map.stacks.len(), 0);
        for (ends, &kind) in self.starts.windows(2).zip(kinds) {
            facts[first + usize::from(kind)] += u8::from(ends[0] == ends[1]);
        }
        facts.extend(map.counters.iter().map(|&byte| board[byte]));
        let built: u8 = self.built.as_flattened().iter().sum();
        facts.extend([built / 4, (cards(map) - self.seen.len() as u8).saturating_sub(built) / 4]);
    }
}
